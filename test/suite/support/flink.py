"""Runs SQL on Flink through its SQL Gateway."""

import re
import time
from collections.abc import Mapping
from typing import Any

import requests

from support.common import literal, setting
from support.session import Row

POLL_SECONDS = 0.02


class FlinkError(Exception):
    """Holds the chain of causes, without their stack frames."""


class Flink:
    """A gateway session in batch mode and UTC, whose INSERTs wait for their job to finish."""

    def __init__(self, settings: Mapping[str, str] | None = None) -> None:
        self._gateway = setting("FLINK_GATEWAY_URI")
        self._http = requests.Session()
        properties = {"table.dml-sync": "true", "table.local-time-zone": "UTC", **(settings or {})}
        handle = self._call("POST", "/v2/sessions", {"properties": properties})["sessionHandle"]
        self._session = f"/v2/sessions/{handle}"

    def __enter__(self) -> "Flink":
        return self

    def __exit__(self, *_: object) -> None:
        self._call("DELETE", self._session)
        self._http.close()

    def run(self, *statements: str) -> None:
        for statement in statements:
            self.rows(statement)

    def rows(self, sql: str) -> list[Row]:
        """Values are as the gateway's JSON has them: dates and times are text, bytes base64."""
        handle = self._call("POST", f"{self._session}/statements", {"statement": sql})
        operation = f"{self._session}/operations/{handle['operationHandle']}"
        rows = []
        next_page = f"{operation}/result/0"
        while next_page:
            page = self._call("GET", next_page)
            data = page.get("results", {}).get("data", [])
            rows += [tuple(row["fields"]) for row in data]
            next_page = page.get("nextResultUri")
            if next_page and not data:
                time.sleep(POLL_SECONDS)
        self._call("DELETE", f"{operation}/close")
        return rows

    def value(self, sql: str) -> Any:
        ((value,),) = self.rows(sql)
        return value

    def use_catalog(self, name: str, properties: Mapping[str, object]) -> None:
        """CREATE CATALOG and USE CATALOG."""
        options = ", ".join(f"{literal(k)} = {literal(v)}" for k, v in properties.items())
        self.run(f"CREATE CATALOG `{name}` WITH ({options})", f"USE CATALOG `{name}`")

    def _call(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        reply = self._http.request(method, self._gateway + path, json=body, timeout=120)
        if not reply.ok:
            trace = "\n".join(reply.json()["errors"])
            raise FlinkError("\n".join(re.findall(r"^Caused by: (.*)", trace, re.M)) or trace)
        return reply.json()
