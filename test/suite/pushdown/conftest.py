"""One fixture for all the sources that are reached by query."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pytest

from support.cypress import Directory
from support.remote import KINDS, Remote
from support.session import Session

# A portable name for a type, and how PostgreSQL, MySQL and YTsaurus spell it.
PORTABLE_TYPES = {
    "int": ("int", "int", "int32"),
    "bigint": ("bigint", "bigint", "int64"),
    "text": ("varchar(20)", "varchar(20) COLLATE utf8mb4_general_ci", "utf8"),
}


@dataclass
class Source:
    kind: str
    db: Session
    remote: Remote | Directory

    @property
    def family(self) -> str:
        return "mysql" if self.kind == "mariadb" else self.kind

    def create(self, name: str, columns: Mapping[str, str], rows: Sequence[Sequence[Any]]) -> None:
        """A table whose first column is its key. A type is portable or the source's own."""
        spelling = ["postgres", "mysql", "ytsaurus"].index(self.family)
        types = {
            column: PORTABLE_TYPES[kind][spelling] if kind in PORTABLE_TYPES else kind
            for column, kind in columns.items()
        }
        key = next(iter(columns))
        if isinstance(self.remote, Directory):
            self.remote.create_table(name, types, rows, key=[key])
        else:
            listed = ", ".join(f"{column} {kind}" for column, kind in types.items())
            self.remote.run(f"CREATE TABLE {name} ({listed}, PRIMARY KEY ({key}))")
            if rows:
                self.remote.insert(name, list(rows))
            self.remote.run(f"ANALYZE {'' if self.remote.is_postgres else 'TABLE'} {name}")

    def load(self) -> None:
        """Imports the tables into the schema `remote`, and copies them into `copied`."""
        self.remote.import_into(self.db)
        self.db.run("CREATE SCHEMA copied")
        listing = "SELECT foreign_table_name FROM information_schema.foreign_tables"
        for table in self.db.column(listing):
            self.db.run(f"CREATE TABLE copied.{table} AS TABLE remote.{table}")

    def same(self, sql: str) -> int:
        """Requires the copies' answer, and returns its number of rows."""
        return self.db.same(sql, sql.replace("remote.", "copied."))

    def nodes(self, sql: str) -> list[str]:
        """The kinds of the plan's nodes, from the top, with "Filter" for each local condition."""
        found, pending = [], [self.db.value(f"EXPLAIN (FORMAT JSON) {sql}")[0]["Plan"]]
        while pending:
            node = pending.pop(0)
            found += [node["Node Type"]] + ["Filter"] * ("Filter" in node)
            pending += node.get("Plans", [])
        return found

    def pushes(self, sql: str) -> int:
        """As same(), and requires that the remote does all of the work."""
        assert self.nodes(sql) == ["Foreign Scan"], self.db.plan(sql)
        return self.same(sql)

    def keeps(self, sql: str, node: str = "Filter") -> int:
        """As same(), and requires that the node is left in the local plan."""
        assert node in self.nodes(sql), self.db.plan(sql)
        return self.same(sql)


def _source(request: pytest.FixtureRequest, db: Session) -> Source:
    return Source(
        request.param, db, request.getfixturevalue(request.param.replace("ytsaurus", "yt"))
    )


source = pytest.fixture(_source, params=[*KINDS, "ytsaurus"], name="source")
database = pytest.fixture(_source, params=KINDS, name="database")
postgres_source = pytest.fixture(_source, params=["postgres"], name="postgres_source")
mysql_source = pytest.fixture(_source, params=["mysql", "mariadb"], name="mysql_source")
ytsaurus_source = pytest.fixture(_source, params=["ytsaurus"], name="ytsaurus_source")
