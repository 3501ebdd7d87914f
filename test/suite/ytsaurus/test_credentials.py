"""Whose token is sent, and that it is shown to nobody."""

import pytest

from services.postgresql import SERVER_YT_TOKEN
from support.ytsaurus import pairs

MAPPING = "ALTER USER MAPPING FOR CURRENT_USER SERVER yt OPTIONS"


@pytest.fixture
def reader(db, steered):
    """A role that may read table t and use the server, and has no mapping."""
    pairs(db, steered)
    role = db.create_role()
    db.run(f"GRANT SELECT ON t TO {role}; GRANT USAGE ON FOREIGN SERVER yt TO {role}")
    return role


def test_the_token_is_never_shown(db, steered):
    pairs(db, steered)
    db.run(f"{MAPPING} (SET token 'marker-7f3a')")
    session = db.another()
    session.run("SET gravflink.log_requests = on; SET client_min_messages = debug1")
    session.fails("SELECT * FROM t", "28000", "user mapping")
    steered.control.add_user("ann", "marker-7f3a")
    plan = session.plan("SELECT * FROM t", "ANALYZE, VERBOSE")
    steered.control.fault("error", error={"code": 1, "message": "bad OAuth marker-7f3a"})
    error = session.fails("SELECT * FROM t", match="bad OAuth")
    assert session.notices
    assert "marker" not in str([plan, error.message_detail, session.notices, session.server_log()])


def test_a_view_uses_its_owners_mapping(db, reader):
    db.run(f"CREATE VIEW v AS SELECT * FROM t; GRANT SELECT ON v TO {reader}")
    session = db.another(reader)
    assert session.value("SELECT count(*) FROM v") == 3
    session.fails("SELECT * FROM t", "42704", "user mapping")


def test_the_environment_is_lent_only_by_a_superuser(db, steered, reader):
    steered.control.add_user("robot", SERVER_YT_TOKEN)
    session = db.another(reader)
    session.run("CREATE USER MAPPING FOR CURRENT_USER SERVER yt")
    session.fails("SELECT * FROM t", "28000")
    session.fails(f"{MAPPING} (credentials_source 'env')", "42501")
    db.run(f"ALTER USER MAPPING FOR {reader} SERVER yt OPTIONS (credentials_source 'env')")
    assert session.value("SELECT count(*) FROM t") == 3


def test_a_function_runs_as_the_mappings_user(db, steered, reader):
    steered.control.add_user("ann", f"{reader}@yt")
    db.run(
        "CREATE FUNCTION token(server text) RETURNS text"
        " AS $$ SELECT current_user || '@' || server || E'\\n' $$ LANGUAGE sql"
    )
    db.run(f"CREATE USER MAPPING FOR {reader} SERVER yt OPTIONS (credentials_source 'token')")
    db.run(f"CREATE VIEW v AS SELECT * FROM t; ALTER VIEW v OWNER TO {reader}")
    steered.control.clear_log()
    assert db.value("SELECT count(*) FROM v") == 3
    assert {c["user"] for c in steered.control.commands()} == {"ann"}


def test_a_public_mappings_function_runs_as_the_servers_owner(db, steered, reader):
    db.run(f"CREATE TABLE vault AS SELECT text '{steered.token}' token")
    db.run("CREATE FUNCTION token() RETURNS text AS 'SELECT token FROM vault' LANGUAGE sql")
    db.run("CREATE USER MAPPING FOR PUBLIC SERVER yt OPTIONS (credentials_source 'public.token')")
    session = db.another(reader)
    session.run("CREATE TEMP TABLE vault AS SELECT text 'planted' token")
    assert session.value("SELECT count(*) FROM t") == 3
    session.fails("SELECT FROM public.vault", "42501")
