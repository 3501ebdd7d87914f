"""The fixtures of the lake's tests."""

import contextlib
from pathlib import Path

import pytest

from support.hive import Hive
from support.lake import Lake
from support.metalake import Metalake


@pytest.fixture
def lake(metalake: Metalake, warehouse: Path, remotes_cleanup: contextlib.ExitStack) -> Lake:
    return remotes_cleanup.enter_context(Lake(metalake, warehouse))


@pytest.fixture
def hive(metalake: Metalake, warehouse: Path, remotes_cleanup: contextlib.ExitStack) -> Hive:
    return remotes_cleanup.enter_context(Hive(metalake, warehouse))
