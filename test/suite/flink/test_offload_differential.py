"""Random queries over awkward values give the local answer on Flink.

DIFFERENTIAL_SEED and DIFFERENTIAL_QUERIES choose other and more queries.
"""

import datetime as dt
import os
import random
from decimal import Decimal

import pyarrow as pa
import pytest

from support.differential import Differential
from support.offload import gateway, is_whole

SEED = int(os.environ.get("DIFFERENTIAL_SEED", "1"))
QUERIES = int(os.environ.get("DIFFERENTIAL_QUERIES", "8"))

MOMENTS = [
    dt.datetime.fromisoformat(text)
    for text in (
        *("1700-01-01", "1969-12-31 23:59:59.999999", "1970-01-01", "2024-02-29"),
        *("2024-02-29 12:00:00.4", "2024-02-29 12:00:00.000001", "9999-12-31"),
    )
]
DAYS = [moment.date() for moment in MOMENTS]
TEXTS = ["", " ", "a", "A", "a ", "a\nb", "ab", "á", "a%b", "a\\b", "a'b", 'a"b', "😀", "\uffff"]

COLUMNS = [
    (pa.int32(), [0, 1, 2, 3, 5, 8, -4]),
    (pa.int32(), [0, 1, 2, -1, 2**31 - 1, -(2**31)]),
    (pa.int64(), [0, 1, 2, -1, 2**63 - 1, -(2**63)]),
    (pa.decimal128(12, 2), [Decimal(n) for n in ("0", "1", "1.5", "-0.01", "9999999999.99")]),
    (pa.decimal128(38, 3), [Decimal(n) for n in ("0", "1", "1.5", "-0.001", "2")]),
    (pa.decimal128(38, 0), [Decimal(n) for n in ("0", "1", "2", "9" * 38)]),
    (pa.float64(), [0.0, -0.0, 0.1, 1e300, float("nan"), float("-inf")]),
    (pa.string(), TEXTS),
    (pa.string(), TEXTS),
    (pa.binary(), [b"", b"\0", b"a", b"\xff"]),
    (pa.bool_(), [True, False]),
    (pa.date32(), DAYS),
    (pa.date32(), [dt.date(1, 1, 1), dt.date(1582, 10, 10), *DAYS]),
    (pa.timestamp("us"), MOMENTS),
    (pa.timestamp("us", "UTC"), MOMENTS),
]

ON = {"gravflink.flink_offload": "on"}


def random_table(rows, seed):
    pick = random.Random(seed).choice
    columns = {
        f"c{n}": pa.array([pick([*values, None]) for _ in range(rows)], kind)
        for n, (kind, values) in enumerate(COLUMNS)
    }
    return pa.table({"id": pa.array(range(rows), pa.int32())} | columns)


@pytest.fixture
def differential(db, lake):
    for name, rows in {"a": 60, "b": 30}.items():
        table = random_table(rows, f"{SEED} {name}")
        lake.write(name, table[: rows // 2], table[rows // 2 :])
    lake.import_into(db, **gateway())
    return Differential(db, SEED, [ON])


@pytest.mark.parametrize(
    ("shape", "pattern"),
    [
        ("filtering", "WHERE"),
        ("ordering", "ORDER BY"),
        ("grouping", r"GROUP BY|COUNT\(|SUM\(|MIN\(|MAX\("),
        ("foreign_join", "JOIN|EXISTS"),
    ],
)
def test_random_queries(differential, shape, pattern):
    differential.check(getattr(differential.queries, shape), QUERIES, f"Flink SQL: .*({pattern})")


TESTS = [
    "c13 IN ('2024-02-29 12:00:00.000001', '1970-01-01', '1969-12-31 23:59:59.999999')",
    "c14 > '2024-02-29 12:00:00Z' AND c14 <= '2024-02-29 12:00:00.4Z'",
    "c14 = '1969-12-31 23:59:59.999999Z' OR c11 < '1970-01-01'",
    r"""c7 IN ('a ', '', 'ab', 'a\b', 'a''b', 'a"b', E'a\nb', '😀', '*/ \u0022')""",
    "c8 = 'a ' AND c7 <> 'a'",
    "c3 IN (1, 1.5, -0.01, 9999999999.99) AND c2 NOT IN (1, -9223372036854775808)",
    "c7 NOT IN ('a', ' ') AND c8 LIKE 'a%b'",
    "c7 NOT LIKE 'a%a' AND c8 LIKE '%'",
    "c7 < c8 OR c7 >= 'ab'",
    "c4 > c5 OR c5 = 99999999999999999999999999999999999999",
    "c2 / -7 < 0 OR c1 % -7 < 0 OR substr(c7, 2, 1) = ''",
    "extract(year FROM c11) = 1969 OR length(c7 || c8) = 1",
]


@pytest.mark.usefixtures("differential")
def test_awkward_constants(db):
    """As filters, which Flink also hands to the connector, and as values."""
    db.run("SET gravflink.flink_offload = on")
    counts = ", ".join(f"count(*) FILTER (WHERE {test})" for test in TESTS)
    queries = [f"SELECT * FROM @.a WHERE {test}" for test in TESTS[:6]]
    for query in [*queries, f"SELECT {counts} FROM @.a"]:
        plan = db.plan(query.replace("@", "remote"))
        assert is_whole(plan), plan
        assert "Filter:" not in plan
        assert db.same(query.replace("@", "remote"), query.replace("@", "copy")) > 0
