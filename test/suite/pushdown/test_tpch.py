"""The TPC-H queries give the local answers on each database."""

import pytest

from support import tpch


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
