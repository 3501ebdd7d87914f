"""An Iceberg namespace on any backend and store, for PyIceberg, Flink and PostgreSQL to share."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import pyarrow as pa
import requests
from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.transforms import parse_transform

from services.stack import Stack
from support.common import setting, unique_name
from support.flink import Flink
from support.metalake import Metalake
from support.session import Row, Session


def s3_keys() -> dict[str, str]:
    """Under Gravitino's names."""
    return {
        "s3-endpoint": setting("S3_ENDPOINT"),
        "s3-region": "us-east-1",
        "s3-access-key-id": setting("S3_ACCESS_KEY"),
        "s3-secret-access-key": setting("S3_SECRET_KEY"),
    }


class Iceberg:
    """A context manager. The rest and jdbc backends are two ways to the same tables."""

    def __init__(
        self,
        metalake: Metalake,
        folder: Path,
        backend: str = "jdbc",
        store: str = "file",
        properties: Mapping[str, str] | None = None,
    ) -> None:
        self.metalake = metalake
        self.backend = backend
        self.folder = folder
        self.namespace = unique_name("n")
        self.keys = s3_keys() if store == "s3" else {}
        self.root = folder.as_uri()
        if store == "s3":
            self.root = f"s3://{setting('S3_BUCKET')}/{folder.name}"
        if store == "hdfs":
            self.root = f"{setting('HDFS_URI')}/{folder.name}"
        self.client = self._open_client()
        self.client.create_namespace(self.namespace)
        self.properties = self._backend_properties() | self.keys | dict(properties or {})
        self.catalog = metalake.create_catalog("lakehouse-iceberg", self.properties)

    def __enter__(self) -> "Iceberg":
        return self

    def __exit__(self, *_: object) -> None:
        for table in self.client.list_tables(self.namespace):
            self.client.drop_table(table)
        self.client.drop_namespace(self.namespace)
        self.client.close()

    def create(
        self,
        name: str,
        schema: pa.Schema | Schema,
        *partitions: str,
        properties: Mapping[str, object] | None = None,
    ) -> Table:
        """A partition is spelt "column" or "column transform", such as "id bucket[4]"."""
        table = self.client.create_table(
            (self.namespace, name),
            schema,
            location=f"{self.root}/{name}",
            properties={key: str(value) for key, value in (properties or {}).items()},
        )
        if partitions:
            with table.update_spec() as spec:
                for partition in partitions:
                    column, _, transform = partition.partition(" ")
                    spec.add_field(column, parse_transform(transform or "identity"))
        return table

    def table(self, name: str) -> Table:
        return self.client.load_table((self.namespace, name))

    def rows(self, name: str, row_filter: str = "true") -> list[Row]:
        """As PyIceberg reads them, sorted by the first column."""
        found = self.table(name).scan(row_filter).to_arrow().to_pylist()
        return sorted((tuple(row.values()) for row in found), key=lambda row: row[0])

    def metadata(self, name: str) -> dict[str, Any]:
        """The table's metadata as the Java library reads it."""
        return self._call("GET", name)["metadata"]

    def update(self, name: str, *updates: Mapping[str, object]) -> None:
        """Has the Java library apply updates of the REST protocol."""
        self._call("POST", name, {"requirements": [], "updates": updates})

    def edit_metadata(self, name: str, **members: object) -> None:
        """Overwrites members of a local table's metadata file. None removes one."""
        path = Path(urlparse(self.table(name).metadata_location).path)
        edited = json.loads(path.read_text()) | members
        path.write_text(json.dumps({key: one for key, one in edited.items() if one is not None}))

    def files(self, name: str) -> set[Path]:
        """All that lies in a local table's folder, but for Hadoop's checksums."""
        return {path for path in (self.folder / name).rglob("[!.]*") if path.is_file()}

    def use_in(self, flink: Flink) -> None:
        kind = "hive" if self.backend == "hive" else "rest"
        options = {
            "type": "iceberg",
            "catalog-type": kind,
            "uri": setting("METASTORE_URI" if kind == "hive" else "ICEBERG_REST_URI"),
            "io-impl": "org.apache.iceberg.hadoop.HadoopFileIO",
            "cache-enabled": "false",
        }
        flink.use_catalog(unique_name("c"), options)
        flink.run(f"USE {self.namespace}")

    def import_into(self, db: Session, **server_options: object) -> None:
        """Imports the namespace into the schema `remote`, through the server `lake`."""
        if not db.rows("SELECT FROM pg_foreign_server WHERE srvname = 'lake'"):
            if self.root.startswith("hdfs:"):
                server_options["webhdfs_uri"] = setting("WEBHDFS_URI")
            self.metalake.create_server(db, **server_options)
        db.run("DROP SCHEMA IF EXISTS remote CASCADE")
        db.import_schema(f"{self.catalog}.{self.namespace}", "lake", "remote")

    def _call(self, method: str, name: str, body: object = None) -> dict[str, Any]:
        url = f"{setting('ICEBERG_REST_URI')}/v1/namespaces/{self.namespace}/tables/{name}"
        reply = requests.request(method, url, json=body, timeout=60)
        assert reply.ok, reply.text[:500]
        return reply.json()

    def _backend_properties(self) -> dict[str, str]:
        properties = {"catalog-backend": self.backend, "warehouse": self.root}
        if self.backend != "jdbc":
            variable = "ICEBERG_REST_URI" if self.backend == "rest" else "METASTORE_URI"
            return properties | {"uri": setting(variable)}
        url = urlparse(setting("POSTGRES_URL"))
        return properties | {
            "uri": f"jdbc:postgresql://{url.hostname}:{url.port}/postgres",
            "jdbc-driver": "org.postgresql.Driver",
            "jdbc-user": url.username,
            "jdbc-password": url.password,
        }

    def _open_client(self) -> Catalog:
        options = {key.replace("-", ".", 1): value for key, value in self.keys.items()}
        if self.backend == "hive":
            options |= {"uri": setting("METASTORE_URI"), "hive.hive2-compatible": "true"}
        elif self.backend == "rest":
            options |= {"uri": setting("ICEBERG_REST_URI"), "auth": {"type": "noop"}}
        else:
            address = urlparse(setting("POSTGRES_URL")).netloc
            options |= {"uri": f"postgresql+psycopg://{address}/postgres", "schema_version": "v1"}
        return load_catalog("jdbc", warehouse=self.root, **options)


class JavaLibrary:
    """Iceberg's own library in a JVM, with the commands of IcebergLibrary.java."""

    def __init__(self) -> None:
        stack = Stack()
        flink = stack.services["flink"]
        command = flink.java("IcebergLibrary.java", setting("ICEBERG_REST_URI"))
        command.insert(1, "-XX:TieredStopAtLevel=1")
        self._process = subprocess.Popen(
            list(map(str, command)),
            cwd=flink.folder,
            env=stack.environment() | flink.environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def __enter__(self) -> "JavaLibrary":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def run(self, command: str, iceberg: Iceberg, table: str, *arguments: object) -> Any:
        print(
            command,
            f"{iceberg.namespace}.{table}",
            *arguments,
            file=self._process.stdin,
            flush=True,
        )
        said = []
        while (line := self._process.stdout.readline()) and not line.startswith("= "):
            said.append(line)
        assert line not in ("", "= failed\n"), "".join(said)
        return json.loads(line[2:])
