"""One catalog of a Gravitino server, seen through plain requests and the official client."""

from typing import Any

from gravitino import GravitinoClient, NameIdentifier
from gravitino.namespace import Namespace

from support.metalake import Metalake


def column(name: str, kind: Any, **more: Any) -> dict[str, Any]:
    return {"name": name, "type": kind, **more}


class GravitinoSchema:
    def __init__(self, metalake: Metalake, catalog: str, name: str) -> None:
        self.metalake = metalake
        self.catalog = catalog
        self.name = name
        self.path = f"catalogs/{catalog}/schemas/{name}"

    def call(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        return self.metalake.call(method, f"{self.path}/{path}", body)

    def refusal(self, method: str, path: str, body: object = None) -> tuple[int, str | None]:
        """The status, and the name of the exception."""
        url = f"{self.metalake.uri}/api/metalakes/{self.metalake.name}/{self.path}/{path}"
        reply = self.metalake.http.request(method, url, json=body)
        return reply.status_code, reply.json().get("type")

    def names(self, kind: str = "tables") -> list[str]:
        return sorted(entry["name"] for entry in self.call("GET", kind)["identifiers"])

    def load(self, table: str) -> dict[str, Any]:
        return self.call("GET", f"tables/{table}")["table"]

    def types(self, table: str) -> dict[str, Any]:
        return {entry["name"]: entry["type"] for entry in self.load(table)["columns"]}

    def create(self, table: str, *columns: dict[str, Any], **more: Any) -> None:
        self.call("POST", "tables", {"name": table, "columns": columns, **more})

    def alter(self, table: str, kind: str, **fields: Any) -> None:
        self.call("PUT", f"tables/{table}", {"updates": [{"@type": kind, **fields}]})

    def seen_by_official_client(self) -> dict[str, list[tuple[str, str]]]:
        """Each listed table's column names and types."""
        client = GravitinoClient(self.metalake.uri, self.metalake.name)
        tables = client.load_catalog(self.catalog).as_table_catalog()
        return {
            listed.name(): [
                (entry.name(), entry.data_type().simple_string())
                for entry in tables.load_table(
                    NameIdentifier.of(self.name, listed.name())
                ).columns()
            ]
            for listed in tables.list_tables(Namespace.of(self.name))
        }
