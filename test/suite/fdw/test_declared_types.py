"""A column may be declared with any type that its values fit."""

import pytest

CASES = [
    # remote type, remote value, declared type, and its text or the SQLSTATE of a refusal
    ("bigint", "-32768", "smallint", "-32768"),
    ("bigint", "2147483648", "int", "22003"),
    ("smallint", "1", "boolean", "true"),
    ("smallint", "7", "boolean", "22000"),
    ("boolean", "true", "int", "1"),
    ("bigint", "9007199254740993", "float8", "22003"),
    ("int", "5", "numeric(3,1)", "5.0"),
    ("numeric", "1.00", "int", "1"),
    ("numeric", "1.5", "int", "22003"),
    ("numeric", "1.25", "numeric(3,1)", "22003"),
    ("float8", "0.1234567890123456", "numeric", "0.1234567890123456"),
    ("float8", "0.1", "float4", "22003"),
    ("text", "'abcd'", "varchar(3)", "22001"),
    ("text", "'ab   '", "varchar(3)", "22000"),
    ("text", "'12'", "int", "12"),
    ("text", "'twelve'", "int", "22P02"),
    ("text", "'é'", "bytea", "\\xc3a9"),
    ("bytea", "'\\xc3a9'", "text", "é"),
    ("bytea", "'\\x610062'", "text", "22021"),
    ("timestamp", "'2024-05-16 12:00'", "timestamptz", "2024-05-16 21:00:00+09"),
    ("timestamp", "'2024-05-16 12:00:00.5'", "timestamp(0)", "22000"),
    ("timestamp", "'2024-05-16 12:00'", "date", "22000"),
    ("timestamp", "'2024-05-16'", "date", "2024-05-16"),
    ("int[]", "'{1,NULL}'", "bigint[]", "{1,NULL}"),
    ("int", "3", "positive", "3"),
    ("int", "-3", "positive", "23514"),
]


@pytest.mark.all_versions
def test_values_come_through_unchanged_or_are_refused_by_column(db, postgres):
    columns = ", ".join(f"({case[1]})::{case[0]} AS c{n}" for n, case in enumerate(CASES))
    postgres.run(f"CREATE TABLE t AS SELECT {columns}")
    postgres.import_into(db)
    db.run("CREATE DOMAIN positive AS int CHECK (VALUE > 0); SET timezone = 'Asia/Tokyo'")

    for n, (_, _, declared, expected) in enumerate(CASES):
        db.run(f"ALTER FOREIGN TABLE remote.t ALTER c{n} TYPE {declared}")
        sql = f"SELECT c{n}::text FROM remote.t"
        if expected[:2] in ("22", "23") and len(expected) == 5:
            db.fails(sql, expected, f'column "c{n}" of foreign table "t"')
        else:
            assert db.value(sql) == expected, CASES[n]


def test_a_write_that_the_remote_type_would_round_is_refused(db, postgres):
    postgres.run("CREATE TABLE t (n smallint, d numeric(4,1))")
    postgres.import_into(db)
    db.run("ALTER FOREIGN TABLE remote.t ALTER n TYPE bigint, ALTER d TYPE numeric")
    db.fails("INSERT INTO remote.t VALUES (32768, 1)", "22003", 'column "n"')
    db.fails("INSERT INTO remote.t VALUES (1, 1.25)", "22003", 'column "d"')
    assert db.rows("INSERT INTO remote.t VALUES (1, 2.50) RETURNING n, d::text") == [(1, "2.5")]


def test_not_null_is_checked_on_read_and_write(either):
    either.create("t", {"id": "int", "v": "int"}, [(1, None)], ["id"])
    either.import_all()
    either.db.run("ALTER FOREIGN TABLE remote.t ALTER v SET NOT NULL")
    either.db.fails("SELECT v FROM remote.t", "23502", 'column "v" of foreign table "t"')
    either.db.fails("INSERT INTO remote.t VALUES (2, NULL)", "23502", 'column "v"')
