"""A schema in a catalog of any provider, to be filled from SQL."""

import contextlib
import json
from pathlib import Path

import pytest

from support.common import options_clause, setting, unique_name
from support.gravitino_catalog import GravitinoSchema
from support.iceberg import Iceberg
from support.metalake import Metalake
from support.remote import Remote
from support.session import Session

PROVIDERS = {
    "hive": "hive",
    "iceberg": "lakehouse-iceberg",
    "paimon": "lakehouse-paimon",
    "mysql": "jdbc-mysql",
    "postgres": "jdbc-postgresql",
}


class Managed(GravitinoSchema):
    """Made through `db`, on its server `lake`. `backend` is the engine's own view, if any."""

    def __init__(
        self,
        kind: str,
        db: Session,
        metalake: Metalake,
        folder: Path,
        cleanup: contextlib.ExitStack,
    ) -> None:
        self.kind = kind
        self.provider = PROVIDERS[kind]
        self.db = db
        self.backend = None
        metalake.create_server(db)
        if kind in ("mysql", "postgres"):
            self.backend = cleanup.enter_context(Remote(kind, metalake))
            super().__init__(metalake, self.backend.catalog, self.backend.schema)
        elif kind == "iceberg":
            self.backend = cleanup.enter_context(Iceberg(metalake, folder))
            super().__init__(metalake, self.backend.catalog, self.backend.namespace)
        else:
            properties = {"catalog-backend": "filesystem", "warehouse": folder.as_uri()}
            if kind == "hive":
                properties = {"metastore.uris": setting("METASTORE_URI")}
            catalog = metalake.create_catalog(self.provider, properties)
            super().__init__(metalake, catalog, unique_name("s"))
            db.run("SELECT gravflink.create_schema('lake', %s, %s)", catalog, self.name)
            cleanup.callback(metalake.call, "DELETE", f"{self.path}?cascade=true")

    @property
    def arguments(self) -> str:
        """The server, catalog and schema, as the functions take them."""
        return f"'lake', '{self.catalog}', '{self.name}'"

    def creation(self, name: str, columns: str, **options: object) -> str:
        """CREATE FOREIGN TABLE for a managed table. `properties` is given as a dict."""
        if "properties" in options:
            options["properties"] = json.dumps(options["properties"])
        options = {"catalog": self.catalog, "schema": self.name, "managed": True} | options
        return f"CREATE FOREIGN TABLE {name} ({columns}) SERVER lake {options_clause(options)}"

    def manage(self, name: str, columns: str, **options: object) -> None:
        self.db.run(self.creation(name, columns, **options))

    def import_all(self, into: str = "remote") -> None:
        self.db.import_schema(f"{self.catalog}.{self.name}", "lake", into)

    def options(self, table: str) -> dict[str, str]:
        """The foreign table's."""
        return dict(
            self.db.rows(
                "SELECT (pg_options_to_table(ftoptions)).* FROM pg_foreign_table"
                " WHERE ftrelid = %s::regclass",
                table,
            )
        )

    def fails_whole(self, sql: str, sqlstate: str, match: str) -> None:
        """Requires an error after which there is no table on either side."""
        self.db.fails(sql, sqlstate, match)
        assert self.names() == []
        assert self.db.value("SELECT count(*) FROM pg_foreign_table") == 0


def on(*kinds: str) -> pytest.MarkDecorator:
    """Runs a test with the fixture `schema` on these providers, or with none on all."""
    return pytest.mark.parametrize("schema", kinds or PROVIDERS, indirect=True)
