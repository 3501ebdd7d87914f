"""A Gravitino metalake, driven through its REST API."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import requests

from standins.gravitino.control import GravitinoControl
from support.common import setting, unique_name
from support.session import Session


class Metalake:
    """A context manager that drops the catalogs made through it."""

    def __init__(self, uri: str | None = None, name: str | None = None) -> None:
        self.uri = uri or setting("GRAVITINO_URI")
        self.name = name or setting("METALAKE")
        self.http = requests.Session()
        self._catalogs: list[str] = []
        self.standin: Any = None  # the PrivateStandIn behind it, if there is one

    def __enter__(self) -> "Metalake":
        return self

    def __exit__(self, *_: object) -> None:
        if self.standin is None:
            for catalog in list(self._catalogs):
                self.drop_catalog(catalog)
        self.http.close()

    @property
    def control(self) -> GravitinoControl:
        """Steers the stand-in. Latency and faults are for a private one only."""
        return GravitinoControl(self.uri)

    def call(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        """A request that must succeed. `path` is below the metalake, such as "catalogs"."""
        url = f"{self.uri}/api/metalakes/{quote(self.name)}/{path}"
        verify = setting("TLS_CA_FILE") if self.standin else True
        reply = self.http.request(method, url, json=body, verify=verify, timeout=120)
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text[:500]}"
        return reply.json()

    def create_catalog(
        self, provider: str, properties: Mapping[str, str], name: str | None = None
    ) -> str:
        name = name or unique_name("c")
        body = {"name": name, "type": "relational", "provider": provider, "properties": properties}
        self.call("POST", "catalogs", body)
        self._catalogs.append(name)
        return name

    def set_properties(self, catalog: str, properties: Mapping[str, str]) -> None:
        updates = [
            {"@type": "setProperty", "property": key, "value": value}
            for key, value in properties.items()
        ]
        self.call("PUT", f"catalogs/{quote(catalog)}", {"updates": updates})

    def drop_catalog(self, name: str) -> None:
        self.call("DELETE", f"catalogs/{quote(name)}?force=true")
        if name in self._catalogs:
            self._catalogs.remove(name)

    def create_server(
        self,
        db: Session,
        name: str = "lake",
        mapping: Mapping[str, object] | None = None,
        **options: object,
    ) -> str:
        """CREATE SERVER and CREATE USER MAPPING. An option given as None is left out."""
        options = {"uri": self.uri, "metalake": self.name} | options
        return db.create_server(name, "gravitino_fdw", options, {"user": "ann", **(mapping or {})})
