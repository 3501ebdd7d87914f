"""A Paimon database that Gravitino shows, and that Flink and PyPaimon write and read."""

import contextlib
import functools
import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import pyarrow as pa
from pypaimon import CatalogFactory, Schema
from pypaimon.schema.data_types import PyarrowFieldParser

from support.common import literal, setting, unique_name
from support.flink import Flink
from support.metalake import Metalake
from support.session import Row, Session

FLINK_NAMES = {
    "catalog-backend": "metastore",
    "jdbc-user": "jdbc.user",
    "jdbc-password": "jdbc.password",
    "s3-endpoint": "s3.endpoint",
    "s3-access-key-id": "s3.access-key",
    "s3-secret-access-key": "s3.secret-key",
}


def backend_properties(backend: str) -> dict[str, Any]:
    if backend == "hive":
        return {"uri": setting("METASTORE_URI")}
    if backend == "jdbc":
        url = urlparse(setting("POSTGRES_URL"))
        return {
            "uri": f"jdbc:postgresql://{url.hostname}:{url.port}/postgres",
            "jdbc-driver": "org.postgresql.Driver",
            "jdbc-user": url.username,
            "jdbc-password": url.password,
        }
    return {}


def store_properties(store: str, folder: Path) -> dict[str, str]:
    if store == "hdfs":
        return {"warehouse": f"{setting('HDFS_URI')}/{folder.name}"}
    if store == "s3":
        return {
            "warehouse": f"s3://{setting('S3_BUCKET')}/{folder.name}",
            "s3-endpoint": setting("S3_ENDPOINT"),
            "s3-access-key-id": setting("S3_ACCESS_KEY"),
            "s3-secret-access-key": setting("S3_SECRET_KEY"),
        }
    return {"warehouse": folder.as_uri()}


def python_options(properties: Mapping[str, str]) -> dict[str, str]:
    if "s3-endpoint" not in properties:
        return {"warehouse": properties["warehouse"]}
    return {
        "warehouse": properties["warehouse"],
        "fs.s3.endpoint": properties["s3-endpoint"],
        "fs.s3.accessKeyId": properties["s3-access-key-id"],
        "fs.s3.accessKeySecret": properties["s3-secret-access-key"],
        "fs.s3.region": "us-east-1",
    }


class Paimon:
    """A catalog with one database. PyPaimon reaches a filesystem one, locally or in S3."""

    def __init__(
        self,
        metalake: Metalake,
        folder: Path,
        backend: str,
        store: str,
        flink_options: Mapping[str, str],
    ) -> None:
        self.metalake = metalake
        self.store = store
        self.database = unique_name("d")
        self.folder = folder / f"{self.database}.db"
        self.properties = (
            {"catalog-backend": backend}
            | backend_properties(backend)
            | store_properties(store, folder)
            | {f"flink.bypass.{key}": value for key, value in flink_options.items()}
        )
        self.catalog = metalake.create_catalog("lakehouse-paimon", self.properties)
        metalake.call("POST", f"catalogs/{self.catalog}/schemas", {"name": self.database})

    @functools.cached_property
    def python(self) -> Any:
        return CatalogFactory.create(python_options(self.properties))

    def use_in(self, flink: Flink) -> Flink:
        options = {
            FLINK_NAMES.get(key, key.removeprefix("flink.bypass.")): value
            for key, value in self.properties.items()
        }
        flink.use_catalog(
            self.catalog, options | {"type": "paimon", "s3.path.style.access": "true"}
        )
        flink.run(f"USE {self.database}")
        return flink

    def import_into(self, db: Session, **server_options: object) -> None:
        """Imports the database as `remote`, through a new server `lake`."""
        if self.store == "hdfs":
            server_options["webhdfs_uri"] = setting("WEBHDFS_URI")
        self.metalake.create_server(db, **server_options)
        db.import_schema(f"{self.catalog}.{self.database}", "lake", "remote")

    def create(
        self,
        name: str,
        columns: Mapping[str, pa.DataType],
        key: Sequence[str] = (),
        partition: Sequence[str] = (),
        options: Mapping[str, str] | None = None,
    ) -> None:
        fields = pa.schema(pa.field(n, kind, n not in key) for n, kind in columns.items())
        schema = Schema.from_pyarrow_schema(fields, list(partition), list(key), dict(options or {}))
        self.python.create_table(f"{self.database}.{name}", schema, False)

    def table(self, name: str) -> Any:
        return self.python.get_table(f"{self.database}.{name}")

    def write(self, name: str, data: pa.Table | Sequence[Row]) -> None:
        """One commit by PyPaimon."""
        table = self.table(name)
        schema = PyarrowFieldParser.from_paimon_schema(table.fields)
        if not isinstance(data, pa.Table):
            data = pa.table(list(map(list, zip(*data, strict=True))), schema=schema)
        builder = table.new_batch_write_builder()
        writer, committer = builder.new_write(), builder.new_commit()
        writer.write_arrow(data.cast(schema))
        committer.commit(writer.prepare_commit())
        writer.close()
        committer.close()

    def arrow(self, name: str, **equal: object) -> pa.Table:
        """What PyPaimon reads, where these columns have these values."""
        builder = self.table(name).new_read_builder()
        tests = builder.new_predicate_builder()
        if equal:
            builder.with_filter(
                tests.and_predicates([tests.equal(*pair) for pair in equal.items()])
            )
        return builder.new_read().to_arrow(builder.new_scan().plan().splits())

    def read(self, name: str, **equal: object) -> list[Row]:
        return sorted(tuple(row.values()) for row in self.arrow(name, **equal).to_pylist())

    def set_options(self, name: str, options: Mapping[str, str]) -> None:
        """Edits the newest schema in place, so it also sets what the engines here do not know."""
        path = max((self.folder / name / "schema").glob("schema-*"))
        schema = json.loads(path.read_text())
        schema["options"] |= options
        path.write_text(json.dumps(schema))

    def files(self, name: str) -> set[Path]:
        return {path for path in (self.folder / name).rglob("*") if path.is_file()}


@contextlib.contextmanager
def temporary_paimon(
    backend: str = "filesystem", store: str = "file", flink_options: Mapping[str, str] | None = None
) -> Iterator[Paimon]:
    folder = Path(setting("WAREHOUSE").removeprefix("file://")) / unique_name("w")
    folder.mkdir()
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        metalake = cleanup.enter_context(Metalake())
        paimon = Paimon(metalake, folder, backend, store, flink_options or {})
        if backend != "filesystem":
            schema = f"catalogs/{paimon.catalog}/schemas/{paimon.database}"
            cleanup.callback(metalake.call, "DELETE", f"{schema}?cascade=true")
        yield paimon


def with_options(options: Mapping[str, object]) -> str:
    """The WITH clause of Flink's CREATE TABLE."""
    return f"WITH ({', '.join(f'{literal(k)} = {literal(str(v))}' for k, v in options.items())})"


def insert_together(flink: Flink, rows_by_table: Mapping[str, str]) -> None:
    """One job, and so one commit to each table, from VALUES or a SELECT for each."""
    inserts = "".join(f"INSERT INTO {name} {rows};\n" for name, rows in rows_by_table.items())
    flink.run(f"EXECUTE STATEMENT SET BEGIN {inserts} END")
