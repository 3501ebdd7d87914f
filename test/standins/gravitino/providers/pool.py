"""A pool of connections to one back end."""

import contextlib
import threading
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")

MAX_CONNECTIONS = 10
# Tests leave many catalogs behind, whose connections would exhaust a database or block its DROP.
IDLE_SECONDS = 1.0


class Pool:
    def __init__(
        self, connect: Callable[[], Any], is_lost: Callable[[Any, Exception], bool]
    ) -> None:
        self._connect = connect
        self._is_lost = is_lost
        self._idle: list[Any] = []
        self._slots = threading.Semaphore(MAX_CONNECTIONS)
        self._lock = threading.Lock()
        self._reaper: threading.Timer | None = None
        self._used = False

    def run(self, work: Callable[[Any], Result]) -> Result:
        """Runs `work` on a connection, and on another if that one died while it was idle."""
        with self._slots:
            while True:
                with self._lock:
                    reused = self._idle.pop() if self._idle else None
                connection = reused or self._connect()
                try:
                    result = work(connection)
                except Exception as error:
                    if not self._is_lost(connection, error):
                        self._release(connection)
                        raise
                    _close(connection)
                    if not reused:
                        raise
                else:
                    self._release(connection)
                    return result

    def _release(self, connection: Any) -> None:
        with self._lock:
            self._idle.append(connection)
            self._used = True
            if not self._reaper:
                self._start_reaper()

    def _start_reaper(self) -> None:
        self._reaper = threading.Timer(IDLE_SECONDS, self._reap)
        self._reaper.daemon = True
        self._reaper.start()

    def _reap(self) -> None:
        with self._lock:
            if self._used:
                self._used = False
                self._start_reaper()
                return
            idle, self._idle, self._reaper = self._idle, [], None
        for connection in idle:
            _close(connection)


def _close(connection: Any) -> None:
    with contextlib.suppress(Exception):
        connection.close()
