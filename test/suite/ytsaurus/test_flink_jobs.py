"""The jobs that the Flink connector's manual shows, with its options spelt as it spells them."""

from datetime import date, timedelta

import pytest

from support.common import eventually
from support.ytsaurus import declare, stored


def schema(key, **values):
    columns = [f'{{"name"="{key}";"type"="int64";"required"=%false;"sort_order"="ascending"}}']
    columns += [f'{{"name"="{n}";"type"="{t}";"required"=%false}}' for n, t in values.items()]
    return "[\n    " + ";\n    ".join(columns) + "\n]"


@pytest.fixture
def table(db, yt):
    """Declares a table as Flink would. The address and the login have moved out of it."""
    yt.create_server(db, mapping={"credentials-source": "options", "username": "robot"})

    def make(name, columns, options):
        path = {} if "path-map" in options else {"path": f"{yt.path}/{name}"}
        declare(db, name, columns, **{"connector": "ytsaurus"} | path | options)

    return make


def test_sink(db, yt, table):
    types = {"title": "string", "stock": "int64", "price": "double", "listed": "boolean"}
    table(
        "goods",
        "sku bigint, title text, stock int, price float8, listed bool,"
        " added timestamp(3), seen timestamp(3)",
        {"schema": schema("sku", **types, added="string", seen="string")},
    )
    db.run(
        "INSERT INTO goods SELECT i, 'g' || i, i % 50, i / 4.0, i % 2 = 0,"
        " timestamp '2024-05-16' + i * interval '120 ms', current_timestamp"
        " FROM generate_series(1, 1000) i"
    )
    rows = stored(yt, "goods/goods")
    assert len(rows) == 1000
    assert rows[0][:6] == (1, "g1", 1, 0.25, False, "2024-05-16T00:00:00.12")


def test_partitioned_sink(db, yt, table):
    options = {"partition-key": "at", "partition-scale": "DAY", "partition-ttl-day-cnt": "30"}
    options["schema"] = schema("id", at="string")
    table("clicks", "id bigint, at timestamp(3)", options)
    db.run("INSERT INTO clicks SELECT i, date '2024-05-16' - i % 7 FROM generate_series(1, 700) i")
    days = [str(date(2024, 5, 10) + timedelta(i)) for i in range(7)]
    assert sorted(yt.client.list(f"{yt.path}/clicks")) == days
    assert [len(stored(yt, f"clicks/{day}")) for day in days] == [100] * 7


@pytest.mark.parametrize("strategy", ["FIXED", "LAST_PARTITIONS"])
def test_resharded_sink(db, yt, table, strategy):
    options = {
        "partition-key": "at",
        "partition-scale": "DAY",
        "partition-ttl-day-cnt": "90",
        "reshard.strategy": strategy,
        "reshard.tablet-count": "20",
        "reshard.last-partitions-count": "7",
        "reshard.uniform": "true",
        "optimize-for": "SCAN",
        "schema": schema("id", at="string"),
    }
    table("clicks", "id bigint, at timestamp(3)", options)
    db.run("INSERT INTO clicks VALUES (1, '2024-05-16')")
    partition = f"{yt.path}/clicks/2024-05-16"
    assert yt.client.get(f"{partition}/@tablet_count") == 20
    assert yt.client.get(f"{partition}/@optimize_for") == "scan"


@pytest.mark.parametrize(
    "cache",
    [
        {
            "lookup.async": "true",
            "lookup.cache": "PARTIAL",
            "lookup.partial-cache.max-rows": "10000",
            "lookup.partial-cache.expire-after-access": "1h",
            "lookup-method": "LOOKUP",
        },
        {
            "lookup.cache": "FULL",
            "lookup.full-cache.reload-strategy": "PERIODIC",
            "lookup.full-cache.periodic-reload-interval": "1h",
            "optimize-for": "LOOKUP",
        },
    ],
    ids=["partial", "full"],
)
def test_lookup_through_a_cache(db, yt, table, cache):
    columns = "id bigint, name text, age int"
    table("people", columns, {"schema": schema("id", name="string", age="int64")})
    db.run("INSERT INTO people SELECT i, 'p' || i, i % 90 FROM generate_series(1, 1000) i")

    # As in the manual, the reader's schema leaves out a column that it reads.
    options = {"format": "yson", "path": f"{yt.path}/people", "schema": schema("id", name="string")}
    table("cached", columns, options | cache)
    db.run("CREATE TABLE visits AS SELECT generate_series(999, 1001) person")
    query = "SELECT person, name, age FROM visits LEFT JOIN cached ON id = person"
    eventually(lambda: "Remote Requests: 0" in db.plan(query, "ANALYZE"))
    assert db.rows(query) == [(999, "p999", 9), (1000, "p1000", 10), (1001, None, None)]
    db.run("UPDATE people SET name = 'new' WHERE id = 999")
    assert db.rows(query)[0] == (999, "new", 9)

    # An update starts from the remote row, however stale the cache is.
    yt.client.insert_rows(f"{yt.path}/people/people", [{"id": 999, "name": "theirs", "age": 50}])
    db.run("UPDATE cached SET age = age + 1 FROM visits WHERE id = person")
    assert db.rows(query)[0] == (999, "theirs", 51)


def test_lookup_on_several_clusters(db, yt, table):
    for i in (1, 2):
        yt.create_server(db, f"cluster{i}")
        yt.create_table(f"t{i}/t{i}", {"id": "int64", "note": "string"}, [(1, f"{i}")], key=["id"])
    options = {
        "path-map": f"cluster1:{yt.path}/t1,cluster2:{yt.path}/t2",
        "cluster-pick-strategy": "FirstAvailableClusterPickStrategy",
        "schema": schema("id", note="string"),
    }
    table("notes", "id bigint, note text", options)
    assert db.rows("SELECT * FROM notes") == [(1, "1")]


def test_tracked_field(db, table):
    options = {"schema": schema("id", n="int64"), "trackable-field": "n"}
    table("ticks", "id bigint, n int", options)
    db.run("INSERT INTO ticks VALUES (1, 30), (2, 20)")
    assert db.rows(
        "SELECT rows_committed, last_tracked, max_tracked FROM gravflink.stat_tables"
    ) == [(2, "20", "30")]
