"""Looking up, selecting, inserting and deleting the rows of dynamic tables."""

from typing import Any

from standins.ytsaurus.commands.call import Call, command
from standins.ytsaurus.cypress import Node
from standins.ytsaurus.errors import Code, YtError
from standins.ytsaurus.query.execution import Limits, Plan
from standins.ytsaurus.query.parser import Parser
from standins.ytsaurus.rows import Batch, fields_of, map_maker, refuse_unknown_columns
from standins.ytsaurus.store import find
from standins.ytsaurus.tablet_transaction import TabletTransaction, Write
from standins.ytsaurus.values import Row
from standins.ytsaurus.ypath import parse_path

LARGEST_TIMESTAMP = 0x3FFFFFFFFFFFFF00  # those above it mean "the last committed"


def check_timestamp(call: Call, table: Node, timestamp: int | None) -> int | None:
    if timestamp is None or timestamp > LARGEST_TIMESTAMP:
        return None
    if timestamp < call.cluster.retained_timestamp:
        raise YtError(f"Timestamp {timestamp} is less than the retained timestamp of {table.path}")
    return timestamp


def _visible_rows(call: Call, table: Node) -> list[Row]:
    transaction = call.tablet_transaction()
    timestamp = transaction.start_timestamp if transaction else call.get("timestamp", int, None)
    tablets = call.authorize(table, "read").tablets
    tablets.require_mounted(table.path, writing=False)
    if table.type == "replicated_table" and not tablets.has_sync_replica:
        raise YtError(f"No in-sync replicas found for table {table.path}", Code.NO_IN_SYNC_REPLICAS)
    return tablets.store.at(check_timestamp(call, table, timestamp) if tablets.sorted else None)


def _whole_table(call: Call) -> Node:
    path = call.path
    if path.attributes.keys() & {"columns", "ranges"}:
        raise YtError("Columns and ranges cannot be specified with the table path")
    return call.dynamic_table(path)


def _keys(call: Call, table: Node) -> Batch:
    if not table.tablets.sorted:
        raise YtError(f"Table {table.path} is not sorted")
    maps = call.input_rows()
    refuse_unknown_columns(
        maps, {column.name for column in table.schema.keys if not column.is_computed}
    )
    return Batch(table.schema, maps, keys_only=True)


@command("lookup_rows", takes="tabular", gives="tabular", heavy=True)
def lookup_rows(call: Call) -> Any:
    table = _whole_table(call)
    keys = _keys(call, table).rows()
    if len(keys) > call.cluster.settings.keys_in_lookup:
        raise YtError(
            f"Too many rows in rowset: the limit is {call.cluster.settings.keys_in_lookup}"
        )
    names = call.get("column_names", list, table.schema.names)
    for name in set(names) - table.schema.kinds.keys():
        raise YtError(f'No such column "{name}"')
    rows = _visible_rows(call, table)
    found = [find(rows, key) for key in keys]
    if not call.flag("keep_missing_rows"):
        found = list(filter(None, found))
    return [map_maker(fields_of(table.schema, names))(found)]


@command("select_rows", gives="tabular", heavy=True)
def select_rows(call: Call) -> Any:
    settings = call.cluster.settings
    limits = Limits(
        call.get("input_row_limit", int, settings.input_row_limit),
        call.get("output_row_limit", int, settings.output_row_limit),
        call.flag("fail_on_incomplete_result", default=True),
        call.flag("allow_full_scan", default=True),
    )
    try:
        query = Parser(call.get("query", str), call.get("placeholder_values", dict, {})).query()
        table = call.dynamic_table(parse_path(query.table))
        plan = Plan(query, table.tablets.schema)
    except RecursionError:
        raise YtError("Expression depth causes stack overflow", Code.EXPRESSION_DEPTH) from None
    rows = _visible_rows(call, table)
    try:
        result = plan.run(rows, table.tablets.pivots, limits)
    except YtError as error:
        raise error.within("Query evaluation failed") from None
    call.note.update(rows=len(result), rows_read=plan.rows_read)
    return [result]


def _submit(call: Call, write: Write) -> None:
    write.require_sync_replica = call.flag("require_sync_replica", default=True)
    if transaction := call.tablet_transaction():
        transaction.writes.append(write)
    else:
        transaction = TabletTransaction(call.cluster, 0, call.choice("atomicity", "full", "none"))
        transaction.writes.append(write)
        transaction.commit()


@command("insert_rows", takes="tabular", gives="null", mutates=True, heavy=True)
def insert_rows(call: Call) -> None:
    table = _whole_table(call)
    maps, update = call.input_rows(), call.flag("update")
    known = {column.name for column in table.schema.columns if not column.is_computed}
    tablet_indexes = None
    if not table.tablets.sorted:
        if update:
            raise YtError(f"Table {table.path} is not sorted")
        tablet_indexes = [row.pop("$tablet_index", None) for row in maps]
    refuse_unknown_columns(maps, known)
    entities = call.input_format.options.get("enable_null_to_yson_entity_conversion", True)
    batch = Batch(table.schema, maps, update=update, keep_entities=entities)
    _submit(
        call,
        Write(
            table,
            batch,
            call.user,
            False,
            update,
            call.flag("aggregate"),
            tablet_indexes=tablet_indexes,
        ),
    )


@command("delete_rows", takes="tabular", mutates=True, heavy=True)
def delete_rows(call: Call) -> Any:
    table = _whole_table(call)
    _submit(call, Write(table, _keys(call, table), call.user, delete=True))
    return {}
