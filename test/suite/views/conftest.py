"""The fixtures of the tests of views."""

import contextlib
from pathlib import Path

import pytest

from support.metalake import Metalake
from support.session import Session
from support.views import Shop


@pytest.fixture
def shop(
    request: pytest.FixtureRequest,
    db: Session,
    metalake: Metalake,
    warehouse: Path,
    remotes_cleanup: contextlib.ExitStack,
) -> Shop:
    """In Iceberg, unless the test's parameter names another provider."""
    provider = getattr(request, "param", "iceberg")
    return remotes_cleanup.enter_context(Shop(db, metalake, warehouse, provider))
