"""Tables that exist twice, as remote.NAME in a source and as local.NAME in PostgreSQL."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from support.cypress import Directory
from support.remote import Remote
from support.session import Row, Session

YTSAURUS_TYPES = {"smallint": "int16", "int": "int32", "bigint": "int64", "varchar(40)": "utf8"}


class Twins:
    """`store` is a database's schema or a YTsaurus directory."""

    def __init__(self, db: Session, store: Remote | Directory) -> None:
        self.db = db
        self.store = store
        db.run("CREATE SCHEMA local")

    def create(
        self, name: str, columns: Mapping[str, str], rows: list[Row], key: Sequence[str] = ()
    ) -> None:
        """Types are those of YTSAURUS_TYPES. `key` names the leading columns."""
        definitions = ", ".join(f"{column} {kind}" for column, kind in columns.items())
        self.db.run(f"CREATE TABLE local.{name} ({definitions})")
        with self.db.connection.cursor().copy(f"COPY local.{name} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

        if isinstance(self.store, Directory):
            types = {column: YTSAURUS_TYPES[kind] for column, kind in columns.items()}
            self.store.create_table(name, types, rows, key)
            return
        constraint = f", PRIMARY KEY ({', '.join(key)})" if key else ""
        self.store.run(f"CREATE TABLE {name} ({definitions}{constraint})")
        if rows:
            self.store.insert(name, rows)

    def import_all(self, **server_options: object) -> None:
        self.store.import_into(self.db, **server_options)

    def same(self, sql: str) -> int:
        """Requires the rows that the query gives with "local." in place of "remote."."""
        return self.db.same(sql, sql.replace("remote.", "local."))


def plan_nodes(db: Session, sql: str, options: str = "ANALYZE") -> Iterator[dict[str, Any]]:
    (explained,) = db.value(f"EXPLAIN ({options}, FORMAT JSON) {sql}")
    pending = [explained["Plan"]]
    while pending:
        node = pending.pop()
        pending += node.get("Plans", [])
        yield node


def lookup_join(db: Session, sql: str, options: str = "ANALYZE") -> dict[str, Any]:
    """Requires a Lookup Join in the plan, and returns the topmost."""
    nodes = list(plan_nodes(db, sql, options))
    joins = [node for node in nodes if node.get("Custom Plan Provider") == "Lookup Join"]
    assert joins, json.dumps(nodes[0], indent=1)
    return joins[0]
