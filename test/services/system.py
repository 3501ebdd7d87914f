"""The stack's dealings with the machine: its folder, accounts, programs, locks and ports."""

import contextlib
import fcntl
import os
import pwd
import random
import re
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[2]
HOST = "127.0.0.1"
IS_ROOT = os.geteuid() == 0

# PostgreSQL refuses to run as root, and no throwaway server should.
SERVER_ACCOUNT = pwd.getpwnam("nobody") if IS_ROOT else None

# Below the range from which Linux gives ports to outgoing connections.
PORTS = range(12000, 32000)

Command = list[Any]


class StackError(Exception):
    """A failure whose message says all that the user needs."""


@contextlib.contextmanager
def exit_on_error() -> Iterator[None]:
    """Wraps a program's main(). Being told to end unwinds it, so that it stops its services."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except (StackError, FileNotFoundError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def say(message: str) -> None:
    sys.stderr.write(f"{message}\n")
    sys.stderr.flush()


def as_server() -> dict[str, Any]:
    """The arguments that make subprocess use the servers' account."""
    if SERVER_ACCOUNT is None:
        return {}
    return {"user": SERVER_ACCOUNT.pw_uid, "group": SERVER_ACCOUNT.pw_gid, "extra_groups": []}


def give_to_server(*paths: Path) -> None:
    if SERVER_ACCOUNT is not None:
        for path in paths:
            os.chown(path, SERVER_ACCOUNT.pw_uid, SERVER_ACCOUNT.pw_gid)


def run(command: Command, **options: Any) -> str:
    """Runs a program and returns its output. What it prints is shown only if it fails."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", **options
    )
    if done.returncode != 0:
        raise StackError(f"{Path(words[0]).name} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def state_folder() -> Path:
    """Makes .stack. It is a link to a temporary folder where the checkout would not serve."""
    folder = CHECKOUT / ".stack"
    if not folder.exists():
        folder.unlink(missing_ok=True)
        reachable = not IS_ROOT or all(p.stat().st_mode & 0o001 for p in folder.parents)
        # Makefiles, class paths and file: URIs each choke on some punctuation.
        if reachable and re.fullmatch(r"[\w./-]{1,100}", str(folder), re.ASCII):
            folder.mkdir()
        else:
            folder.symlink_to(tempfile.mkdtemp(prefix="gravflink-stack-", dir="/var/tmp"))
        folder.chmod(0o755)
    # A copied checkout must neither build the original's sources nor stop its services.
    owner = folder / "checkout"
    if not owner.exists():
        owner.write_text(str(CHECKOUT))
    if owner.read_text() != str(CHECKOUT):
        raise StackError(f"{folder} was made for {owner.read_text()}; remove it from this copy")
    return folder.resolve()


def port_is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError:
            return False
    return True


def free_port() -> int:
    # Not the module's own generator: tests seed that, and their workers would collide.
    while not port_is_free(port := random.SystemRandom().choice(PORTS)):
        pass
    return port


def port_answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def process_start_time(pid: int) -> str | None:
    """Tells a live process from a later one with the same id. None once it has ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if fields[0] == "Z" else fields[19]
