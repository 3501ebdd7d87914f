"""The server: dispatches requests, reports errors, and takes the settings that tests make."""

import re
import traceback
from collections.abc import Callable
from typing import Any

from standins.gravitino import catalog_api, iceberg_service, relational_api
from standins.gravitino.catalogs import Catalog, Metalake
from standins.gravitino.errors import GravitinoError, Json, as_gravitino_error, require
from standins.gravitino.model import new_audit, without_nulls
from standins.gravitino.providers.literal import Literal
from standins.gravitino.routing import Call, Handler, Routes, authenticate, html_error, respond
from standins.server import Application, Request, Response

ROUTES = Routes(relational_api.routes.handlers | catalog_api.routes.handlers)


def describe_operation(handler: Handler, call: Call) -> str:
    """The opening of an error message, from the handler's name: list_tables, load_table."""
    verb, _, noun = handler.__name__.partition("_")
    noun = noun.removesuffix("s")
    name = f" [{call[noun]}]" if noun in call.names else ""
    parents = [f" under {level} [{text}]" for level, text in call.names.items() if level != noun]
    parent = parents[-1] if parents else ""
    return f"Failed to operate {noun}(s){name} operation [{verb.upper()}]{parent}"


class Gravitino(Application):
    def __init__(self, metalake: str) -> None:
        self.metalake = Metalake(metalake)
        self.metalakes = {metalake: self.metalake}

    def handle(self, request: Request) -> Response:
        if request.path.startswith(iceberg_service.ROOT):
            return iceberg_service.handle(request, self.metalake)
        version = re.search(
            r"application/vnd\.gravitino\.v(\d+)\+json", request.headers.get("accept", "")
        )
        if version and version[1] != "1":
            return Response(406)
        by_method, names = ROUTES.find(request.path)
        if request.method not in by_method:
            return (
                html_error(405, "Method Not Allowed") if by_method else html_error(404, "Not Found")
            )
        if request.body and "json" not in request.headers.get("content-type", "json"):
            return html_error(415, "Unsupported Media Type")
        handler, call = by_method[request.method], Call(request, self.metalakes, names)
        try:
            call.user = request.note["user"] = authenticate(request)
            return respond({"code": 0} | without_nulls(handler(call)))
        except Exception as raised:
            if not isinstance(raised, GravitinoError):
                traceback.print_exc()
            error = as_gravitino_error(raised)
            operation = "" if error.status in (401, 403) else describe_operation(handler, call)
            return respond(error.body(operation), error.status)

    def injected_error(self, error: Json) -> Response:
        code, kind = error.get("code", 1002), error.get("type", "RuntimeException")
        injected = GravitinoError(code, kind, error.get("message", "injected error"))
        return respond(injected.body(), injected.status)

    def controls(self) -> dict[str, Callable[..., Any]]:
        return {
            "show_secrets": self._show_secrets,
            "forbid": lambda user, names: self.metalake.forbidden.add((user, *names)),
            "allow": lambda user, names: self.metalake.forbidden.discard((user, *names)),
            "literal_catalog": self._add_literal_catalog,
            "vend": self._vend,
        }

    def reset(self) -> None:
        self.metalake.forbidden.clear()
        for catalog in list(self.metalake.catalogs.values()):
            catalog.secrets, catalog.vended = "omitted", None

    def _show_secrets(self, catalog: str, mode: str) -> None:
        require(mode in ("omitted", "masked", "clear"), f"unknown mode {mode}")
        self.metalake.catalog(catalog).secrets = mode

    def _vend(self, catalog: str, credentials: list[Json] | None) -> None:
        self.metalake.catalog(catalog).vended = credentials

    def _add_literal_catalog(
        self, name: str, provider: str, properties: Json, schemas: Json
    ) -> None:
        audit = new_audit("anonymous")
        self.metalake.catalogs[name] = Catalog(
            name, provider, properties, audit, literal=Literal(schemas)
        )
