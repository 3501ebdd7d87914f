"""gravflink.stat_tables."""

import pytest

from support.cached import USERS, add_options

WRITTEN = "ARRAY[rows_committed, rows_failed]"
TRACKED = "ARRAY[last_tracked, max_tracked]"


@pytest.mark.all_versions
def test_reads_and_writes_of_all_sessions_add_up(db, any_users):
    for session in (db, db.another()):
        session.run("SELECT * FROM remote.users")
    assert any_users.table_stat("rows_read") == 2 * USERS
    assert any_users.table_stat("bytes_received") > 0
    assert any_users.table_stat("last_commit") is None

    requests, before = any_users.table_stat("requests"), db.value("SELECT now()")
    db.run("INSERT INTO remote.users VALUES (201), (202)")
    db.run("UPDATE remote.users SET team = 1 WHERE id <= 3")
    db.run("DELETE FROM remote.users WHERE id = 4")
    assert any_users.table_stat(WRITTEN) == [6, 0]
    assert any_users.table_stat("requests") > requests >= 2
    assert any_users.table_stat("last_commit") > before


def test_only_what_commits_is_counted_and_tracked(db, any_users):
    any_users.cache(**{"trackable-field": "team"})
    insert = "INSERT INTO remote.users VALUES (%d, '', %s)"
    db.run(f"BEGIN; {insert % (201, 5)}; SAVEPOINT a; {insert % (202, 99)}; ROLLBACK TO a")
    db.run(f"{insert % (203, 10)}; SAVEPOINT b; SAVEPOINT c; {insert % (204, 9)}; RELEASE a")
    db.run(insert % (205, "NULL"))
    assert any_users.table_stat(TRACKED) == [None, None]
    db.run("COMMIT")
    assert (any_users.table_stat(WRITTEN), any_users.table_stat(TRACKED)) == ([4, 0], ["9", "10"])

    db.run(f"BEGIN; {insert % (206, 99)}; ROLLBACK")
    db.run("UPDATE remote.users SET team = 2 WHERE id = 1")
    assert (any_users.table_stat(WRITTEN), any_users.table_stat(TRACKED)) == ([5, 0], ["2", "10"])


def test_a_refused_commit_counts_as_failed(db, users, postgres):
    postgres.run(
        "UPDATE users SET team = NULL; ALTER TABLE users ADD UNIQUE (team) INITIALLY DEFERRED"
    )
    users.cache(trackable_field="team")
    db.fails("INSERT INTO remote.users VALUES (201, '', 1), (202, '', 1)")
    assert (users.table_stat(WRITTEN), users.table_stat(TRACKED)) == ([0, 2], [None, None])


def test_what_lands_of_a_failed_commit_counts_as_committed(db, users, private_yt):
    private_yt.create_table("t", {"id": "int64", "v": "int64"}, [], key=["id"])
    private_yt.create_server(db, "yt")
    db.run(f"""CREATE FOREIGN TABLE t (id bigint, v bigint) SERVER yt
               OPTIONS (path '{private_yt.path}/t', rows_in_transaction_limit '100')""")
    private_yt.control.fault("error", path="commit_transaction", skip=2, error={"code": 901})
    db.run("BEGIN; INSERT INTO remote.users VALUES (201), (202)")
    db.run("INSERT INTO t SELECT generate_series(1, 250)")
    db.fails("COMMIT", "2D000")
    assert users.table_stat(WRITTEN) == [2, 0]
    assert db.value(f"SELECT {WRITTEN} FROM gravflink.stat_tables WHERE relname = 't'") == [200, 50]


def test_a_refused_value_fails_the_rows_before_it(db, any_users):
    db.run("ALTER FOREIGN TABLE remote.users ALTER team SET NOT NULL")
    db.fails("INSERT INTO remote.users VALUES (201, '', 1), (202, '', NULL)", "23502")
    assert any_users.table_stat(WRITTEN) == [0, 1]


@pytest.mark.parametrize(
    ("kind", "larger", "smaller"),
    [
        ("timestamp", "2024-05-16 13:45:00", "2023-12-31 00:00:00"),
        ("numeric", "10.5", "9.75"),
        ("text", "z" * 5000, "a"),
        ("integer[]", "{10}", "{9,1}"),
    ],
    ids=["timestamp", "numeric", "text", "array"],
)
def test_any_ordered_type_is_tracked(db, postgres, kind, larger, smaller):
    postgres.run(f"CREATE TABLE t (v {kind})")
    postgres.import_into(db)
    add_options(db, "remote.t", trackable_field="v")
    for value in (smaller, larger, smaller):
        db.another().run(f"INSERT INTO remote.t VALUES ('{value}')")
    assert db.value(f"SELECT {TRACKED} FROM gravflink.stat_tables") == [smaller, larger]


def test_a_field_that_cannot_be_tracked(db, postgres):
    postgres.run("CREATE TABLE t (v json)")
    postgres.import_into(db)
    add_options(db, "remote.t", trackable_field="v")
    db.fails("INSERT INTO remote.t VALUES ('1')", "42883", "has no order")
    db.run("ALTER FOREIGN TABLE remote.t OPTIONS (SET trackable_field 'absent')")
    db.fails("INSERT INTO remote.t VALUES ('1')", "42703", "trackable_field")
    assert postgres.rows("TABLE t") == []


def test_the_retries_of_a_failed_read_are_counted(db, private_yt):
    private_yt.create_table("t", {"id": "int64", "v": "int64"}, [(1, 1)], key=["id"])
    private_yt.import_into(db)
    db.run("TABLE remote.t")
    control = private_yt.standin.control
    control.fault("status", path="select_rows", status=503, body="")
    control.fault("error", path="select_rows", error={"code": 901})
    db.fails("TABLE remote.t")
    assert db.value("SELECT retries FROM gravflink.stat_tables") == 1


def test_who_sees_what(db, users):
    users.cache(trackable_field="name")
    db.run("INSERT INTO remote.users VALUES (0, 'private')")
    query = "SELECT rows_committed, last_tracked FROM gravflink.stat_tables"
    assert db.another(users.reader()).rows(query) == [(1, "private")]
    assert db.another(db.create_role("IN ROLE pg_monitor")).rows(query) == [(1, None)]
    assert db.another(db.create_role()).rows(query) == []
    db.run("DROP FOREIGN TABLE remote.users")
    assert db.rows(query) == []
