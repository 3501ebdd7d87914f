"""The API for what the server stores itself: metalakes, catalogs and their credentials."""

import dataclasses

from standins.gravitino.catalogs import MASK, Catalog, Metalake, check_name
from standins.gravitino.credentials import catalog_credentials
from standins.gravitino.errors import GravitinoError, Json, already_exists, internal, require
from standins.gravitino.model import check_fields, new_audit, parse_properties
from standins.gravitino.routing import Call, Routes
from standins.gravitino.updates import (
    CATALOG_UPDATES,
    apply_update,
    changed_properties,
    parse_updates,
)

METALAKE = "/api/metalakes/{metalake}"
CATALOG = METALAKE + "/catalogs/{catalog}"

routes = Routes()


@routes.add("GET", "/api/version")
def load_version(_call: Call) -> Json:
    return {
        "version": {
            "version": "1.3.0",
            "compileDate": "24/06/2026 00:00:00",
            "gitCommit": "stand-in",
        }
    }


@routes.add("GET", "/api/metalakes")
def list_metalakes(call: Call) -> Json:
    return {"metalakes": [metalake.json() for metalake in list(call.metalakes.values())]}


@routes.add("POST", "/api/metalakes")
def create_metalake(call: Call) -> Json:
    body = call.body()
    check_fields(body, ("name", "comment", "properties"))
    check_name("METALAKE", body["name"])
    metalake = Metalake(
        body["name"], body.get("comment"), parse_properties(body), new_audit(call.user)
    )
    if call.metalakes.setdefault(metalake.name, metalake) is not metalake:
        raise already_exists("Metalake", metalake.name)
    return {"metalake": metalake.json()}


@routes.add("GET", METALAKE)
def load_metalake(call: Call) -> Json:
    return {"metalake": call.metalake().json()}


@routes.add("DELETE", METALAKE)
def drop_metalake(call: Call) -> Json:
    if call["metalake"] in call.metalakes and not call.flag("force"):
        raise GravitinoError(
            1010, "MetalakeInUseException", f"Metalake {call['metalake']} is in use"
        )
    return {"dropped": call.metalakes.pop(call["metalake"], None) is not None}


@routes.add("GET", METALAKE + "/catalogs")
def list_catalogs(call: Call) -> Json:
    catalogs = dict(call.metalake().catalogs)
    if call.flag("details"):
        return {"catalogs": [catalogs[name].json() for name in call.visible(sorted(catalogs))]}
    return call.identifiers(sorted(catalogs))


@routes.add("POST", METALAKE + "/catalogs")
def create_catalog(call: Call) -> Json:
    body = call.body()
    check_fields(
        body, ("name", "type", "provider", "comment", "properties"), ("name", "type", "provider")
    )
    check_name("CATALOG", body["name"])
    require(
        body["type"].lower() == "relational", f"The stand-in has no catalogs of type {body['type']}"
    )
    catalog = Catalog(
        body["name"],
        body["provider"],
        parse_properties(body),
        new_audit(call.user),
        body.get("comment"),
    )
    catalog.check()
    call.metalake().add(catalog)
    return {"catalog": catalog.json()}


@routes.add("GET", CATALOG)
def load_catalog(call: Call) -> Json:
    return {"catalog": call.catalog().json()}


@routes.add("PUT", CATALOG)
def alter_catalog(call: Call) -> Json:
    old, metalake = call.catalog(), call.metalake()
    updates = parse_updates(call.body(), CATALOG_UPDATES)
    for key in changed_properties(updates):
        require(
            key not in ("in-use", "catalog-backend", "io-impl"),
            f"Property {key} is immutable or reserved",
        )
    changed = {"name": old.name, "comment": old.comment, "properties": dict(old.properties)}
    for update in updates:
        require(
            old.secrets != "masked" or update.get("value") != MASK,
            "A masked value cannot be written",
        )
        apply_update(changed, update)
    catalog = dataclasses.replace(old, **changed, _provider=None)
    if catalog.name == old.name:
        metalake.catalogs[old.name] = catalog
    else:
        check_name("CATALOG", catalog.name)
        metalake.add(catalog)
        del metalake.catalogs[old.name]
    return {"catalog": catalog.json()}


@routes.add("PATCH", CATALOG)
def set_catalog(call: Call) -> Json:
    check_fields(call.body(), ("inUse",), ("inUse",))
    call.catalog().in_use = call.body()["inUse"]
    return {}


@routes.add("DELETE", CATALOG)
def drop_catalog(call: Call) -> Json:
    if call["catalog"] not in call.metalake().catalogs:
        return {"dropped": False}
    if call.catalog().in_use and not call.flag("force"):
        message = (
            f"Catalog {call['catalog']} is in use, please disable it first or use force option"
        )
        raise GravitinoError(1010, "CatalogInUseException", message)
    del call.metalake().catalogs[call["catalog"]]
    return {"dropped": True}


@routes.add("GET", METALAKE + "/objects/{type}/{catalog}/credentials")
def get_credentials(call: Call) -> Json:
    if call["type"].lower() != "catalog":
        raise internal(
            f"Doesn't support credential operations for metadata object type {call['type']}"
        )
    return {"credentials": catalog_credentials(call.catalog())}
