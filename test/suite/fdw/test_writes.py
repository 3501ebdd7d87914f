"""The rules of writing that hold for every source."""

import pytest

pytestmark = pytest.mark.all_versions


@pytest.fixture
def stock(either):
    either.create("t", {"id": "int", "v": "int"}, [(1, 10), (2, 20)], ["id"])
    either.import_all()
    return either


def contents(db):
    return db.rows("SELECT * FROM remote.t ORDER BY id")


def test_a_row_that_a_join_brings_twice_changes_once(stock):
    twice = "(VALUES (1), (1), (2), (2), (2)) w(id) WHERE w.id = t.id"
    assert stock.db.run(f"UPDATE remote.t SET v = v + 1 FROM {twice}").rowcount == 2
    assert contents(stock.db) == [(1, 11), (2, 21)]
    assert sorted(stock.db.column(f"DELETE FROM remote.t USING {twice} RETURNING v")) == [11, 21]


def test_read_only_mappings_and_tables_refuse_every_write(stock):
    db = stock.db
    server = db.value("SELECT srvname FROM pg_foreign_server")
    writes = [
        "INSERT INTO remote.t VALUES (3, 30)",
        "UPDATE remote.t SET v = 0",
        "DELETE FROM remote.t",
        "TRUNCATE remote.t",
    ]
    db.run(f"ALTER SERVER {server} OPTIONS (ADD updatable 'false')")
    for sql in writes:
        db.fails(sql, "55000", "updatable")
    db.run("ALTER FOREIGN TABLE remote.t OPTIONS (ADD updatable 'true')")
    db.run(f"ALTER USER MAPPING FOR CURRENT_USER SERVER {server} OPTIONS (ADD read_only 'on')")
    for sql in writes:
        db.fails(sql, "25006", "read_only")
    assert contents(db) == [(1, 10), (2, 20)]


def test_writes_are_refused_where_a_later_abort_could_not_undo_them(stock):
    db = stock.db
    db.run("BEGIN ISOLATION LEVEL SERIALIZABLE")
    assert len(contents(db)) == 2
    db.fails("DELETE FROM remote.t", "0A000", "serializable")
    db.run("ROLLBACK; BEGIN; DELETE FROM remote.t")
    db.fails("PREPARE TRANSACTION 'p'", "0A000", "cannot prepare")
    assert len(contents(db)) == 2


def test_an_upsert_needs_the_update_privilege(stock):
    db = stock.db
    role = db.create_role()
    server, options = db.rows("SELECT srvname, umoptions FROM pg_user_mappings")[0]
    mapping = ", ".join("{} '{}'".format(*option.split("=", 1)) for option in options)
    db.run(f"""
        CREATE USER MAPPING FOR {role} SERVER {server} OPTIONS ({mapping});
        GRANT USAGE ON SCHEMA remote TO {role}; GRANT INSERT ON remote.t TO {role}""")
    writer = db.another(role)
    writer.fails("INSERT INTO remote.t VALUES (1, 0)", "42501", "UPDATE privilege")
    writer.run("INSERT INTO remote.t VALUES (1, 0), (3, 30) ON CONFLICT DO NOTHING")
    db.run(f"GRANT UPDATE ON remote.t TO {role}")
    writer.run("INSERT INTO remote.t VALUES (2, 0)")
    assert contents(db) == [(1, 10), (2, 0), (3, 30)]


def test_a_row_cannot_leave_its_foreign_partition_unnoticed(stock):
    db = stock.db
    db.run("""
        CREATE TABLE parent (id int, v int) PARTITION BY RANGE (v);
        ALTER TABLE parent ATTACH PARTITION remote.t FOR VALUES FROM (0) TO (100);
        CREATE TABLE high PARTITION OF parent FOR VALUES FROM (100) TO (200);
        INSERT INTO parent VALUES (3, 30), (4, 140)""")
    db.fails("UPDATE parent SET v = 150 WHERE id = 1", "23514", "partition constraint")
    db.run("UPDATE parent SET v = 40 WHERE v >= 100")
    assert contents(db) == [(1, 10), (2, 20), (3, 30), (4, 40)]


def test_a_commit_that_fails_after_another_says_what_landed(db, postgres, private_yt):
    postgres.run("CREATE TABLE a (id int)")
    postgres.import_into(db)
    private_yt.create_table("b", {"id": "int64", "v": "int64"}, key=["id"])
    private_yt.import_into(db)
    private_yt.control.fault("error", path="commit_transaction", error={"code": 901})

    db.run("BEGIN; INSERT INTO remote.a VALUES (1); INSERT INTO remote.b VALUES (1)")
    db.fails("COMMIT", "2D000", r"(?s)only in part.*Already permanent: all changes to ")
    assert (db.rows("TABLE remote.a"), db.rows("TABLE remote.b")) == ([(1,)], [])
