"""The provider hive. To it, Flink's generic tables are just properties without columns."""

from hive_metastore import ttypes

from standins.gravitino.datatypes import field_reference
from standins.gravitino.errors import Json, no_such, require, unsupported
from standins.gravitino.model import (
    NO_DISTRIBUTION,
    identity_partition_names,
    identity_partitioning,
    new_table,
    without,
)
from standins.gravitino.providers.base import Partitions, Provider, Views
from standins.gravitino.providers.hive_partitions import HivePartitions
from standins.gravitino.providers.hive_types import from_fields, to_fields
from standins.gravitino.providers.hive_views import HiveViews
from standins.gravitino.providers.metastore import VIEW, Metastore, format_of, new_hive_table
from standins.gravitino.updates import apply_update

IO = "org.apache.hadoop.hive.ql.io."
SERDE = "org.apache.hadoop.hive.serde2."
TEXT = ("org.apache.hadoop.mapred.TextInputFormat", IO + "HiveIgnoreKeyTextOutputFormat")
LAZY_SERDE = SERDE + "lazy.LazySimpleSerDe"
FORMATS = {
    "TEXTFILE": (*TEXT, LAZY_SERDE),
    "JSON": (*TEXT, "org.apache.hive.hcatalog.data.JsonSerDe"),
    "CSV": (*TEXT, SERDE + "OpenCSVSerde"),
    "REGEX": (*TEXT, SERDE + "RegexSerDe"),
    "SEQUENCEFILE": (
        "org.apache.hadoop.mapred.SequenceFileInputFormat",
        IO + "HiveSequenceFileOutputFormat",
        LAZY_SERDE,
    ),
    "RCFILE": (
        IO + "RCFileInputFormat",
        IO + "RCFileOutputFormat",
        SERDE + "columnar.ColumnarSerDe",
    ),
    "ORC": (IO + "orc.OrcInputFormat", IO + "orc.OrcOutputFormat", IO + "orc.OrcSerde"),
    "AVRO": (
        IO + "avro.AvroContainerInputFormat",
        IO + "avro.AvroContainerOutputFormat",
        SERDE + "avro.AvroSerDe",
    ),
    "PARQUET": (
        IO + "parquet.MapredParquetInputFormat",
        IO + "parquet.MapredParquetOutputFormat",
        IO + "parquet.serde.ParquetHiveSerDe",
    ),
}
CLASS_PROPERTIES = ("input-format", "output-format", "serde-lib")
STORAGE_PROPERTIES = (*CLASS_PROPERTIES, "location", "table-type", "format", "serde-name")
SERDE_PREFIX = "serde.parameter."


def described(stored: ttypes.Table) -> Json:
    storage, serde = stored.sd, stored.sd.serdeInfo
    properties = without(stored.parameters, ("comment", "EXTERNAL")) | {
        "location": storage.location,
        "table-type": stored.tableType,
        "input-format": storage.inputFormat,
        "output-format": storage.outputFormat,
        "serde-lib": serde.serializationLib,
        "serde-name": serde.name,
        **{SERDE_PREFIX + key: value for key, value in (serde.parameters or {}).items()},
    }
    buckets = [field_reference(name) for name in storage.bucketCols or []]
    return new_table(
        stored.tableName,
        from_fields(storage.cols + stored.partitionKeys),
        comment=stored.parameters.get("comment"),
        properties=properties,
        partitioning=identity_partitioning(key.name for key in stored.partitionKeys),
        distribution={"strategy": "hash", "number": storage.numBuckets, "funcArgs": buckets}
        if buckets
        else None,
        sortOrders=[
            {
                "sortTerm": field_reference(order.col),
                "direction": "asc" if order.order else "desc",
                "nullOrdering": "nulls_first" if order.order else "nulls_last",
            }
            for order in storage.sortCols or []
        ],
    )


def store_mutable_parts(stored: ttypes.Table, table: Json) -> None:
    properties, partition_names = table["properties"], identity_partition_names(table)
    serde_keys = [key for key in properties if key.startswith(SERDE_PREFIX)]
    stored.tableName = table["name"]
    stored.sd.cols = to_fields(
        [column for column in table["columns"] if column["name"] not in partition_names]
    )
    stored.partitionKeys = to_fields(
        [column for column in table["columns"] if column["name"] in partition_names]
    )
    stored.sd.serdeInfo.parameters = {
        key.removeprefix(SERDE_PREFIX): properties[key] for key in serde_keys
    }
    stored.parameters = without(properties, (*STORAGE_PROPERTIES, *serde_keys))
    if table.get("comment") is not None:
        stored.parameters["comment"] = table["comment"]
    if stored.tableType == "EXTERNAL_TABLE":
        stored.parameters["EXTERNAL"] = "TRUE"


def check_layout(table: Json) -> None:
    require(
        not table["indexes"],
        "Hive-catalog does not support indexes, current Gravitino hive-catalog",
    )
    names, partition_names = (
        [column["name"] for column in table["columns"]],
        identity_partition_names(table),
    )
    require(
        names[len(names) - len(partition_names) :] == partition_names,
        "The partition field must be placed at the end of the columns in order",
    )
    distribution = table["distribution"]
    require(
        distribution == NO_DISTRIBUTION or distribution["strategy"] == "hash",
        "Hive only supports hash distribution",
    )
    terms = distribution["funcArgs"] + [order["sortTerm"] for order in table["sortOrders"]]
    require(
        all(term["type"] == "field" for term in terms),
        "Hive only supports field reference in bucket and sort",
    )


class Hive(Provider):
    has_not_null = False
    reserved_properties = ("comment", "numFiles", "totalSize", "EXTERNAL", "transient_lastDdlTime")
    immutable_properties = STORAGE_PROPERTIES

    def __init__(self, properties: dict[str, str]) -> None:
        self.metastore = Metastore(properties["metastore.uris"])
        self.lists_all = properties.get("list-all-tables", "").lower() == "true"

    def list_schemas(self) -> list[str]:
        return self.metastore.call("get_all_databases")

    def load_schema(self, name: str) -> Json:
        if schema := self.metastore.schema(name):
            return schema
        raise no_such("Schema", f"Hive schema {name} does not exist in Hive Metastore")

    def create_schema(self, schema: Json) -> None:
        schema["name"] = schema["name"].lower()
        self.metastore.create_schema(schema)

    def set_schema_properties(self, name: str, properties: dict[str, str]) -> None:
        self.metastore.set_schema_properties(name, properties)

    def drop_schema(self, name: str, *, cascade: bool) -> None:
        self.metastore.drop_schema(name, cascade=cascade)

    def list_tables(self, schema: str) -> list[str]:
        def is_foreign(table: ttypes.Table) -> bool:
            return (
                format_of(table) in ("iceberg", "paimon")
                or table.parameters.get("provider") == "hudi"
            )

        tables = [table for table in self.metastore.tables(schema) if table.tableType != VIEW]
        return [table.tableName for table in tables if self.lists_all or not is_foreign(table)]

    def _stored(self, schema: str, name: str) -> ttypes.Table:
        stored = self.metastore.table(schema, name)
        if not stored or stored.tableType == VIEW:
            raise no_such("Table", f"Hive table {name} does not exist in Hive Metastore")
        return stored

    def load_table(self, schema: str, name: str) -> Json:
        return described(self._stored(schema, name))

    def create_table(self, schema: str, table: Json) -> None:
        check_layout(table)
        table["name"], properties = table["name"].lower(), table["properties"]
        file_format = properties.get("format", "TEXTFILE").upper()
        table_type = properties.get("table-type", "MANAGED_TABLE").upper()
        require(file_format in FORMATS, f"Invalid value '{file_format}' for property format")
        require(
            table_type in ("MANAGED_TABLE", "EXTERNAL_TABLE"),
            f"Invalid value '{table_type}' for table-type",
        )
        classes = tuple(map(properties.get, CLASS_PROPERTIES, FORMATS[file_format]))
        stored = new_hive_table(schema, table["name"], table_type, [], {}, classes)
        store_mutable_parts(stored, table)
        storage = stored.sd
        storage.location = properties.get("location")
        storage.serdeInfo.name = properties.get("serde-name", table["name"])
        storage.numBuckets = table["distribution"]["number"]
        storage.bucketCols = [term["fieldName"][0] for term in table["distribution"]["funcArgs"]]
        storage.sortCols = [
            ttypes.Order(
                order["sortTerm"]["fieldName"][0], int(order.get("direction", "asc") == "asc")
            )
            for order in table["sortOrders"]
        ]
        self.metastore.call("create_table", stored)

    def alter_table(self, schema: str, table: Json, updates: list[Json]) -> Json:
        name, partition_names = table["name"], identity_partition_names(table)
        for update in updates:
            kind, position = update["@type"], update.get("position") or update.get("newPosition")
            if "fieldName" in update and kind != "updateColumnComment":
                column = update["fieldName"][0]
                require(column not in partition_names, f"Cannot alter partition column: {column}")
            if isinstance(position, dict):
                require(
                    position.get("after") not in partition_names,
                    "Cannot place a column after partition column",
                )
            require(
                update.get("nullable", True), "The NOT NULL constraint for column is not supported"
            )
            require(
                kind not in ("updateColumnDefaultValue", "updateColumnAutoIncrement"),
                f"Hive has no {kind}",
            )
            apply_update(table, update)
        stored = self._stored(schema, name)
        store_mutable_parts(stored, table)
        self.metastore.call("alter_table", schema, name, stored)
        # Only the next load shows a new location, or a new column before the partition columns.
        return table

    def drop_table(self, schema: str, name: str, *, purge: bool) -> None:
        if purge and self._stored(schema, name).tableType == "EXTERNAL_TABLE":
            raise unsupported("Can't purge a external hive table")
        self.metastore.call("drop_table", schema, name, True)

    def partitions(self, schema: str, table: str) -> Partitions:
        return HivePartitions(self.metastore, self._stored(schema, table))

    def views(self) -> Views:
        return HiveViews(self.metastore)
