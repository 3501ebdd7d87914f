"""The state that all proxies of a cluster share."""

import threading
import time
from dataclasses import dataclass, field
from typing import Any

from standins.ytsaurus.cypress import Cypress, Node
from standins.ytsaurus.errors import Code, YtError

TIMESTAMP_COUNTER_BITS = 30


@dataclass
class Settings:
    """What an administrator could change; the defaults are the stock ones. Times are in seconds."""

    input_row_limit: int = 1_000_000  # for a query that names none
    output_row_limit: int = 1_000_000
    rows_in_transaction: int = 100_000
    keys_in_lookup: int = 5_000_000
    transaction_age: float = 60
    version_lifetime: float = 1800
    mount_delay: float = 0.05
    media: list[str] = field(default_factory=lambda: ["default", "ssd_blobs"])
    bundles: list[str] = field(default_factory=lambda: ["default", "sys"])
    hosts: dict[str, list[str]] | None = None  # by role, in place of the real proxies
    framing: bool = True


class Cluster:
    def __init__(self, users: dict[str, str]) -> None:
        self.lock = threading.Lock()
        self.users = users  # by token
        self.settings = Settings()
        self.cypress = Cypress()
        self.denials: list[tuple[str, str, str | None]] = []
        self.kept_replies: dict[str, Any] = {}
        self._timestamp = 0

    def timestamp(self) -> int:
        self._timestamp = max(self._timestamp + 1, int(time.time()) << TIMESTAMP_COUNTER_BITS)
        return self._timestamp

    @property
    def retained_timestamp(self) -> int:
        return int(time.time() - self.settings.version_lifetime) << TIMESTAMP_COUNTER_BITS

    def authorize(self, user: str, node: Node, permission: str) -> None:
        for denied_user, path, denied in self.denials:
            if (
                denied_user == user
                and denied in (None, permission)
                and f"{node.path}/".startswith(f"{path}/")
            ):
                raise YtError(
                    f'Access denied for user "{user}": "{permission}" permission for node '
                    f"{node.path} is not allowed by any matching ACE",
                    Code.ACCESS_DENIED,
                )
