"""One call of a command: its parameters, its input, and who makes it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from standins.ytsaurus.cluster import Cluster
from standins.ytsaurus.cypress import Node, View
from standins.ytsaurus.errors import Code, YtError
from standins.ytsaurus.formats import Format
from standins.ytsaurus.tablet_transaction import TabletTransaction
from standins.ytsaurus.ypath import Path, parse_path

REQUIRED = object()
NO_TRANSACTION = "0-0-0-0"


@dataclass
class Call:
    cluster: Cluster
    sticky: dict[str, TabletTransaction]  # the transactions that live in this proxy
    user: str
    parameters: dict[str, Any]
    body: bytes
    input_format: Format
    output_format: Format
    note: dict[str, Any]  # for the request log
    response_parameters: dict[str, Any] = field(default_factory=dict)

    def get(self, name: str, kind: type, default: Any = REQUIRED) -> Any:
        value = self.parameters.get(name)
        if value is None:
            if default is REQUIRED:
                raise YtError(f"Missing required parameter /{name}")
            return default
        if kind is bool and value in ("true", "false"):
            return value == "true"
        if not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
            raise YtError(f"Error reading parameter /{name}: expected {kind.__name__}")
        return value

    def flag(self, name: str, default: bool = False) -> bool:
        return self.get(name, bool, default)

    def choice(self, name: str, *choices: str) -> str:
        """The first choice is the default."""
        value = self.get(name, str, choices[0])
        if value not in choices:
            raise YtError(f'Error reading parameter /{name}: unknown value "{value}"')
        return value

    @property
    def path(self) -> Path:
        return parse_path(self.get("path", str))

    @property
    def transaction_id(self) -> str | None:
        value = self.get("transaction_id", str, NO_TRANSACTION)
        return None if value == NO_TRANSACTION else value

    @property
    def view(self) -> View:
        """Cypress under the call's master transaction."""
        cypress = self.cluster.cypress
        return View(cypress, self.transaction_id and cypress.transaction(self.transaction_id))

    def tablet_transaction(self) -> TabletTransaction | None:
        if not self.transaction_id:
            return None
        transaction = self.sticky.get(self.transaction_id)
        if not transaction or transaction.expired:
            raise YtError(
                f"Sticky transaction {self.transaction_id} is not found, this usually means that "
                "you use tablet transactions within HTTP API; consider using RPC API instead",
                Code.NO_SUCH_TRANSACTION,
            )
        transaction.renew()
        return transaction

    def authorize(self, node: Node, permission: str) -> Node:
        self.cluster.authorize(self.user, node, permission)
        return node

    def table(self, path: Path, view: View) -> Node:
        node = view.resolve(path)
        if not node.schema or path.attribute is not None:
            raise YtError(f'Invalid type of {path.text}: expected "table", actual "{node.type}"')
        return node

    def dynamic_table(self, path: Path) -> Node:
        table = self.table(path, View(self.cluster.cypress, None))
        if not table.tablets:
            raise YtError(f"Table {path.text} is not dynamic")
        return table

    def input_rows(self) -> list[dict[str, Any]]:
        rows = self.input_format.parse_rows(self.body)
        self.note["rows"] = len(rows)
        return rows


class Command(NamedTuple):
    """Tabular output is an iterable of lists of rows, consumed outside the cluster's lock."""

    run: Callable[[Call], Any]
    input_type: str
    output_type: str
    is_volatile: bool
    is_heavy: bool


COMMANDS: dict[str, Command] = {}


def command(
    name: str,
    takes: str = "null",
    gives: str = "structured",
    mutates: bool = False,
    heavy: bool = False,
) -> Callable[[Callable[[Call], Any]], Callable[[Call], Any]]:
    def register(run: Callable[[Call], Any]) -> Callable[[Call], Any]:
        COMMANDS[name] = Command(run, takes, gives, mutates, heavy)
        return run

    return register
