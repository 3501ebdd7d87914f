"""Steers a running stand-in from a test."""

import http.client
import json
import ssl
import time
from typing import Any
from urllib.parse import urlsplit


class Control:
    def __init__(self, url: str) -> None:
        self.url = url if "://" in url else f"http://{url}"

    def call(self, name: str, /, **arguments: Any) -> Any:
        """Makes any call under /_standin/, including those that only one stand-in has."""
        address = urlsplit(self.url)
        if address.scheme == "https":
            # Tests give stand-ins bad certificates on purpose, and must still steer them.
            unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            unverified.check_hostname = False
            unverified.verify_mode = ssl.CERT_NONE
            connection = http.client.HTTPSConnection(address.netloc, context=unverified)
        else:
            connection = http.client.HTTPConnection(address.netloc)
        try:
            connection.request("POST", f"/_standin/{name}", json.dumps(arguments).encode())
            reply = connection.getresponse()
            body = reply.read()
        finally:
            connection.close()
        if reply.status != 200:
            raise RuntimeError(f"the stand-in refused {name}: {body.decode()}")
        return json.loads(body)

    def latency(self, seconds: float) -> None:
        """Delays every request. Delays of concurrent requests overlap."""
        self.call("latency", seconds=seconds)

    def fault(self, action: str, **details: Any) -> None:
        """Arms a fault.

        It applies to requests with the given `method`, whose target matches the regular expression
        `path`, and whose body or a header `contains` the given text. The first `skip` of them pass;
        the next `times` (1; None for all) meet the action:

        status      answer with `status`, `body` and `headers`, without doing the work
        error       answer with `error` as the service would, such as {"code": 1700}, likewise
        stall       wait for `seconds`, or until clear_faults(), then carry on
        reset       reset the connection
        close       close the connection cleanly
        garbage     send `body`, or else binary noise, and close
        drop_reply  do the work, then close without a reply
        trailer     do the work, and end the body after `after` bytes with `error` in the trailers

        stall, reset, close and garbage strike before the work is done or, given `after`, once the
        head and that many bytes of the body are sent; a negative number counts from the end.
        """
        self.call("fault", action=action, **details)

    def clear_faults(self) -> None:
        """Disarms all faults and lets stalled requests go on."""
        self.call("clear_faults")

    def close_idle(self) -> int:
        """Closes the connections that are between requests, and says how many there were."""
        return self.call("close_idle")

    def requests(self, path: str = "") -> list[dict[str, Any]]:
        """The logged requests whose path contains `path`, oldest first.

        Each has method, path, query, headers, body (its start), bytes, status and fault, and
        whatever the stand-in adds.
        """
        return [request for request in self.call("requests") if path in request["path"]]

    def counts(self) -> dict[str, int]:
        """Since clear_log(): requests, connections, faults, peak_in_flight, and disconnects seen
        during a stall. At this moment: in_flight and stalled."""
        return self.call("counts")

    def wait_for(self, count: str, at_least: int = 1, timeout: float = 30) -> None:
        """Waits until one of counts() reaches a value."""
        deadline = time.monotonic() + timeout
        while self.counts()[count] < at_least:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{count} did not reach {at_least}: {self.counts()}")
            time.sleep(0.02)

    def clear_log(self) -> None:
        """Empties the log and zeroes the counts."""
        self.call("clear_log")

    def reset(self) -> None:
        """Clears latency, faults, log and settings. Data stays."""
        self.call("reset")
