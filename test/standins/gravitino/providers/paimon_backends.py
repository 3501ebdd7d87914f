"""Where a Paimon catalog lists its tables: the warehouse alone, a database or a metastore.

A table's definition is in its own schema files on every back end.
"""

from hive_metastore import ttypes

from standins.gravitino.errors import GravitinoError, Json, no_such, require, unsupported
from standins.gravitino.model import without, without_nulls
from standins.gravitino.providers.base import Views
from standins.gravitino.providers.database import Database
from standins.gravitino.providers.hive_types import to_hive
from standins.gravitino.providers.hive_views import HiveViews
from standins.gravitino.providers.metastore import Metastore, format_of, new_hive_table
from standins.gravitino.providers.storage import Storage, hadoop_path

HIVE_CLASSES = (
    "org.apache.paimon.hive.mapred.PaimonInputFormat",
    "org.apache.paimon.hive.mapred.PaimonOutputFormat",
    "org.apache.paimon.hive.PaimonSerDe",
)
HIVE_PARAMETERS = {
    "table_type": "PAIMON",
    "storage_handler": "org.apache.paimon.hive.PaimonStorageHandler",
}


def query_of(view: Json) -> str:
    texts = {
        representation["dialect"]: representation["sql"]
        for representation in view["representations"]
    }
    require("query" in texts, "A Paimon view needs a representation of dialect 'query'")
    return texts["query"]


class NoViews(Views):
    def check_writable(self) -> None:
        raise unsupported("This Paimon catalog backend does not support views")

    def names(self, schema: str) -> list[str]:
        return []

    def load(self, schema: str, name: str) -> Json:
        raise no_such("View", f"Paimon view {schema}.{name} does not exist.")

    def create(self, schema: str, view: Json) -> Json:
        query_of(view)
        self.check_writable()


class MetastoreViews(HiveViews):
    def dialect_of(self, properties: dict[str, str]) -> str:
        return "query"

    def stored_sql(self, view: Json) -> str:
        return query_of(view)


class FilesystemBackend:
    def __init__(self, properties: dict[str, str]) -> None:
        self.warehouse = hadoop_path(properties["warehouse"])
        self.storage = Storage(properties)

    def folder(self, schema: str, *table: str) -> str:
        return "/".join([self.warehouse, f"{schema}.db", *table])

    def schemas(self) -> list[str]:
        return [
            name.removesuffix(".db")
            for name in self.storage.names(self.warehouse)
            if name.endswith(".db")
        ]

    def schema(self, name: str) -> Json | None:
        return {"properties": {}} if self.storage.exists(self.folder(name)) else None

    def create_schema(self, schema: Json) -> None:
        self.storage.make_folder(self.folder(schema["name"]))

    def drop_schema(self, name: str) -> None:
        self.storage.remove_folder(self.folder(name))

    def tables(self, schema: str) -> list[str]:
        names = self.storage.names(self.folder(schema))
        return [name for name in names if self.storage.exists(self.folder(schema, name, "schema"))]

    def locate(self, schema: str, name: str) -> str | None:
        """The table's folder, unless the back end knows that there is no such table."""
        return self.folder(schema, name)

    def record(self, schema: str, table: Json, *, is_new: bool) -> None:
        """Follows a new schema file."""

    def rename(self, schema: str, name: str, new_name: str) -> None:
        self.storage.move_folder(self.folder(schema, name), self.folder(schema, new_name))

    def drop(self, schema: str, name: str) -> None:
        self.storage.remove_folder(self.folder(schema, name))

    def views(self) -> Views:
        return NoViews()


class JdbcBackend(FilesystemBackend):
    PROPERTIES = "paimon_database_properties"
    IN_SCHEMA = "catalog_key = %s AND database_name = %s"
    NAMED = f"{IN_SCHEMA} AND table_name = %s"

    def __init__(self, properties: dict[str, str]) -> None:
        super().__init__(properties)
        require(properties.get("uri"), "Paimon Catalog uri can not be null or empty for jdbc.")
        self.key = properties.get("gravitino.bypass.catalog-key", "jdbc")
        self.database = Database(properties["uri"], properties)
        for table, key, more in (
            ("paimon_tables", "table_name", ""),
            (self.PROPERTIES, "property_key", "property_value VARCHAR(1000),"),
        ):
            keys = ("catalog_key", "database_name", key)
            columns = "".join(f"{column} VARCHAR(255) NOT NULL, " for column in keys)
            columns += f"{more} PRIMARY KEY ({', '.join(keys)})"
            self.database.query(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")

    def schemas(self) -> list[str]:
        select = "SELECT database_name FROM {} WHERE catalog_key = %s"
        sql = f"{select.format('paimon_tables')} UNION {select.format(self.PROPERTIES)}"
        return self.database.column(sql, self.key, self.key)

    def schema(self, name: str) -> Json | None:
        if name not in self.schemas():
            return None
        sql = f"SELECT property_key, property_value FROM {self.PROPERTIES} WHERE {self.IN_SCHEMA}"
        properties = dict(self.database.query(sql, self.key, name))
        return {
            "comment": properties.get("comment"),
            "properties": without(properties, ("comment", "exists")),
        }

    def create_schema(self, schema: Json) -> None:
        own = {
            "exists": "true",
            "location": self.folder(schema["name"]),
            "comment": schema["comment"],
        }
        sql = f"INSERT INTO {self.PROPERTIES} VALUES (%s, %s, %s, %s)"
        for key, value in without_nulls(own | schema["properties"]).items():
            self.database.query(sql, self.key, schema["name"], key, value)

    def drop_schema(self, name: str) -> None:
        self.database.query(f"DELETE FROM {self.PROPERTIES} WHERE {self.IN_SCHEMA}", self.key, name)

    def tables(self, schema: str) -> list[str]:
        return self.database.column(
            f"SELECT table_name FROM paimon_tables WHERE {self.IN_SCHEMA}", self.key, schema
        )

    def locate(self, schema: str, name: str) -> str | None:
        found = self.database.query(
            f"SELECT 1 FROM paimon_tables WHERE {self.NAMED}", self.key, schema, name
        )
        return self.folder(schema, name) if found else None

    def record(self, schema: str, table: Json, *, is_new: bool) -> None:
        if is_new:
            self.database.query(
                "INSERT INTO paimon_tables VALUES (%s, %s, %s)", self.key, schema, table["name"]
            )

    def rename(self, schema: str, name: str, new_name: str) -> None:
        sql = f"UPDATE paimon_tables SET table_name = %s WHERE {self.NAMED}"
        self.database.query(sql, new_name, self.key, schema, name)
        super().rename(schema, name, new_name)

    def drop(self, schema: str, name: str) -> None:
        self.database.query(f"DELETE FROM paimon_tables WHERE {self.NAMED}", self.key, schema, name)
        super().drop(schema, name)


def hive_column(column: Json) -> ttypes.FieldSchema:
    """The metastore's copy is for show, so a type that Hive lacks becomes a string."""
    try:
        kind = to_hive(column["type"])
    except GravitinoError:
        kind = "string"
    return ttypes.FieldSchema(column["name"], kind, column.get("comment"))


class HiveBackend(FilesystemBackend):
    def __init__(self, properties: dict[str, str]) -> None:
        super().__init__(properties)
        require(properties.get("uri"), "Paimon Catalog uri can not be null or empty for hive.")
        self.metastore = Metastore(properties["uri"])

    def schemas(self) -> list[str]:
        return self.metastore.call("get_all_databases")

    def schema(self, name: str) -> Json | None:
        return self.metastore.schema(name)

    def create_schema(self, schema: Json) -> None:
        self.metastore.create_schema(schema, self.folder(schema["name"]))

    def drop_schema(self, name: str) -> None:
        self.metastore.drop_schema(name, cascade=True)

    def tables(self, schema: str) -> list[str]:
        return [
            table.tableName
            for table in self.metastore.tables(schema)
            if format_of(table) == "paimon"
        ]

    def locate(self, schema: str, name: str) -> str | None:
        stored = self.metastore.table(schema, name)
        return stored.sd.location if stored and format_of(stored) == "paimon" else None

    def record(self, schema: str, table: Json, *, is_new: bool) -> None:
        name, columns = table["name"], [hive_column(column) for column in table["columns"]]
        if is_new:
            stored = new_hive_table(
                schema, name, "MANAGED_TABLE", columns, HIVE_PARAMETERS, HIVE_CLASSES
            )
            stored.sd.location = self.folder(schema, name)
            self.metastore.call("create_table", stored)
        else:
            stored = self.metastore.table(schema, name)
            stored.sd.cols = columns
            self.metastore.call("alter_table", schema, name, stored)

    def rename(self, schema: str, name: str, new_name: str) -> None:
        self.metastore.rename_table(schema, name, new_name)

    def drop(self, schema: str, name: str) -> None:
        self.metastore.call("drop_table", schema, name, True)

    def views(self) -> Views:
        return MetastoreViews(self.metastore)


BACKENDS = {"filesystem": FilesystemBackend, "jdbc": JdbcBackend, "hive": HiveBackend}
