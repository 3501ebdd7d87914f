"""What the benchmarks share: interleaved measurement, checked answers, and the rows of the table.

A benchmark module lists the services that it needs and yields rows:

    SERVICES = ["mysql"]

    def run() -> Iterator[Row]:
        with Cluster().session() as db:
            ...
            yield from compare("Scan", lambda: db.rows(ours), Peer("mysql_fdw", theirs, target=5))
"""

import os
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from support.session import Session

RUNS = int(os.environ.get("BENCH_RUNS", "5"))
MEMORY_SAMPLE_SECONDS = 0.005

Work = Callable[[], object]  # does the job once and returns its answer
Clock = Callable[[], float]  # seconds since any fixed moment


@dataclass(frozen=True)
class Row:
    """Less is better in both measures. `target` is the least wanted of theirs / ours."""

    work: str
    ours: float
    peer: str
    theirs: float
    target: float | None = None
    unit: str = "s"  # or "bytes"

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours if self.ours else float("inf")


@dataclass(frozen=True)
class Peer:
    name: str
    work: Work
    target: float | None = None
    clock: Clock = time.perf_counter  # time.process_time counts the CPU of this process


def compare(
    name: str,
    ours: Work,
    *peers: Peer,
    clock: Clock = time.perf_counter,
    runs: int = RUNS,
    warm_up: bool = True,
    before: Work = lambda: None,
) -> Iterator[Row]:
    """A row per peer, of medians. All take turns, so that a busy machine slows them alike.

    Every answer must equal our first. `clock` measures our side: Session.cpu_seconds gives the
    backend's CPU time. `before` runs, unmeasured, ahead of each turn.
    """
    contenders = [Peer("gravflink", ours, clock=clock), *peers]
    samples: list[list[float]] = [[] for _ in contenders]
    answers = []
    for _ in range(runs + warm_up):
        for contender, taken in zip(contenders, samples, strict=True):
            before()
            started = contender.clock()
            answer = contender.work()
            taken.append(contender.clock() - started)
            answers = answers or [answer]
            if answer != answers[0]:
                raise AssertionError(
                    f"{name}: {contender.name} answered {answer!r:.300}, not {answers[0]!r:.300}"
                )
    our_median, *medians = (statistics.median(taken[-runs:]) for taken in samples)
    for peer, median in zip(peers, medians, strict=True):
        yield Row(name, our_median, peer.name, median, peer.target)


def added_memory(db: Session, work: Work) -> int:
    """The most private memory, in bytes, that the backend gains while `work` runs.

    It is sampled, because the kernel's own peak also counts shared buffers and mapped files. Use
    a new session: an old one reuses what it has freed.
    """
    start = db.memory()
    samples = [start]
    finished = threading.Event()

    def sample() -> None:
        while not finished.wait(MEMORY_SAMPLE_SECONDS):
            samples.append(db.memory())

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        work()
    finally:
        finished.set()
        sampler.join()
    return max(*samples, db.memory()) - start


def memory_row(name: str, db: Session, work: Work, limit_megabytes: int) -> Row:
    return Row(name, added_memory(db, work), "limit", limit_megabytes * 2**20, 1, "bytes")
