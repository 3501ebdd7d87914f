"""How IMPORT FOREIGN SCHEMA chooses and names tables and columns, whatever the wrapper."""

LONG = "n" * 63


def tables(db):
    return db.column(
        "SELECT foreign_table_name::text FROM information_schema.foreign_tables"
        ' ORDER BY foreign_table_name::text COLLATE "C"'
    )


def import_some(db, yt, choice):
    db.run("DROP SCHEMA IF EXISTS remote CASCADE; CREATE SCHEMA remote")
    db.run(f'IMPORT FOREIGN SCHEMA "{yt.path}" {choice} FROM SERVER yt INTO remote')
    return tables(db)


def test_limit_to_and_except_take_names_as_people_type_them(db, yt):
    for name in ["OrderLines", "users", "Users"]:
        yt.create_table(name, {"id": "int64"}, dynamic=False)
    yt.create_server(db)

    assert import_some(db, yt, "LIMIT TO (OrderLines)") == ["OrderLines"]
    assert import_some(db, yt, 'LIMIT TO ("OrderLines", users, users)') == ["OrderLines", "users"]
    assert import_some(db, yt, 'EXCEPT (orderlines, "Users", absent)') == ["users"]
    assert import_some(db, yt, "LIMIT TO (absent, users)") == ["users"]
    assert any('skipped remote table "absent"' in notice for notice in db.notices)


def test_long_and_reserved_names_stay_distinct_and_read_their_own_data(db, yt):
    columns = [LONG + "_first", LONG + "_second", "xmin", "a/b", "é" * 40]
    yt.create_table(LONG + "_a", dict.fromkeys(columns, "int64"), [range(5)], dynamic=False)
    yt.create_table(LONG + "_b", {"id": "int64"}, [[7]], dynamic=False)
    yt.create_table("m" * 70, {"id": "int64"}, [[8]], dynamic=False)
    yt.import_into(db)

    assert sorted(db.rows(f"TABLE remote.{name}") for name in tables(db)) == [
        [(0, 1, 2, 3, 4)],
        [(7,)],
        [(8,)],
    ]
    assert db.rows(f"TABLE remote.{'m' * 70}") == [(8,)]
    assert import_some(db, yt, f"LIMIT TO ({'m' * 70})") == ["m" * 63]


def test_a_renamed_local_column_or_table_still_reads_its_own(either):
    either.create("t", {"id": "int", "a": "int", "b": "int"}, [(1, 2, 3)], ["id"])
    either.import_all()
    either.db.run("""
        ALTER FOREIGN TABLE remote.t DROP b;
        ALTER FOREIGN TABLE remote.t RENAME a TO b;
        ALTER FOREIGN TABLE remote.t RENAME TO u""")
    assert either.db.rows("SELECT id, b, u::text FROM remote.u") == [(1, 2, "(1,2)")]


def test_a_clash_with_a_local_table_names_it_and_imports_nothing(db, yt):
    for name in "ab":
        yt.create_table(name, {"id": "int64"}, dynamic=False)
    yt.create_server(db)
    db.run("CREATE TABLE b ()")
    sql = f'IMPORT FOREIGN SCHEMA "{yt.path}" FROM SERVER yt INTO public'
    db.fails(sql, "42P07", 'importing remote table "b"')
    db.fails(sql + " OPTIONS (strings_as 'bytea')", "HV00D", 'meant "string_as"')
    assert tables(db) == []
