"""Tables that several of these tests use."""

import pytest

from support.remote import Remote
from support.session import Session


@pytest.fixture
def pairs(db: Session, remote: Remote) -> Remote:
    """The empty keyed table remote.t(id, v), on each database."""
    remote.run("CREATE TABLE t (id int PRIMARY KEY, v int)")
    remote.import_into(db)
    return remote
