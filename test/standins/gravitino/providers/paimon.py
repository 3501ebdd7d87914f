"""The provider lakehouse-paimon. It reads and writes a table's schema files as Paimon 1.2 does."""

import itertools
import re
import time
from collections.abc import Iterator

from standins.gravitino.datatypes import field_reference, split
from standins.gravitino.errors import Json, internal, no_such, not_empty, require, unsupported
from standins.gravitino.model import (
    identity_partition_names,
    identity_partitioning,
    index_columns,
    new_index,
    new_table,
    without_nulls,
)
from standins.gravitino.providers.base import Provider, Views
from standins.gravitino.providers.paimon_backends import BACKENDS
from standins.gravitino.providers.paimon_types import (
    from_field,
    to_field,
    to_paimon,
    with_nullability,
)
from standins.gravitino.updates import apply_update, new_name

AUTOMATIC_BUCKETS = -1


def described(name: str, folder: str, definition: Json) -> Json:
    options, key = definition["options"], definition["primaryKeys"]
    distribution = None
    if "bucket" in options or "bucket-key" in options:
        terms = [
            field_reference(one.strip())
            for one in options.get("bucket-key", "").split(",")
            if one.strip()
        ]
        distribution = {
            "strategy": "hash",
            "number": int(options.get("bucket", AUTOMATIC_BUCKETS)),
            "funcArgs": terms,
        }
    return new_table(
        name,
        [from_field(field) | {"autoIncrement": False} for field in definition["fields"]],
        comment=definition.get("comment"),
        properties=options | {"path": folder},
        distribution=distribution,
        partitioning=identity_partitioning(definition["partitionKeys"]),
        indexes=[new_index("PRIMARY_KEY", "PAIMON_PRIMARY_KEY_INDEX", key)] if key else [],
    )


def primary_key(table: Json) -> list[str]:
    indexes = table["indexes"]
    require(len(indexes) <= 1, "Paimon only supports no more than one Index.")
    require(
        all(index["indexType"] == "PRIMARY_KEY" for index in indexes),
        "Paimon only supports primary key Index.",
    )
    key = index_columns(indexes[0]) if indexes else []
    partition_names = set(identity_partition_names(table))
    require(
        not key or set(key) - partition_names,
        "Paimon Table Primary key should not be same with partition fields",
    )
    return key


def bucket_options(distribution: Json, key: list[str]) -> dict[str, str]:
    if distribution["strategy"] == "none":
        return {}
    require(distribution["strategy"] == "hash", "Paimon only supports HASH distribution strategy.")
    require(
        all(term["type"] == "field" for term in distribution["funcArgs"]),
        "Bucket keys must be plain columns.",
    )
    names, count = (
        [term["fieldName"][0] for term in distribution["funcArgs"]],
        distribution["number"],
    )
    if names and count == AUTOMATIC_BUCKETS:
        raise internal(
            "Cannot define 'bucket-key' with bucket = -1, please specify a bucket number."
        )
    if not names and not key and count > 0:
        raise internal("You should define a 'bucket-key' for bucketed append mode.")
    if key and set(names) - set(key):
        raise internal(f"Primary keys {key} should contains all bucket keys {names}.")
    return {"bucket": str(count)} | ({"bucket-key": ",".join(names)} if names else {})


def first_definition(table: Json) -> Json:
    require(not table["sortOrders"], "Sort orders are not supported for Paimon in Gravitino.")
    key, ids = primary_key(table), itertools.count()
    columns = [
        column | {"nullable": column["nullable"] and column["name"] not in key}
        for column in table["columns"]
    ]
    return {
        "version": 3,
        "id": 0,
        "fields": [to_field(column, ids) for column in columns],
        "highestFieldId": next(ids) - 1,
        "partitionKeys": identity_partition_names(table),
        "primaryKeys": key,
        "options": table["properties"] | bucket_options(table["distribution"], key),
        "comment": table["comment"],
    }


def check_column_change(definition: Json, update: Json) -> None:
    kind, name = update["@type"], update["fieldName"][0]
    if kind in ("updateColumnDefaultValue", "updateColumnAutoIncrement"):
        raise unsupported(f"Paimon does not support {kind} table change.")
    require(
        update.get("nullable", True), f"Column {name} cannot specify NOT NULL in an existing table."
    )
    keys = definition["partitionKeys"] + (
        [] if kind == "renameColumn" else definition["primaryKeys"]
    )
    if name in keys and kind not in ("updateColumnComment", "updateColumnPosition"):
        raise unsupported(f"Cannot change partition key or primary key: [{name}]")
    if kind == "updateColumnType":
        require(
            split(update["newType"])[0] not in ("list", "map", "struct"),
            f"Column {name} cannot be converted",
        )


def changed_field(column: Json, ids: Iterator[int]) -> Json:
    field = column["stored"]
    kind = (
        field["type"]
        if from_field(field)["type"] == column["type"]
        else to_paimon(column["type"], ids)
    )
    kind = with_nullability(kind, nullable=column["nullable"])
    return field | {"name": column["name"], "type": kind, "description": column["comment"]}


def next_definition(definition: Json, updates: list[Json]) -> Json:
    """Each column carries its stored field through the updates, and so keeps its ids."""
    columns = [from_field(field) | {"stored": field} for field in definition["fields"]]
    table = {
        "columns": columns,
        "properties": dict(definition["options"]),
        "comment": definition.get("comment"),
    }
    for update in updates:
        if "fieldName" in update:
            check_column_change(definition, update)
        apply_update(table, update)
    ids = itertools.count(definition["highestFieldId"] + 1)
    fields = [
        changed_field(column, ids) if "stored" in column else to_field(column, ids)
        for column in columns
    ]
    renamed = {column["stored"]["name"]: column["name"] for column in columns if "stored" in column}
    if "bucket-key" in table["properties"]:
        table["properties"]["bucket-key"] = ",".join(
            map(renamed.get, table["properties"]["bucket-key"].split(","))
        )
    return definition | {
        "id": definition["id"] + 1,
        "fields": fields,
        "highestFieldId": next(ids) - 1,
        "primaryKeys": [renamed[name] for name in definition["primaryKeys"]],
        "options": table["properties"],
        "comment": table["comment"],
    }


class Paimon(Provider):
    reserved_properties = ("comment", "owner", "bucket", "bucket-key", "primary-key", "partition")
    immutable_properties = ("merge-engine", "sequence.field", "rowkind.field")

    def __init__(self, properties: dict[str, str]) -> None:
        self.backend = BACKENDS[properties["catalog-backend"].lower()](properties)

    def list_schemas(self) -> list[str]:
        return self.backend.schemas()

    def load_schema(self, name: str) -> Json:
        if schema := self.backend.schema(name):
            return schema
        raise no_such("Schema", f"Paimon schema (database) {name} does not exist.")

    def create_schema(self, schema: Json) -> None:
        self.backend.create_schema(schema)

    def drop_schema(self, name: str, *, cascade: bool) -> None:
        for table in self.backend.tables(name):
            if not cascade:
                raise not_empty("Schema", name)
            self.backend.drop(name, table)
        self.backend.drop_schema(name)

    def list_tables(self, schema: str) -> list[str]:
        return self.backend.tables(schema)

    def _read(self, schema: str, name: str) -> tuple[str, Json]:
        """The table's folder and its latest schema file."""
        folder, storage = self.backend.locate(schema, name), self.backend.storage
        files = storage.names(f"{folder}/schema") if folder else []
        ids = [int(found[1]) for file in files if (found := re.fullmatch(r"schema-(\d+)", file))]
        if not ids:
            raise no_such("Table", f"Paimon table {schema}.{name} does not exist.")
        return folder, storage.read_json(f"{folder}/schema/schema-{max(ids)}")

    def _write(self, schema: str, name: str, folder: str, definition: Json) -> None:
        stamped = without_nulls(definition | {"timeMillis": int(time.time() * 1000)})
        self.backend.storage.write_json(f"{folder}/schema/schema-{definition['id']}", stamped)
        self.backend.record(
            schema, described(name, folder, definition), is_new=definition["id"] == 0
        )

    def load_table(self, schema: str, name: str) -> Json:
        return described(name, *self._read(schema, name))

    def create_table(self, schema: str, table: Json) -> None:
        self._write(
            schema,
            table["name"],
            self.backend.folder(schema, table["name"]),
            first_definition(table),
        )

    def alter_table(self, schema: str, table: Json, updates: list[Json]) -> Json:
        name = new_name(updates, table["name"])
        if name != table["name"]:
            require(len(updates) == 1, "A rename cannot be combined with other table changes")
            self.backend.rename(schema, table["name"], name)
        else:
            folder, definition = self._read(schema, name)
            self._write(schema, name, folder, next_definition(definition, updates))
        return self.load_table(schema, name)

    def check_drop(self, *, purge: bool) -> None:
        if not purge:
            raise unsupported("Dropping a Paimon table removes its data too, please use purge.")

    def drop_table(self, schema: str, name: str, *, purge: bool) -> None:
        self.backend.drop(schema, name)

    def views(self) -> Views:
        return self.backend.views()
