"""One table on several clusters."""

import pytest

from support.common import eventually
from support.ytsaurus import PAIRS, declare

JOIN = "SELECT id, v FROM generate_series(0, 99) k JOIN t ON id = k"


@pytest.fixture
def path_map(db, private_yt, home):
    """Servers "first", which can be steered and killed, and "yt"; v names the one that served."""
    private_yt.create_server(db, "first")
    first = private_yt.create_table("a", PAIRS, [(i, "first") for i in range(100)], key=["id"])
    home.create_table("b/b", PAIRS, [(i, "second") for i in range(100)], key=["id"])
    return f"first:{first}, yt:{home.path}/b"


def serving(db, table="t"):
    return db.value(f"SELECT v FROM {table} WHERE id = 1")


def test_failover_and_return(db, private_yt, path_map):
    period = {"cluster-pick-strategy.firstAvailable.period": "100 ms"}
    declare(db, "t", "id bigint, v text", path_map=path_map, **period)
    assert serving(db) == "first"
    private_yt.control.settings(down=True)
    assert serving(db) == serving(db.another()) == "second"
    assert "Cluster: yt" in db.plan("SELECT * FROM t", "ANALYZE")
    private_yt.control.settings(down=False)
    eventually(lambda: serving(db) == "first")
    db.fails("INSERT INTO t VALUES (1, 'x')", "0A000", "path_map")


@pytest.mark.parametrize("query", [JOIN, "SELECT id, v FROM t"], ids=["join", "scan"])
def test_cluster_dies_during_a_query(db, private_yt, path_map, query):
    declare(db, "t", "id bigint, v text", path_map=path_map, fetch_size=10, lookup_batch_size=10)
    db.run(f"BEGIN; DECLARE c CURSOR FOR {query}")
    rows = db.rows("FETCH 5 FROM c")
    private_yt.standin.kill()
    rows += db.rows("FETCH ALL FROM c")
    assert [key for key, _ in rows] == list(range(100))
    assert (rows[0][1], rows[-1][1]) == ("first", "second")


def test_a_silent_cluster_is_left_but_a_slow_query_is_awaited(db, private_yt, path_map):
    declare(db, "t", "id bigint, v text", path_map=path_map)
    private_yt.control.fault("stall", path="lookup_rows", seconds=2.5)
    assert serving(db) == "first"
    private_yt.control.fault("stall", path="lookup_rows|ping", times=None)
    db.run("SET statement_timeout = '30s'")
    assert serving(db) == "second"


def test_a_refusal_is_not_an_outage(db, private_yt, path_map):
    declare(db, "t", "id bigint, v text", path_map=path_map)
    private_yt.control.fault("error", path="lookup_rows", error={"code": 901})
    db.fails("SELECT v FROM t WHERE id = 1", "42501", '"first"')


def test_strategies(db, path_map):
    db.run(
        "CREATE FUNCTION last_one(s text[]) RETURNS text RETURN s[cardinality(s)];"
        "CREATE FUNCTION lost(s text[]) RETURNS text RETURN 'elsewhere'"
    )
    columns = "id bigint, v text"
    priorities = {"cluster-pick-strategy.firstAvailable.priorities": "YT;FIRST"}
    declare(db, "ranked", columns, path_map=path_map, **priorities)
    declare(db, "chosen", columns, path_map=path_map, cluster_pick_strategy="last_one")
    declare(db, "t", columns, path_map=path_map, cluster_pick_strategy="lost")
    assert serving(db, "ranked") == serving(db, "chosen") == "second"
    db.fails("SELECT * FROM t", "22023", "elsewhere")


def test_each_server_needs_usage_and_a_mapping(db, home, path_map):
    declare(db, "t", "id bigint, v text", path_map=path_map)
    role = db.create_role()
    db.run(f"GRANT SELECT ON t TO {role}; GRANT USAGE ON FOREIGN SERVER yt TO {role}")
    db.run(f"CREATE USER MAPPING FOR {role} SERVER yt OPTIONS (token '{home.token}')")
    session = db.another(role)
    session.fails("SELECT * FROM t", "42501", "first")
    db.run(f"GRANT USAGE ON FOREIGN SERVER first TO {role}")
    session.fails("SELECT * FROM t", "42704", "first")


def test_a_cache_lends_no_role_the_mapping_of_another(db, home, path_map):
    cache = {"lookup_cache": "partial", "lookup_partial_cache_max_rows": 1000}
    declare(db, "t", "id bigint, v text", path_map=path_map, **cache)
    db.run(f"""
        GRANT SELECT ON t TO PUBLIC; GRANT USAGE ON FOREIGN SERVER yt, first TO PUBLIC;
        DROP USER MAPPING IF EXISTS FOR PUBLIC SERVER yt;
        CREATE USER MAPPING FOR PUBLIC SERVER yt OPTIONS (token '{home.token}')""")
    for role in (db.create_role(), db.create_role()):
        db.run(f"CREATE USER MAPPING FOR {role} SERVER first OPTIONS (token '{home.token}')")
        assert "Cache Hits: 0" in db.another(role).plan(JOIN, "ANALYZE")
