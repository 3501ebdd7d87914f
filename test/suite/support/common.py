"""Small things that every fixture needs: the stack's addresses, fresh names and quoting."""

import os
import time
import uuid
from collections.abc import Callable, Mapping
from typing import TypeVar

T = TypeVar("T")


def setting(name: str) -> str:
    """A variable of `test/stack env`."""
    if name not in os.environ:
        raise RuntimeError(f"{name} is not set: run this under `test/stack run`")
    return os.environ[name]


def unique_name(prefix: str = "t") -> str:
    return f"{prefix}_{uuid.uuid4().hex[:10]}"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return "'" + text.replace("'", "''") + "'"


def options_clause(options: Mapping[str, object]) -> str:
    """OPTIONS (...) for those that are not None, or nothing."""
    items = [f"{identifier(k)} {literal(v)}" for k, v in options.items() if v is not None]
    return f"OPTIONS ({', '.join(items)})" if items else ""


def eventually(probe: Callable[[], T], seconds: float = 30) -> T:
    """Waits for `probe` to return something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.05)
    return result
