"""Files in MinIO and HDFS, and a proxy that misbehaves in front of either."""

import contextlib
import http.client
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, urlparse

import requests
from pyarrow.fs import S3FileSystem

from services.system import HOST
from support.common import setting


def put_in_s3(key: str, content: bytes) -> str:
    """Returns the object's URI."""
    store = S3FileSystem(
        endpoint_override=setting("S3_ENDPOINT"),
        region="us-east-1",
        access_key=setting("S3_ACCESS_KEY"),
        secret_key=setting("S3_SECRET_KEY"),
    )
    with store.open_output_stream(f"{setting('S3_BUCKET')}/{key}", compression=None) as file:
        file.write(content)
    return f"s3://{setting('S3_BUCKET')}/{key}"


def put_in_hdfs(path: str, content: bytes) -> str:
    """Returns the file's URI."""
    url = f"{setting('WEBHDFS_URI')}/webhdfs/v1/{quote(path)}?op=CREATE&overwrite=true"
    datanode = requests.put(url, allow_redirects=False, timeout=60).headers["Location"]
    requests.put(datanode, data=content, timeout=60).raise_for_status()
    return f"{setting('HDFS_URI')}/{path}"


@dataclass
class Message:
    """A request, whose `line` is such as "GET /a", or a reply, whose `line` is its status."""

    line: str
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


def s3_error(status: int, code: str) -> Message:
    return Message(
        str(status), f"<Error><Code>{code}</Code><Message>No.</Message></Error>".encode()
    )


class Proxy(ThreadingHTTPServer):
    """Passes requests on unchanged, so that the real store checks their signatures.

    `answer` may be replaced. It can call `forward`, and returns None to hang up. A reply whose
    content-length is more than its body is cut short. A context manager.
    """

    def __init__(self, target: str) -> None:
        super().__init__((HOST, 0), _Handler)
        self.target = urlparse(target).netloc
        self.address = f"{HOST}:{self.server_port}"
        self.url = f"http://{self.address}"
        self.requests: list[Message] = []
        self.answer: Callable[[Message], Message | None] = self.forward
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()

    def forward(self, request: Message) -> Message:
        with contextlib.closing(http.client.HTTPConnection(self.target, timeout=60)) as connection:
            connection.request(*request.line.split(" "), request.body, request.headers)
            reply = connection.getresponse()
            headers = {name.lower(): value for name, value in reply.getheaders()}
            headers.pop("transfer-encoding", None)
            return Message(str(reply.status), reply.read(), headers)

    def spoil(self, pattern: str, times: int, answer: Callable[[Message], Message | None]) -> None:
        """Has `answer` deal with the next so many requests whose line matches."""
        turns = iter(range(times))
        self.answer = lambda request: (
            answer(request)
            if re.search(pattern, request.line) and next(turns, None) is not None
            else self.forward(request)
        )

    def handle_error(self, *_: object) -> None:
        """Clients hang up on requests that they no longer need."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Proxy

    def serve(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Message(f"{self.command} {self.path}", body, headers)
        self.server.requests.append(request)
        reply = self.server.answer(request)
        self.close_connection = True
        if reply is None:
            return
        self.send_response_only(int(reply.line))
        sent = {"content-length": str(len(reply.body))} | reply.headers | {"connection": "close"}
        for name, value in sent.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve  # noqa: N815

    def log_message(self, *_: object) -> None:
        pass
