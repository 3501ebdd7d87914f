"""Paimon's types, as its schema files spell them, to and from Gravitino's."""

import re
from collections.abc import Iterator

from standins.gravitino import datatypes
from standins.gravitino.datatypes import DataType, spell, split
from standins.gravitino.errors import Json, unsupported

UNLIMITED = 2**31 - 1
NOT_NULL = " NOT NULL"
WITH_ZONE = " WITH LOCAL TIME ZONE"
TYPES = {
    "TINYINT": "byte",
    "SMALLINT": "short",
    "INT": "integer",
    "BIGINT": "long",
    "BYTES": "binary",
    "BINARY": "fixed",
    **{
        name.upper(): name
        for name in ("boolean", "float", "double", "decimal", "char", "varchar", "string")
    },
    **{name.upper(): name for name in ("date", "time", "timestamp")},
}
PAIMON_NAMES = {kind: name for name, kind in TYPES.items()} | {"timestamp_tz": "TIMESTAMP"}
DEFAULT_ARGUMENTS = {
    "time": [0],
    "timestamp": [6],
    "timestamp_tz": [6],
    "decimal": [10, 0],
    "char": [1],
    "fixed": [1],
}


def is_nullable(kind: DataType) -> bool:
    if isinstance(kind, dict):
        return is_nullable(kind["type"]) and kind.get("nullable", True)
    return not kind.endswith(NOT_NULL)


def with_nullability(kind: DataType, *, nullable: bool) -> DataType:
    if isinstance(kind, dict):
        return kind | {"type": with_nullability(kind["type"], nullable=nullable)}
    return kind.removesuffix(NOT_NULL) + ("" if nullable else NOT_NULL)


def from_paimon(kind: DataType) -> DataType:
    if isinstance(kind, dict):
        return _from_nested(kind)
    text = kind.removesuffix(NOT_NULL)
    name, arguments = split(text.removesuffix(WITH_ZONE))
    if name == "VARBINARY":
        return "binary"
    if (name, arguments) == ("VARCHAR", [UNLIMITED]):
        return "string"
    ours = (
        "timestamp_tz" if text.endswith(WITH_ZONE) or name == "TIMESTAMP_LTZ" else TYPES.get(name)
    )
    return (
        spell(ours, arguments or DEFAULT_ARGUMENTS.get(ours, []))
        if ours
        else datatypes.unparsed(kind)
    )


def _from_nested(kind: Json) -> DataType:
    match re.match(r"[A-Z]+", kind["type"])[0]:
        case "ARRAY":
            return datatypes.list_of(
                from_paimon(kind["element"]), nullable=is_nullable(kind["element"])
            )
        case "MAP":
            key, value = from_paimon(kind["key"]), from_paimon(kind["value"])
            return datatypes.map_of(key, value, nullable=is_nullable(kind["value"]))
        case "ROW":
            return datatypes.struct_of([from_field(field) for field in kind["fields"]])
        case "MULTISET":
            return datatypes.external(f"MULTISET<{kind['element']}>")
    return datatypes.unparsed(kind["type"])


def from_field(field: Json) -> Json:
    kind = field["type"]
    return datatypes.struct_field(
        field["name"], from_paimon(kind), field.get("description"), nullable=is_nullable(kind)
    )


def to_paimon(kind: DataType, ids: Iterator[int], *, nullable: bool = True) -> DataType:
    name, arguments = split(kind)
    if name == "list":
        result = {
            "type": "ARRAY",
            "element": to_paimon(kind["elementType"], ids, nullable=kind["containsNull"]),
        }
    elif name == "map":
        key = to_paimon(kind["keyType"], ids)
        result = {
            "type": "MAP",
            "key": key,
            "value": to_paimon(kind["valueType"], ids, nullable=kind["valueContainsNull"]),
        }
    elif name == "struct":
        result = {"type": "ROW", "fields": [to_field(field, ids) for field in kind["fields"]]}
    elif name == "external" and (
        multiset := re.fullmatch(r"MULTISET<(.*)>", kind["catalogString"])
    ):
        result = {"type": "MULTISET", "element": multiset[1]}
    elif name in PAIMON_NAMES:
        result = spell(PAIMON_NAMES[name], arguments or DEFAULT_ARGUMENTS.get(name, [])).replace(
            ",", ", "
        )
        result += WITH_ZONE if name == "timestamp_tz" else ""
    else:
        raise unsupported(f"Paimon does not support Gravitino {kind} data type.")
    return with_nullability(result, nullable=nullable)


def to_field(column: Json, ids: Iterator[int]) -> Json:
    return {
        "id": next(ids),
        "name": column["name"],
        "type": to_paimon(column["type"], ids, nullable=column["nullable"]),
        "description": column.get("comment"),
    }
