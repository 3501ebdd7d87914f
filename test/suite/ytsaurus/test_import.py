"""IMPORT FOREIGN SCHEMA of a directory."""

from support.ytsaurus import PAIRS, list_of


def tables(db):
    return db.column("SELECT foreign_table_name FROM information_schema.foreign_tables ORDER BY 1")


def test_tables_layouts_and_links(db, home):
    plain = home.create_table("plain", PAIRS, [(1, "plain")], key=["id"])
    home.create_table("flink/flink", PAIRS, [(1, "flink")], key=["id"])
    home.create_table("logs/2024-05-15", PAIRS, [(1, "a")], dynamic=False)
    home.create_table("logs/2024-05-16", PAIRS, [(1, "b")], dynamic=False)
    home.create_table("logs/backup", PAIRS, [(1, "stray")], dynamic=False)
    home.create_table("folder/other", PAIRS)
    home.client.link(plain, f"{home.path}/link")
    home.client.create("table", f"{home.path}/schemaless")
    home.import_into(db)

    assert tables(db) == ["flink", "link", "logs", "plain"]
    assert len(db.notices) == 1
    assert "schemaless" in db.notices[0]
    for table, values in {"flink": ["flink"], "link": ["plain"], "logs": ["a", "b"]}.items():
        assert db.column(f"SELECT v FROM remote.{table}") == values
    db.fails("INSERT INTO remote.logs VALUES (1, 'x')", "0A000", "partition_key")


def test_directory_of_partitions_is_one_table(db, home):
    for month in ("2024-04", "2024-05"):
        home.create_table(f"events/{month}", PAIRS, [(1, month)], key=["id"])
    db.import_schema(f"{home.path}/events/", "yt", "remote")
    assert db.column("SELECT v FROM remote.events WHERE id = 1") == ["2024-04", "2024-05"]


def test_odd_names(db, home):
    stem = "c" * 63
    columns = {"a/b": "int64", f"{stem}first": "int64", f"{stem}second": "int64", "x]": "int64"}
    home.create_table("OrderLines", columns, [(1, 2, 3, 4)], key=["a/b"])
    home.create_table(r"a\@b \/ \[c]", PAIRS, [(1, "odd")], dynamic=False)
    home.create_table("unwanted", PAIRS)
    db.run(
        f'IMPORT FOREIGN SCHEMA "{home.path}" LIMIT TO ("OrderLines", "a@b / [c]")'
        " FROM SERVER yt INTO public"
    )
    assert len(tables(db)) == 2
    assert db.rows('SELECT * FROM "OrderLines"') == [(1, 2, 3, 4)]
    assert db.rows('SELECT * FROM "a@b / [c]"') == [(1, "odd")]


def test_options_and_nullability(db, home):
    long = "d" * 70
    columns = {"s": {"type_name": "string"}, "u": "utf8", "l": list_of("string")}
    home.create_table(f"{long}/t", columns, [("a\0b", "u", ["x"])], dynamic=False)
    db.import_schema("any", "yt", "remote", path=f"{home.path}/{long}", string_as="BYTEA")
    assert db.rows("SELECT * FROM remote.t") == [(b"a\0b", "u", [b"x"])]
    assert db.column(
        "SELECT attnotnull FROM pg_attribute WHERE attrelid = 'remote.t'::regclass AND attnum > 0"
    ) == [True, False, True]


def test_bad_directories(db, home):
    table = home.create_table("t", PAIRS)
    for path, hint in [(f"{home.path}/none", "Check the path"), (table, "LIMIT TO"), ("tmp", "//")]:
        db.fails(f'IMPORT FOREIGN SCHEMA "{path}" FROM SERVER yt INTO public', "HV00Q", hint)


def test_subdirectories_are_read_concurrently(db, steered):
    for i in range(8):
        steered.create_table(f"t{i}/t{i}", PAIRS, dynamic=False)
    steered.control.clear_log()
    steered.control.latency(0.1)
    steered.import_into(db)
    assert len(tables(db)) == 8
    assert steered.control.counts()["peak_in_flight"] > 1


def test_a_column_of_an_unknown_type_is_skipped(db, steered):
    steered.create_table("t", PAIRS, [(1, "a")], key=["id"])
    columns = "[{name=id;type=int64};{name=v;type_v3={type_name=list;item=tz_date}}]"
    listing = f"{{value=[<type=table;schema={columns}>t]}}"
    steered.control.fault("status", path="/list", status=200, body=listing)
    steered.import_into(db)
    assert "tz_date" in db.notices[0]
    assert db.rows("SELECT * FROM remote.t") == [(1,)]
