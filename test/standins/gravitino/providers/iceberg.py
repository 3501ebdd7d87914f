"""The provider lakehouse-iceberg."""

from typing import Any

from pyiceberg import exceptions
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import CommitTableRequest, Transaction
from pyiceberg.table.sorting import SortOrder
from pyiceberg.table.update.schema import UpdateSchema
from pyiceberg.types import IcebergType

from standins.gravitino.datatypes import DataType
from standins.gravitino.errors import GravitinoError, Json, illegal, no_such, not_empty, require
from standins.gravitino.model import NO_DISTRIBUTION, new_column, new_table, without, without_nulls
from standins.gravitino.providers import iceberg_types
from standins.gravitino.providers.base import Provider, Views
from standins.gravitino.providers.iceberg_backends import BACKENDS, by_id, namespace_of
from standins.gravitino.providers.iceberg_views import IcebergViews
from standins.gravitino.updates import new_name

DISTRIBUTION_MODE = "write.distribution-mode"
FILE_FORMAT = "write.format.default"
HIDDEN = ("comment", "gravitino.identifier")


def described(name: str, metadata: Json) -> Json:
    schema = by_id(metadata["schemas"], "schema-id", metadata["current-schema-id"])
    spec = by_id(metadata["partition-specs"], "spec-id", metadata["default-spec-id"])
    order = by_id(metadata["sort-orders"], "order-id", metadata["default-sort-order-id"])
    names, stored = iceberg_types.field_names(schema), metadata.get("properties", {})
    identifiers = ",".join(names[field_id] for field_id in schema.get("identifier-field-ids", []))
    snapshot_id = metadata.get("current-snapshot-id")
    properties = without(stored, HIDDEN) | {
        "provider": "iceberg",
        "format": f"iceberg/{stored.get(FILE_FORMAT, 'parquet')}",
        "format-version": str(metadata["format-version"]),
        "location": metadata["location"],
        "current-snapshot-id": "none" if snapshot_id in (None, -1) else str(snapshot_id),
        "sort-order": ", ".join(
            iceberg_types.describe_sort_field(field, names) for field in order["fields"]
        )
        or None,
        "identifier-fields": f"[{identifiers}]" if identifiers else None,
    }
    return new_table(
        name,
        iceberg_types.from_schema(schema),
        comment=stored.get("comment"),
        properties=properties,
        distribution=NO_DISTRIBUTION | {"strategy": stored.get(DISTRIBUTION_MODE, "none")},
        partitioning=[
            iceberg_types.from_partition_field(field, names)
            for field in spec["fields"]
            if field["transform"] != "void"
        ],
        sortOrders=[iceberg_types.from_sort_field(field, names) for field in order["fields"]],
    )


def distribution_mode(table: Json) -> str:
    mode, sorted_, partitioned = (
        table["distribution"]["strategy"],
        table["sortOrders"],
        table["partitioning"],
    )
    if mode == "none":
        return "range" if sorted_ else "hash" if partitioned else "none"
    require(mode in ("hash", "range"), f"Iceberg unsupported distribution strategy: {mode}")
    require(
        not table["distribution"]["funcArgs"],
        f"Iceberg's Distribution Mode {mode} does not support expressions",
    )
    require(
        partitioned or (mode == "range" and sorted_),
        f"Iceberg's Distribution Mode {mode} needs a partition",
    )
    return mode


def stored_properties(table: Json) -> dict[str, str]:
    """With the default that Iceberg's Java library gives a new table."""
    properties = {"write.parquet.compression-codec": "zstd"} | without(
        table["properties"], ["location"]
    )
    provider = properties.get("provider", "iceberg").lower()
    require(
        provider in ("iceberg", "parquet", "avro", "orc"),
        f"Unsupported format in USING: {provider}",
    )
    if provider != "iceberg":
        properties[FILE_FORMAT] = provider
    return without_nulls(properties | {"comment": table["comment"]})


def library_type(kind: DataType) -> IcebergType:
    schema = iceberg_types.to_schema([new_column("c", kind)])
    return Schema.model_validate(schema).fields[0].field_type


def move_column(change: UpdateSchema, path: tuple[str, ...], position: Any) -> None:
    if position == "first":
        change.move_first(path)
    elif isinstance(position, dict):
        change.move_after(path, (*path[:-1], position["after"]))


def change_column(change: UpdateSchema, update: Json) -> None:
    path = tuple(update["fieldName"])
    match update["@type"]:
        case "addColumn":
            column = update["column"]
            require(not column["autoIncrement"], "Iceberg doesn't support auto increment column")
            change.add_column(
                path,
                library_type(column["type"]),
                column["comment"],
                required=not column["nullable"],
            )
            move_column(change, path, update.get("position"))
        case "deleteColumn":
            if not update.get("ifExists") or ".".join(path) in change._schema.column_names:
                change.delete_column(path)
        case "renameColumn":
            change.rename_column(path, update["newFieldName"])
        case "updateColumnType":
            change.update_column(path, field_type=library_type(update["newType"]))
        case "updateColumnComment":
            change.update_column(path, doc=update["newComment"])
        case "updateColumnNullability":
            change.update_column(path, required=not update["nullable"])
        case "updateColumnPosition":
            move_column(change, path, update["newPosition"])
        case kind:
            raise illegal(f"Iceberg doesn't support {kind}")


def change_table(transaction: Transaction, update: Json) -> None:
    match update:
        case {"fieldName": _}:
            with transaction.update_schema() as change:
                change_column(change, update)
        case {"@type": "setProperty"}:
            transaction.set_properties({update["property"]: update["value"]})
        case {"@type": "removeProperty"}:
            if update["property"] in transaction.table_metadata.properties:
                transaction.remove_properties(update["property"])
        case {"@type": "updateComment"}:
            transaction.set_properties(comment=update.get("newComment") or "")
        case _:
            raise illegal(f"Iceberg doesn't support {update['@type']}")


class Iceberg(Provider):
    reserved_properties = (
        *(
            "comment",
            "creator",
            "current-snapshot-id",
            "cherry-pick-snapshot-id",
            "sort-order",
            "identifier-fields",
        ),
        DISTRIBUTION_MODE,
    )
    immutable_properties = ("location", "format", "format-version", "provider")

    def __init__(self, properties: dict[str, str]) -> None:
        self.backend = BACKENDS[properties["catalog-backend"].lower()](properties)

    def schema_levels(self, name: str) -> list[str]:
        return list(namespace_of(name))

    def list_schemas(self) -> list[str]:
        with self.backend.client() as client:
            return [":".join(namespace) for namespace in client.list_namespaces()]

    def list_child_schemas(self, parent: str) -> list[str]:
        self.load_schema(parent)
        with self.backend.client() as client:
            return [
                ":".join(namespace) for namespace in client.list_namespaces(namespace_of(parent))
            ]

    def load_schema(self, name: str) -> Json:
        try:
            with self.backend.client() as client:
                properties = client.load_namespace_properties(namespace_of(name))
        except exceptions.NoSuchNamespaceError as error:
            raise no_such(
                "Schema", f"Iceberg schema (database) does not exist: {name} in Gravitino store"
            ) from error
        properties = self.backend.default_namespace_properties(name) | properties
        return {
            "comment": properties.get("comment"),
            "properties": without(properties, (*HIDDEN, "exists")),
        }

    def create_schema(self, schema: Json) -> None:
        properties = (
            self.backend.default_namespace_properties(schema["name"]) | schema["properties"]
        )
        with self.backend.client() as client:
            client.create_namespace(
                namespace_of(schema["name"]),
                without_nulls(properties | {"comment": schema["comment"]}),
            )

    def set_schema_properties(self, name: str, properties: dict[str, str]) -> None:
        removed = self.load_schema(name)["properties"].keys() - properties
        with self.backend.client() as client:
            client.update_namespace_properties(namespace_of(name), removed, properties)

    def drop_schema(self, name: str, *, cascade: bool) -> None:
        require(not cascade, "Iceberg does not support cascading delete operations.")
        try:
            with self.backend.client() as client:
                client.drop_namespace(namespace_of(name))
        except exceptions.NamespaceNotEmptyError as error:
            raise not_empty("Schema", name) from error

    def list_tables(self, schema: str) -> list[str]:
        return self.backend.names("table", namespace_of(schema))

    def load_metadata(self, schema: str, name: str) -> Json:
        if loaded := self.backend.load("table", namespace_of(schema), name):
            return loaded
        raise no_such("Table", f"Iceberg table does not exist: {name}")

    def load_table(self, schema: str, name: str) -> Json:
        return described(name, self.load_metadata(schema, name)["metadata"])

    def create_table(self, schema: str, table: Json) -> None:
        require(not table["indexes"], "Iceberg-catalog does not support indexes")
        mode = table["properties"][DISTRIBUTION_MODE] = distribution_mode(table)
        table["distribution"] = NO_DISTRIBUTION | {"strategy": mode}
        fields = iceberg_types.to_schema(table["columns"])
        ids = {name: field_id for field_id, name in iceberg_types.field_names(fields).items()}
        spec = {"fields": iceberg_types.to_partition_fields(table["partitioning"], ids)}
        sort_fields = [iceberg_types.to_sort_field(order, ids) for order in table["sortOrders"]]
        with self.backend.client() as client:
            client.create_table(
                (*namespace_of(schema), table["name"]),
                Schema.model_validate(fields),
                table["properties"].get("location"),
                PartitionSpec.model_validate(spec),
                SortOrder.model_validate(
                    {"order-id": int(bool(sort_fields)), "fields": sort_fields}
                ),
                stored_properties(table),
            )

    def alter_table(self, schema: str, table: Json, updates: list[Json]) -> Json:
        namespace, name = namespace_of(schema), new_name(updates, table["name"])
        with self.backend.client() as client:
            if any(update["@type"] == "rename" for update in updates):
                require(
                    len(updates) == 1, "Rename table change shouldn't be with other table changes"
                )
                client.rename_table((*namespace, table["name"]), (*namespace, name))
                return self.load_table(schema, name)
            try:
                with client.load_table((*namespace, name)).transaction() as transaction:
                    for update in updates:
                        change_table(transaction, update)
            except (ValueError, exceptions.ValidationError, exceptions.ResolveError) as error:
                raise illegal(str(error)) from error
        return self.load_table(schema, name)

    def drop_table(self, schema: str, name: str, *, purge: bool) -> None:
        with self.backend.client() as client:
            (client.purge_table if purge else client.drop_table)((*namespace_of(schema), name))

    def commit(self, schema: str, name: str, body: Json) -> Json:
        """A commit in the terms of Iceberg's REST protocol."""
        self.load_metadata(schema, name)
        namespace = namespace_of(schema)
        try:
            request = CommitTableRequest.model_validate(
                body | {"identifier": {"namespace": namespace, "name": name}}
            )
            with self.backend.client() as client:
                done = client.commit_table(
                    client.load_table((*namespace, name)), request.requirements, request.updates
                )
        except exceptions.CommitFailedException as error:
            raise GravitinoError(1004, "CommitFailedException", str(error)) from error
        except ValueError as error:
            raise illegal(str(error)) from error
        return done.model_dump(mode="json")

    def views(self) -> Views:
        return IcebergViews(self.backend)
