"""Creating, mounting, resharding and altering tables."""

from typing import Any

from standins.ytsaurus.attributes import TABLE_DEFAULTS
from standins.ytsaurus.commands.call import Call, command
from standins.ytsaurus.cypress import Node
from standins.ytsaurus.errors import Code, Unsupported, YtError
from standins.ytsaurus.schema import Schema, parse_schema
from standins.ytsaurus.store import Store
from standins.ytsaurus.tablets import Tablets
from standins.ytsaurus.values import NULL, Row


def set_up_table(node: Node, given: dict[str, Any]) -> None:
    """Takes the attributes that shape a table out of those given at creation."""
    dynamic = given.pop("dynamic", node.type == "replicated_table") in (True, "true")
    description = given.pop("schema", None)
    pivot_keys, tablet_count = given.pop("pivot_keys", None), given.pop("tablet_count", None)
    if dynamic and description is None:
        raise YtError('Either "schema" or "schema_id" must be specified for dynamic tables')
    node.schema = (
        Schema([], strict=False) if description is None else parse_schema(description, dynamic)
    )
    node.attributes |= TABLE_DEFAULTS
    if dynamic:
        node.tablets = Tablets(node.schema)
        if pivot_keys is not None or tablet_count is not None:
            node.tablets.reshard(pivot_keys, tablet_count)


def _move(call: Call, target: str, at_once: bool = False) -> Any:
    tablets = call.authorize(call.dynamic_table(call.path), "mount").tablets
    tablets.move(
        target,
        0 if at_once else call.cluster.settings.mount_delay,
        call.get("first_tablet_index", int, 0),
        call.get("last_tablet_index", int, len(tablets.pivots) - 1),
    )
    if target != "mounted":
        tablets.store.flushed_at = call.cluster.timestamp()
    return {}


@command("mount_table", mutates=True)
def mount_table(call: Call) -> Any:
    target = "frozen" if call.flag("freeze") else "mounted"
    state = call.dynamic_table(call.path).tablets.state
    if {state, target} == {"frozen", "mounted"}:
        raise YtError(
            f'Cannot mount a tablet that is in "{state}" state', Code.INVALID_TABLET_STATE
        )
    return _move(call, target)


@command("unmount_table", mutates=True)
def unmount_table(call: Call) -> Any:
    return _move(call, "unmounted", at_once=call.flag("force"))


@command("freeze_table", mutates=True)
def freeze_table(call: Call) -> Any:
    call.dynamic_table(call.path).tablets.require_mounted(call.path.text, writing=False)
    return _move(call, "frozen")


@command("unfreeze_table", mutates=True)
def unfreeze_table(call: Call) -> Any:
    call.dynamic_table(call.path).tablets.require_mounted(call.path.text, writing=False)
    return _move(call, "mounted")


@command("reshard_table", mutates=True)
def reshard_table(call: Call) -> Any:
    tablets = call.authorize(call.dynamic_table(call.path), "mount").tablets
    if "first_tablet_index" in call.parameters or "last_tablet_index" in call.parameters:
        raise Unsupported("resharding a part of a table")
    tablets.reshard(
        call.get("pivot_keys", list, None),
        call.get("tablet_count", int, None),
        call.flag("uniform"),
    )
    return {}


def _check_compatible(old: Schema, new: Schema) -> None:
    """A table with rows may gain nullable columns, and its columns may become nullable."""
    if not old.strict or not new.strict:
        raise Unsupported("altering a schema that is not strict in a table with rows")
    if new.names[: len(old.keys)] != old.names[: len(old.keys)] or len(new.keys) < len(old.keys):
        raise YtError("Cannot change the key columns of a table")
    columns = dict(zip(new.names, new.columns, strict=False))
    for column in old.columns:
        successor = columns.pop(column.name, None)
        if not successor:
            raise YtError(f'Cannot remove column "{column.name}" from a strict schema')
        kept = (
            successor.type.core == column.type.core
            and successor.type.nullable >= column.type.nullable
        )
        if not kept or successor.options != column.options:
            raise YtError(f'Column "{column.name}" is incompatible with its former self')
    for column in columns.values():
        if column.is_computed or not column.type.nullable:
            raise YtError(
                f'Cannot add required or computed column "{column.name}" to a non-empty table'
            )


def _relaid(rows: list[Row], old: Schema, new: Schema) -> list[Row]:
    positions = [old.names.index(name) if name in old.kinds else None for name in new.names]
    return [
        tuple(NULL if position is None else row[position] for position in positions) for row in rows
    ]


@command("alter_table", mutates=True)
def alter_table(call: Call) -> Any:
    view = call.view
    table = call.authorize(call.table(call.path, view), "write")
    old = table.tablets
    dynamic = call.flag("dynamic", old is not None)
    schema = parse_schema(call.parameters.get("schema", table.schema.describe()), dynamic)
    if old:
        old.require_unmounted("alter the table")
        if not dynamic or old.sorted != bool(schema.keys):
            raise Unsupported("making a dynamic table static, sorted or ordered")
    if old or table.rows:
        _check_compatible(table.schema, schema)
    rows, tablets = _relaid(table.rows, table.schema, schema), None
    if dynamic:
        tablets = Tablets(schema)
        if old:
            tablets.store = Store(_relaid(old.store.rows, old.schema, tablets.schema))
            tablets.shard_at(old.pivots)
        else:
            tablets.store = Store(
                rows if tablets.sorted else [(0, index, *row) for index, row in enumerate(rows)]
            )
        rows = []
    view.change(
        table, lambda target: vars(target).update(schema=schema, rows=rows, tablets=tablets)
    )
    return {}
