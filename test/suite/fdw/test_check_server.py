"""gravflink.check_server, and the manual's recipe for read-only analysts."""

import re

from services.system import CHECKOUT
from support.relay import Relay


def checks(db, server):
    rows = db.rows("SELECT * FROM gravflink.check_server(%s)", server)
    assert all((ok, ok) == (detail is None, remedy is None) for _, _, ok, detail, remedy in rows)
    return [(name, ok) for name, _, ok, _, _ in rows]


def test_each_step_to_a_gravitino_table(db, private_metalake, new_remote):
    remote = new_remote("postgres", private_metalake)
    remote.run("CREATE TABLE t AS SELECT 1 AS id")
    table = {"columns": [{"name": "id", "type": "integer"}]}
    properties = remote.catalog_properties(relay := remote.relay())
    private_metalake.control.literal_catalog(
        "shop", "jdbc-postgresql", properties, {remote.schema: {"t": table}}
    )
    private_metalake.create_server(db)
    fine = [("reach", True), ("login", True)]
    assert checks(db, "lake") == [*fine, ("catalog", True), ("storage", True)]

    relay.close()
    assert checks(db, "lake") == [*fine, ("catalog", False)]
    db.run("ALTER SERVER lake OPTIONS (SET metalake 'absent')")
    assert checks(db, "lake") == [*fine, ("catalog", False)]
    private_metalake.standin.kill()
    assert checks(db, "lake") == [("reach", False)]
    db.run("DROP USER MAPPING FOR CURRENT_USER SERVER lake")
    assert "CREATE USER MAPPING" in db.value("SELECT remedy FROM gravflink.check_server('lake')")
    db.another(db.create_role()).fails("SELECT gravflink.check_server('lake')", "42501")


def test_ytsaurus(db, yt):
    yt.create_server(db)
    assert checks(db, "yt") == [("reach", True), ("login", True)]
    db.run("ALTER USER MAPPING FOR CURRENT_USER SERVER yt OPTIONS (SET token 'wrong')")
    assert checks(db, "yt") == [("reach", True), ("login", False)]
    with Relay(1) as stopped:
        db.run(f"ALTER SERVER yt OPTIONS (SET proxy '{stopped.address}')")
    assert checks(db, "yt") == [("reach", False)]


def test_the_recipe_for_analysts(db, postgres):
    postgres.run("CREATE TABLE orders AS SELECT 1 AS id")
    postgres.metalake.create_server(db)
    analyst = db.create_role()
    manual = (CHECKOUT / "docs/security.md").read_text()
    recipe = re.search(r"## Read-only access.*?```sql\n(.*?)```", manual, re.S)[1]
    recipe = recipe.replace("'shop'", f"'{postgres.catalog}'").replace("sales", postgres.schema)
    db.run(recipe.replace("analyst", analyst))

    orders = f"{postgres.catalog}_{postgres.schema}.orders"
    reader = db.another(analyst)
    assert reader.rows(f"TABLE {orders}") == [(1,)]
    reader.fails(f"DELETE FROM {orders}", "42501")
    reader.fails(f"ALTER USER MAPPING FOR {analyst} SERVER lake OPTIONS (DROP read_only)", "42501")
    assert reader.column("SELECT umoptions FROM pg_user_mappings") == [None, None]
    db.run(f"GRANT ALL ON {orders} TO {analyst}")
    reader.fails(f"DELETE FROM {orders}", "25006")
