"""Random queries over awkward values give the local answer, however they are planned.

DIFFERENTIAL_SEED and DIFFERENTIAL_QUERIES choose other and more queries.
"""

import datetime as dt
import os
import random
from decimal import Decimal

import pyarrow as pa
import pytest

from support.differential import Differential
from support.lake import Lake

SEED = int(os.environ.get("DIFFERENTIAL_SEED", "1"))
QUERIES = int(os.environ.get("DIFFERENTIAL_QUERIES", "60"))


def signed(bits):
    return [0, 1, 2, 3, -1, 7, 2 ** (bits - 1) - 1, -(2 ** (bits - 1))]


def unsigned(bits):
    return [0, 1, 2, 3, 2 ** (bits - 1), 2**bits - 1]


SMALL = [0, 1, 2, 3, 5, 8, -4]
LATIN = ["", " ", "a", "A", "a ", "a\t", "ab", "B", "á", "ß", "ss", "a%b", "a\\b", "a'b", "!", "1"]
TEXTS = [*LATIN, "😀", "😁", "\uffff", "?"]
BYTES = [b"", b"\0", b"a", b"a\0", b"a ", b"A", b"\xff"]
DECIMALS = ["0", "1", "1.5", "-0.01", "2", "9999999999.99", "-9999999999.99"]
FLOATS = [0.0, -0.0, 0.1, 1.5, -1.5, 16777216.0, 3e38]
NOT_FINITE = [float("nan"), float("inf"), float("-inf")]
DAYS = ["1000-01-01", "1969-12-31", "1970-01-01", "2024-02-29", "2024-03-01", "9999-12-31"]
INSTANTS = ["1970-01-01 00:00:01", "2024-02-28 15:00:00", "2024-02-29 12:00:00", "2038-01-19"]
MOMENTS = [*DAYS, "2024-02-29 12:00:00.4", "1969-12-31 23:59:59.999999"]
ENDLESS = ["infinity", "-infinity", "0044-03-15 BC"]
NOON = 1709208000

COLUMNS = {
    "postgres": [
        ("smallint", signed(16)),
        ("int", SMALL),
        ("int", signed(32)),
        ("bigint", signed(64)),
        ("numeric(12,2)", [*DECIMALS, "NaN"]),
        ("numeric", ["1.50", "2", "1e-40", "1e70", "Infinity", "NaN"]),
        ("real", FLOATS + NOT_FINITE),
        ("double precision", FLOATS + NOT_FINITE),
        ("text", TEXTS),
        ('varchar(9) COLLATE "C"', TEXTS),
        ('text COLLATE "sv-x-icu"', TEXTS),
        ("text COLLATE case_blind", TEXTS),
        ("char(4)", TEXTS),
        ("mood", ["a", "B", "A"]),
        ("bytea", BYTES),
        ("boolean", [True, False]),
        ("date", DAYS + ENDLESS),
        ("timestamp", MOMENTS + ENDLESS),
        ("timestamptz", INSTANTS + ENDLESS),
        ("time", ["00:00", "12:00:00.5", "24:00"]),
        ("uuid", ["0" * 32, "f" * 32, "a0" * 16]),
        ("jsonb", ["null", "1"]),
    ],
    "mysql": [
        ("tinyint(1)", signed(8)),
        ("smallint", signed(16)),
        ("int", SMALL),
        ("int", signed(32)),
        ("int unsigned", unsigned(32)),
        ("bigint", signed(64)),
        ("bigint unsigned", unsigned(64)),
        ("decimal(12,2)", DECIMALS),
        ("decimal(38,30)", ["1.5", "2", "1e-30", "-1e-30", "99999999"]),
        ("float", FLOATS),
        ("double", FLOATS),
        ("varchar(9) COLLATE utf8mb4_general_ci", TEXTS),
        ("varchar(9) COLLATE utf8mb4_bin", TEXTS),
        ("varchar(9) COLLATE latin1_german2_ci", LATIN),
        ("text", [*TEXTS, "a" * 2000 + "b", "a" * 2000 + "c"]),
        ("char(4)", TEXTS),
        ("enum('b', 'a', '1')", ["a", "b", "1"]),
        ("varbinary(4)", BYTES),
        ("bit(1)", [0, 1]),
        ("date", DAYS),
        ("date", [*DAYS, "0000-00-00", "2024-00-09"]),
        ("datetime(6)", MOMENTS),
        ("datetime", DAYS + INSTANTS),
        ("timestamp NULL", INSTANTS),
        ("time(1)", ["00:00", "12:00:00.5"]),
        ("year", [1901, 2024]),
    ],
    "ytsaurus": [
        ("int8", signed(8)),
        ("int16", signed(16)),
        ("int32", SMALL),
        ("int32", signed(32)),
        ("int64", signed(64)),
        ("uint8", unsigned(8)),
        ("uint32", unsigned(32)),
        ("uint64", unsigned(64)),
        ("double", FLOATS + NOT_FINITE),
        ("utf8", TEXTS),
        ("string", TEXTS),
        ("boolean", [True, False]),
        ("date", [0, 1, 19782, 19783, 49672]),
        ("datetime", [0, 1, NOON, NOON + 1]),
        ("timestamp", [0, 1, NOON * 10**6, NOON * 10**6 + 400_000]),
        ("interval", [0, -1, 10**6]),
    ],
}

PREPARATION = {
    "postgres": """
        CREATE TYPE mood AS ENUM ('a', 'B', 'A');
        CREATE COLLATION case_blind
            (provider = icu, locale = 'und-u-ks-level1', deterministic = false)""",
    "mysql": "SET sql_mode = ''",
}


def create_tables(source):
    """Only some columns have an index, since a remote may compare differently through one."""
    columns = COLUMNS[source.family]
    types = {"id": "int"} | {f"c{n}": kind for n, (kind, _) in enumerate(columns)}
    pick = random.Random(SEED).choice
    if source.family in PREPARATION:
        source.remote.run(PREPARATION[source.family])
    for table in "ab":
        rows = [[n, *(pick([*values, None]) for _, values in columns)] for n in range(40)]
        source.create(table, types, rows)
    if source.kind != "ytsaurus":
        for table in "ab":
            indexed = [name for name, kind in types.items() if kind != "text" and name != "id"]
            for name in indexed[table == "a" :: 1 + (table == "a")]:
                source.remote.run(f"CREATE INDEX {table}_{name} ON {table} ({name})")


def prepare(source):
    create_tables(source)
    source.remote.import_into(source.db)
    assert source.db.notices == []
    if source.family == "mysql":
        for table in "ab":
            source.db.run(f"ALTER FOREIGN TABLE remote.{table} OPTIONS (zero_dates 'null')")
    return Differential(source.db, SEED)


def test_values_at_the_edges(source):
    prepare(source).check_edges()


def test_random_changes(database):
    prepare(database).check_changes(QUERIES * 2)


@pytest.mark.all_versions
def test_random_queries(source):
    differential = prepare(source)
    queries = differential.queries
    pushed_joins = [] if source.kind == "ytsaurus" else [r"Remote.* JOIN "]

    differential.check(queries.filtering, QUERIES * 3, r"Remote.* WHERE ")
    differential.check(queries.ordering, QUERIES, r"Remote.* ORDER BY .* LIMIT ")
    differential.check(queries.grouping, QUERIES, r"Remote.* GROUP BY ")
    differential.check(queries.local_join, QUERIES, "Lookup Join")
    differential.check(queries.foreign_join, QUERIES, *pushed_joins)


LAKE_COLUMNS = [
    (pa.int32(), SMALL),
    (pa.int32(), signed(32)),
    (pa.int64(), signed(64)),
    (pa.decimal128(12, 2), [Decimal(text) for text in DECIMALS]),
    (pa.decimal128(38, 30), [Decimal(text) for text in ("1.5", "2", "1e-30", "-99999999")]),
    (pa.float32(), FLOATS + NOT_FINITE),
    (pa.float64(), FLOATS + NOT_FINITE),
    (pa.string(), TEXTS),
    (pa.binary(), BYTES),
    (pa.bool_(), [True, False]),
    (pa.date32(), [dt.date.fromisoformat(text) for text in DAYS]),
    (pa.timestamp("us"), [dt.datetime.fromisoformat(text) for text in DAYS + INSTANTS]),
    (pa.timestamp("us", "UTC"), [0, -1, NOON * 10**6, NOON * 10**6 + 400_000]),
    (pa.time64("us"), [0, 43_200_500_000]),
]


def test_random_queries_on_the_lake(db, metalake, warehouse, remotes_cleanup):
    """Files and row groups are tiny, so that their statistics often decide."""
    lake = remotes_cleanup.enter_context(Lake(metalake, warehouse))
    pick = random.Random(SEED).choices
    for table in "ab":
        columns = {
            f"c{n}": pa.array(pick([*values, None], k=40), kind)
            for n, (kind, values) in enumerate(LAKE_COLUMNS)
        }
        rows = pa.table({"id": pa.array(range(40), pa.int32())} | columns)
        lake.write(table, rows[:1], rows[1:4], rows[4:], group_rows=3)
    lake.import_into(db)
    differential = Differential(db, SEED)
    queries = differential.queries

    differential.check(queries.filtering, QUERIES * 3)
    differential.check(queries.ordering, QUERIES)
    differential.check(queries.grouping, QUERIES * 3, "Aggregation")
    differential.check(queries.local_join, QUERIES, "Lookup Join")
    differential.check(queries.foreign_join, QUERIES)
