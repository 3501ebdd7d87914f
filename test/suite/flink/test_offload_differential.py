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
from support.offload import gateway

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


@pytest.mark.parametrize(
    ("shape", "pattern"),
    [
        ("filtering", "WHERE"),
        ("ordering", "ORDER BY"),
        ("grouping", r"GROUP BY|COUNT\(|SUM\(|MIN\(|MAX\("),
        ("foreign_join", "JOIN|EXISTS"),
    ],
)
def test_random_queries(db, lake, shape, pattern):
    for name, rows in {"a": 60, "b": 30}.items():
        table = random_table(rows, f"{SEED} {name}")
        lake.write(name, table[: rows // 2], table[rows // 2 :])
    lake.import_into(db, **gateway())
    differential = Differential(db, SEED, [ON])
    differential.check(getattr(differential.queries, shape), QUERIES, f"Flink SQL: .*({pattern})")
