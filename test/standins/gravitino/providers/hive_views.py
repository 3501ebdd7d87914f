"""Views in a Hive metastore, which holds one SQL text and no name of its dialect."""

from hive_metastore import ttypes

from standins.gravitino.errors import Json, no_such, require, unsupported
from standins.gravitino.model import sql_representation, without
from standins.gravitino.providers.base import Views
from standins.gravitino.providers.hive_types import from_fields, to_fields
from standins.gravitino.providers.metastore import VIEW, Metastore, new_hive_table


class HiveViews(Views):
    def __init__(self, metastore: Metastore) -> None:
        self.metastore = metastore

    def dialect_of(self, properties: dict[str, str]) -> str:
        if properties.get("presto_view") == "true":
            raise unsupported("Hive catalog does not support views of dialect trino")
        if "spark.sql.create.version" in properties:
            return "spark"
        return "flink" if any(key.startswith("flink.") for key in properties) else "hive"

    def stored_sql(self, view: Json) -> str:
        require(
            len(view["representations"]) == 1,
            "Hive catalog requires exactly one SQL representation",
        )
        dialect = view["representations"][0]["dialect"]
        if dialect not in ("hive", "flink", "spark"):
            raise unsupported(
                f"Hive catalog currently supports only hive, flink and spark views, not {dialect}"
            )
        require(
            dialect == self.dialect_of(view["properties"]),
            f"The properties do not mark a view of {dialect}",
        )
        has_defaults = view["defaultCatalog"] or view["defaultSchema"]
        require(
            dialect == "spark" or not has_defaults,
            f"Dialect {dialect} takes no default catalog or schema",
        )
        return view["representations"][0]["sql"]

    def _stored(self, schema: str, view: Json) -> ttypes.Table:
        sql = self.stored_sql(view)
        comment = {} if view["comment"] is None else {"comment": view["comment"]}
        parameters = without(view["properties"], ["table-type"]) | comment
        stored = new_hive_table(schema, view["name"], VIEW, to_fields(view["columns"]), parameters)
        stored.viewOriginalText = stored.viewExpandedText = sql
        return stored

    def names(self, schema: str) -> list[str]:
        return [
            table.tableName for table in self.metastore.tables(schema) if table.tableType == VIEW
        ]

    def load(self, schema: str, name: str) -> Json:
        stored = self.metastore.table(schema, name)
        if not stored or stored.tableType != VIEW:
            raise no_such("View", f"Hive view {name} does not exist in Hive Metastore")
        return {
            "name": stored.tableName,
            "comment": stored.parameters.get("comment"),
            "columns": from_fields(stored.sd.cols),
            "representations": [
                sql_representation(self.dialect_of(stored.parameters), stored.viewOriginalText)
            ],
            "properties": without(stored.parameters, ["comment"]) | {"table-type": VIEW},
        }

    def create(self, schema: str, view: Json) -> Json:
        self.metastore.call("create_table", self._stored(schema, view))
        return self.load(schema, view["name"]) | {"representations": view["representations"]}

    def replace(self, schema: str, view: Json) -> None:
        self.metastore.call("alter_table", schema, view["name"], self._stored(schema, view))

    def rename(self, schema: str, name: str, new_name: str) -> None:
        self.metastore.rename_table(schema, name, new_name)

    def drop(self, schema: str, name: str) -> None:
        self.metastore.call("drop_table", schema, name, False)
