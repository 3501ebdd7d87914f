"""HTTP/1.1 messages, and how they are read from and laid out for a socket."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from http.client import responses
from typing import Any, BinaryIO
from urllib.parse import parse_qsl

MAX_LINE = 1 << 20


@dataclass(slots=True)
class Request:
    method: str
    target: str
    headers: dict[str, str]  # names in lower case
    body: bytes = b""
    note: dict[str, Any] = field(default_factory=dict)  # the application's addition to the log

    @property
    def path(self) -> str:
        """The target up to the question mark, still percent-encoded."""
        return self.target.partition("?")[0]

    @property
    def query(self) -> str:
        return self.target.partition("?")[2]

    @property
    def arguments(self) -> dict[str, str]:
        return dict(parse_qsl(self.query))


@dataclass(slots=True)
class Response:
    """A body that is not bytes is sent in chunks, and may fill `trailers` while it runs."""

    status: int = 200
    body: bytes | Iterable[bytes] = b""
    headers: dict[str, str] = field(default_factory=dict)
    trailers: dict[str, str] = field(default_factory=dict)


def read_head(stream: BinaryIO) -> Request | None:
    """The next request without its body, or None once the client has left."""
    line = stream.readline(MAX_LINE)
    if not line:
        return None
    method, target, _version = line.decode("latin-1").split(" ")
    headers = {}
    while (line := stream.readline(MAX_LINE)) != b"\r\n":
        name, value = line.decode("latin-1").split(":", 1)
        headers[name.lower()] = value.strip()
    return Request(method, target, headers)


def read_body(stream: BinaryIO, headers: dict[str, str]) -> bytes:
    if headers.get("transfer-encoding") != "chunked":
        return _read_exactly(stream, int(headers.get("content-length", 0)))
    chunks = []
    while size := int(stream.readline(MAX_LINE).partition(b";")[0], 16):
        chunks.append(_read_exactly(stream, size))
        _read_exactly(stream, 2)
    while stream.readline(MAX_LINE).strip():
        pass
    return b"".join(chunks)


def _read_exactly(stream: BinaryIO, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise ConnectionError("the request ended early")
    return data


def _fields(fields: dict[str, str]) -> bytes:
    return "".join([f"{name}: {value}\r\n" for name, value in fields.items()]).encode("latin-1")


def head_of(response: Response) -> bytes:
    if response.status in (204, 304):
        extent = b""
    elif isinstance(response.body, bytes):
        extent = b"Content-Length: %d\r\n" % len(response.body)
    else:
        extent = b"Transfer-Encoding: chunked\r\n"
    reason = responses.get(response.status, "Unknown").encode()
    return b"HTTP/1.1 %d %b\r\n%b%b\r\n" % (
        response.status,
        reason,
        _fields(response.headers),
        extent,
    )


def body_of(response: Response) -> Iterator[bytes]:
    """The body as it travels."""
    if isinstance(response.body, bytes):
        yield response.body
        return
    for chunk in response.body:
        if chunk:
            yield b"%x\r\n%b\r\n" % (len(chunk), chunk)
    yield b"0\r\n%b\r\n" % _fields(response.trailers)


def first_bytes(chunks: Iterable[bytes], count: int) -> Iterator[bytes]:
    for chunk in chunks:
        yield chunk[:count]
        count -= len(chunk)
        if count <= 0:
            return
