"""Private stand-ins, for tests that add latency or faults, count requests, or kill the server."""

import subprocess
import sys

from services.system import CHECKOUT, HOST, free_port, port_answers
from standins.gravitino.control import GravitinoControl
from standins.ytsaurus.control import YtsaurusControl
from support.common import eventually, setting

CONTROLS = {"gravitino": GravitinoControl, "ytsaurus": YtsaurusControl}


class PrivateStandIn:
    """`python -m standins.NAME ARGUMENTS` on a port of its own. A context manager."""

    def __init__(self, name: str, *arguments: str, tls: bool = False) -> None:
        self.port = free_port()
        self.address = f"{HOST}:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        self.control = CONTROLS[name](self.url)
        self._command = [sys.executable, "-m", f"standins.{name}", "--port", str(self.port)]
        self._command += arguments
        if tls:
            self._command += ["--tls-cert", setting("TLS_CERT_FILE")]
            self._command += ["--tls-key", setting("TLS_KEY_FILE")]

    def __enter__(self) -> "PrivateStandIn":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        self._process = subprocess.Popen(
            self._command, cwd=CHECKOUT / "test", stdout=subprocess.DEVNULL
        )
        eventually(lambda: self._process.poll() is not None or port_answers(self.port), 60)
        assert self._process.poll() is None, f"did not start: {self._command}"

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
