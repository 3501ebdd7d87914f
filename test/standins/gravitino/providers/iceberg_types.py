"""Schemas, partition specs and sort orders, between Iceberg's JSON and Gravitino's."""

import itertools
import re
from collections.abc import Iterator

from standins.gravitino import datatypes
from standins.gravitino.datatypes import DataType, field_reference, literal, split
from standins.gravitino.errors import Json, illegal, require, unsupported
from standins.gravitino.model import new_column, without_nulls

TYPES = {
    "int": "integer",
    "time": "time(6)",
    "timestamp": "timestamp(6)",
    "timestamptz": "timestamp_tz(6)",
    **{
        name: name
        for name in ("boolean", "long", "float", "double", "date", "string", "uuid", "binary")
    },
}
ICEBERG_NAMES = {split(kind)[0]: name for name, kind in TYPES.items()}
UNIT_TRANSFORMS = ("identity", "year", "month", "day", "hour")
FIRST_PARTITION_FIELD_ID = 1000


def from_iceberg(kind: DataType) -> DataType:
    match kind:
        case {"type": "list"}:
            return datatypes.list_of(
                from_iceberg(kind["element"]), nullable=not kind["element-required"]
            )
        case {"type": "map"}:
            key, value = from_iceberg(kind["key"]), from_iceberg(kind["value"])
            return datatypes.map_of(key, value, nullable=not kind["value-required"])
        case {"type": "struct"}:
            return datatypes.struct_of(
                [
                    datatypes.struct_field(
                        one["name"], one["type"], one["comment"], nullable=one["nullable"]
                    )
                    for one in from_schema(kind)
                ]
            )
        case "variant":
            raise unsupported("Unsupported type: variant")
        case "timestamp_ns" | "timestamptz_ns":
            return datatypes.external("TIMESTAMP_NANO")
    if kind.startswith(("decimal", "fixed")):
        return datatypes.spell(*split(kind.replace("[", "(").replace("]", ")")))
    return TYPES.get(kind) or datatypes.external(kind.partition("(")[0].upper())


def from_schema(schema: Json) -> list[Json]:
    return [
        new_column(
            field["name"],
            from_iceberg(field["type"]),
            field.get("doc"),
            nullable=not field["required"],
        )
        for field in schema["fields"]
    ]


def to_iceberg(kind: DataType, ids: Iterator[int]) -> DataType:
    name, arguments = split(kind)
    match name:
        case "list":
            element = {"element-id": next(ids), "element": to_iceberg(kind["elementType"], ids)}
            return {"type": "list", "element-required": not kind["containsNull"], **element}
        case "map":
            key = {"key-id": next(ids), "key": to_iceberg(kind["keyType"], ids)}
            value = {"value-id": next(ids), "value": to_iceberg(kind["valueType"], ids)}
            return {"type": "map", "value-required": not kind["valueContainsNull"], **key, **value}
        case "struct":
            return to_schema(kind["fields"], ids)
        case "decimal":
            return kind
        case "fixed":
            return f"fixed[{arguments[0]}]"
        case "byte" | "short":
            raise illegal("Iceberg do not support Byte and Short Type, use Integer instead")
    if name not in ICEBERG_NAMES:
        raise unsupported(f"Not a supported type: {kind}")
    require(
        arguments in ([], [6]), f"Iceberg only supports microsecond precision (6) for {name} type"
    )
    return ICEBERG_NAMES[name]


def to_schema(columns: list[Json], ids: Iterator[int] | None = None) -> Json:
    ids = ids or itertools.count(1)
    fields = [
        {"id": next(ids), "name": one["name"], "required": not one["nullable"]} for one in columns
    ]
    for field, column in zip(fields, columns, strict=True):
        field.update(type=to_iceberg(column["type"], ids), doc=column.get("comment"))
    return {"type": "struct", "fields": without_nulls(fields)}


def field_names(schema: Json, prefix: str = "") -> dict[int, str]:
    names = {}
    for field in schema["fields"]:
        names[field["id"]] = prefix + field["name"]
        if split(field["type"])[0] == "struct":
            names |= field_names(field["type"], f"{prefix}{field['name']}.")
    return names


def _split_transform(transform: str) -> tuple[str, int | None]:
    name, size = re.fullmatch(r"(\w+)(?:\[(\d+)\])?", transform).groups()
    return name, size and int(size)


def from_partition_field(field: Json, names: dict[int, str]) -> Json:
    (name, size), path = _split_transform(field["transform"]), names[field["source-id"]].split(".")
    if name == "bucket":
        return {"strategy": name, "numBuckets": size, "fieldNames": [path]}
    if name == "truncate":
        return {"strategy": name, "width": size, "fieldName": path}
    if name not in UNIT_TRANSFORMS:
        raise unsupported(f"{name.capitalize()} transform is not supported")
    return {"strategy": name, "fieldName": path}


def to_partition_fields(partitioning: list[Json], ids: dict[str, int]) -> list[Json]:
    fields = []
    for field_id, part in enumerate(partitioning, FIRST_PARTITION_FIELD_ID):
        strategy, size = part["strategy"], part.get("numBuckets") or part.get("width")
        if strategy not in (*UNIT_TRANSFORMS, "bucket", "truncate"):
            raise unsupported(f"Transform is not supported: {strategy}")
        paths = part.get("fieldNames") or [part["fieldName"]]
        require(len(paths) == 1, "Iceberg partition does not support multi fields")
        source = ".".join(paths[0])
        name = source + {"identity": "", "truncate": "_trunc"}.get(strategy, f"_{strategy}")
        transform = f"{strategy}[{size}]" if size else strategy
        fields.append(
            {"source-id": ids[source], "field-id": field_id, "name": name, "transform": transform}
        )
    return fields


def from_sort_field(field: Json, names: dict[int, str]) -> Json:
    (name, size), term = (
        _split_transform(field["transform"]),
        field_reference(names[field["source-id"]]),
    )
    if name != "identity":
        sizes = [literal("integer", str(size))] if size else []
        term = {"type": "function", "funcName": name, "funcArgs": [*sizes, term]}
    return {
        "sortTerm": term,
        "direction": field["direction"],
        "nullOrdering": field["null-order"].replace("-", "_"),
    }


def describe_sort_field(field: Json, names: dict[int, str]) -> str:
    (name, size), term = _split_transform(field["transform"]), names[field["source-id"]]
    if name != "identity":
        term = f"{name}({size}, {term})" if size else f"{name}s({term})"
    return f"{term} {field['direction'].upper()} {field['null-order'].replace('-', ' ').upper()}"


def to_sort_field(order: Json, ids: dict[str, int]) -> Json:
    term, transform, direction = order["sortTerm"], "identity", order.get("direction", "asc")
    if term["type"] == "function":
        transform, (*sizes, term) = term["funcName"], term["funcArgs"]
        transform += "".join(f"[{size['value']}]" for size in sizes)
    nulls = order.get(
        "nullOrdering", "nulls_first" if direction == "asc" else "nulls_last"
    ).replace("_", "-")
    return {
        "source-id": ids[".".join(term["fieldName"])],
        "transform": transform,
        "direction": direction,
        "null-order": nulls,
    }
