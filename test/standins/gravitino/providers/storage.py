"""A warehouse's files: local, on S3 with the catalog's keys, or on HDFS through WebHDFS."""

import contextlib
import json
import os
import re
from urllib.parse import urlsplit

from fsspec.implementations.webhdfs import WebHDFS
from pyarrow import fs
from pyiceberg.io.pyarrow import PyArrowFileIO

from standins.gravitino.errors import Json, internal


def hadoop_path(location: str) -> str:
    """As Hadoop prints it: file:/x for file:///x."""
    return re.sub(r"^file:/+", "file:/", location).rstrip("/")


class Storage(PyArrowFileIO):
    """Takes Gravitino's property names, and serves PyIceberg as its FileIO too."""

    def _initialize_fs(self, scheme: str, netloc: str | None = None) -> fs.FileSystem:
        if scheme == "file":
            return super()._initialize_fs(scheme, netloc)
        if scheme == "hdfs":
            if "WEBHDFS_URI" not in os.environ:
                raise internal("The stand-in reaches HDFS through WebHDFS: start it with --webhdfs")
            address = urlsplit(os.environ["WEBHDFS_URI"])
            return fs.PyFileSystem(
                fs.FSSpecHandler(WebHDFS(address.hostname, address.port, user="gravitino"))
            )
        store = "oss" if scheme == "oss" else "s3"
        keys = [f"{store}-{key}" for key in ("endpoint", "access-key-id", "secret-access-key")]
        if not all(self.properties.get(key) for key in keys):
            raise internal(
                f"The stand-in calls no public store: for {scheme}:// the catalog needs {keys}"
            )
        endpoint, access_key, secret_key = (self.properties[key] for key in keys)
        region = self.properties.get("s3-region", "us-east-1")
        return fs.S3FileSystem(
            endpoint_override=endpoint, access_key=access_key, secret_key=secret_key, region=region
        )

    def _resolve(self, location: str) -> tuple[fs.FileSystem, str]:
        scheme, netloc, path = self.parse_location(location)
        return self.fs_by_scheme(scheme, netloc), path

    def names(self, folder: str) -> list[str]:
        system, path = self._resolve(folder)
        return sorted(
            entry.base_name
            for entry in system.get_file_info(fs.FileSelector(path, allow_not_found=True))
        )

    def exists(self, location: str) -> bool:
        system, path = self._resolve(location)
        return system.get_file_info(path).type != fs.FileType.NotFound

    def read_json(self, location: str) -> Json:
        system, path = self._resolve(location)
        with system.open_input_stream(
            path, compression="gzip" if ".gz" in path.rpartition("/")[2] else None
        ) as file:
            return json.loads(file.read())

    def write_json(self, location: str, value: Json) -> None:
        with self.new_output(location).create(overwrite=False) as file:
            file.write(json.dumps(value, indent=2).encode())

    def make_folder(self, folder: str) -> None:
        system, path = self._resolve(folder)
        system.create_dir(path)

    def remove_folder(self, folder: str) -> None:
        system, path = self._resolve(folder)
        with contextlib.suppress(FileNotFoundError):
            system.delete_dir(path)

    def move_folder(self, folder: str, new_folder: str) -> None:
        (system, path), (_, new_path) = self._resolve(folder), self._resolve(new_folder)
        if not isinstance(system, fs.S3FileSystem):
            system.move(path, new_path)
            return
        for entry in system.get_file_info(fs.FileSelector(path, recursive=True)):
            if entry.is_file:
                system.copy_file(entry.path, new_path + entry.path.removeprefix(path))
        system.delete_dir(path)
