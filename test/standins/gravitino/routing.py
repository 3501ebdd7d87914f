"""From an HTTP request to the function that serves it, and from the result to a response."""

import base64
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote

from standins.gravitino.catalogs import Catalog, Metalake
from standins.gravitino.errors import GravitinoError, Json, illegal, no_such
from standins.gravitino.providers.base import Provider
from standins.server import Request, Response

# Jersey buffers this much of a body; a longer one travels in chunks.
CHUNK_SIZE = 8192


@dataclass
class Call:
    request: Request
    metalakes: dict[str, Metalake]
    names: dict[str, str]  # the path's variables, outermost first
    user: str = "anonymous"

    def __getitem__(self, variable: str) -> str:
        return self.names[variable]

    def parameter(self, name: str) -> str | None:
        return dict(parse_qsl(self.request.query)).get(name)

    def flag(self, name: str) -> bool:
        return (self.parameter(name) or "").lower() == "true"

    def body(self) -> Any:
        try:
            return json.loads(self.request.body)
        except ValueError as error:
            raise illegal("Malformed json request") from error

    def object_names(self) -> list[str]:
        return [
            self.names[level]
            for level in ("catalog", "schema", "table", "view")
            if level in self.names
        ]

    def metalake(self) -> Metalake:
        if self["metalake"] not in self.metalakes:
            raise no_such("Metalake", f"Metalake {self['metalake']} does not exist")
        return self.metalakes[self["metalake"]]

    def catalog(self) -> Catalog:
        if self["metalake"] not in self.metalakes:
            raise no_such("Catalog", f"Catalog {self['metalake']}.{self['catalog']} does not exist")
        self.metalake().authorize(self.user, *self.object_names())
        return self.metalake().catalog(self["catalog"])

    def provider(self) -> Provider:
        return self.catalog().provider()

    def visible(self, names: list[str]) -> list[str]:
        metalake, parents = self.metalake(), self.object_names()
        return [name for name in names if metalake.allows(self.user, *parents, name)]

    def identifiers(self, names: list[str]) -> Json:
        namespace = [self["metalake"], *self.object_names()]
        return {
            "identifiers": [{"namespace": namespace, "name": name} for name in self.visible(names)]
        }


Handler = Callable[[Call], Any]


@dataclass
class Routes:
    handlers: dict[str, dict[str, Handler]] = field(
        default_factory=dict
    )  # by path pattern, then method
    templates: list[str] = field(default_factory=list)

    def add(self, method: str, template: str) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.templates.append(f"{method} {template}")
            self.handlers.setdefault(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", template) + "/?", {})[
                method
            ] = handler
            return handler

        return register

    def find(self, path: str) -> tuple[dict[str, Handler], dict[str, str]]:
        for pattern, by_method in self.handlers.items():
            if found := re.fullmatch(pattern, path):
                return by_method, {
                    variable: unquote(text) for variable, text in found.groupdict().items()
                }
        return {}, {}


def authenticate(request: Request) -> str:
    """Simple authentication believes the name that it is given."""
    scheme, _, token = request.headers.get("authorization", "Basic").partition(" ")
    if scheme != "Basic":
        raise GravitinoError(
            1011, "UnauthorizedException", "The provided credentials did not support"
        )
    try:
        return base64.b64decode(token).decode().partition(":")[0] or "anonymous"
    except ValueError:
        return "anonymous"


def respond(value: Json, status: int = 200) -> Response:
    body = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
    chunks = [body[start : start + CHUNK_SIZE] for start in range(0, len(body), CHUNK_SIZE)]
    return Response(
        status, chunks if len(chunks) > 1 else body, {"Content-Type": "application/json"}
    )


def html_error(status: int, reason: str) -> Response:
    head = f"<head>\n<title>Error {status} {reason}</title>\n</head>"
    page = f"<html>\n{head}\n<body><h2>HTTP ERROR {status}</h2></body>"
    return Response(
        status, f"{page}\n</html>\n".encode(), {"Content-Type": "text/html;charset=iso-8859-1"}
    )
