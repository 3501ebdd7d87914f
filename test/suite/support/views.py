"""A schema with a table `t`, in a catalog that can hold views."""

from pathlib import Path
from typing import Any

from support.common import setting, unique_name
from support.metalake import Metalake
from support.session import Session

COLUMNS = {
    "id": "integer",
    "n": "integer",
    "b": "long",
    "d": "decimal(10,2)",
    "f": "double",
    "s": "string",
    "dt": "date",
}


def columns_of(types: dict[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "type": kind} for name, kind in types.items()]


class Shop:
    """A context manager. The server is `lake`, and `t` is imported into `remote`."""

    def __init__(self, db: Session, metalake: Metalake, folder: Path, provider: str) -> None:
        self.db, self.metalake, self.provider = db, metalake, provider
        self.schema = unique_name("s")
        lake = {
            "catalog-backend": "hive",
            "uri": setting("METASTORE_URI"),
            "warehouse": folder.as_uri(),
        }
        if provider == "hive":
            self.catalog = metalake.create_catalog("hive", {"metastore.uris": lake["uri"]})
        else:
            self.catalog = metalake.create_catalog(f"lakehouse-{provider}", lake)
        self.path = f"catalogs/{self.catalog}/schemas/{self.schema}"
        properties = {"location": folder.as_uri()} if provider == "hive" else {}
        body = {"name": self.schema, "properties": properties}
        metalake.call("POST", f"catalogs/{self.catalog}/schemas", body)
        self.call("POST", "tables", {"name": "t", "columns": columns_of(COLUMNS)})
        metalake.create_server(db)
        self.import_again()

    def __enter__(self) -> "Shop":
        return self

    def __exit__(self, *_: object) -> None:
        for view in self.call("GET", "views")["identifiers"]:
            self.call("DELETE", f"views/{view['name']}")
        self.call("DELETE", "tables/t?purge=true")
        self.metalake.call("DELETE", self.path)

    def call(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        return self.metalake.call(method, f"{self.path}/{path}", body)

    def add_view(self, name: str, columns: dict[str, str], **texts: str) -> None:
        """As another engine would, with a text for each dialect."""
        marker = {"flink.schema.num-columns": str(len(columns))} if "flink" in texts else {}
        body = {
            "name": name,
            "comment": f"about {name}",
            "columns": columns_of(columns),
            "properties": marker,
            "representations": [{"type": "sql", "dialect": d, "sql": s} for d, s in texts.items()],
        }
        self.call("POST", "views", body)

    def texts(self, name: str) -> dict[str, str]:
        view = self.call("GET", f"views/{name}")["view"]
        return {one["dialect"]: one["sql"] for one in view["representations"]}

    def sql(self, function: str, *arguments: object) -> str:
        """A call of one of the extension's functions on this schema."""
        rest = "".join(f", $q${argument}$q$" for argument in arguments)
        return (
            f"SELECT * FROM gravflink.{function}('lake', '{self.catalog}', '{self.schema}'{rest})"
        )

    def run(self, function: str, *arguments: object) -> list[tuple[Any, ...]]:
        return self.db.rows(self.sql(function, *arguments))

    def import_again(self) -> None:
        self.db.run("DROP SCHEMA IF EXISTS remote CASCADE")
        self.db.import_schema(f"{self.catalog}.{self.schema}", "lake", "remote")
