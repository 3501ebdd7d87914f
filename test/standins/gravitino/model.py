"""Tables and views as the API spells them, and the checks that every provider shares."""

from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Any

from standins.gravitino.datatypes import DataType, parse_type
from standins.gravitino.errors import Json, illegal, require

NO_DISTRIBUTION = {"strategy": "none", "number": 0, "funcArgs": []}
COLUMN_FIELDS = ("name", "type", "comment", "nullable", "autoIncrement", "defaultValue")
TABLE_FIELDS = (
    "name",
    "comment",
    "columns",
    "properties",
    "partitioning",
    "distribution",
    "sortOrders",
    "indexes",
)
VIEW_FIELDS = (
    "name",
    "comment",
    "columns",
    "representations",
    "defaultCatalog",
    "defaultSchema",
    "properties",
)
PARTITION_FIELDS = {
    **dict.fromkeys(("identity", "year", "month", "day", "hour", "range"), ("fieldName",)),
    "bucket": ("numBuckets", "fieldNames"),
    "truncate": ("width", "fieldName"),
    "list": ("fieldNames",),
    "function": ("funcName",),
}


def new_audit(user: str) -> Json:
    return {
        "creator": user,
        "createTime": datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%f000Z"),
    }


def new_column(
    name: str, kind: DataType, comment: str | None = None, *, nullable: bool = True, **more: Any
) -> Json:
    return {
        "name": name,
        "type": kind,
        "comment": comment,
        "nullable": nullable,
        "autoIncrement": False,
        **more,
    }


def new_index(kind: str, name: str | None, columns: Iterable[str]) -> Json:
    return {
        "indexType": kind,
        "name": name,
        "fieldNames": [[column] for column in columns],
        "properties": {},
    }


def new_table(name: str, columns: list[Json], **more: Any) -> Json:
    empty = {"comment": None, "properties": {}, "audit": {}, "distribution": NO_DISTRIBUTION}
    lists: Json = {"sortOrders": [], "partitioning": [], "indexes": []}
    return {"name": name, "columns": columns, **empty, **lists, **without_nulls(more)}


def identity_partitioning(names: Iterable[str]) -> list[Json]:
    return [{"strategy": "identity", "fieldName": [name]} for name in names]


def identity_partition_names(table: Json) -> list[str]:
    partitioning = table["partitioning"]
    require(
        all(part["strategy"] == "identity" for part in partitioning),
        "Only identity partitioning is supported",
    )
    return [part["fieldName"][0] for part in partitioning]


def index_columns(index: Json) -> list[str]:
    return [path[0] for path in index["fieldNames"]]


def without(values: Json, keys: Iterable[str]) -> Json:
    unwanted = set(keys)
    return {key: value for key, value in values.items() if key not in unwanted}


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def check_fields(body: Any, known: Iterable[str], required: Iterable[str] = ("name",)) -> None:
    require(isinstance(body, dict), "Malformed json request")
    for key in without(body, known):
        raise illegal(f'Malformed json request: Unrecognized field "{key}"')
    for key in required:
        require(body.get(key) not in (None, ""), f'"{key}" field is required and cannot be empty')


def parse_properties(body: Json) -> dict[str, str]:
    properties = body.get("properties") or {}
    for key, value in properties.items():
        require(
            isinstance(value, str | int | float),
            f"Malformed json request: property {key} is not a string",
        )
    return {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in properties.items()
    }


def parse_column(column: Any) -> Json:
    check_fields(column, COLUMN_FIELDS, ("name", "type"))
    return (
        new_column(column["name"], "null")
        | without_nulls(column)
        | {"type": parse_type(column["type"])}
    )


def parse_index(index: Json) -> Json:
    check_fields(
        index, ("indexType", "name", "fieldNames", "properties"), ("indexType", "fieldNames")
    )
    return new_index(index["indexType"].upper(), index.get("name"), index_columns(index))


def parse_table(body: Any) -> Json:
    check_fields(body, TABLE_FIELDS)
    table = new_table(
        **body
        | {
            "columns": [parse_column(column) for column in body.get("columns") or []],
            "indexes": [parse_index(index) for index in body.get("indexes") or []],
            "properties": parse_properties(body),
        }
    )
    distribution_fields = ("strategy", "number", "funcArgs")
    check_fields(table["distribution"], distribution_fields, distribution_fields[1:])
    for part in table["partitioning"]:
        require(
            part.get("strategy") in PARTITION_FIELDS,
            f"Invalid partitioning strategy: {part.get('strategy')}",
        )
        needed = PARTITION_FIELDS[part["strategy"]]
        check_fields(part, ("strategy", "assignments", "funcArgs", *needed), needed)
    names = {column["name"].lower() for column in table["columns"]}
    terms = [order["sortTerm"] for order in table["sortOrders"]]
    for user in (
        table["partitioning"] + table["indexes"] + table["distribution"]["funcArgs"] + terms
    ):
        for path in user.get("fieldNames", [user["fieldName"]] if "fieldName" in user else []):
            require(path[0].lower() in names, f"Field '{path[0]}' not found in table")
    return table


def parse_view(body: Any) -> Json:
    check_fields(body, VIEW_FIELDS)
    require(body.get("representations"), '"representations" field is required and cannot be empty')
    for representation in body["representations"]:
        check_fields(representation, ("type", "dialect", "sql"), ("type", "dialect", "sql"))
    dialects = [representation["dialect"] for representation in body["representations"]]
    require(len(set(dialects)) == len(dialects), "Duplicate dialect in representations")
    columns = [parse_column(column) for column in body.get("columns") or []]
    return (
        dict.fromkeys(VIEW_FIELDS)
        | body
        | {"columns": columns, "properties": parse_properties(body)}
    )


def sql_representation(dialect: str, sql: str) -> Json:
    return {"type": "sql", "dialect": dialect, "sql": sql}
