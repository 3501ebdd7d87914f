"""An Iceberg namespace that PyIceberg writes and Gravitino shows. It needs no JVM."""

import contextlib
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.typedef import Record

from support.common import setting, unique_name
from support.flink import Flink
from support.metalake import Metalake
from support.session import Session

NAMESPACE = "sales"


class Lake:
    """A context manager. Its catalog has the jdbc backend, and its files lie in `folder`."""

    def __init__(self, metalake: Metalake, folder: Path) -> None:
        url = urlparse(setting("POSTGRES_URL"))
        backend_name = unique_name("lake")
        self.metalake = metalake
        self.folder = folder
        self.properties = {
            "catalog-backend": "jdbc",
            "catalog-backend-name": backend_name,
            "uri": f"jdbc:postgresql://{url.hostname}:{url.port}/postgres",
            "jdbc-driver": "org.postgresql.Driver",
            "jdbc-user": url.username,
            "jdbc-password": url.password,
            "warehouse": folder.as_uri(),
        }
        self.iceberg = SqlCatalog(
            backend_name,
            uri=f"postgresql+psycopg://{url.netloc}/postgres",
            warehouse=folder.as_uri(),
            schema_version="v1",
        )
        self.iceberg.create_namespace(NAMESPACE)
        self.catalog = metalake.create_catalog("lakehouse-iceberg", self.properties)

    def __enter__(self) -> "Lake":
        return self

    def __exit__(self, *_: object) -> None:
        for table in self.iceberg.list_tables(NAMESPACE):
            self.iceberg.drop_table(table)
        self.iceberg.drop_namespace(NAMESPACE)
        self.iceberg.close()

    def create(
        self, name: str, schema: pa.Schema | Schema, properties: Mapping[str, str] | None = None
    ) -> Table:
        return self.iceberg.create_table((NAMESPACE, name), schema, properties=properties or {})

    def write(self, name: str, *parts: pa.Table, group_rows: int | None = None) -> Table:
        """A table with a snapshot, and a file, for each part."""
        properties = {"write.parquet.row-group-limit": str(group_rows)} if group_rows else {}
        table = self.create(name, parts[0].schema, properties)
        for part in parts:
            table.append(part)
        return table

    def add_file(self, table: Table, path: Path, rows: int) -> None:
        """Appends a Parquet, ORC or Avro file as it is, with no statistics."""
        self.add_uri(table, path.as_uri(), path.stat().st_size, rows)

    def add_uri(self, table: Table, uri: str, size: int, rows: int) -> None:
        """The same for a file anywhere, which is not looked at."""
        file = DataFile.from_args(
            content=DataFileContent.DATA,
            file_path=uri,
            file_format=FileFormat(uri.rpartition(".")[2].upper()),
            partition=Record(),
            record_count=rows,
            file_size_in_bytes=size,
        )
        file.spec_id = table.spec().spec_id
        with table.transaction() as change, change.update_snapshot().fast_append() as append:
            append.append_data_file(file)

    def hold(
        self,
        name: str,
        data: pa.Table,
        schema: pa.Schema | None = None,
        write: Callable[..., None] = pq.write_table,
        suffix: str = "parquet",
        **options: Any,
    ) -> Path:
        """A table of one file that pyarrow writes with these options. Returns the file."""
        path = self.folder / f"{unique_name('file')}.{suffix}"
        write(data, str(path), **options)
        self.add_file(self.create(name, schema or data.schema), path, data.num_rows)
        return path

    def use_in(self, flink: Flink) -> None:
        """Makes the namespace the current database of a Flink session."""
        properties = {
            "type": "iceberg",
            "catalog-impl": "org.apache.iceberg.jdbc.JdbcCatalog",
            "uri": self.properties["uri"],
            "jdbc.user": self.properties["jdbc-user"],
            "jdbc.password": self.properties["jdbc-password"],
            "warehouse": self.properties["warehouse"],
        }
        flink.use_catalog(self.properties["catalog-backend-name"], properties)
        flink.run(f"USE {NAMESPACE}")

    def import_into(self, db: Session, into: str = "remote", **server_options: object) -> None:
        """Imports the namespace, first creating the server `lake` unless `db` has it."""
        if not db.rows("SELECT FROM pg_foreign_server WHERE srvname = 'lake'"):
            self.metalake.create_server(db, **server_options)
        db.import_schema(f"{self.catalog}.{NAMESPACE}", "lake", into)


@contextlib.contextmanager
def temporary_lake() -> Iterator[Lake]:
    """A lake in a folder and a metalake of its own, for use outside pytest."""
    folder = Path(setting("WAREHOUSE").removeprefix("file://")) / unique_name("w")
    folder.mkdir()
    try:
        with Metalake() as metalake, Lake(metalake, folder) as lake:
            yield lake
    finally:
        shutil.rmtree(folder)


def copy_locally(db: Session, foreign: str, local: str, data: pa.Table) -> None:
    """Makes a plain table like the foreign one, out of the data and not through gravflink."""
    db.run(f"CREATE TABLE {local} (LIKE {foreign})")
    with db.connection.cursor().copy(f"COPY {local} FROM STDIN") as copy:
        for row in zip(*(column.to_pylist() for column in data.columns), strict=True):
            copy.write_row(row)


def scan_counts(db: Session, sql: str) -> dict[str, int]:
    """What EXPLAIN ANALYZE counts for the query's one foreign scan, such as "Files Read"."""
    nodes = [db.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {sql}")[0]["Plan"]]
    for node in nodes:
        nodes += node.get("Plans", [])
    (scan,) = (node for node in nodes if "Table Format" in node)
    return {label: int(value) for label, value in scan.items() if str(value).isdigit()}
