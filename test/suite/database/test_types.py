"""Each type is imported exactly, read as the database's own client wrote it, and written back."""

import pytest

POSTGRES_VALUES = {
    "boolean": ["true", "false"],
    "smallint": ["-32768", "32767"],
    "integer": ["-2147483648"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "real": ["NaN", "-0", "1.1754944e-38"],
    "double precision": ["-Infinity", "0.1"],
    "numeric": ["NaN", "1e-40", "123456789012345678901234567890123456789012.50"],
    "numeric(7,3)": ["-0.001"],
    "text": ["", "é漢😀", "'\\"],
    "character(3)": ["a"],
    "character varying(3)": ["a  "],
    "bytea": ["\\x610062"],
    "date": ["infinity", "4713-01-01 BC"],
    "timestamp(3) without time zone": ["-infinity", "2024-02-29 01:02:03.456"],
    "timestamp with time zone": ["2024-06-01 12:00:00+00"],
    "time without time zone": ["24:00:00"],
    "time with time zone": ["01:02:03+05:30"],
    "interval": ["1 year -2 days 00:00:00.5"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "json": ['{"é":  1, "é": 2}'],
    "jsonb": ['{"é": [1.50]}'],
    "inet": ["::1/64"],
    "bit(3)": ["101"],
    "int4range": ["[1,5)"],
    "integer[]": ["{}", "[0:1][1:1]={{1},{NULL}}"],
    "text[]": ['{é,"a,b",NULL}'],
}

# The remote type, the imported one, and values as MySQL and as PostgreSQL spell them.
MYSQL_VALUES = [
    ("tinyint(1)", "smallint", ["7", "-128"]),
    ("tinyint unsigned", "smallint", ["255"]),
    ("smallint unsigned", "integer", ["65535"]),
    ("mediumint", "integer", ["-8388608"]),
    ("int unsigned", "bigint", ["4294967295"]),
    ("bigint", "bigint", ["-9223372036854775808"]),
    ("bigint unsigned", "numeric(20,0)", ["18446744073709551615"]),
    ("decimal(12,2)", "numeric(12,2)", ["-12.34", "0.00"]),
    ("decimal(38,0)", "numeric(38,0)", ["-" + "9" * 38]),
    ("float", "real", ["1.2345678", "-3e+38"]),
    ("double", "double precision", ["0.1", "5e-324"]),
    ("bit(1)", "boolean", [("b'1'", "true"), ("b'0'", "false")]),
    ("bit(9)", "bit(9)", [("257", "100000001")]),
    ("bit(64)", "bit(64)", [("18446744073709551615", "1" * 64)]),
    ("char(3)", "character(3)", ["a"]),
    ("varchar(5)", "character varying(5)", ["", "é漢😀 "]),
    ("varchar(5) character set latin1", "character varying(5)", ["é"]),
    ("longtext", "text", [("'''\\\\'", "'\\")]),
    ("binary(3)", "bytea", [("x'610062'", "\\x610062")]),
    ("blob", "bytea", [("x''", ""), ("x'ff00'", "\\xff00")]),
    ("enum('a','it''s')", "text", ["it's"]),
    ("set('a','b')", "text", ["", "a,b"]),
    ("date", "date", ["0001-01-01", "9999-12-31"]),
    ("datetime(6)", "timestamp(6) without time zone", ["1969-12-31 23:59:59.999999"]),
    ("datetime", "timestamp(0) without time zone", ["2024-03-10 00:00:00"]),
    (
        "timestamp(3) null",
        "timestamp(3) with time zone",
        [("'2024-06-01 12:00:00.5'", "2024-06-01 12:00:00.5+00")],
    ),
    ("time(1)", "time(1) without time zone", ["00:00:00", "23:59:59.9", "24:00:00"]),
    ("year", "smallint", ["2155"]),
]


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def imported_types(db):
    return db.column(
        """SELECT format_type(atttypid, atttypmod) FROM pg_attribute
           WHERE attrelid = 'remote.t'::regclass AND attnum > 1 ORDER BY attnum"""
    )


def create_and_fill(run, table, types, values):
    """A column for each type, and a row for each value, with NULL in the other columns."""
    columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(types))
    run(f"CREATE TABLE {table} (id int PRIMARY KEY, {columns})")
    cells = [(i, value) for i, some in enumerate(values) for value in some]
    for key, (i, value) in enumerate(cells):
        run(f"INSERT INTO {table} (id, c{i}) VALUES ({key}, {value})")


def check_round_trips(db, remote):
    """By each route of reading and writing. The remote's client must see what it first wrote."""
    whole = "SELECT t::text FROM t ORDER BY id" if remote.is_postgres else "SELECT * FROM t"
    original = remote.rows(whole)
    columns = db.value(
        "SELECT count(*) - 1 FROM jsonb_object_keys((SELECT to_jsonb(e) FROM expected e LIMIT 1))"
    )
    assert db.same("SELECT * FROM remote.t", "SELECT * FROM expected") == len(original)
    db.same("SELECT * FROM remote.t WHERE id = ANY (ARRAY(TABLE ids))", "SELECT * FROM expected")
    assignments = ", ".join(f"c{i} = e.c{i}" for i in range(columns))
    for write in (
        "TRUNCATE remote.t; INSERT INTO remote.t SELECT * FROM expected",
        "TRUNCATE remote.t; INSERT INTO remote.t SELECT * FROM expected ON CONFLICT DO NOTHING",
        f"""TRUNCATE remote.t; INSERT INTO remote.t (id) SELECT id FROM expected;
            UPDATE remote.t SET {assignments} FROM expected e WHERE e.id = t.id""",
    ):
        db.run(write)
        assert remote.rows(whole) == original
    db.same("INSERT INTO remote.t SELECT * FROM expected RETURNING *", "SELECT * FROM expected")


@pytest.mark.all_versions
def test_postgres_types(db, postgres):
    values = [[quoted(value) for value in some] for some in POSTGRES_VALUES.values()]
    create_and_fill(postgres.run, "t", POSTGRES_VALUES, values)
    create_and_fill(db.run, "expected", POSTGRES_VALUES, values)
    db.run("CREATE TABLE ids AS SELECT id FROM expected; SET TimeZone = 'Asia/Tokyo'")
    postgres.import_into(db)
    assert imported_types(db) == list(POSTGRES_VALUES)
    check_round_trips(db, postgres)

    db.run("ALTER FOREIGN TABLE remote.t OPTIONS (upsert 'false'); TRUNCATE remote.t")
    db.run("INSERT INTO expected (id) SELECT generate_series(1000, 1200)")
    db.run("INSERT INTO remote.t SELECT * FROM expected")
    db.same("SELECT * FROM remote.t", "SELECT * FROM expected")


@pytest.mark.all_versions
def test_mysql_types(db, any_mysql):
    remote_types, local_types, values = zip(*MYSQL_VALUES, strict=True)
    theirs = [[v[0] if isinstance(v, tuple) else quoted(v) for v in some] for some in values]
    ours = [[quoted(v[1] if isinstance(v, tuple) else v) for v in some] for some in values]
    create_and_fill(any_mysql.run, "t", remote_types, theirs)
    create_and_fill(db.run, "expected", local_types, ours)
    db.run("CREATE TABLE ids AS SELECT id FROM expected; SET TimeZone = 'Asia/Tokyo'")
    any_mysql.import_into(db)
    assert imported_types(db) == list(local_types)
    check_round_trips(db, any_mysql)


def test_types_that_only_the_remote_postgres_knows(db, postgres):
    postgres.run(
        """CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE TYPE pair AS (a int, b text);
           CREATE DOMAIN short AS varchar(2); CREATE DOMAIN shorter AS short CHECK (VALUE <> 'no');
           CREATE TABLE t (id serial PRIMARY KEY, m mood, ms mood[], p pair, s shorter)"""
    )
    postgres.import_into(db)
    assert imported_types(db) == ["text", "text[]", "text", "character varying(2)"]
    db.run("INSERT INTO remote.t (m, p, s) VALUES ('ok', '(1,x)', 'ab'), ('sad', '(,)', NULL)")
    db.run("UPDATE remote.t SET ms = ARRAY[m, 'ok'] WHERE random() >= 0")
    assert db.rows("SELECT * FROM remote.t WHERE p IS NOT NULL ORDER BY m") == [
        (1, "ok", ["ok", "ok"], "(1,x)", "ab"),
        (2, "sad", ["sad", "ok"], "(,)", None),
    ]
    db.fails("INSERT INTO remote.t (s) VALUES ('no')", "23514")
    db.fails("INSERT INTO remote.t (m) VALUES ('glad')", "22P02", "glad")


def test_spatial_and_json_columns(db, any_mysql):
    any_mysql.run("CREATE TABLE t (id int PRIMARY KEY, g point, j json)")
    any_mysql.run("""INSERT INTO t VALUES (1, point(1, 2), '{"é": [1.5]}')""")
    any_mysql.import_into(db)
    db.run("INSERT INTO remote.t SELECT 2, g, j FROM remote.t")
    assert any_mysql.rows("SELECT st_astext(g) FROM t") == [("POINT(1 2)",)] * 2
    assert db.column("SELECT j::jsonb FROM remote.t") == [{"é": [1.5]}] * 2


def test_columns_declared_by_hand(db, any_mysql):
    any_mysql.run("CREATE TABLE t (id int PRIMARY KEY, f tinyint(1), b bit(9), d time, c char(3))")
    any_mysql.run("INSERT INTO t VALUES (1, 1, 257, '-838:59:59', 'a'), (2, 7, 0, '1:00', '')")
    any_mysql.import_into(db)
    db.fails("SELECT d FROM remote.t", "22008", "Declare the column as interval")
    db.run(
        """ALTER FOREIGN TABLE remote.t ALTER f TYPE boolean, ALTER b TYPE int,
           ALTER d TYPE interval, ALTER c TYPE text"""
    )
    db.run("INSERT INTO remote.t SELECT 3, f, b, d, c FROM remote.t WHERE id = 1")
    assert db.rows("SELECT f, b, d::text, c FROM remote.t WHERE id = 3") == [
        (True, 257, "-838:59:59", "a")
    ]
    db.fails("SELECT f FROM remote.t", "22003", '(?s)value 7 .*column "f"')
    db.fails("INSERT INTO remote.t (id, c) VALUES (4, 'a ')", "22000", "cut off")
    db.fails("INSERT INTO remote.t (id, d) VALUES (4, '0.5 s')", "22000", "fraction")


def test_zero_dates(db, any_mysql):
    any_mysql.run("SET sql_mode = ''; CREATE TABLE t (id int, d date, ts datetime)")
    any_mysql.run(
        """INSERT INTO t VALUES (1, '0000-00-00', '2024-01-00 01:00:00'), (2, '2024-00-09', NULL),
           (3, '2024-01-09', '2024-01-09'), (4, NULL, '0000-00-00')"""
    )
    any_mysql.import_into(db)
    db.fails("SELECT d FROM remote.t", "22008", '(?s)0000-00-00.*zero_dates.*column "d"')
    db.run("ALTER FOREIGN TABLE remote.t OPTIONS (zero_dates 'null')")
    assert db.rows("SELECT count(d::text), count(ts::text) FROM remote.t") == [(1, 1)]
    assert db.column("SELECT id FROM remote.t WHERE d IS NULL ORDER BY 1") == [1, 2, 4]
    assert db.column("SELECT id FROM remote.t WHERE ts < '2025-01-01'") == [3]


@pytest.mark.parametrize("kind", ["datetime", "timestamp NULL"])
def test_a_change_stops_at_a_zero_date(db, any_mysql, kind):
    any_mysql.run(f"SET sql_mode = ''; CREATE TABLE t (id int PRIMARY KEY, a {kind}, b {kind})")
    any_mysql.run("INSERT INTO t VALUES (1, NULL, NULL), (2, 0, NULL)")
    any_mysql.import_into(db)
    db.fails("DELETE FROM remote.t WHERE a < '2000-01-01'", "22008", "`a`.*zero_dates")
    db.fails("UPDATE remote.t SET b = a", "22008", "`a`.*zero_dates")
    db.run("UPDATE remote.t SET a = '1999-01-01' WHERE id = 2")
    assert db.run("DELETE FROM remote.t WHERE a < '2000-01-01'").rowcount == 1


def test_zero_dates_in_a_column_that_is_not_null(db, mariadb):
    mariadb.run("SET sql_mode = ''; CREATE TABLE t (d date NOT NULL); INSERT INTO t VALUES (0)")
    mariadb.import_into(db, zero_dates="null")
    assert db.column("SELECT d FROM remote.t WHERE d IS NULL") == [None]


def test_a_long_value_among_short_ones(db, remote):
    remote.run(f"CREATE TABLE t (id int, s {'text' if remote.is_postgres else 'longtext'})")
    remote.run("INSERT INTO t VALUES (1, 'a'), (2, repeat('é', 1000000)), (3, 'b')")
    remote.import_into(db)
    db.run("INSERT INTO remote.t SELECT id + 3, s FROM remote.t")
    lengths = db.column("SELECT length(s) FROM remote.t ORDER BY id")
    assert lengths == [1, 1000000, 1] * 2


def test_a_zero_byte_in_text_is_an_error(db, any_mysql):
    any_mysql.run("CREATE TABLE t (s text); INSERT INTO t VALUES (x'610062')")
    any_mysql.import_into(db)
    db.fails("SELECT s FROM remote.t", match='column "s"')


def test_time_zones_shift_nothing(db, remote):
    instant = "timestamptz" if remote.is_postgres else "timestamp NULL"
    plain = "timestamp" if remote.is_postgres else "datetime"
    remote.run(f"CREATE TABLE t (i {instant}, p {plain}, d date)")
    remote.import_into(db)
    db.run("SET TimeZone = 'Asia/Tokyo'")
    db.run("INSERT INTO remote.t VALUES ('2024-06-01 12:00+00', '2024-06-01 12:00', '2024-06-01')")
    assert [str(value)[:19] for value in remote.rows("SELECT * FROM t")[0]] == [
        "2024-06-01 12:00:00",
        "2024-06-01 12:00:00",
        "2024-06-01",
    ]
    found = db.rows("SELECT i::text, p::text FROM remote.t WHERE i = '2024-06-01 21:00'")
    assert found == [("2024-06-01 21:00:00+09", "2024-06-01 12:00:00")]


@pytest.mark.parametrize(
    ("encoding", "client"), [("LATIN1", "UTF8"), ("LATIN1", "LATIN1"), ("UTF8", "LATIN1")]
)
def test_other_encodings(cluster, remote, encoding, client):
    remote.run("CREATE TABLE t (s varchar(9) PRIMARY KEY, é json)")
    remote.run("""INSERT INTO t VALUES ('é', '"ü"')""")
    with cluster.session(f"TEMPLATE template0 ENCODING {encoding} LOCALE 'C'") as db:
        db.run(f"SET client_encoding = {client}")
        remote.import_into(db)
        db.run("INSERT INTO remote.t SELECT s || 'ß', é FROM remote.t WHERE s = 'é'")
        assert db.rows("SELECT s, é::text FROM remote.t WHERE s = 'éß'") == [("éß", '"ü"')]
    assert remote.value("SELECT count(*) FROM t WHERE s = 'éß'") == 1


def test_awkward_names(db, remote):
    mark = '"' if remote.is_postgres else "`"
    names = ["a/b", "it's ? $1 @1 #", 'q"`', "x" * 62 + "1"]
    spelled = [mark + name.replace(mark, mark * 2) + mark for name in names]
    columns = ", ".join(f"{name} int" for name in spelled)
    remote.run(f"CREATE TABLE {mark}OrderLines{mark} ({columns}, PRIMARY KEY ({spelled[1]}))")
    remote.import_into(db)
    db.run('INSERT INTO remote."OrderLines" VALUES (1, 2, 3, 4), (5, 2, 7, 8)')
    db.run('UPDATE remote."OrderLines" SET "a/b" = 6 WHERE random() >= 0')
    assert db.rows('SELECT * FROM remote."OrderLines" WHERE "it\'s ? $1 @1 #" = 2') == [
        (6, 2, 7, 8)
    ]
