"""The TPC-H queries give the local answers on each database, and on the lake."""

import pytest

from support import tpch
from support.lake import Lake


@pytest.fixture(scope="module")
def local_answers(cluster):
    with cluster.session() as db:
        tpch.copy_into(db.connection)
        answers = tpch.answers(db, "public")
    assert len(answers) == 22
    assert [n for n, rows in answers.items() if rows in ([], [("None",)])] == []
    return answers


def test_all_queries(db, remote, local_answers):
    if remote.is_postgres:
        tpch.copy_into(remote.connection)
    else:
        remote.run("; ".join(tpch.definitions()))
        for table, rows in tpch.generate().items():
            remote.insert(table, rows)
            remote.run(f"ANALYZE TABLE {table}")
    remote.import_into(db)

    assert tpch.answers(db, "remote") == local_answers

    plans = {n: db.plan(sql, "COSTS OFF") for n, sql in tpch.QUERIES.items()}
    whole = {n for n, plan in plans.items() if plan.startswith("Foreign Scan")}
    assert whole >= {1, 3, 4, 5, 6, 10, 12}, whole


def unpadded(answers):
    return {n: [tuple(map(str.rstrip, row)) for row in rows] for n, rows in answers.items()}


def test_all_queries_on_the_lake(db, metalake, warehouse, remotes_cleanup, local_answers):
    lake = remotes_cleanup.enter_context(Lake(metalake, warehouse))
    tpch.add_to(lake)
    lake.import_into(db)

    for _ in ("from the files", "filling the column cache", "from the column cache"):
        assert unpadded(tpch.answers(db, "remote")) == unpadded(local_answers)

    aggregated = {n for n, sql in tpch.QUERIES.items() if "Aggregation" in db.plan(sql)}
    assert aggregated >= {1, 6, 15, 18}, aggregated
