"""Runs the named benchmark modules, or all of them, and prints a Markdown table."""

import importlib
import os
import pkgutil
import sys

import bench
from bench.harness import Row
from services.stack import Stack
from services.system import exit_on_error

HEADINGS = ("Work", "gravflink", "Peer", "Its measure", "Ratio", "Target")


def amount(value: float, unit: str) -> str:
    if unit == "bytes":
        return f"{value / 2**20:.1f} MB"
    for scale, name in ((1, "s"), (1e3, "ms")):
        if value * scale >= 0.9995:
            return f"{figure(value * scale)} {name}"
    return f"{figure(value * 1e6)} µs"


def figure(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:.0f}"


def cells(row: Row) -> tuple[str, ...]:
    target = ""
    if row.target is not None:
        target = f"{row.target:g}x, {'met' if row.ratio >= row.target else 'missed'}"
    ours, theirs = amount(row.ours, row.unit), amount(row.theirs, row.unit)
    return row.work, ours, row.peer, theirs, f"{figure(row.ratio)}x", target


def print_line(values: tuple[str, ...]) -> None:
    print(f"| {' | '.join(values)} |", flush=True)


def main(*names: str) -> None:
    known = [module.name for module in pkgutil.iter_modules(bench.__path__)]
    known = [name for name in known if name not in ("__main__", "harness")]
    if unknown := set(names) - set(known):
        sys.exit(f"no benchmark is called {', '.join(unknown)}; there are {', '.join(known)}")

    stack = Stack()
    modules = [importlib.import_module(f"bench.{name}") for name in names or known]
    with stack.borrowed():
        stack.up_for_tests([service for module in modules for service in module.SERVICES])
        os.environ.update(stack.variables())
        print_line(HEADINGS)
        print_line(("---", "--:", "---", "--:", "--:", "---"))
        for module in modules:
            for row in module.run():
                print_line(cells(row))


with exit_on_error():
    main(*sys.argv[1:])
