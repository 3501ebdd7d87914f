"""Tablet transactions: writes wait in the proxy, and most of their faults show at commit."""

import random
import time
from dataclasses import dataclass
from typing import Any

from standins.ytsaurus.cluster import Cluster
from standins.ytsaurus.cypress import Lease, Node, View
from standins.ytsaurus.errors import Code, YtError
from standins.ytsaurus.query.functions import AGGREGATES
from standins.ytsaurus.rows import Batch
from standins.ytsaurus.store import Changes, find
from standins.ytsaurus.values import NULL, OMITTED, Row
from standins.ytsaurus.ypath import parse_path


@dataclass
class Write:
    table: Node
    batch: Batch
    user: str
    delete: bool = False
    update: bool = False
    aggregate: bool = False
    require_sync_replica: bool = True
    tablet_indexes: list[Any] | None = None  # for an ordered table


class TabletTransaction(Lease):
    def __init__(self, cluster: Cluster, timeout: float, atomicity: str) -> None:
        super().__init__(timeout)
        self.cluster = cluster
        self.atomicity = atomicity
        self.started = time.monotonic()
        self.start_timestamp = cluster.timestamp()
        self.writes: list[Write] = []

    def commit(self) -> None:
        try:
            self._check_limits()
            changes: dict[Node, Changes] = {}
            appends = []
            for write in self.writes:
                self._check_table(write)
                if write.table.tablets.sorted:
                    _merge(write, changes.setdefault(write.table, {}))
                else:
                    appends.append((write.table, _route(write), write.batch.rows()))
            for table, changed in changes.items():
                self._check_conflicts(table, changed)
        except YtError as error:
            raise error.within(f"Error committing transaction {self.id}") from None
        timestamp = self.cluster.timestamp()
        for table, tablets, rows in appends:
            _append(table, tablets, rows, timestamp, changes.setdefault(table, {}))
        for table, changed in changes.items():
            table.tablets.store.commit(timestamp, changed)

    def _check_limits(self) -> None:
        settings = self.cluster.settings
        if self.writes and time.monotonic() - self.started > settings.transaction_age:
            raise YtError(
                f"Transaction is older than the limit of {settings.transaction_age} seconds"
            )
        if sum(write.batch.count for write in self.writes) > settings.rows_in_transaction:
            raise YtError(
                f"Transaction affects too many rows: the limit is {settings.rows_in_transaction}",
                Code.TOO_MANY_ROWS,
            )

    def _check_table(self, write: Write) -> None:
        table = write.table
        View(self.cluster.cypress, None).resolve(parse_path(f"#{table.id}"))
        self.cluster.authorize(write.user, table, "write")
        table.tablets.require_mounted(table.path, writing=True)
        if table.schema is not write.batch.schema:
            raise YtError(f"The schema of {table.path} has changed", Code.STALE_MOUNT_REVISION)
        if table.attributes["atomicity"] != self.atomicity:
            raise YtError(f'Invalid atomicity mode: "{self.atomicity}" is not that of {table.path}')
        if (
            table.type == "replicated_table"
            and write.require_sync_replica
            and not table.tablets.has_sync_replica
        ):
            raise YtError(f"Table {table.path} has no synchronous replicas", Code.NO_SYNC_REPLICAS)

    def _check_conflicts(self, table: Node, changes: Changes) -> None:
        if self.atomicity == "full" and (
            key := table.tablets.store.written_since(self.start_timestamp, changes.keys())
        ):
            raise YtError(
                f"Row lock conflict due to concurrent write of {key!a} in {table.path}",
                Code.ROW_LOCK_CONFLICT,
            )


def _merge(write: Write, changes: Changes) -> None:
    rows = write.batch.rows()
    schema = write.table.schema
    width = len(schema.keys)
    if write.delete:
        changes |= dict.fromkeys(rows)
    elif not write.update and not write.aggregate:
        changes |= {row[:width]: row for row in rows}
    else:
        aggregates = [
            column.options.get("aggregate") if write.aggregate else None
            for column in schema.columns
        ]
        kinds = list(schema.kinds.values())
        for row in rows:
            key = row[:width]
            old = changes[key] if key in changes else find(write.table.tablets.store.rows, key)
            changes[key] = tuple(
                map(_merge_cell, old or (NULL,) * len(row), row, aggregates, kinds)
            )


def _merge_cell(old: Any, new: Any, aggregate: str | None, kind: str) -> Any:
    if new is OMITTED:
        return old
    return AGGREGATES[aggregate].over([old, new], kind) if aggregate else new


def _route(write: Write) -> list[int]:
    count = len(write.table.tablets.pivots)
    anywhere = random.randrange(count)
    tablets = [anywhere if index is None else index for index in write.tablet_indexes]
    for index in set(tablets):
        if type(index) is not int or not 0 <= index < count:
            raise YtError(
                f"Invalid tablet index: actual {index}, expected in range [0, {count - 1}]"
            )
    return tablets


def _append(
    table: Node, tablets: list[int], rows: list[Row], timestamp: int, changes: Changes
) -> None:
    if "$timestamp" in table.schema.names:
        position = table.schema.names.index("$timestamp")
        rows = [(*row[:position], timestamp, *row[position + 1 :]) for row in rows]
    for tablet, row in zip(tablets, rows, strict=False):
        address = (tablet, table.tablets.next_row_index(tablet))
        changes[address] = address + row
