"""Gravitino's JSON spellings of types and default values."""

import re
from typing import Any

from standins.gravitino.errors import Json, illegal, require

DataType = str | Json

INTEGERS = ("byte", "short", "integer", "long")
TIMES = ("time", "timestamp", "timestamp_tz")
PLAIN = {
    *(
        "boolean",
        "float",
        "double",
        "date",
        "string",
        "uuid",
        "binary",
        "interval_year",
        "interval_day",
        "null",
    ),
    *INTEGERS,
    *TIMES,
    *(f"{name} unsigned" for name in INTEGERS),
}
ARGUMENT_COUNTS = {"decimal": 2, "char": 1, "varchar": 1, "fixed": 1} | dict.fromkeys(TIMES, 1)


def split(kind: DataType) -> tuple[str, list[int]]:
    """A type's name and numeric arguments: ("decimal", [9, 2]), ("list", [])."""
    if isinstance(kind, dict):
        return kind["type"], []
    sized = re.fullmatch(r"(\w+)\s*\(\s*(\d+(?:\s*,\s*\d+)?)\s*\)", kind)
    return (sized[1], [int(number) for number in sized[2].split(",")]) if sized else (kind, [])


def spell(name: str, arguments: list[int]) -> str:
    return f"{name}({','.join(map(str, arguments))})" if arguments else name


def decimal(precision: int, scale: int) -> str:
    require(
        1 <= precision <= 38, f"Decimal precision must be in range[1, 38]: precision: {precision}"
    )
    require(
        0 <= scale <= precision,
        f"Decimal scale must be in range [0, precision ({precision})]: scala: {scale}",
    )
    return f"decimal({precision},{scale})"


def external(name: str) -> Json:
    return {"type": "external", "catalogString": name}


def unparsed(name: str) -> Json:
    return {"type": "unparsed", "unparsedType": name}


def list_of(element: DataType, *, nullable: bool = True) -> Json:
    return {"type": "list", "containsNull": nullable, "elementType": element}


def map_of(key: DataType, value: DataType, *, nullable: bool = True) -> Json:
    return {"type": "map", "valueContainsNull": nullable, "keyType": key, "valueType": value}


def struct_field(
    name: str, kind: DataType, comment: str | None = None, *, nullable: bool = True
) -> Json:
    return {"name": name, "type": kind, "nullable": nullable, "comment": comment}


def struct_of(fields: list[Json]) -> Json:
    return {"type": "struct", "fields": fields}


def parse_type(kind: Any) -> DataType:
    """Checks a type that a client sent, and gives it the server's spelling."""
    match kind:
        case str():
            return _parse_name(kind)
        case {"type": "list", "elementType": element}:
            return list_of(parse_type(element), nullable=kind.get("containsNull", True))
        case {"type": "map", "keyType": key, "valueType": value}:
            return map_of(
                parse_type(key), parse_type(value), nullable=kind.get("valueContainsNull", True)
            )
        case {"type": "struct", "fields": [_, *_] as fields}:
            return struct_of([_parse_field(field) for field in fields])
        case {"type": "union", "types": list(members)}:
            return {"type": "union", "types": [parse_type(member) for member in members]}
        case {"type": "external", "catalogString": str(name)}:
            return external(name)
        case {"type": "unparsed", "unparsedType": str(name)}:
            return unparsed(name)
    raise illegal(f"Cannot parse type from invalid JSON: {kind}")


def _parse_field(field: Json) -> Json:
    require("name" in field, f"Cannot parse struct field from missing name: {field}")
    kind = parse_type(field.get("type"))
    return struct_field(
        field["name"], kind, field.get("comment"), nullable=field.get("nullable", True)
    )


def _parse_name(text: str) -> DataType:
    name, arguments = split(text.lower())
    if not arguments and name in PLAIN:
        return name
    if ARGUMENT_COUNTS.get(name) != len(arguments):
        return unparsed(text)
    require(
        name not in TIMES or arguments[0] <= 12,
        f"precision must be in range [0, 12]: precision: {arguments[0]}",
    )
    return decimal(*arguments) if name == "decimal" else spell(name, arguments)


def literal(kind: DataType, value: str) -> Json:
    return {"type": "literal", "dataType": kind, "value": value}


def unparsed_expression(sql: str) -> Json:
    return {"type": "unparsed", "unparsedExpression": sql}


def field_reference(name: str) -> Json:
    return {"type": "field", "fieldName": name.split(".")}


NULL = literal("null", "NULL")
CURRENT_TIMESTAMP = {"type": "function", "funcName": "current_timestamp", "funcArgs": []}
