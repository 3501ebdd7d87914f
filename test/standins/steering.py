"""What a test can set and observe in any stand-in: latency, faults, counts and a request log."""

import re
import threading
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any

from standins.messages import Request

ACTIONS = ("status", "error", "stall", "reset", "close", "garbage", "drop_reply", "trailer")
LOGGED_REQUESTS = 100_000
LOGGED_BODY_BYTES = 16_384


@dataclass
class Fault:
    """See Control.fault."""

    action: str
    method: str = ""
    path: str = ""
    contains: str = ""
    skip: int = 0
    times: int | None = 1
    after: int | None = None
    seconds: float | None = None
    status: int = 500
    body: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    error: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.action not in ACTIONS:
            raise ValueError(f"the action must be one of {ACTIONS}")

    def matches(self, request: Request) -> bool:
        return (
            self.method in ("", request.method)
            and re.search(self.path, request.target) is not None
            and (
                self.contains.encode() in request.body
                or any(self.contains in value for value in request.headers.values())
            )
        )

    def fires(self, request: Request) -> bool:
        if self.times == 0 or not self.matches(request):
            return False
        if self.skip:
            self.skip -= 1
            return False
        if self.times is not None:
            self.times -= 1
        return True


class Steering:
    def __init__(self) -> None:
        self.latency = 0.0
        self.faults: list[Fault] = []
        self.stalls_released = threading.Event()
        self._lock = threading.Lock()
        self._log: deque[tuple[Request, bytes, dict[str, Any]]] = deque(maxlen=LOGGED_REQUESTS)
        self._totals: Counter[str] = Counter()
        self._gauges: Counter[str] = Counter()

    def begin(self, request: Request) -> tuple[Fault | None, dict[str, Any]]:
        """Counts a request in. Returns its fault, and the log entry that awaits its status."""
        with self._lock:
            fault = next((fault for fault in self.faults if fault.fires(request)), None)
            outcome = {"status": None, "fault": fault and fault.action, "bytes": len(request.body)}
            bodiless = Request(request.method, request.target, request.headers, note=request.note)
            self._log.append((bodiless, request.body[:LOGGED_BODY_BYTES], outcome))
            self._totals["requests"] += 1
            self._totals["faults"] += fault is not None
            self._gauges["in_flight"] += 1
            self._totals["peak_in_flight"] = max(
                self._totals["peak_in_flight"], self._gauges["in_flight"]
            )
        return fault, outcome

    def count(self, total: str) -> None:
        with self._lock:
            self._totals[total] += 1

    def move(self, gauge: str, step: int) -> None:
        with self._lock:
            self._gauges[gauge] += step

    def counts(self) -> dict[str, int]:
        totals = ("requests", "connections", "faults", "peak_in_flight", "disconnects")
        with self._lock:
            return {name: self._totals[name] for name in totals} | {
                name: self._gauges[name] for name in ("in_flight", "stalled")
            }

    def requests(self) -> list[dict[str, Any]]:
        with self._lock:
            log = list(self._log)
        return [
            {
                "method": request.method,
                "path": request.path,
                "query": request.query,
                "headers": request.headers,
                "body": body.decode(errors="replace"),
                **outcome,
                **request.note,
            }
            for request, body, outcome in log
        ]

    def clear_log(self) -> None:
        with self._lock:
            self._log.clear()
            self._totals.clear()

    def clear_faults(self) -> None:
        self.faults = []
        released, self.stalls_released = self.stalls_released, threading.Event()
        released.set()
