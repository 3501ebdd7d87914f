"""Table schemas and the rules for a valid one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from standins.ytsaurus.column_types import Type, parse_old_type, parse_type
from standins.ytsaurus.errors import Code, Unsupported, YtError
from standins.ytsaurus.formats import attributes_of, with_attributes
from standins.ytsaurus.query.compiler import compile_computed_column
from standins.ytsaurus.query.functions import AGGREGATES

MAX_COLUMNS = 1024
MAX_KEY_COLUMNS = 32
MAX_NAME_LENGTH = 256
COLUMN_OPTIONS = ("sort_order", "expression", "aggregate", "lock", "group")


@dataclass
class Column:
    name: str
    type: Type
    options: dict[str, str] = field(default_factory=dict)

    @property
    def is_key(self) -> bool:
        return "sort_order" in self.options

    @property
    def is_computed(self) -> bool:
        return "expression" in self.options

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "required": not self.type.nullable,
            **self.options,
            "type": self.type.old_name,
            "type_v3": self.type.describe(),
        }


class Schema:
    def __init__(
        self, columns: list[Column], strict: bool = True, unique_keys: bool = False
    ) -> None:
        self.columns = columns
        self.strict = strict
        self.unique_keys = unique_keys
        self.names = [column.name for column in columns]
        self.kinds = {column.name: column.type.kind for column in columns}
        self.keys = [column for column in columns if column.is_key]
        # By position: the function of a row that gives the value, and the positions that it reads.
        self.computed: dict[int, tuple[Callable[[Any], Any], set[int]]] = {
            position: compile_computed_column(
                column.options["expression"], column.type.kind, self.kinds
            )
            for position, column in enumerate(columns)
            if column.is_computed
        }

    def describe(self) -> Any:
        attributes = {"strict": self.strict, "unique_keys": self.unique_keys}
        return with_attributes([column.describe() for column in self.columns], attributes)

    def with_row_address(self) -> "Schema":
        """An ordered table's schema as queries see it."""
        address = [
            Column(name, Type("int64"), {"sort_order": "ascending"})
            for name in ("$tablet_index", "$row_index")
        ]
        return Schema(address + self.columns)


def parse_schema(description: Any, dynamic: bool) -> Schema:
    try:
        if not isinstance(description, list):
            raise YtError("A schema must be a list")
        columns = [_parse_column(column) for column in description]
        attributes = attributes_of(description)
        sorted_dynamic = dynamic and any(column.is_key for column in columns)
        schema = Schema(
            columns, attributes.get("strict", True), attributes.get("unique_keys", sorted_dynamic)
        )
        _check_schema(schema)
        if dynamic:
            _check_dynamic_schema(schema)
    except YtError as error:
        raise YtError("Invalid table schema", Code.INVALID_SCHEMA, error) from None
    return schema


def _parse_column(description: Any) -> Column:
    if not isinstance(description, dict) or not isinstance(description.get("name"), str):
        raise YtError("Missing required parameter /name")
    options = {
        name: description[name] for name in COLUMN_OPTIONS if description.get(name) is not None
    }
    try:
        column = Column(description["name"], _parse_column_type(description), options)
        _check_column(column)
    except YtError as error:
        raise error.within(f'Error validating schema of a column "{description["name"]}"') from None
    return column


def _parse_column_type(description: dict[str, Any]) -> Type:
    if "type_v3" not in description:
        if "type" not in description:
            raise YtError("Column type is not specified")
        return parse_old_type(description["type"], description.get("required", False))
    column_type = parse_type(description["type_v3"])
    for name, implied in (("type", column_type.old_name), ("required", not column_type.nullable)):
        if description.get(name, implied) != implied:
            raise YtError(f'"type_v3" does not match "{name}"')
    return column_type


def _check_column(column: Column) -> None:
    if not 0 < len(column.name) <= MAX_NAME_LENGTH:
        raise YtError(f"Column name must have from 1 to {MAX_NAME_LENGTH} bytes")
    if column.name.startswith("$") and column.name != "$timestamp":
        raise YtError('Column name cannot start with prefix "$"')
    if column.type.name == "yson":
        raise YtError('Column of type "any" cannot be "required"')
    if column.options.get("sort_order", "ascending") != "ascending":
        raise YtError(
            f'Sort order "{column.options["sort_order"]}" is not available in this context'
        )
    if column.is_key and column.type.kind in ("any", "composite"):
        raise Unsupported("keys of type any or of composite types")
    if column.is_computed and not column.is_key:
        raise YtError("Non-key column cannot be computed")
    if column.is_computed and not column.type.nullable:
        raise YtError('Computed column cannot be "required"')
    if aggregate := column.options.get("aggregate"):
        if column.is_key:
            raise YtError("Key column cannot be aggregated")
        if (
            aggregate not in ("sum", "min", "max", "first")
            or column.type.kind not in AGGREGATES[aggregate].kinds
        ):
            raise YtError(
                f'Aggregate function "{aggregate}" is unknown or does not suit the column'
            )


def _check_schema(schema: Schema) -> None:
    if len(schema.kinds) < len(schema.columns):
        raise YtError("Duplicate column name in table schema")
    if schema.keys != schema.columns[: len(schema.keys)]:
        raise YtError("Key columns must form a prefix of schema")
    if schema.unique_keys and not schema.keys:
        raise YtError('"unique_keys" can only be true if key columns are present')
    for _, inputs in schema.computed.values():
        if any(position >= len(schema.keys) or position in schema.computed for position in inputs):
            raise YtError("A computed column can depend only on plain key columns")


def _check_dynamic_schema(schema: Schema) -> None:
    if not schema.strict:
        raise YtError('"strict" cannot be "false" for a dynamic table')
    if schema.keys and not schema.unique_keys:
        raise YtError('"unique_keys" cannot be "false" for a sorted dynamic table')
    if len(schema.keys) == len(schema.columns):
        raise YtError("There must be at least one non-key column")
    if len(schema.columns) > MAX_COLUMNS or len(schema.keys) > MAX_KEY_COLUMNS:
        raise YtError(
            f"Too many columns: the limits are {MAX_COLUMNS}, and {MAX_KEY_COLUMNS} in the key"
        )
