"""A TCP relay that delays, stalls, cuts and counts the traffic to a loopback server."""

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Callable

from services.system import HOST

CHUNK_BYTES = 256 * 1024


class Relay:
    """Listens on `port` and forwards to the target. A context manager.

    `latency` is the seconds added to each round trip. `round_trips` counts the times a client
    spoke first or after a reply, `sent` holds what clients said, and `connections` and
    `reply_bytes` count what their names say.
    """

    def __init__(self, target_port: int, latency: float = 0) -> None:
        self.target_port = target_port
        self.latency = latency
        self._lock = threading.Lock()
        self._links: set[_Link] = set()
        self._flowing = threading.Event()
        self._flowing.set()
        self._trap: tuple[int, Callable[[_Link], None]] | None = None
        self._listener = socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        self.address = f"{HOST}:{self.port}"
        self.reset_counts()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> "Relay":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def open_connections(self) -> int:
        return len(self._links)

    def reset_counts(self) -> None:
        with self._lock:
            self.connections = self.round_trips = self.reply_bytes = 0
            self.sent = bytearray()

    def stall(self, after: int = 0) -> None:
        """Holds back all replies, after so many more bytes of them, until resume()."""
        self._trap = (after, lambda _: self._flowing.clear())

    def cut_after(self, count: int) -> None:
        """Closes the connection that would carry more than `count` further bytes of replies."""
        self._trap = (count, _Link.close)

    def resume(self) -> None:
        self._trap = None
        self._flowing.set()

    def close_connections(self) -> None:
        for link in list(self._links):
            link.close()

    def close(self) -> None:
        """Also refuses new connections, as a stopped server does."""
        _hang_up(self._listener)
        self._listener.close()
        self.close_connections()
        self.resume()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with (
            contextlib.suppress(OSError),
            client,
            socket.create_connection((HOST, self.target_port)) as server,
        ):
            link = _Link(client, server)
            with self._lock:
                self.connections += 1
                self._links.add(link)
            steps = (self._read_requests, self._deliver_requests, self._pass_replies)
            threads = [threading.Thread(target=step, args=(link,), daemon=True) for step in steps]
            for thread in threads:
                thread.start()
            for thread in threads[:2]:
                thread.join()
            self._links.discard(link)
            threads[2].join()

    def _read_requests(self, link: "_Link") -> None:
        with contextlib.suppress(OSError):
            while data := link.client.recv(CHUNK_BYTES):
                with self._lock:
                    self.round_trips += link.answered
                    link.answered = False
                    self.sent += data
                link.requests.put((time.monotonic() + self.latency, data))
        link.requests.put(None)

    def _deliver_requests(self, link: "_Link") -> None:
        # Apart from reading, so that pipelined requests share one delay, as on a real network.
        with contextlib.suppress(OSError):
            for due, data in iter(link.requests.get, None):
                if (delay := due - time.monotonic()) > 0:
                    time.sleep(delay)
                link.server.sendall(data)
        link.close()

    def _pass_replies(self, link: "_Link") -> None:
        with contextlib.suppress(OSError):
            while data := link.server.recv(CHUNK_BYTES):
                self._flowing.wait()
                allowed, spring = self._admit(link, len(data))
                link.client.sendall(data[:allowed])
                if spring:
                    spring(link)
                    self._flowing.wait()
                    link.client.sendall(data[allowed:])
        link.close()

    def _admit(self, link: "_Link", size: int) -> tuple[int, Callable[["_Link"], None] | None]:
        """How many bytes of a reply may pass, and what then happens if that is not all."""
        with self._lock:
            link.answered = True
            self.reply_bytes += size
            if self._trap is None:
                return size, None
            left, spring = self._trap
            self._trap = (left - size, spring) if size <= left else None
            return (size, None) if size <= left else (left, spring)


class _Link:
    def __init__(self, client: socket.socket, server: socket.socket) -> None:
        self.client = client
        self.server = server
        self.answered = True
        self.requests: queue.SimpleQueue[tuple[float, bytes] | None] = queue.SimpleQueue()
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def close(self) -> None:
        _hang_up(self.client)
        _hang_up(self.server)


def _hang_up(end: socket.socket) -> None:
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
