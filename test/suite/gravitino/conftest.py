"""A Gravitino of the test's own, with catalogs that have no back end."""

from collections.abc import Iterator

import pytest

from support.literal_gravitino import LiteralGravitino


@pytest.fixture(scope="session")
def running_gravitino() -> Iterator[LiteralGravitino]:
    with LiteralGravitino() as gravitino:
        yield gravitino


@pytest.fixture
def gravitino(running_gravitino: LiteralGravitino) -> Iterator[LiteralGravitino]:
    yield running_gravitino
    running_gravitino.control.reset()
