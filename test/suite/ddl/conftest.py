"""The fixture `schema`: Iceberg, unless the test is marked `@on("hive", ...)`."""

import contextlib
from pathlib import Path

import pytest

from support.managed import Managed
from support.metalake import Metalake
from support.session import Session


@pytest.fixture
def schema(
    request: pytest.FixtureRequest,
    db: Session,
    metalake: Metalake,
    warehouse: Path,
    remotes_cleanup: contextlib.ExitStack,
) -> Managed:
    return Managed(getattr(request, "param", "iceberg"), db, metalake, warehouse, remotes_cleanup)
