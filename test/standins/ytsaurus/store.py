"""The rows of a dynamic table: one sorted list, and an undo log for reading the past."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from standins.ytsaurus.values import Row

Changes = dict[Row, Row | None]  # by key: the row, or None for no row
FEW_CHANGES = 32
KEPT_SNAPSHOTS = 3


def find(rows: list[Row], key: Row) -> Row | None:
    position = bisect_left(rows, key)
    return rows[position] if position < len(rows) and rows[position][: len(key)] == key else None


def _apply(rows: list[Row], changes: Changes) -> Changes:
    """Changes the list in place, and returns the changes that undo this."""
    undo: Changes = {}
    keys = sorted(changes)
    if len(keys) <= FEW_CHANGES:
        for key in keys:
            undo[key] = old = find(rows, key)
            position = bisect_left(rows, key)
            rows[position : position + (old is not None)] = [changes[key]] if changes[key] else []
        return undo
    start = done = bisect_left(rows, keys[0])
    merged = []
    for key in keys:
        position = bisect_left(rows, key, done)
        merged += rows[done:position]
        present = position < len(rows) and rows[position][: len(key)] == key
        undo[key] = rows[position] if present else None
        done = position + present
        if row := changes[key]:
            merged.append(row)
    rows[start:done] = merged
    return undo


class Store:
    def __init__(self, rows: list[Row]) -> None:
        """The given rows have been there for ever, and are in chunks."""
        self.rows = rows
        self.flushed_at = 0
        self._original_count = len(rows)
        self._timestamps: list[int] = []
        self._undo: list[Changes] = []
        self._snapshots: dict[int, list[Row]] = {}  # by the number of commits that they show

    def commit(self, timestamp: int, changes: Changes) -> None:
        self._undo.append(_apply(self.rows, changes))
        self._timestamps.append(timestamp)

    def at(self, timestamp: int | None) -> list[Row]:
        """The rows at a moment, or the latest. The next commit may change the list."""
        seen = len(self._undo) if timestamp is None else bisect_right(self._timestamps, timestamp)
        if seen == len(self._undo):
            return self.rows
        if seen not in self._snapshots:
            if len(self._snapshots) == KEPT_SNAPSHOTS:
                del self._snapshots[next(iter(self._snapshots))]
            self._snapshots[seen] = self._rebuild(seen)
        return self._snapshots[seen]

    def written_since(self, timestamp: int, keys: Iterable[Row]) -> Row | None:
        later = self._undo[bisect_right(self._timestamps, timestamp) :]
        return next((key for undo in later for key in undo.keys() & keys), None)

    @property
    def chunk_row_count(self) -> int:
        """Misses what is not flushed, and counts old versions."""
        return self._original_count + sum(
            map(len, self._undo[: bisect_right(self._timestamps, self.flushed_at)])
        )

    def _rebuild(self, commit: int) -> list[Row]:
        changes: Changes = {}
        for undo in reversed(self._undo[commit:]):
            changes |= undo
        rows = self.rows.copy()
        _apply(rows, changes)
        return rows
