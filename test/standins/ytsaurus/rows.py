"""Between rows on the wire (maps) and stored rows (tuples), a column at a time for speed."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from yt.yson import YsonUint64

from standins.ytsaurus.column_types import PYTHON_TYPES, violation
from standins.ytsaurus.errors import Code, YtError
from standins.ytsaurus.formats import attributes_of, print_yson
from standins.ytsaurus.schema import Column, Schema
from standins.ytsaurus.values import INT64_MAX, NULL, OMITTED, Extreme, Row

MAX_VALUE_BYTES = 16 << 20


def refuse_unknown_columns(maps: list[dict[str, Any]], known: set[str]) -> None:
    for name in set().union(*maps) - known:
        raise violation(f'No column "{name}" in table schema')


class Batch:
    """Incoming rows. Making one raises parse errors; rows() raises what validation finds."""

    def __init__(
        self,
        schema: Schema,
        maps: list[dict[str, Any]],
        keys_only: bool = False,
        update: bool = False,
        keep_entities: bool = False,
    ) -> None:
        self.schema = schema
        self.columns = schema.keys if keys_only else schema.columns
        self.count = len(maps)
        self.cells = [
            _parse_cells(
                column, maps, OMITTED if update and not column.is_key else NULL, keep_entities
            )
            for column in self.columns
        ]

    def rows(self) -> list[Row]:
        cells = [
            _validate_cells(column, values)
            for column, values in zip(self.columns, self.cells, strict=False)
        ]
        return assemble(self.schema, cells) if cells else [()] * self.count


def assemble(schema: Schema, cells: list[list[Any]]) -> list[Row]:
    """Rows from columns, with the computed ones filled in."""
    for position, (compute, _) in schema.computed.items():
        cells[position] = list(map(compute, zip(*cells, strict=False)))
    return list(zip(*cells, strict=False))


def _parse_cells(
    column: Column, maps: list[dict[str, Any]], absent: Extreme, keep_entities: bool
) -> list[Any]:
    name, kind = column.name, column.type.kind
    values = [row.get(name, absent) for row in maps]
    found = set(map(type, values))
    if type(None) in found and not (kind == "any" and keep_entities):
        values = [NULL if value is None else value for value in values]
    if found - {*PYTHON_TYPES.values(), list, dict, Extreme} and any(map(attributes_of, values)):
        raise YtError("Table values cannot have top-level attributes")
    if kind in ("int64", "uint64") and found & {int, YsonUint64} - {PYTHON_TYPES[kind]}:
        return [_convert_integer(value, column, PYTHON_TYPES[kind]) for value in values]
    return values


def _convert_integer(value: Any, column: Column, wanted: type) -> Any:
    if type(value) not in (int, YsonUint64) or type(value) is wanted:
        return value
    if not 0 <= value <= INT64_MAX:
        raise violation(
            f'Error while performing type conversion of {int(value)} in column "{column.name}"'
        )
    return wanted(value)


def _validate_cells(column: Column, values: list[Any]) -> list[Any]:
    present = [value for value in values if type(value) is not Extreme]
    if len(present) < len(values) and not column.type.nullable:
        raise violation(f'Required column "{column.name}" cannot have "null" value')
    kind, core = column.type.kind, column.type.core
    try:
        if kind in ("any", "composite"):
            _check_length(max((len(print_yson(value, "binary")) for value in present), default=0))
            return [value if type(value) is Extreme else core.admit(value) for value in values]
        if set(map(type, present)) - {PYTHON_TYPES[kind]}:
            for value in present:
                core.admit(value)
        if kind == "string":
            _check_length(max(map(len, present), default=0))
        if kind == "double" and column.is_key and any(value != value for value in present):
            raise YtError('Key value of type "double" is not a number', Code.NAN_KEY)
        core.check_scalars(present)
    except YtError as error:
        raise YtError(f'Error validating column "{column.name}"', error.code, error) from None
    return (
        [value if type(value) is Extreme else int(value) for value in values]
        if kind == "uint64"
        else values
    )


def _check_length(length: int) -> None:
    if length > MAX_VALUE_BYTES:
        raise YtError(
            f"Value is too long: length {length}, limit {MAX_VALUE_BYTES}", Code.VALUE_TOO_LONG
        )


def parse_key(schema: Schema, values: Any) -> Row:
    """A key prefix, as in a pivot or a range, where 5 and 5u differ."""
    if not isinstance(values, list) or len(values) > len(schema.keys):
        raise YtError("A key must be a list no longer than the table's key")
    for column, value in zip(schema.keys, values, strict=False):
        if value is not None and type(value) is not PYTHON_TYPES[column.type.kind]:
            raise violation(
                f'Invalid type of key column "{column.name}": expected "{column.type.kind}"'
            )
    return tuple(NULL if value is None else value for value in values)


def print_key(schema: Schema, key: Row) -> list[Any]:
    return [
        None if value is NULL else PYTHON_TYPES[column.type.kind](value)
        for column, value in zip(schema.keys, key, strict=False)
    ]


@lru_cache(maxsize=256)
def map_maker(
    fields: tuple[tuple[str, str, int], ...],
) -> Callable[[Sequence[Row | None]], list[Any]]:
    """Turns stored rows into maps, given each output column's name, kind and position."""
    cells = ", ".join(
        f"{name!r}: None if (v := r[{position}]) is NULL else "
        + ("unsigned(v)" if kind == "uint64" else "v")
        for name, kind, position in fields
    )
    source = f"lambda rows: [None if r is None else {{{cells}}} for r in rows]"
    return eval(source, {"NULL": NULL, "unsigned": YsonUint64})


def fields_of(schema: Schema, names: Sequence[str]) -> tuple[tuple[str, str, int], ...]:
    return tuple((name, schema.kinds[name], schema.names.index(name)) for name in names)
