"""The fixtures of the lake's tests."""

import contextlib
from collections.abc import Callable
from pathlib import Path

import pytest

from support.hive import Hive
from support.iceberg import Iceberg
from support.lake import Lake
from support.metalake import Metalake
from support.paimon import Paimon, temporary_paimon


@pytest.fixture
def lake(metalake: Metalake, warehouse: Path, remotes_cleanup: contextlib.ExitStack) -> Lake:
    return remotes_cleanup.enter_context(Lake(metalake, warehouse))


@pytest.fixture
def hive(metalake: Metalake, warehouse: Path, remotes_cleanup: contextlib.ExitStack) -> Hive:
    return remotes_cleanup.enter_context(Hive(metalake, warehouse))


@pytest.fixture
def new_iceberg(
    metalake: Metalake, warehouse: Path, remotes_cleanup: contextlib.ExitStack
) -> Callable[..., Iceberg]:
    """Takes a backend, a store and further catalog properties, or another `metalake`."""
    return lambda *arguments, metalake=metalake: remotes_cleanup.enter_context(
        Iceberg(metalake, warehouse, *arguments)
    )


@pytest.fixture
def iceberg(new_iceberg: Callable[..., Iceberg]) -> Iceberg:
    return new_iceberg()


@pytest.fixture
def paimon(remotes_cleanup: contextlib.ExitStack) -> Paimon:
    return remotes_cleanup.enter_context(temporary_paimon())
