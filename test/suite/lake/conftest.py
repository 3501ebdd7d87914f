"""The fixtures of the lake's tests."""

import contextlib
from pathlib import Path

import pytest

from support.lake import Lake
from support.metalake import Metalake


@pytest.fixture
def lake(metalake: Metalake, warehouse: Path, remotes_cleanup: contextlib.ExitStack) -> Lake:
    return remotes_cleanup.enter_context(Lake(metalake, warehouse))
