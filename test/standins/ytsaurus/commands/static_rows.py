"""read_table, write_table and partition_tables.

In a static table whose schema is not strict, each row ends with a map of its other columns.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from yt.yson import YsonUint64

from standins.ytsaurus.attributes import data_weight
from standins.ytsaurus.commands.call import Call, command
from standins.ytsaurus.commands.dynamic_rows import check_timestamp
from standins.ytsaurus.cypress import Node
from standins.ytsaurus.errors import Code, YtError
from standins.ytsaurus.formats import with_attributes
from standins.ytsaurus.rows import (
    Batch,
    fields_of,
    map_maker,
    parse_key,
    print_key,
    refuse_unknown_columns,
)
from standins.ytsaurus.schema import Schema, parse_schema
from standins.ytsaurus.values import NULL, TOP, Row
from standins.ytsaurus.ypath import Path, parse_path

ROWS_PER_CHUNK = 4096
# Values of different types compare by type.
KIND_ORDER = {int: "int64", YsonUint64: "uint64", float: "double", bool: "boolean", str: "string"}


def _stored_rows(call: Call, table: Node, path: Path) -> list[Row]:
    """The rows that read_table can see, in a list that nothing changes."""
    tablets = table.tablets
    if not tablets:
        return table.rows
    timestamp = check_timestamp(call, table, path.attributes.get("timestamp"))
    if timestamp and table.attributes["atomicity"] == "none":
        raise YtError('Cannot read at a timestamp from a table with atomicity "none"')
    if not table.attributes["enable_dynamic_store_read"] and tablets.state == "mounted":
        if timestamp and timestamp > tablets.store.flushed_at:
            raise YtError(f"Requested timestamp is out of range for table {table.path}")
        timestamp = timestamp or tablets.store.flushed_at or 1
    return tablets.store.at(timestamp).copy()


def _key_edge(schema: Schema, values: list[Any], above: bool) -> Row:
    """Where a key prefix falls among the rows, even if its types are not the columns'."""
    kinds = list(KIND_ORDER.values())
    for position, (column, value) in enumerate(zip(schema.keys, values, strict=False)):
        kind = KIND_ORDER.get(type(value))
        if kind and kind != column.type.kind:
            prefix = parse_key(schema, values[:position])
            return (
                (*prefix, TOP)
                if kinds.index(kind) > kinds.index(column.type.kind)
                else (*prefix, NULL, TOP)
            )
    key = parse_key(schema, values[: len(schema.keys)])
    return (*key, TOP) if above or len(values) > len(key) else key


def _positions(table: Node, rows: list[Row], limit: dict[str, Any], above: bool) -> Iterator[int]:
    """The position that each part of a limit stands for; `above` moves it past matching rows."""
    tablets = table.tablets
    if "key" in limit or "key_bound" in limit:
        if not table.schema.keys:
            raise YtError(f"Cannot use keys in the ranges of {table.path}, which is not sorted")
        relation, key = limit.get("key_bound") or (None, limit["key"])
        yield bisect_left(rows, _key_edge(table.schema, key, above or relation in (">", "<=")))
    if tablets and not tablets.sorted:
        if address := tuple(limit[name] for name in ("tablet_index", "row_index") if name in limit):
            if "tablet_index" not in limit:
                raise YtError("In ordered dynamic tables a row index limit needs a tablet index")
            yield bisect_left(rows, (*address, TOP) if above else address)
    elif "tablet_index" in limit or (tablets and "row_index" in limit):
        raise YtError(f"Row and tablet index selectors are not supported for {table.path}")
    elif "row_index" in limit:
        yield min(max(limit["row_index"] + above, 0), len(rows))


def _spans(table: Node, rows: list[Row], path: Path) -> list[range]:
    spans = []
    for limits in path.attributes.get("ranges", [path.attributes]):
        exact = limits.get("exact")
        if exact and limits.keys() & {"lower_limit", "upper_limit"}:
            raise YtError(
                "Exact limit cannot be specified simultaneously with lower or upper limit"
            )
        start = max(
            _positions(table, rows, exact or limits.get("lower_limit", {}), False), default=0
        )
        stop = min(
            _positions(table, rows, exact or limits.get("upper_limit", {}), bool(exact)),
            default=len(rows),
        )
        spans.append(range(start, stop))
    return spans


def _stream(
    table: Node,
    rows: list[Row],
    spans: list[range],
    wanted: list[str] | None,
    controls: dict[str, Any],
) -> Iterator[list[Any]]:
    names = [name for name in table.schema.names if wanted is None or name in wanted]
    make_maps = map_maker(fields_of(table.tablets.schema if table.tablets else table.schema, names))
    strict, static = table.schema.strict, not table.tablets

    def chunks() -> Iterator[list[Any]]:
        for index, span in enumerate(spans):
            if span and controls.get("enable_range_index"):
                yield [with_attributes(None, {"range_index": index})]
            if span and static and controls.get("enable_row_index"):
                yield [with_attributes(None, {"row_index": span.start})]
            for start in span[::ROWS_PER_CHUNK]:
                chunk = rows[start : min(start + ROWS_PER_CHUNK, span.stop)]
                maps = make_maps(chunk)
                for row, cells in () if strict else zip(chunk, maps, strict=False):
                    cells.update(
                        (name, value)
                        for name, value in row[-1].items()
                        if wanted is None or name in wanted
                    )
                yield maps

    return chunks()


@command("read_table", gives="tabular", heavy=True)
def read_table(call: Call) -> Any:
    path = call.path
    table = call.authorize(call.table(path, call.view), "read")
    call.output_format.require_default_modes()
    rows = _stored_rows(call, table, path)
    spans = _spans(table, rows, path)
    call.note["rows"] = call.response_parameters["approximate_row_count"] = sum(map(len, spans))
    if first := next(filter(None, spans), None):
        call.response_parameters["start_row_index"] = 0 if table.tablets else first.start
    return _stream(
        table, rows, spans, path.attributes.get("columns"), call.get("control_attributes", dict, {})
    )


def _check_order(schema: Schema, rows: list[Row]) -> None:
    for earlier, later in pairwise(row[: len(schema.keys)] for row in rows):
        if earlier > later:
            raise YtError(
                f"Sort order violation: {earlier!a} > {later!a}", Code.SORT_ORDER_VIOLATION
            )
        if earlier == later and schema.unique_keys:
            raise YtError(f"Duplicate key: {earlier!a}", Code.UNIQUE_KEY_VIOLATION)


@command("write_table", takes="tabular", mutates=True, heavy=True)
def write_table(call: Call) -> Any:
    path, view = call.path, call.view
    table = call.authorize(call.table(path, view), "write")
    if table.tablets:
        raise YtError(f"Cannot write to dynamic table {path.text}")
    append = path.attributes.get("append") in (True, "true")
    if append and "schema" in path.attributes:
        raise YtError('YPath attributes "append" and "schema" are not compatible')
    schema = (
        parse_schema(path.attributes["schema"], dynamic=False)
        if "schema" in path.attributes
        else table.schema
    )
    maps = call.input_rows()
    rows = Batch(schema, maps).rows()
    if schema.strict:
        refuse_unknown_columns(
            maps, {column.name for column in schema.columns if not column.is_computed}
        )
    else:
        rows = [
            (*row, {name: cells[name] for name in cells if name not in schema.kinds})
            for row, cells in zip(rows, maps, strict=False)
        ]
    if schema.keys:
        _check_order(schema, (table.rows[-1:] if append else []) + rows)

    def write(target: Node) -> None:
        target.schema, target.rows = schema, target.rows + rows if append else rows

    view.change(table, write, "shared" if append and not schema.keys else "exclusive")
    return {}


def _limit_at(table: Node, rows: list[Row], position: int) -> dict[str, Any]:
    if not table.tablets:
        return {"row_index": position}
    if position == len(rows):
        return {}
    if table.tablets.sorted:
        return {"key": print_key(table.schema, rows[position])}
    return {"tablet_index": rows[position][0], "row_index": rows[position][1]}


@command("partition_tables")
def partition_tables(call: Call) -> Any:
    weight = call.get("data_weight_per_partition", int)
    partitions = []
    for path in map(parse_path, call.get("paths", list)):
        table = call.authorize(call.table(path, call.view), "read")
        rows = _stored_rows(call, table, path)
        row_weight = data_weight(rows) // max(len(rows), 1) + 1
        step = max(weight // row_weight, 1)
        for span in _spans(table, rows, path):
            for start, stop in pairwise([*span[::step], span.stop]):
                limits = {
                    "lower_limit": _limit_at(table, rows, start),
                    "upper_limit": _limit_at(table, rows, stop),
                }
                statistics = {
                    "chunk_count": 1,
                    "data_weight": (stop - start) * row_weight,
                    "row_count": stop - start,
                }
                ranged = with_attributes(path.text, path.attributes | {"ranges": [limits]})
                partitions.append({"table_ranges": [ranged], "aggregate_statistics": statistics})
    if len(partitions) > call.get("max_partition_count", int, len(partitions)):
        raise YtError("Maximum partition count exceeded")
    return {"partitions": partitions}
