"""A private Gravitino stand-in that shows whatever tables it is told to."""

from collections.abc import Mapping
from typing import Any

from standins.gravitino.control import GravitinoControl
from support.common import setting, unique_name
from support.metalake import Metalake
from support.standin import PrivateStandIn

HIVE_PROPERTIES = {"metastore.uris": "thrift://127.0.0.1:1"}


def table(**types: object) -> dict[str, Any]:
    """A table as Gravitino loads it, from its columns' types."""
    return {"columns": [{"name": name, "type": kind} for name, kind in types.items()]}


class LiteralGravitino(PrivateStandIn):
    def __init__(self, tls: bool = False) -> None:
        super().__init__("gravitino", "--metalake", setting("METALAKE"), tls=tls)
        self.control = GravitinoControl(self.url)
        self.metalake = Metalake(self.url)
        self.metalake.standin = self

    def catalog(
        self,
        schemas: dict[str, dict[str, Any]],
        properties: Mapping[str, str] | None = None,
        provider: str = "hive",
    ) -> str:
        """Adds a catalog and returns its name. Importing a Hive one asks only Gravitino."""
        name = unique_name("c")
        self.control.literal_catalog(name, provider, HIVE_PROPERTIES | (properties or {}), schemas)
        return name
