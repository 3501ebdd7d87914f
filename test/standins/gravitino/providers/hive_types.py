"""Hive's type strings, to and from Gravitino's types."""

import re

from hive_metastore.ttypes import FieldSchema

from standins.gravitino import datatypes
from standins.gravitino.datatypes import DataType, spell, split
from standins.gravitino.errors import Json, unsupported
from standins.gravitino.model import new_column

TYPES = {
    "tinyint": "byte",
    "smallint": "short",
    "int": "integer",
    "bigint": "long",
    "interval_year_month": "interval_year",
    "interval_day_time": "interval_day",
    **{
        name: name
        for name in ("boolean", "float", "double", "decimal", "char", "varchar", "string", "binary")
    },
    **{name: name for name in ("date", "timestamp")},
}
HIVE_NAMES = {kind: name for name, kind in TYPES.items()}


def _members(text: str) -> list[str]:
    """Splits at the commas outside any brackets."""
    members, depth = [""], 0
    for character in text:
        depth += (character in "<(") - (character in ">)")
        if character == "," and depth == 0:
            members.append("")
        else:
            members[-1] += character
    return members


def from_hive(text: str) -> DataType:
    text = text.strip()
    nested = re.fullmatch(r"(\w+)<(.*)>", text)
    if not nested:
        name, arguments = split(text.lower())
        if name == "decimal":
            return datatypes.decimal(*(arguments + [10, 0][len(arguments) :]))
        return spell(TYPES[name], arguments) if name in TYPES else datatypes.external(text)
    members = _members(nested[2])
    match nested[1].lower():
        case "array":
            return datatypes.list_of(from_hive(members[0]))
        case "map":
            return datatypes.map_of(*map(from_hive, members))
        case "struct":
            fields = [member.split(":", 1) for member in members]
            return datatypes.struct_of(
                [datatypes.struct_field(name.strip(), from_hive(kind)) for name, kind in fields]
            )
    return {"type": "union", "types": [from_hive(member) for member in members]}


def to_hive(kind: DataType) -> str:
    name, arguments = split(kind)
    match name:
        case "list":
            return f"array<{to_hive(kind['elementType'])}>"
        case "map":
            return f"map<{to_hive(kind['keyType'])},{to_hive(kind['valueType'])}>"
        case "struct":
            return (
                "struct<"
                + ",".join(f"{field['name']}:{to_hive(field['type'])}" for field in kind["fields"])
                + ">"
            )
        case "union":
            return f"uniontype<{','.join(map(to_hive, kind['types']))}>"
    if name not in HIVE_NAMES:
        raise unsupported(f"Unsupported conversion to Hive type: {kind}")
    return spell(HIVE_NAMES[name], [] if name == "timestamp" else arguments)


def from_fields(fields: list[FieldSchema]) -> list[Json]:
    return [new_column(field.name, from_hive(field.type), field.comment) for field in fields]


def to_fields(columns: list[Json]) -> list[FieldSchema]:
    return [
        FieldSchema(column["name"], to_hive(column["type"]), column.get("comment"))
        for column in columns
    ]
