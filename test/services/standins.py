"""The stand-ins for Gravitino and YTsaurus, whose servers no package registry carries."""

import os

from services.catalogs import LAKE_CLIENTS, PYICEBERG
from services.service import Service
from services.system import CHECKOUT, Command

METALAKE = "demo"
TOKEN = "test-token"


class StandIn(Service):
    unprivileged = False  # it runs from the checkout, which another account may not reach
    options: tuple[str, ...]

    def command(self) -> Command:
        module = f"standins.{self.name}"
        return [self.tools.python, "-u", "-m", module, "--port", self.port(), *self.options]

    def environment(self) -> dict[str, str]:
        modules = {"PYTHONPATH": str(CHECKOUT / "test")}
        return super().environment() | self.stack.services["hdfs"].variables() | modules

    def is_replaced(self) -> bool:
        own = self.variables()
        given = {name: os.environ.get(name) for name in own}
        return all(given.values()) and not any(self.address() in value for value in given.values())


class Gravitino(StandIn):
    name = "gravitino"
    options = ("--metalake", METALAKE)
    requirements = ("psycopg[binary]==3.3.11", "pymysql==1.2.4", "cryptography==51.0.1", PYICEBERG)
    # The official client pins a hundred packages that it needs only for filesets, some of them
    # at versions that PyPaimon refuses.
    clients = (
        LAKE_CLIENTS,
        ("--no-deps", "apache-gravitino==1.3.1"),
        ("dataclasses-json==0.6.7", "readerwriterlock", "fsspec", "cachetools"),
    )

    def variables(self) -> dict[str, str]:
        return {"GRAVITINO_URI": f"http://{self.address()}", "METALAKE": METALAKE}


class Ytsaurus(StandIn):
    name = "ytsaurus"
    options = ("--token", TOKEN)
    requirements = ("ytsaurus-client==0.13.55", "ytsaurus-yson==0.4.10")

    def variables(self) -> dict[str, str]:
        return {"YT_PROXY": self.address(), "YT_TOKEN": TOKEN}


SERVICES = [Gravitino, Ytsaurus]
