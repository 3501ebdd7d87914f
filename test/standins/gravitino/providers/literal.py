"""A read-only catalog whose tables a test gave as JSON."""

from standins.gravitino.errors import Json, no_such
from standins.gravitino.model import new_table, without
from standins.gravitino.providers.base import Provider


class Literal(Provider):
    def __init__(self, schemas: dict[str, dict[str, Json]]) -> None:
        self.schemas = schemas

    def list_schemas(self) -> list[str]:
        return list(self.schemas)

    def load_schema(self, name: str) -> Json:
        if name not in self.schemas:
            raise no_such("Schema", f"No such schema: {name}")
        return {}

    def list_tables(self, schema: str) -> list[str]:
        return list(self.schemas[schema])

    def load_table(self, schema: str, name: str) -> Json:
        table = self.schemas.get(schema, {}).get(name)
        if table is None:
            raise no_such("Table", f"Table {name} does not exist in {schema}.")
        columns = [
            {"nullable": True, "autoIncrement": False} | column
            for column in table.get("columns", [])
        ]
        return new_table(name, columns) | without(table, ["columns"])
