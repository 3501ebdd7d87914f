"""Listing, importing, creating and following views."""

import pytest

from support.common import setting

ROWS = "INSERT INTO remote.t (id, n, s) VALUES (1, 7, 'a'), (2, -7, 'B'), (3, NULL, NULL)"
ID = {"id": "integer"}


@pytest.mark.parametrize(
    ("shop", "dialects"),
    [("hive", ["flink"]), ("iceberg", ["postgresql", "flink"]), ("paimon", ["query"])],
    indirect=["shop"],
)
def test_a_views_life(db, shop, dialects):
    db.run(ROWS)
    db.run("ALTER FOREIGN TABLE remote.t RENAME n TO amount")
    shop.run("create_view", "v", "SELECT id, amount / 2 AS half FROM remote.t WHERE id < 3")
    assert list(shop.texts("v")) == dialects
    assert shop.run("views") == [("v", dialects[0], None)]
    db.fails(shop.sql("create_view", "v", "SELECT id FROM t"), match="exists")
    shop.import_again()
    db.same("TABLE remote.v", "VALUES (1, 3), (2, -3)")

    shop.run("create_view", "v", "SELECT count(*) AS total FROM t", True)
    shop.run("rename_view", "v", "w")
    shop.import_again()
    shop.run("create_view", "above", "SELECT total + 1 AS more FROM remote.w")
    db.fails(shop.sql("create_view", "w", "TABLE above", True), "0A000", "depends on itself")
    shop.import_again()
    db.same("TABLE remote.above", "VALUES (4)")

    shop.run("drop_view", "w")
    assert 'reads "w"' in shop.run("views")[0][2]
    db.fails(shop.sql("drop_view", "w"), "HV00R")
    shop.run("drop_view", "w", True)


def test_jdbc_has_no_views(db, postgres):
    postgres.metalake.create_server(db)
    place = f"'lake', '{postgres.catalog}', '{postgres.schema}', 'v'"
    for call in ("create_view(%s, 'SELECT 1')", "rename_view(%s, 'w')", "drop_view(%s)"):
        db.fails(f"SELECT gravflink.{call % place}", "0A000", "jdbc-postgresql .* views")


def test_a_replace_keeps_other_dialects(shop):
    shop.add_view("v", ID, spark="SELECT id FROM t", flink="SELECT 1")
    shop.run("create_view", "v", "SELECT id FROM t", True)
    assert set(shop.texts("v")) == {"spark", "flink", "postgresql"}
    assert shop.texts("v")["spark"] == "SELECT id FROM t"
    assert shop.call("GET", "views/v")["view"]["comment"] == "about v"


@pytest.mark.parametrize("shop", ["hive"], indirect=True)
def test_hives_own_dialect(db, shop):
    db.run(ROWS)
    text = f'SELECT `T`.`N` / 2, n / 0, "it\\\'s" FROM `{shop.schema}`.`T` WHERE id == 1'
    shop.add_view("v", {"x": "double", "y": "double", "z": "string"}, hive=text)
    shop.import_again()
    assert db.rows("SELECT x, y, z FROM remote.v") == [(3.5, None, "it's")]
    db.fails(shop.sql("create_view", "v", "TABLE t", True), "0A000", "dialects hive and flink")
    assert shop.texts("v") == {"hive": text}


def test_what_cannot_be_imported_is_listed_with_the_reason(db, shop):
    db.run("CREATE TABLE mine (id int)")
    reasons = {
        "a": ("spark", "SELECT id FROM t", "no SQL in the dialects"),
        "b": ("postgresql", "SELECT id FROM public.mine", "does not show"),
        "c": ("postgresql", "SELECT id FROM mine", "does not have"),
        "d": ("postgresql", "SELECT 1; DROP TABLE mine", "not a single SELECT"),
        "e": ("flink", "SELECT id FROM e", "depends on itself"),
        "f": ("flink", "SELECT s FROM t", 'declares "id" as integer'),
        "g": ("flink", "SELECT id FROM t GROUP BY n", "GROUP BY"),
    }
    for name, (dialect, text, _) in reasons.items():
        shop.add_view(name, ID, **{dialect: text})
    listed = shop.run("views")
    shop.import_again()
    assert [row[:2] for row in listed] == [(name, one[0]) for name, one in reasons.items()]
    for name, _, problem in listed:
        assert reasons[name][2] in problem
        assert f'WARNING: skipped remote view "{name}"\nDETAIL: {problem}' in db.notices
    assert db.rows("SELECT FROM pg_views WHERE schemaname = 'remote'") == []
    db.fails(shop.sql("create_view", "v", "TABLE mine"), "0A000", "not a table of the server")


@pytest.mark.all_versions
def test_names_and_rights_are_not_borrowed(db, shop):
    db.run(ROWS)
    db.run("CREATE FUNCTION public.abs(int) RETURNS int LANGUAGE sql AS 'SELECT 0'")
    db.run("SET search_path = public, pg_catalog")
    shop.add_view("v", ID, flink="SELECT ABS(n) FROM t WHERE id = 2")
    shop.import_again()
    assert db.value("TABLE remote.v") == 7
    assert db.value("SELECT obj_description('remote.v'::regclass)") == "about v"

    role = db.create_role()
    db.run(f"GRANT USAGE ON SCHEMA remote TO {role}; GRANT SELECT ON remote.v TO {role}")
    db.run(f"GRANT USAGE ON FOREIGN SERVER lake TO {role}")
    db.run(f"CREATE USER MAPPING FOR {role} SERVER lake")
    other = db.another(role)
    other.fails("TABLE remote.v", "42501")
    other.fails(shop.sql("drop_view", "v"), "42501", "owner")
    other.fails(shop.sql("create_view", "w", "TABLE t"), "42501", "owner")


@pytest.mark.all_versions
def test_import_catalog_follows_views(db, shop):
    def follow():
        db.notices.clear()
        db.run(f"CALL gravflink.import_catalog('lake', '{shop.catalog}', '', '{{{shop.schema}}}')")
        assert not [notice for notice in db.notices if notice.startswith("WARNING")]
        return "\n".join(db.notices)

    db.run(ROWS)
    shop.run("create_view", "v", "SELECT n FROM t WHERE id = 1")
    shop.run("create_view", "above", "SELECT n FROM v")
    follow()
    above, role = f"{shop.schema}.renamed", db.create_role()
    db.run(f"ALTER VIEW {shop.schema}.above RENAME TO renamed; GRANT SELECT ON {above} TO {role}")
    assert "has not changed" in follow()

    shop.run("create_view", "v", "SELECT n FROM t WHERE id = 2", True)
    assert "made 1 of 1" in follow()
    assert db.value(f"TABLE {above}") == -7

    widen = {"@type": "updateColumnType", "fieldName": ["n"], "newType": "long"}
    shop.call("PUT", "tables/t", {"updates": [widen]})
    follow()
    assert db.rows(f"SELECT n, pg_typeof(n)::text FROM {above}") == [(-7, "bigint")]
    assert db.value("SELECT has_table_privilege(%s, %s, 'SELECT')", role, above)
    assert "has not changed" in follow()

    shop.run("drop_view", "above")
    shop.run("drop_view", "v")
    follow()
    assert db.rows("SELECT FROM pg_views WHERE schemaname = %s", shop.schema) == []


def test_with_a_gateway_the_rest_are_foreign_tables(db, shop):
    follow = f"CALL gravflink.import_catalog('lake', '{shop.catalog}', '', '{{{shop.schema}}}')"
    kind = f"SELECT relkind FROM pg_class WHERE oid = '{shop.schema}.v'::regclass"
    db.run(f"ALTER SERVER lake OPTIONS (flink_gateway_uri '{setting('FLINK_GATEWAY_URI')}')")
    for text, expected in (("id", "v"), ("BITAND(id, 1)", "f"), ("n", "v")):
        shop.run("drop_view", "v", True)
        shop.add_view("v", ID, flink=f"SELECT {text} FROM t")
        db.run(follow)
        assert db.value(kind) == expected
