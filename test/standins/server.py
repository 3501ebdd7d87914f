"""The HTTP server under both stand-ins: a thread per connection, steered under /_standin/.

A stand-in subclasses Application, extends argument_parser() and calls serve().
"""

import argparse
import contextlib
import json
import math
import select
import socket
import ssl
import struct
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

from standins.messages import Request, Response, body_of, first_bytes, head_of, read_body, read_head
from standins.steering import Fault, Steering

CONTROL_PREFIX = "/_standin/"
WRITE_SIZE = 1 << 16
GARBAGE = bytes(range(255, -1, -1)) * 4


def json_response(value: Any, status: int = 200) -> Response:
    return Response(
        status, json.dumps(value, default=repr).encode(), {"Content-Type": "application/json"}
    )


class Application:
    """The service itself. Its methods are called from many threads at once."""

    url = ""  # known once it listens

    def handle(self, request: Request) -> Response:
        raise NotImplementedError

    def injected_error(self, error: dict[str, Any]) -> Response:
        """The service's own way of reporting an error that a test asked for."""
        return json_response(error, 500)

    def controls(self) -> dict[str, Callable[..., Any]]:
        """Further calls under /_standin/, by name; they take and return JSON values."""
        return {}

    def reset(self) -> None:
        """Undoes the settings made through controls()."""


class Server:
    def __init__(self, application: Application, tls: ssl.SSLContext | None) -> None:
        self.application = application
        self.tls = tls
        self.steering = Steering()
        self.idle: set[socket.socket] = set()
        self._controls = application.controls() | {
            "latency": self._set_latency,
            "fault": lambda **fault: self.steering.faults.append(Fault(**fault)),
            "clear_faults": self.steering.clear_faults,
            "requests": self.steering.requests,
            "counts": self.steering.counts,
            "clear_log": self.steering.clear_log,
            "close_idle": self._close_idle,
            "reset": self._reset,
        }

    def control(self, request: Request) -> Response:
        try:
            call = self._controls[request.path.removeprefix(CONTROL_PREFIX)]
            return json_response(call(**json.loads(request.body or b"{}")))
        except Exception:
            return Response(400, traceback.format_exc().encode())

    def answer(self, request: Request) -> Response:
        try:
            return self.application.handle(request)
        except Exception:
            traceback.print_exc()
            return Response(500, traceback.format_exc().encode())

    def _set_latency(self, seconds: float) -> None:
        self.steering.latency = seconds

    def _close_idle(self) -> int:
        idle = list(self.idle)
        for connection in idle:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)
        return len(idle)

    def _reset(self) -> None:
        self.steering.latency = 0.0
        self.steering.clear_faults()
        self.steering.clear_log()
        self.application.reset()


class Connection:
    """One client. Raising ConnectionError anywhere closes it."""

    def __init__(self, server: Server, client: socket.socket) -> None:
        self.server = server
        self.steering = server.steering
        self.socket = client
        self.counted = False

    def run(self) -> None:
        try:
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self.server.tls:
                self.socket = self.server.tls.wrap_socket(self.socket, server_side=True)
            with self.socket.makefile("rb", WRITE_SIZE) as stream:
                while request := read_head(stream):
                    self.server.idle.discard(self.socket)
                    if request.headers.get("expect", "").lower() == "100-continue":
                        self.socket.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
                    request.body = read_body(stream, request.headers)
                    self._exchange(request)
                    if request.headers.get("connection", "").lower() == "close":
                        break
        except (OSError, ValueError):
            pass  # the client left, does not speak HTTP, or was dropped by a fault
        finally:
            self.server.idle.discard(self.socket)
            self.socket.close()

    def _exchange(self, request: Request) -> None:
        if request.target.startswith(CONTROL_PREFIX):
            response = self.server.control(request)
            self.socket.sendall(head_of(response) + b"".join(body_of(response)))
            return
        if not self.counted:
            self.counted = True
            self.steering.count("connections")
        fault, outcome = self.steering.begin(request)
        try:
            if self.steering.latency:
                time.sleep(self.steering.latency)
            response = self._faulty_answer(request, fault) if fault else self.server.answer(request)
            outcome["status"] = response.status
            if request.method == "HEAD":
                rest = head_of(response)
            elif fault and fault.after is not None and fault.action != "trailer":
                rest = self._send_interrupted(response, fault)
            else:
                rest = self._send_most(response)
        finally:
            self.steering.move("in_flight", -1)
        # Written only now, so that a client that has its reply sees settled counts.
        self.server.idle.add(self.socket)
        self.socket.sendall(rest)

    def _send_most(self, response: Response) -> bytes:
        pending = head_of(response)
        for piece in body_of(response):
            if len(pending) > WRITE_SIZE and len(piece) > 1024:
                self.socket.sendall(pending)
                pending = b""
            pending += piece
        return pending

    def _send_interrupted(self, response: Response, fault: Fault) -> bytes:
        body = b"".join(body_of(response))
        self.socket.sendall(head_of(response) + body[: fault.after])
        self._interrupt(fault)
        return body[fault.after :]

    def _faulty_answer(self, request: Request, fault: Fault) -> Response:
        if fault.action == "status":
            return Response(fault.status, fault.body.encode(), dict(fault.headers))
        if fault.action == "error":
            return self.server.application.injected_error(fault.error)
        if fault.after is None and fault.action in ("stall", "reset", "close", "garbage"):
            self._interrupt(fault)
        response = self.server.answer(request)
        if fault.action == "drop_reply":
            raise ConnectionError
        if fault.action == "trailer":
            chunks = [response.body] if isinstance(response.body, bytes) else response.body
            error = self.server.application.injected_error(fault.error).headers
            trailers = fault.headers or {
                name: error[name] for name in error if name.startswith("X-")
            }
            return Response(
                response.status, first_bytes(chunks, fault.after or 0), response.headers, trailers
            )
        return response

    def _interrupt(self, fault: Fault) -> None:
        if fault.action == "stall":
            self._stall(math.inf if fault.seconds is None else fault.seconds)
            return
        if fault.action == "reset":
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        if fault.action == "garbage":
            self.socket.sendall(fault.body.encode() or GARBAGE)
        raise ConnectionError

    def _stall(self, seconds: float) -> None:
        released = self.steering.stalls_released
        deadline = time.monotonic() + seconds
        hangup = select.poll()
        hangup.register(self.socket, select.POLLRDHUP)
        self.steering.move("stalled", 1)
        try:
            while not released.is_set() and (left := deadline - time.monotonic()) > 0:
                if hangup.poll(min(left, 0.05) * 1000):
                    self.steering.count("disconnects")
                    raise ConnectionError
        finally:
            self.steering.move("stalled", -1)


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--port", type=int, required=True, help="0 picks a free one")
    parser.add_argument("--tls-cert", metavar="FILE")
    parser.add_argument("--tls-key", metavar="FILE")
    return parser


def serve(application: Application, arguments: argparse.Namespace) -> None:
    """Prints the server's URL once it listens, then serves until the process is ended."""
    tls = None
    if arguments.tls_cert:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(arguments.tls_cert, arguments.tls_key)
    listener = _listen(application, arguments.port, tls)
    print(application.url, flush=True)
    _accept(Server(application, tls), listener)


def serve_in_background(application: Application) -> str:
    """Serves a further application in this process, on a free port, and returns its URL."""
    listener = _listen(application, 0, None)
    threading.Thread(
        target=_accept, args=(Server(application, None), listener), daemon=True
    ).start()
    return application.url


def _listen(application: Application, port: int, tls: ssl.SSLContext | None) -> socket.socket:
    listener = socket.create_server(("127.0.0.1", port), backlog=1024)
    application.url = f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}"
    return listener


def _accept(server: Server, listener: socket.socket) -> None:
    while True:
        client, _address = listener.accept()
        threading.Thread(target=Connection(server, client).run, daemon=True).start()
