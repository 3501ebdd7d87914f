"""Gravitino's exceptions, and the bodies that report them."""

from typing import Any

Json = dict[str, Any]

STATUS_OF_CODE = {1001: 400, 1002: 500, 1003: 404, 1006: 405, 1007: 502, 1008: 403, 1011: 401}
STATUS_OF_CODE |= dict.fromkeys((1004, 1005, 1009, 1010), 409)

# A Java stack trace makes a real error about 9 KB long, which a client must not pass on.
FRAME = "org.apache.gravitino.server.web.rest.StandInOperations.dispatch"
STACK_DEPTH = 90


class GravitinoError(Exception):
    def __init__(self, code: int, kind: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.kind = kind

    @property
    def status(self) -> int:
        return STATUS_OF_CODE.get(self.code, 500)

    def stack(self) -> list[str]:
        frames = (f"\tat {FRAME}(StandInOperations.java:{line})" for line in range(STACK_DEPTH))
        return [f"org.apache.gravitino.exceptions.{self.kind}: {self}", *frames]

    def body(self, operation: str = "") -> Json:
        message = f"{operation}, reason [{self}]" if operation else str(self)
        return {"code": self.code, "type": self.kind, "message": message, "stack": self.stack()}


def illegal(message: str) -> GravitinoError:
    return GravitinoError(1001, "IllegalArgumentException", message)


def internal(message: str) -> GravitinoError:
    return GravitinoError(1002, "RuntimeException", message)


def no_such(what: str, message: str) -> GravitinoError:
    return GravitinoError(1003, f"NoSuch{what}Exception", message)


def already_exists(what: str, name: str) -> GravitinoError:
    return GravitinoError(1004, f"{what}AlreadyExistsException", f"{what} {name} already exists")


def not_empty(what: str, name: str) -> GravitinoError:
    return GravitinoError(1005, f"NonEmpty{what}Exception", f"{what} {name} is not empty")


def unsupported(message: str) -> GravitinoError:
    return GravitinoError(1006, "UnsupportedOperationException", message)


def require(condition: object, message: str) -> None:
    if not condition:
        raise illegal(message)


def as_gravitino_error(error: Exception) -> GravitinoError:
    """Whatever a back end raises, being unreachable included, is an internal error."""
    return (
        error if isinstance(error, GravitinoError) else internal(f"{type(error).__name__}: {error}")
    )
