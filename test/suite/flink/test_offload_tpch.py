"""The TPC-H queries over Iceberg give the local answers on Flink."""

from support import tpch
from support.offload import gateway, is_whole, load_tpch

SCALE = 0.01


def test_all_queries(db, lake):
    load_tpch(lake, SCALE)
    lake.import_into(db, **gateway())
    for table in tpch.TABLES:
        db.run(f"CREATE TABLE {table} AS TABLE remote.{table}")
        db.run(f"ALTER TABLE {table} ADD PRIMARY KEY ({tpch.KEYS[table]})")
        db.run(f"ANALYZE {table}, remote.{table}")
    db.run("CREATE INDEX ON lineitem (l_partkey)")
    expected = tpch.answers(db, "public")

    db.run("SET gravflink.flink_offload = on; SET search_path = remote; SET jit = off")
    plans = {n: db.plan(sql, "COSTS OFF") for n, sql in tpch.QUERIES.items()}
    assert all("Flink SQL:" in plan for plan in plans.values())
    whole = {n for n, plan in plans.items() if is_whole(plan)}
    assert whole >= {1, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 19, 21, 22}, whole

    assert tpch.answers(db, "remote") == expected
