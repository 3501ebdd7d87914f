"""The fixtures of the tests on Flink."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import pytest

from support.flink import Flink
from support.hive import Hive, use_hive_catalog
from support.lake import Lake, temporary_lake
from support.metalake import Metalake
from support.paimon import Paimon, temporary_paimon


@pytest.fixture
def lake() -> Iterator[Lake]:
    with temporary_lake() as made:
        yield made


@pytest.fixture
def paimon() -> Iterator[Paimon]:
    with temporary_paimon() as made:
        yield made


@pytest.fixture
def hive(
    metalake: Metalake, warehouse: Path, flink: Flink, remotes_cleanup: contextlib.ExitStack
) -> Hive:
    """With the folder that Flink needs. The session `flink` is in its database."""
    use_hive_catalog(flink, warehouse)
    properties = {"flink.bypass.hive-conf-dir": str(warehouse)}
    made = remotes_cleanup.enter_context(Hive(metalake, warehouse, properties))
    flink.run(f"USE {made.database}")
    return made
