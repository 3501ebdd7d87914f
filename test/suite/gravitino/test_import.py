"""IMPORT FOREIGN SCHEMA from what Gravitino describes."""

import pytest

from support.literal_gravitino import table

ONE_TABLE = {"app": {"t": table(id="long")}}


def list_of(element):
    return {"type": "list", "containsNull": True, "elementType": element}


STRUCT = {"type": "struct", "fields": [{"name": "x", "type": "long", "nullable": True}]}
TYPES = [
    ("boolean", "boolean"),
    ("byte", "smallint"),
    ("short", "smallint"),
    ("integer", "integer"),
    ("long", "bigint"),
    ("byte unsigned", "smallint"),
    ("short unsigned", "integer"),
    ("integer unsigned", "bigint"),
    ("long unsigned", "numeric(20,0)"),
    ("float", "real"),
    ("double", "double precision"),
    ("decimal(38,18)", "numeric(38,18)"),
    ("decimal(10, 2)", "numeric(10,2)"),
    ("date", "date"),
    ("time", "time without time zone"),
    ("time(3)", "time(3) without time zone"),
    ("timestamp", "timestamp without time zone"),
    ("timestamp(0)", "timestamp(0) without time zone"),
    ("timestamp(9)", "timestamp(6) without time zone"),
    ("timestamp_tz", "timestamp with time zone"),
    ("timestamp_tz(3)", "timestamp(3) with time zone"),
    ("interval_year", "interval"),
    ("interval_day", "interval"),
    ("string", "text"),
    ("char(3)", "character(3)"),
    ("varchar(20)", "character varying(20)"),
    ("varchar(2147483647)", "text"),
    ("uuid", "uuid"),
    ("binary", "bytea"),
    ("fixed(16)", "bytea"),
    ("null", "text"),
    ("variant", "jsonb"),
    ("geometry", "bytea"),
    ("geography(OGC:CRS84,spherical)", "bytea"),
    (list_of("integer"), "integer[]"),
    (list_of("decimal(5,1)"), "numeric(5,1)[]"),
    (list_of(list_of("integer")), "jsonb"),
    (list_of(STRUCT), "jsonb"),
    ({"type": "map", "valueContainsNull": True, "keyType": "string", "valueType": "long"}, "jsonb"),
    (STRUCT, "jsonb"),
    ({"type": "union", "types": ["long", "string"]}, "jsonb"),
]


@pytest.fixture(autouse=True)
def server(db, gravitino):
    gravitino.metalake.create_server(db)
    db.run("CREATE SCHEMA r")


def imported(db):
    return sorted(db.column("SELECT relname FROM pg_class WHERE relkind = 'f'"))


def columns(db, relation, what="attname"):
    return db.column(
        f"SELECT {what} FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0"
        " ORDER BY attnum",
        relation,
    )


def test_every_type_spelling(db, gravitino):
    types = {f"c{i}": remote for i, (remote, _) in enumerate(TYPES)}
    db.import_schema(f"{gravitino.catalog({'app': {'t': table(**types)}})}.app", "lake", "r")
    assert columns(db, "r.t", "format_type(atttypid, atttypmod)") == [local for _, local in TYPES]
    assert db.notices == []


def test_comments_nullability_and_options(db, gravitino):
    described = {
        "comment": "it's «ours»",
        "columns": [
            {"name": "id", "type": "long", "nullable": False, "comment": "the key"},
            {"name": "note", "type": "string", "nullable": True},
        ],
    }
    catalog = gravitino.catalog({"app": {"t": described}})
    db.import_schema(f"{catalog}.app", "lake", "r")
    assert db.value("SELECT obj_description('r.t'::regclass)") == "it's «ours»"
    assert columns(db, "r.t", "col_description(attrelid, attnum)") == ["the key", None]
    assert columns(db, "r.t", "attnotnull") == [True, False]
    options = db.value("SELECT ftoptions FROM pg_foreign_table")
    assert options == [f"catalog={catalog}", "schema=app", "table=t"]


def test_a_column_of_unknown_type_is_left_out(db, gravitino):
    spatial = {"type": "external", "catalogString": "POINT"}
    odd = {"type": "unparsed", "unparsedType": "int128"}
    tables = {"t": table(a=spatial, id="long", b=odd, c=list_of(spatial), d=7), "u": table(a=odd)}
    db.import_schema(f"{gravitino.catalog({'app': tables})}.app", "lake", "r")
    assert imported(db) == ["t"]
    assert columns(db, "r.t") == ["id"]
    notices = "\n".join(db.notices)
    assert 'column "a" of table "t"\nDETAIL: Its type POINT' in notices
    assert 'column "b" of table "t"\nDETAIL: Its type int128' in notices
    assert 'table "u"\nDETAIL: It has no columns that can be read' in notices


def test_limit_to_and_except_load_only_what_they_choose(db, gravitino):
    tables = {name: table(id="long") for name in ("a", "b", "OrderLines")}
    statement = f'IMPORT FOREIGN SCHEMA "{gravitino.catalog({"app": tables})}.app"'
    db.run(f'{statement} LIMIT TO ("OrderLines", absent) FROM SERVER lake INTO r')
    assert imported(db) == ["OrderLines"]
    assert 'table "absent"\nDETAIL: It does not exist' in db.notices[0]
    assert len(gravitino.control.requests("/tables/")) == 2
    db.run(f'{statement} EXCEPT ("OrderLines", b) FROM SERVER lake INTO r')
    assert imported(db) == ["OrderLines", "a"]


def test_names_stay_text(db, gravitino):
    names = ["a b", "a+b", "a/b", "a%2Fb", "a?b#c", "dot.ted", "q'\"", "таблица"]
    catalog = gravitino.catalog({"s.x y": {name: table(**{name: "long"}) for name in names}})
    db.import_schema(f"{catalog}.s.x y", "lake", "r")
    pairs = db.rows(
        "SELECT relname, attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid"
        " WHERE relkind = 'f' AND attnum = 1"
    )
    assert sorted(pairs) == sorted((name, name) for name in names)


def test_options_carry_names_past_63_bytes(db, gravitino):
    schema = "s" * 70
    catalog = gravitino.catalog({schema: {"t": table(id="long")}, "app": {"u": table(id="long")}})
    db.import_schema("anything", "lake", "r", catalog=catalog, schema=schema)
    db.import_schema("app", "lake", "r", catalog=catalog)
    db.import_schema(catalog, "lake", "other", schema=schema)
    assert imported(db) == ["t", "t", "u"]


def test_a_bare_catalog_takes_its_default_database(db, gravitino):
    schemas = ONE_TABLE | {"default": {"u": table(id="long")}}
    db.import_schema(
        gravitino.catalog(schemas, {"flink.bypass.default-database": "app"}), "lake", "r"
    )
    assert imported(db) == ["t"]
    db.import_schema(gravitino.catalog(schemas), "lake", "r")
    assert imported(db) == ["t", "u"]

    database = gravitino.catalog(schemas, {"jdbc-url": "jdbc:mysql://127.0.0.1:1"}, "jdbc-mysql")
    db.fails(f"IMPORT FOREIGN SCHEMA {database} FROM SERVER lake INTO r", "HV00Q", "no default")


def test_a_default_database_that_names_the_postgresql_database_means_public(db, gravitino):
    properties = {
        "jdbc-url": "jdbc:postgresql://127.0.0.1:1/shop",
        "jdbc-database": "shop",
        "flink.bypass.default-database": "shop",
    }
    db.import_schema(gravitino.catalog({"public": {}}, properties, "jdbc-postgresql"), "lake", "r")
    assert gravitino.control.requests("/schemas/public/tables")


def test_a_table_that_does_not_load_is_skipped(db, gravitino):
    catalog = gravitino.catalog({"app": {"bad": table(id="long"), "good": table(id="long")}})
    body = '{"code": 1001, "type": "IllegalArgumentException", "message": "Decimal scale"}'
    gravitino.control.fault("status", path="/tables/bad", status=400, body=body)
    db.import_schema(f"{catalog}.app", "lake", "r")
    assert imported(db) == ["good"]
    assert "Gravitino cannot load it: Decimal scale" in db.notices[0]


def test_an_outage_fails_the_whole_import(db, gravitino):
    catalog = gravitino.catalog({"app": {"a": table(id="long"), "b": table(id="long")}})
    gravitino.control.fault("status", path="/tables/b", status=503, body="busy", times=None)
    db.fails(f'IMPORT FOREIGN SCHEMA "{catalog}.app" FROM SERVER lake INTO r', "08006", "busy")
    assert imported(db) == []


def test_tables_load_concurrently(db, gravitino):
    catalog = gravitino.catalog({"app": {f"t{i}": table(**{f"c{i}": "long"}) for i in range(40)}})
    gravitino.control.fault("stall", path="/tables/t", seconds=1, times=16)
    db.import_schema(f"{catalog}.app", "lake", "r")
    assert gravitino.control.counts()["peak_in_flight"] >= 8
    assert all(columns(db, f"r.t{i}") == [f"c{i}"] for i in range(40))


@pytest.mark.parametrize(
    ("provider", "properties", "sqlstate", "match"),
    [
        ("kafka", {}, "0A000", 'provider "kafka"'),
        ("hive", {"flink.bypass.clients": "2"}, "22023", "(?s)flink.bypass.clients.*of catalog"),
        ("jdbc-mysql", {}, "22023", 'needs the property "jdbc-url"'),
    ],
)
def test_an_unusable_catalog(db, gravitino, provider, properties, sqlstate, match):
    catalog = gravitino.catalog(ONE_TABLE, properties, provider)
    db.fails(f'IMPORT FOREIGN SCHEMA "{catalog}.app" FROM SERVER lake INTO r', sqlstate, match)


def test_long_column_names_stay_distinct(db, gravitino):
    names = ["x" * 69 + "1", "x" * 69 + "2"]
    catalog = gravitino.catalog({"app": {"t": table(**dict.fromkeys(names, "long"))}})
    db.import_schema(f"{catalog}.app", "lake", "r")
    assert columns(db, "r.t", "attfdwoptions") == [[f"column_name={name}"] for name in names]
