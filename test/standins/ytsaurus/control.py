"""Steers a running YTsaurus stand-in from a test."""

from typing import Any

from standins.control import Control


class YtsaurusControl(Control):
    def settings(self, **settings: Any) -> None:
        """Sets fields of cluster.Settings, or this proxy's `role` or `down`, until reset()."""
        self.call("settings", **settings)

    def add_user(self, name: str, token: str) -> None:
        self.call("add_user", name=name, token=token)

    def deny(self, user: str, path: str, permission: str | None = None) -> None:
        """Withdraws read, write, remove or mount, or all of them, on a subtree."""
        self.call("deny", user=user, path=path, permission=permission)

    def allow(self, user: str, path: str) -> None:
        self.call("allow", user=user, path=path)

    def add_proxy(self, role: str = "data") -> "YtsaurusControl":
        """Starts another proxy of the cluster, with its own transactions, log and faults."""
        return YtsaurusControl(self.call("add_proxy", role=role))

    def forget_transactions(self) -> None:
        """Loses this proxy's tablet transactions, as a restart would."""
        self.call("forget_transactions")

    def open_transactions(self) -> int:
        return self.call("open_transactions")

    def flush(self, path: str) -> None:
        """Moves a dynamic table's rows to chunks, for read_table and @chunk_row_count."""
        self.call("flush", path=path)

    def sync_replica(self, path: str, present: bool = True) -> None:
        """Gives a replicated table a synchronous replica, or takes it away."""
        self.call("sync_replica", path=path, present=present)

    def fill(self, path: str, rows: int, columns: dict[str, str]) -> None:
        """Replaces a table's rows, unchecked, with generated ones.

        Each column is a Python expression of `i`, from 0: {"id": "i", "name": "f'n{i}'"}.
        """
        self.call("fill", path=path, rows=rows, columns=columns)

    def commands(self, name: str = "") -> list[dict[str, Any]]:
        """The logged calls of one command, or of all. They add command, user and parameters to what
        requests() gives and, where it applies, rows (sent, or else returned) and rows_read."""
        return self.requests(f"/api/v4/{name}")
