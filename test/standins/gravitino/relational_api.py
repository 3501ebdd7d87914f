"""The API for what a catalog's back end stores: schemas, tables, partitions and views."""

from collections.abc import Callable

from standins.gravitino.catalog_api import CATALOG
from standins.gravitino.catalogs import check_name
from standins.gravitino.errors import GravitinoError, Json, already_exists, require
from standins.gravitino.model import (
    check_fields,
    new_audit,
    parse_properties,
    parse_table,
    parse_view,
    without,
)
from standins.gravitino.providers.base import Provider
from standins.gravitino.routing import Call, Routes
from standins.gravitino.updates import (
    SCHEMA_UPDATES,
    TABLE_UPDATES,
    VIEW_UPDATES,
    apply_update,
    changed_properties,
    new_name,
    parse_updates,
)

SCHEMA = CATALOG + "/schemas/{schema}"
TABLE = SCHEMA + "/tables/{table}"
PARTITION = TABLE + "/partitions/{partition}"
VIEW = SCHEMA + "/views/{view}"

routes = Routes()


def exists(load: Callable[..., Json], *names: str) -> bool:
    try:
        load(*names)
    except GravitinoError as error:
        if error.status != 404:
            raise
        return False
    return True


def check_column(provider: Provider, column: Json) -> None:
    require(
        column["nullable"] or provider.has_not_null,
        "The NOT NULL constraint for column is not supported",
    )
    require(
        "defaultValue" not in column or provider.has_defaults,
        "The DEFAULT constraint for column is not supported",
    )


def check_settable(keys: list[str], refused: tuple[str, ...]) -> None:
    for key in keys:
        require(key not in refused, f"Property {key} is immutable or reserved, cannot be set")


@routes.add("GET", CATALOG + "/schemas")
def list_schemas(call: Call) -> Json:
    provider, parent = call.provider(), call.parameter("parentSchema")
    return call.identifiers(
        provider.list_child_schemas(parent) if parent else provider.list_schemas()
    )


@routes.add("POST", CATALOG + "/schemas")
def create_schema(call: Call) -> Json:
    provider, body = call.provider(), call.body()
    check_fields(body, ("name", "comment", "properties"))
    for level in provider.schema_levels(body["name"]):
        check_name("SCHEMA", level, provider.name_pattern)
    if exists(provider.load_schema, body["name"]):
        raise already_exists("Schema", body["name"])
    schema = {
        "name": body["name"],
        "comment": body.get("comment"),
        "properties": parse_properties(body),
    }
    provider.create_schema(schema)
    return {"schema": schema | {"audit": new_audit(call.user)}}


@routes.add("GET", SCHEMA)
def load_schema(call: Call) -> Json:
    return {
        "schema": {"name": call["schema"], "properties": {}, "audit": {}}
        | call.provider().load_schema(call["schema"])
    }


@routes.add("PUT", SCHEMA)
def alter_schema(call: Call) -> Json:
    schema = load_schema(call)["schema"]
    for update in parse_updates(call.body(), SCHEMA_UPDATES):
        apply_update(schema, update)
    call.provider().set_schema_properties(call["schema"], schema["properties"])
    return load_schema(call)


@routes.add("DELETE", SCHEMA)
def drop_schema(call: Call) -> Json:
    provider = call.provider()
    if found := exists(provider.load_schema, call["schema"]):
        provider.drop_schema(call["schema"], cascade=call.flag("cascade"))
    return {"dropped": found}


@routes.add("GET", SCHEMA + "/tables")
def list_tables(call: Call) -> Json:
    load_schema(call)
    return call.identifiers(call.provider().list_tables(call["schema"]))


@routes.add("POST", SCHEMA + "/tables")
def create_table(call: Call) -> Json:
    provider, table = call.provider(), parse_table(call.body())
    check_name("TABLE", table["name"], provider.name_pattern)
    check_settable(list(table["properties"]), provider.reserved_properties)
    for column in table["columns"]:
        check_column(provider, column)
    load_schema(call)
    if exists(provider.load_table, call["schema"], table["name"]):
        raise already_exists("Table", table["name"])
    provider.create_table(call["schema"], table)
    return {"table": table | {"audit": new_audit(call.user)}}


@routes.add("GET", TABLE)
def load_table(call: Call) -> Json:
    return {"table": call.provider().load_table(call["schema"], call["table"])}


@routes.add("PUT", TABLE)
def alter_table(call: Call) -> Json:
    provider, updates = call.provider(), parse_updates(call.body(), TABLE_UPDATES)
    table = load_table(call)["table"]
    check_settable(
        changed_properties(updates), provider.reserved_properties + provider.immutable_properties
    )
    for update in updates:
        if update["@type"] == "addColumn":
            check_column(provider, update["column"])
    if (name := new_name(updates, table["name"])) != table["name"]:
        check_name("TABLE", name, provider.name_pattern)
        if exists(provider.load_table, call["schema"], name):
            raise already_exists("Table", name)
    return {"table": provider.alter_table(call["schema"], table, updates)}


@routes.add("DELETE", TABLE)
def drop_table(call: Call) -> Json:
    provider, purge = call.provider(), call.flag("purge")
    provider.check_drop(purge=purge)
    if found := exists(provider.load_table, call["schema"], call["table"]):
        provider.drop_table(call["schema"], call["table"], purge=purge)
    return {"dropped": found}


@routes.add("GET", TABLE + "/partitions")
def list_partitions(call: Call) -> Json:
    partitions = call.provider().partitions(call["schema"], call["table"])
    return (
        {"partitions": partitions.details()}
        if call.flag("details")
        else {"names": partitions.names()}
    )


@routes.add("POST", TABLE + "/partitions")
def add_partition(call: Call) -> Json:
    check_fields(call.body(), ("partitions",), ("partitions",))
    require(len(call.body()["partitions"]) == 1, "Only one partition is supported")
    return {
        "partitions": [
            call.provider()
            .partitions(call["schema"], call["table"])
            .add(call.body()["partitions"][0])
        ]
    }


@routes.add("GET", PARTITION)
def get_partition(call: Call) -> Json:
    return {
        "partition": call.provider()
        .partitions(call["schema"], call["table"])
        .get(call["partition"])
    }


@routes.add("DELETE", PARTITION)
def drop_partition(call: Call) -> Json:
    return {
        "dropped": call.provider().partitions(call["schema"], call["table"]).drop(call["partition"])
    }


@routes.add("GET", SCHEMA + "/views")
def list_views(call: Call) -> Json:
    views = call.provider().views()
    load_schema(call)
    return call.identifiers(views.names(call["schema"]))


@routes.add("POST", SCHEMA + "/views")
def create_view(call: Call) -> Json:
    views, view = call.provider().views(), parse_view(call.body())
    check_name("VIEW", view["name"])
    load_schema(call)
    if exists(views.load, call["schema"], view["name"]):
        raise already_exists("View", view["name"])
    return {"view": views.create(call["schema"], view) | {"audit": new_audit(call.user)}}


@routes.add("GET", VIEW)
def load_view(call: Call) -> Json:
    return {"view": call.provider().views().load(call["schema"], call["view"]) | {"audit": {}}}


@routes.add("PUT", VIEW)
def alter_view(call: Call) -> Json:
    views, updates = call.provider().views(), parse_updates(call.body(), VIEW_UPDATES)
    view = without(load_view(call)["view"], ["audit"])
    for update in updates:
        apply_update(view, update)
    if view["name"] == call["view"]:
        views.replace(call["schema"], parse_view(view))
    else:
        require(len(updates) == 1, "A rename cannot be combined with other view changes")
        check_name("VIEW", view["name"])
        if exists(views.load, call["schema"], view["name"]):
            raise already_exists("View", view["name"])
        views.rename(call["schema"], call["view"], view["name"])
    return {"view": views.load(call["schema"], view["name"]) | {"audit": {}}}


@routes.add("DELETE", VIEW)
def drop_view(call: Call) -> Json:
    views = call.provider().views()
    views.check_writable()
    if found := exists(views.load, call["schema"], call["view"]):
        views.drop(call["schema"], call["view"])
    return {"dropped": found}
