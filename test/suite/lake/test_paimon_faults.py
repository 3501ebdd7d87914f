"""Commits to a Paimon table in S3 that lose a reply, or their backend."""

import itertools
import json

import psycopg
import pyarrow as pa
import pytest

from support.common import setting
from support.paimon import temporary_paimon
from support.store import Proxy, s3_error

SNAPSHOT = r"^PUT .*/snapshot/snapshot-\d+"
INSERT = "INSERT INTO remote.t VALUES (2, 'two')"
OLD = [(1, "one")]
NEW = [*OLD, (2, "two")]


@pytest.fixture
def proxy():
    with Proxy(setting("S3_ENDPOINT")) as proxy:
        yield proxy


@pytest.fixture
def paimon(remotes_cleanup, proxy, db):
    paimon = remotes_cleanup.enter_context(temporary_paimon(store="s3"))
    paimon.create("t", {"id": pa.int64(), "v": pa.string()}, ["id"], options={"bucket": "-1"})
    paimon.write("t", OLD)
    override = {paimon.catalog: {"s3-endpoint": proxy.url}}
    paimon.import_into(db, catalog_properties=json.dumps(override))
    return paimon


def deletions(proxy):
    return [request.line for request in proxy.requests if request.line.startswith("DELETE")]


def test_a_lost_reply_lands_once(paimon, proxy, db):
    proxy.spoil(SNAPSHOT, 1, lambda request: proxy.forward(request) and None)
    db.run(INSERT)
    assert paimon.read("t") == NEW
    assert db.value("SELECT count(*) FROM gravflink.snapshots('remote.t')") == 2
    assert deletions(proxy) == []


def test_files_stay_while_the_outcome_is_unknown(paimon, proxy, db):
    def land_and_go_dark(request):
        proxy.forward(request)
        proxy.spoil("/snapshot/", 1000, lambda _: s3_error(400, "InvalidRequest"))
        return s3_error(400, "InvalidRequest")

    proxy.spoil(SNAPSHOT, 1, land_and_go_dark)
    db.fails(INSERT, "08007", "unknown whether")
    assert deletions(proxy) == []
    assert paimon.read("t") == NEW


def test_a_commit_that_is_overtaken_tries_again(paimon, proxy, db):
    def overtake(request):
        paimon.write("t", [(2, "theirs"), (3, "three")])
        return proxy.forward(request)

    proxy.spoil(SNAPSHOT, 1, overtake)
    db.run(INSERT)
    assert paimon.read("t") == db.rows("TABLE remote.t ORDER BY id") == [*NEW, (3, "three")]


def test_a_backend_killed_at_any_step_leaves_a_whole_snapshot(paimon, proxy, db):
    outcomes = []
    while NEW not in outcomes:
        victim = db.another()
        steps = itertools.count()

        def kill(request, victim=victim, steps=steps):
            reply = proxy.forward(request)
            if next(steps) == len(outcomes):
                db.run("SELECT pg_terminate_backend(%s, 20000)", victim.pid)
            return reply

        proxy.spoil("^PUT ", 1000, kill)
        with pytest.raises(psycopg.OperationalError):
            victim.run(INSERT)
        outcomes.append(paimon.read("t"))
        assert db.rows("TABLE remote.t ORDER BY id") == outcomes[-1]

    # A data file, an index and its manifest, a manifest and two lists precede the snapshot.
    assert outcomes == [OLD] * 6 + [NEW]
