import pytest

from support.remote import KINDS
from support.session import Session
from support.twins import Twins


@pytest.fixture(params=[*KINDS, "yt"])
def twins(request: pytest.FixtureRequest, db: Session) -> Twins:
    """Runs the test on each source that is reached by query."""
    return Twins(db, request.getfixturevalue(request.param))


@pytest.fixture(params=["postgres", "yt"])
def either(request: pytest.FixtureRequest, db: Session) -> Twins:
    """One source of each wrapper, for what lies above the sources."""
    return Twins(db, request.getfixturevalue(request.param))
