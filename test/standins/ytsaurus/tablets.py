"""What makes a table dynamic: its tablets, their states, and their rows."""

import time
from bisect import bisect_left
from typing import Any

from standins.ytsaurus.column_types import INTEGERS
from standins.ytsaurus.errors import Code, YtError
from standins.ytsaurus.rows import parse_key
from standins.ytsaurus.schema import Schema
from standins.ytsaurus.store import Store
from standins.ytsaurus.values import TOP, Row

MAX_TABLETS = 10_000
TRANSITIONS = {"mounted": "mounting", "frozen": "freezing", "unmounted": "unmounting"}


class Tablets:
    """An ordered table is kept as a sorted one whose key is the tablet index and the row index."""

    def __init__(self, schema: Schema) -> None:
        self.sorted = bool(schema.keys)
        self.schema = schema if self.sorted else schema.with_row_address()
        self.store = Store([])
        self.pivots: list[Row] = [()]
        self.has_sync_replica = False
        self._targets = [("unmounted", 0.0)]  # for each tablet: a state, and when it is reached
        self._next_rows: dict[int, int] = {}

    def states(self) -> list[str]:
        now = time.monotonic()
        return [state if now >= ready else TRANSITIONS[state] for state, ready in self._targets]

    @property
    def state(self) -> str:
        states = set(self.states())
        if states - TRANSITIONS.keys():
            return "transient"
        return states.pop() if len(states) == 1 else "mixed"

    def move(self, target: str, delay: float, first: int, last: int) -> None:
        if not 0 <= first <= last < len(self.pivots):
            raise YtError(f"Tablet indexes must be in range [0, {len(self.pivots) - 1}]")
        if delay and self.state == "transient":
            raise YtError("Table is already being mounted or unmounted", Code.INVALID_TABLET_STATE)
        for index, state in enumerate(self.states()[first : last + 1], first):
            if state != target:
                self._targets[index] = (target, time.monotonic() + delay)

    def require_mounted(self, path: str, writing: bool) -> None:
        for index, state in enumerate(self.states()):
            if state != "mounted" and (writing or state not in ("frozen", "freezing")):
                raise YtError(
                    f'Tablet {index} of table {path} is in "{state}" state', Code.NOT_MOUNTED
                )

    def require_unmounted(self, action: str) -> None:
        if self.state != "unmounted":
            raise YtError(
                f"Cannot {action} since not all tablets are unmounted", Code.INVALID_TABLET_STATE
            )

    def next_row_index(self, tablet: int) -> int:
        if tablet not in self._next_rows:
            rows = self.store.rows
            self._next_rows[tablet] = bisect_left(rows, (tablet, TOP)) - bisect_left(
                rows, (tablet,)
            )
        self._next_rows[tablet] += 1
        return self._next_rows[tablet] - 1

    def reshard(self, pivot_keys: Any, count: int | None, uniform: bool = False) -> None:
        self.require_unmounted("reshard the table")
        if (pivot_keys is None) == (count is None):
            raise YtError('Must specify either "pivot_keys" or "tablet_count", and not both')
        if not 0 < (len(pivot_keys) if count is None else count) <= MAX_TABLETS:
            raise YtError(
                f"Tablet count must be positive and cannot exceed the limit of {MAX_TABLETS}"
            )
        if not self.sorted:
            if pivot_keys is not None or uniform:
                raise YtError("Table is ordered; must provide tablet count")
            pivots = [(), *((index,) for index in range(1, count))]
        elif pivot_keys is not None:
            pivots = [parse_key(self.schema, key) for key in pivot_keys]
        else:
            pivots = self._uniform_pivots(count) if uniform else self._pivots_from_data(count)
        if pivots[0]:
            raise YtError("First pivot key must be empty")
        if pivots != sorted(set(pivots)):
            raise YtError("Pivot keys must be strictly increasing")
        self.shard_at(pivots)

    def shard_at(self, pivots: list[Row]) -> None:
        self.pivots = pivots
        self._targets = [("unmounted", 0.0)] * len(pivots)

    def _uniform_pivots(self, count: int) -> list[Row]:
        first = self.schema.keys[0].type.core.name
        if not first.startswith(("int", "uint")) or first.startswith("interval"):
            raise YtError("First key column type must be integral for a uniform reshard")
        _, lowest, highest = INTEGERS[first]
        return [
            (),
            *((lowest + (highest - lowest + 1) * index // count,) for index in range(1, count)),
        ]

    def _pivots_from_data(self, count: int) -> list[Row]:
        """An empty table stays in one tablet, however many are asked for."""
        rows = self.store.rows
        positions = sorted({len(rows) * index // count for index in range(count)} - {0})
        return [(), *(rows[position][: len(self.schema.keys)] for position in positions)]
