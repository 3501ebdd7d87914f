"""The `updates` of an alter request: their spelling, and their effect on an object held as JSON."""

from typing import Any

from standins.gravitino.datatypes import parse_type
from standins.gravitino.errors import Json, illegal, require
from standins.gravitino.model import COLUMN_FIELDS, check_fields, parse_column, parse_index

# For each kind of update, the required fields and the optional ones.
Grammar = dict[str, tuple[tuple[str, ...], tuple[str, ...]]]

SCHEMA_UPDATES: Grammar = {
    "setProperty": (("property",), ("value",)),
    "removeProperty": (("property",), ()),
}
NAMED_UPDATES: Grammar = SCHEMA_UPDATES | {"rename": (("newName",), ())}
CATALOG_UPDATES: Grammar = NAMED_UPDATES | {"updateComment": ((), ("newComment",))}
VIEW_UPDATES: Grammar = NAMED_UPDATES | {
    "replaceView": (("representations",), ("columns", "defaultCatalog", "defaultSchema", "comment"))
}
# The field that carries the new value, and the column's attribute that takes it.
COLUMN_ATTRIBUTES = {
    "updateColumnType": ("newType", "type"),
    "updateColumnComment": ("newComment", "comment"),
    "updateColumnDefaultValue": ("newDefaultValue", "defaultValue"),
    "updateColumnNullability": ("nullable", "nullable"),
    "updateColumnAutoIncrement": ("autoIncrement", "autoIncrement"),
}
TABLE_UPDATES: Grammar = CATALOG_UPDATES | {
    "addColumn": (
        ("fieldName", "type"),
        ("comment", "position", "nullable", "autoIncrement", "defaultValue"),
    ),
    "deleteColumn": (("fieldName",), ("ifExists",)),
    "renameColumn": (("oldFieldName", "newFieldName"), ()),
    "updateColumnPosition": (("fieldName", "newPosition"), ()),
    "addTableIndex": (("index",), ()),
    "deleteTableIndex": (("name",), ("ifExists",)),
    **{kind: (("fieldName", field), ()) for kind, (field, _) in COLUMN_ATTRIBUTES.items()},
}


def parse_updates(body: Any, grammar: Grammar) -> list[Json]:
    """Adds `column`, the whole new column, to an addColumn, and `fieldName` to a renameColumn."""
    check_fields(body, ("updates",), ("updates",))
    for update in body["updates"]:
        kind = update.get("@type")
        require(kind in grammar, f"Malformed json request: Could not resolve type id '{kind}'")
        required, optional = grammar[kind]
        check_fields(update, ("@type", *required, *optional), required)
        require(
            kind != "setProperty" or isinstance(update.get("value"), str),
            '"value" field is required',
        )
        if kind == "renameColumn":
            update["fieldName"] = update["oldFieldName"]
        require(
            isinstance(update.get("fieldName", []), list),
            "Malformed json request: a field name is an array",
        )
        if kind == "addColumn":
            given = {key: update[key] for key in COLUMN_FIELDS if key in update}
            update["column"] = parse_column(given | {"name": update["fieldName"][-1]})
        elif kind == "updateColumnType":
            update["newType"] = parse_type(update["newType"])
        elif kind == "addTableIndex":
            update["index"] = parse_index(update["index"])
    return body["updates"]


def changed_properties(updates: list[Json]) -> list[str]:
    return [update["property"] for update in updates if "property" in update]


def new_name(updates: list[Json], name: str) -> str:
    return next(
        (update["newName"] for update in reversed(updates) if update["@type"] == "rename"), name
    )


def find_column(columns: list[Json], name: str) -> Json:
    for column in columns:
        if column["name"] == name:
            return column
    raise illegal(f"Column does not exist: {name}")


def apply_update(target: Json, update: Json) -> None:
    match update["@type"]:
        case "rename":
            target["name"] = update["newName"]
        case "updateComment":
            target["comment"] = update.get("newComment")
        case "setProperty":
            target["properties"][update["property"]] = update["value"]
        case "removeProperty":
            target["properties"].pop(update["property"], None)
        case "replaceView":
            required, optional = VIEW_UPDATES["replaceView"]
            target.update({key: update.get(key) for key in required + optional})
        case "addTableIndex" | "deleteTableIndex":
            raise illegal(f"Unsupported table change type: {update['@type']}")
        case _:
            _update_columns(target["columns"], update)


def _update_columns(columns: list[Json], update: Json) -> None:
    require(len(update["fieldName"]) == 1, "Nested column names are not supported")
    kind, name = update["@type"], update["fieldName"][0]
    names = [column["name"] for column in columns]
    if kind == "addColumn":
        require(name not in names, f"Cannot add column with duplicate name: {name}")
        _place(columns, update["column"], update.get("position"))
        return
    if kind == "deleteColumn" and update.get("ifExists") and name not in names:
        return
    column = find_column(columns, name)
    if kind == "renameColumn":
        require(
            update["newFieldName"] not in names, f"Column already exists: {update['newFieldName']}"
        )
        column["name"] = update["newFieldName"]
    elif kind in COLUMN_ATTRIBUTES:
        field, attribute = COLUMN_ATTRIBUTES[kind]
        column[attribute] = update[field]
    else:
        columns.remove(column)
        if kind == "updateColumnPosition":
            _place(columns, column, update["newPosition"])


def _place(columns: list[Json], column: Json, position: Any) -> None:
    match position:
        case "first":
            columns.insert(0, column)
        case {"after": name}:
            columns.insert(columns.index(find_column(columns, name)) + 1, column)
        case None | "default":
            columns.append(column)
        case _:
            raise illegal(f"Unknown json column position: {position}")
