"""Directories that come with the foreign server "yt"."""

from collections.abc import Iterator

import pytest

from support.common import setting
from support.cypress import Directory
from support.session import Session
from support.standin import PrivateStandIn


@pytest.fixture
def home(db: Session, yt: Directory) -> Directory:
    yt.create_server(db)
    return yt


@pytest.fixture(scope="package")
def own_standin() -> Iterator[PrivateStandIn]:
    with PrivateStandIn("ytsaurus", "--token", setting("YT_TOKEN")) as standin:
        yield standin


@pytest.fixture
def steered(db: Session, own_standin: PrivateStandIn) -> Iterator[Directory]:
    """Like `home`, on a stand-in whose log, faults and settings are the test's own."""
    directory = Directory(own_standin.address)
    directory.create_server(db)
    yield directory
    own_standin.control.reset()
    own_standin.control.forget_transactions()
