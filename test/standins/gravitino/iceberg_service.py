"""Gravitino's Iceberg REST service: each Iceberg catalog of a metalake, its name the prefix."""

import traceback
from typing import TYPE_CHECKING, cast
from urllib.parse import quote

from standins.gravitino.catalogs import Catalog, Metalake
from standins.gravitino.credentials import path_credential
from standins.gravitino.errors import GravitinoError, Json, as_gravitino_error, no_such
from standins.gravitino.routing import Call, Routes, authenticate, html_error, respond
from standins.server import Request, Response

if TYPE_CHECKING:
    from standins.gravitino.providers.iceberg import Iceberg

ROOT = "/iceberg"
NAMESPACE = "/v1/{prefix}/namespaces/{namespace}"
TABLE = NAMESPACE + "/tables/{table}"
CLIENT_SETTINGS = {
    "io-impl": "io-impl",
    "s3-endpoint": "s3.endpoint",
    "s3-region": "client.region",
    "s3-path-style-access": "s3.path-style-access",
    "oss-endpoint": "oss.endpoint",
}
CREDENTIAL_KEYS = {
    "s3-access-key-id": "s3.access-key-id",
    "s3-secret-access-key": "s3.secret-access-key",
    "s3-session-token": "s3.session-token",
    "oss-access-key-id": "client.access-key-id",
    "oss-secret-access-key": "client.access-key-secret",
    "oss-security-token": "client.security-token",
}

routes = Routes()


def handle(request: Request, metalake: Metalake) -> Response:
    by_method, names = routes.find(request.path.removeprefix(ROOT))
    if request.method not in by_method:
        return html_error(404, "Not Found")
    names["metalake"] = metalake.name
    if "prefix" in names:
        names["catalog"] = names["prefix"]
    if "namespace" in names:
        names["schema"] = names["namespace"].replace("\x1f", ":")
    call = Call(request, {metalake.name: metalake}, names)
    try:
        call.user = request.note["user"] = authenticate(request)
        result = by_method[request.method](call)
        return Response(204) if request.method == "HEAD" else respond(result)
    except Exception as raised:
        if not isinstance(raised, GravitinoError):
            traceback.print_exc()
        error = as_gravitino_error(raised)
        kind = error.kind.replace("Schema", "Namespace")
        body = {"message": str(error), "type": kind, "code": error.status, "stack": error.stack()}
        return respond({"error": body}, error.status)


def _catalog(call: Call) -> Catalog:
    catalog = call.metalake().catalogs.get(call["catalog"])
    if not catalog or catalog.provider_name != "lakehouse-iceberg":
        raise no_such(
            "Catalog", f"Couldn't find Iceberg configuration for catalog {call['catalog']}"
        )
    return call.catalog()


def _provider(call: Call) -> "Iceberg":
    return cast("Iceberg", _catalog(call).provider())


def _renamed(values: dict[str, str], names: dict[str, str]) -> dict[str, str]:
    return {names[key]: value for key, value in values.items() if key in names}


def _storage_credential(call: Call, location: str) -> Json:
    credential = path_credential(_catalog(call), location)
    config = _renamed(credential["credentialInfo"], CREDENTIAL_KEYS)
    if "s3.session-token" in config:
        path = TABLE.format_map(
            {variable: quote(text, safe="") for variable, text in call.names.items()}
        )
        config["s3.session-token-expires-at-ms"] = str(credential["expireTimeInMs"])
        config["client.refresh-credentials-endpoint"] = f"{path[1:]}/credentials"
    return {"prefix": location, "config": config}


@routes.add("GET", "/v1/config")
def load_config(call: Call) -> Json:
    defaults = {}
    if warehouse := call.parameter("warehouse"):
        call.names["catalog"] = warehouse
        defaults = _renamed(_catalog(call).properties, CLIENT_SETTINGS) | {"prefix": warehouse}
    return {
        "defaults": defaults,
        "overrides": {},
        "endpoints": [one for one in routes.templates if "{prefix}" in one],
    }


@routes.add("GET", "/v1/{prefix}/namespaces")
def list_namespaces(call: Call) -> Json:
    provider, parent = _provider(call), call.parameter("parent")
    names = (
        provider.list_child_schemas(parent.replace("\x1f", ":"))
        if parent
        else provider.list_schemas()
    )
    return {"namespaces": [name.split(":") for name in call.visible(names)]}


@routes.add("HEAD", NAMESPACE)
@routes.add("GET", NAMESPACE)
def load_namespace(call: Call) -> Json:
    properties = _provider(call).load_schema(call["schema"])["properties"]
    return {"namespace": call["schema"].split(":"), "properties": properties}


@routes.add("GET", NAMESPACE + "/tables")
def list_tables(call: Call) -> Json:
    namespace = load_namespace(call)["namespace"]
    names = call.visible(_provider(call).list_tables(call["schema"]))
    return {"identifiers": [{"namespace": namespace, "name": name} for name in names]}


@routes.add("HEAD", TABLE)
@routes.add("GET", TABLE)
def load_table(call: Call) -> Json:
    result = _provider(call).load_metadata(call["schema"], call["table"])
    location = result["metadata"]["location"]
    wanted = (
        "vended-credentials" in call.request.headers.get("x-iceberg-access-delegation", "").lower()
    )
    if wanted and not location.startswith(("/", "file:", "hdfs:")):
        credential = _storage_credential(call, location)
        result["config"] = (
            _renamed(_catalog(call).properties, CLIENT_SETTINGS) | credential["config"]
        )
        result["storage-credentials"] = [credential]
    return result


@routes.add("POST", TABLE)
def commit_table(call: Call) -> Json:
    return _provider(call).commit(call["schema"], call["table"], call.body())


@routes.add("GET", TABLE + "/credentials")
def load_credentials(call: Call) -> Json:
    location = _provider(call).load_metadata(call["schema"], call["table"])["metadata"]["location"]
    return {"storage-credentials": [_storage_credential(call, location)]}
