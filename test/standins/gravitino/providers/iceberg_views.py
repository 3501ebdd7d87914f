"""Iceberg's views, which hold a SQL text for each of any dialects."""

import time
import uuid

from standins.gravitino.errors import Json, internal, no_such
from standins.gravitino.model import without, without_nulls
from standins.gravitino.providers.base import Views
from standins.gravitino.providers.iceberg_backends import Backend, by_id, namespace_of
from standins.gravitino.providers.iceberg_types import from_schema, to_schema


def next_metadata(old: Json, schema: str, view: Json) -> Json:
    version_id = max((version["version-id"] for version in old["versions"]), default=0) + 1
    schemas, fields = list(old["schemas"]), to_schema(view["columns"])["fields"]
    if all(one["fields"] != fields for one in schemas):
        schema_id = max((one["schema-id"] for one in schemas), default=-1) + 1
        schemas.append({"type": "struct", "schema-id": schema_id, "fields": fields})
    entry = {"version-id": version_id, "timestamp-ms": int(time.time() * 1000)}
    version = entry | {
        "schema-id": next(one["schema-id"] for one in schemas if one["fields"] == fields),
        "summary": {},
        "representations": view["representations"],
        "default-catalog": view["defaultCatalog"],
        "default-namespace": list(namespace_of(view["defaultSchema"] or schema)),
    }
    return old | {
        "current-version-id": version_id,
        "versions": [*old["versions"], without_nulls(version)],
        "version-log": [*old["version-log"], entry],
        "schemas": schemas,
        "properties": without_nulls(view["properties"] | {"comment": view["comment"]}),
    }


class IcebergViews(Views):
    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def _metadata(self, schema: str, name: str) -> Json:
        if loaded := self.backend.load("view", namespace_of(schema), name):
            return loaded["metadata"]
        raise no_such("View", f"Iceberg view does not exist: {name}")

    def names(self, schema: str) -> list[str]:
        return self.backend.names("view", namespace_of(schema))

    def load(self, schema: str, name: str) -> Json:
        metadata = self._metadata(schema, name)
        version = by_id(metadata["versions"], "version-id", metadata["current-version-id"])
        properties = metadata.get("properties", {})
        return {
            "name": name,
            "comment": properties.get("comment"),
            "columns": from_schema(by_id(metadata["schemas"], "schema-id", version["schema-id"])),
            "representations": version["representations"],
            "defaultCatalog": version.get("default-catalog"),
            "defaultSchema": ":".join(version["default-namespace"]) or None,
            "properties": without(properties, ["comment"]),
        }

    def create(self, schema: str, view: Json) -> Json:
        empty = {
            "view-uuid": str(uuid.uuid4()),
            "format-version": 1,
            "versions": [],
            "version-log": [],
            "schemas": [],
        }
        self.backend.store_view(
            namespace_of(schema), view["name"], next_metadata(empty, schema, view), None
        )
        return self.load(schema, view["name"])

    def replace(self, schema: str, view: Json) -> None:
        before, after = (
            {one["dialect"] for one in v["representations"]}
            for v in (self.load(schema, view["name"]), view)
        )
        if before - after and view["properties"].get("replace.drop-dialect.allowed") != "true":
            raise internal(
                f"Cannot replace view due to loss of view dialects: {sorted(before - after)}"
            )
        old = self._metadata(schema, view["name"])
        self.backend.store_view(
            namespace_of(schema), view["name"], next_metadata(old, schema, view), old
        )

    def rename(self, schema: str, name: str, new_name: str) -> None:
        self.backend.rename_view(namespace_of(schema), name, new_name)

    def drop(self, schema: str, name: str) -> None:
        self.backend.drop_view(namespace_of(schema), name)
