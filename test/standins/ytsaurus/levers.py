"""What a test can do to a cluster that no command can. YtsaurusControl describes each lever."""

import ast
import dataclasses
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from standins.ytsaurus.cluster import Cluster, Settings
from standins.ytsaurus.cypress import Node, View
from standins.ytsaurus.rows import assemble
from standins.ytsaurus.store import Store
from standins.ytsaurus.values import NULL, as_bytes
from standins.ytsaurus.ypath import parse_path

FUNCTIONS = {
    function.__name__: function for function in (str, int, float, bool, chr, abs, min, max, round)
}


class Levers:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    def by_name(self) -> dict[str, Callable[..., Any]]:
        levers = (self.add_user, self.deny, self.allow, self.flush, self.sync_replica, self.fill)
        return {lever.__name__: self._locked(lever) for lever in levers}

    def reset(self) -> None:
        self.cluster.settings = Settings()
        self.cluster.denials = []

    def change_settings(self, settings: dict[str, Any]) -> None:
        self.cluster.settings = dataclasses.replace(self.cluster.settings, **settings)

    def add_user(self, name: str, token: str) -> None:
        self.cluster.users[token] = name

    def deny(self, user: str, path: str, permission: str | None) -> None:
        self.cluster.denials.append((user, as_bytes(path), permission))

    def allow(self, user: str, path: str) -> None:
        self.cluster.denials = [
            denial for denial in self.cluster.denials if denial[:2] != (user, as_bytes(path))
        ]

    def flush(self, path: str) -> None:
        self._table(path).tablets.store.flushed_at = self.cluster.timestamp()

    def sync_replica(self, path: str, present: bool) -> None:
        self._table(path).tablets.has_sync_replica = present

    def fill(self, path: str, rows: int, columns: dict[str, str]) -> None:
        table = self._table(path)
        schema, tablets = table.schema, table.tablets
        if not schema.strict or columns.keys() - schema.names:
            raise ValueError(f"only the columns of a strict schema can be filled: {schema.names}")
        cells = [_generate(columns.get(name, "None"), rows) for name in schema.names]
        if tablets and not tablets.sorted:
            count = len(tablets.pivots)
            cells[:0] = [_generate(f"i % {count}", rows), _generate(f"i // {count}", rows)]
            schema = tablets.schema
        generated = assemble(schema, cells)
        if width := len(schema.keys):
            generated.sort()
            if tablets and any(
                earlier[:width] == later[:width] for earlier, later in pairwise(generated)
            ):
                raise ValueError("the keys repeat")
        if tablets:
            tablets.store = Store(generated)
            tablets.store.flushed_at = self.cluster.timestamp()
        else:
            View(self.cluster.cypress, None).change(
                table, lambda target: setattr(target, "rows", generated)
            )

    def _table(self, path: str) -> Node:
        return View(self.cluster.cypress, None).resolve(parse_path(as_bytes(path)))

    def _locked(self, lever: Callable[..., Any]) -> Callable[..., Any]:
        def pull(**arguments: Any) -> Any:
            with self.cluster.lock:
                return lever(**arguments)

        return pull


def _generate(expression: str, count: int) -> list[Any]:
    """Anyone on this machine can reach the levers, so an expression may only compute."""
    for node in ast.walk(ast.parse(expression, mode="eval")):
        if isinstance(node, ast.Attribute) or (
            isinstance(node, ast.Name) and node.id not in ("i", *FUNCTIONS)
        ):
            raise ValueError(
                f"an expression may use only i, operators, f-strings and {list(FUNCTIONS)}"
            )
    source = f"[NULL if (v := ({expression})) is None else v for i in range({count:d})]"
    return eval(source, {"NULL": NULL, "__builtins__": {"range": range, **FUNCTIONS}})
