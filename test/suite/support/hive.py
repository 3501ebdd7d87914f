"""A database in the Hive metastore, and the Gravitino catalog that shows it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from hive_metastore import ttypes

from services.java import hadoop_xml
from standins.gravitino.providers.metastore import Connection, new_hive_table
from support.common import setting, unique_name
from support.flink import Flink
from support.metalake import Metalake
from support.session import Session

HIVE = "org.apache.hadoop.hive."
TEXT_FILES = (
    "org.apache.hadoop.mapred.TextInputFormat",
    HIVE + "ql.io.HiveIgnoreKeyTextOutputFormat",
)

# The input format, the output format and the serde.
FORMATS = {
    "text": (*TEXT_FILES, HIVE + "serde2.lazy.LazySimpleSerDe"),
    "csv": (*TEXT_FILES, HIVE + "serde2.OpenCSVSerde"),
    "json": (*TEXT_FILES, "org.apache.hive.hcatalog.data.JsonSerDe"),
    "regex": (*TEXT_FILES, HIVE + "serde2.RegexSerDe"),
    "parquet": (
        HIVE + "ql.io.parquet.MapredParquetInputFormat",
        HIVE + "ql.io.parquet.MapredParquetOutputFormat",
        HIVE + "ql.io.parquet.serde.ParquetHiveSerDe",
    ),
    "orc": tuple(f"{HIVE}ql.io.orc.Orc{part}" for part in ("InputFormat", "OutputFormat", "Serde")),
    "avro": (
        HIVE + "ql.io.avro.AvroContainerInputFormat",
        HIVE + "ql.io.avro.AvroContainerOutputFormat",
        HIVE + "serde2.avro.AvroSerDe",
    ),
}


class Hive:
    """A context manager. Tables are external, and lie in `folder` unless given a location."""

    def __init__(
        self, metalake: Metalake, folder: Path, properties: Mapping[str, str] | None = None
    ) -> None:
        self.metalake = metalake
        self.folder = folder
        self.database = unique_name("hive")
        self.metastore = Connection(setting("METASTORE_URI"))
        self.metastore.create_database(
            ttypes.Database(name=self.database, locationUri=folder.as_uri(), parameters={})
        )
        properties = {"metastore.uris": setting("METASTORE_URI"), **(properties or {})}
        self.catalog = metalake.create_catalog("hive", properties)

    def __enter__(self) -> "Hive":
        return self

    def __exit__(self, *_: object) -> None:
        for name in self.metastore.get_all_tables(self.database):
            self.metastore.drop_table(self.database, name, False)
        self.metastore.drop_database(self.database, False, False)
        self.metastore.close()

    def create(
        self,
        name: str,
        columns: Mapping[str, str],
        file_format: str = "text",
        partition_by: Mapping[str, str] | None = None,
        parameters: Mapping[str, str] | None = None,
        serde_parameters: Mapping[str, str] | None = None,
        location: str | None = None,
    ) -> Path:
        """Columns have Hive's types. Returns the table's folder."""
        parameters = {"EXTERNAL": "TRUE", **(parameters or {})}
        table = new_hive_table(
            self.database,
            name,
            "EXTERNAL_TABLE",
            _fields(columns),
            parameters,
            FORMATS[file_format],
        )
        table.partitionKeys = _fields(partition_by or {})
        table.sd.serdeInfo.parameters = dict(serde_parameters or {})
        table.sd.location = location or self._new_folder(name).as_uri()
        self.metastore.create_table(table)
        return self.folder / name

    def add_partition(
        self, table: str, values: Sequence[str], file_format: str | None = None
    ) -> Path:
        """A partition in a folder of its own, outside the table's. Returns the folder."""
        folder = self._new_folder(unique_name("partition"))
        storage = self.metastore.get_table(self.database, table).sd
        storage.location = folder.as_uri()
        if file_format:
            storage.inputFormat, storage.outputFormat, serde = FORMATS[file_format]
            storage.serdeInfo.serializationLib = serde
        self.metastore.add_partition(
            ttypes.Partition(list(values), self.database, table, sd=storage, parameters={})
        )
        return folder

    def import_into(self, db: Session, into: str = "remote", **server_options: object) -> None:
        """Imports the database, first creating the server `lake` unless `db` has it."""
        if not db.rows("SELECT FROM pg_foreign_server WHERE srvname = 'lake'"):
            self.metalake.create_server(db, **server_options)
        db.import_schema(f"{self.catalog}.{self.database}", "lake", into)

    def _new_folder(self, name: str) -> Path:
        folder = self.folder / name
        folder.mkdir()
        folder.chmod(0o777)
        return folder


def use_hive_catalog(flink: Flink, folder: Path) -> None:
    """Opens Flink's own Hive catalog, with its configuration in `folder`."""
    (folder / "hive-site.xml").write_text(
        hadoop_xml({"hive.metastore.uris": setting("METASTORE_URI")})
    )
    flink.use_catalog("hive", {"type": "hive", "hive-conf-dir": folder})


def _fields(columns: Mapping[str, str]) -> list[ttypes.FieldSchema]:
    return [ttypes.FieldSchema(name, kind) for name, kind in columns.items()]
