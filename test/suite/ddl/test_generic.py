"""Generic Flink tables in a Hive catalog."""

import json

from support.common import unique_name
from support.hive import use_hive_catalog
from support.managed import on

pytestmark = on("hive")


def jdbc(remote, table="t"):
    """The options of Flink's JDBC connector."""
    address = f"{remote.host}:{remote.port}"
    options = {"connector": "jdbc", "username": remote.user, "password": remote.password}
    if remote.is_postgres:
        url = f"jdbc:postgresql://{address}/postgres"
        return options | {"url": url, "table-name": f"{remote.schema}.{table}"}
    return options | {"url": f"jdbc:mysql://{address}/{remote.schema}", "table-name": table}


def create(schema, name, columns, properties):
    schema.db.run(f"CREATE TABLE model_{name} ({columns})")
    schema.db.run(
        f"SELECT gravflink.create_table({schema.arguments}, %s, %s, %s)",
        name,
        f"model_{name}",
        json.dumps(properties),
    )


def ytsaurus(directory, name="t"):
    return {
        "connector": "ytsaurus",
        "proxy": directory.proxy,
        "path": f"{directory.path}/{name}",
        "credentials-source": "options",
        "username": "ann",
        "token": directory.token,
        "format": "yson",
    }


def test_jdbc_tables_are_read_joined_and_written(db, schema, remote):
    remote.run("CREATE TABLE t (id int PRIMARY KEY, userName text); INSERT INTO t VALUES (1, 'a')")
    create(schema, "keyed", 'id int PRIMARY KEY, "userName" text', jdbc(remote))
    create(schema, "plain", 'id int, "userName" text', jdbc(remote))
    schema.import_all()
    db.run("INSERT INTO remote.keyed VALUES (1, 'b'), (2, 'c')")
    db.fails("INSERT INTO remote.plain VALUES (1, 'x')", "23505")
    assert remote.rows("SELECT * FROM t ORDER BY id") == [(1, "b"), (2, "c")]
    db.same(
        'SELECT a.id, b."userName" FROM remote.keyed a JOIN remote.plain b ON b.id = a.id + 1',
        "VALUES (1, 'c')",
    )
    assert set(schema.options("remote.keyed")) == {"catalog", "schema", "table"}
    assert remote.password not in db.plan("TABLE remote.keyed", "ANALYZE, VERBOSE")


def test_ytsaurus_tables_keep_to_their_own_clusters(db, schema, yt, private_yt):
    private_yt.path = yt.path
    private_yt.client.create("map_node", yt.path, recursive=True)
    for name, directory in ("a", yt), ("b", private_yt):
        directory.create_table("t", {"id": "int64", "v": "string"}, [(1, name)], key=["id"])
        create(schema, name, "id bigint PRIMARY KEY, v text", ytsaurus(directory))
    schema.import_all()
    db.run("INSERT INTO remote.a VALUES (2, 'aa'); INSERT INTO remote.b VALUES (2, 'bb')")
    db.same(
        "SELECT id, a.v, b.v FROM remote.a JOIN remote.b USING (id)",
        "VALUES (1, 'a', 'b'), (2, 'aa', 'bb')",
    )
    assert len(list(private_yt.client.select_rows(f"* FROM [{yt.path}/t]"))) == 2


def test_no_login_of_ours_is_lent(db, schema, yt, postgres):
    yt.create_table("t", {"id": "int64", "v": "string"}, [(1, "a")], key=["id"])
    postgres.run("CREATE TABLE t (id bigint)")
    create(schema, "env", "id bigint", ytsaurus(yt) | {"credentials-source": "env", "token": None})
    create(schema, "bare", "id bigint", ytsaurus(yt) | {"token": None})
    create(schema, "db", "id bigint", jdbc(postgres) | {"password": None})
    schema.import_all()
    overrides = json.dumps({schema.catalog: {"jdbc-password": postgres.password}})
    db.run(
        "ALTER USER MAPPING FOR CURRENT_USER SERVER lake"
        f" OPTIONS (token '{yt.token}', catalog_properties '{overrides}')"
    )
    db.fails("TABLE remote.env", "0A000", "no other token is lent")
    db.fails("TABLE remote.bare", match="token")
    db.fails("TABLE remote.db", match="password")


def test_passwords_stay_where_they_are(db, schema, postgres):
    secret = unique_name("secret")
    options = jdbc(postgres) | {"password": secret}
    db.fails(schema.creation("t", "id int", properties=options), "HV024", "create_table")
    create(schema, "t", "id int", options)
    again = f"SELECT gravflink.create_table({schema.arguments}, 't', 'model_t', '%s')"
    db.fails(again % json.dumps(options), "42P07")
    schema.import_all()
    db.fails("TABLE remote.t", match="password")
    assert secret not in db.server_log()

    role = db.create_role()
    db.run(f"""
        GRANT USAGE ON FOREIGN SERVER lake TO {role}; GRANT USAGE ON SCHEMA remote TO {role};
        CREATE USER MAPPING FOR {role} SERVER lake; ALTER TABLE remote.t OWNER TO {role}""")
    db.another(role).fails(
        """ALTER TABLE remote.t OPTIONS (ADD managed 'true', ADD properties '{"url": "x"}')""",
        "42501",
        "must be owner of foreign server",
    )


def test_flink_loads_what_we_write(db, schema, postgres, flink, warehouse):
    postgres.run("CREATE TABLE t (id bigint PRIMARY KEY, name text, price numeric(10,2))")
    create(schema, "t", "key int PRIMARY KEY, spare text[], name text", jdbc(postgres))
    schema.import_all()
    for change in (
        "OPTIONS (ADD managed 'true')",
        "RENAME key TO id",
        "DROP spare, ADD price numeric(10,2), ALTER id TYPE bigint, ALTER name SET NOT NULL",
        """OPTIONS (ADD properties '{"scan.fetch-size": 5}')""",
        "RENAME TO u",
    ):
        db.run(f"ALTER TABLE remote.t {change}")
    db.run("COMMENT ON COLUMN remote.u.name IS 'who'")
    db.run("INSERT INTO remote.u VALUES (1, 'a', 2.50)")

    use_hive_catalog(flink, warehouse)
    assert [(*row[:4], row[-1]) for row in flink.rows(f"DESCRIBE {schema.name}.u")] == [
        ("id", "BIGINT", False, "PRI(id)", None),
        ("name", "STRING", False, None, "who"),
        ("price", "DECIMAL(10, 2)", True, None, None),
    ]
    assert flink.rows(f"SELECT id, name FROM {schema.name}.u") == [(1, "a")]


def test_we_load_what_flink_writes(db, schema, flink, warehouse):
    use_hive_catalog(flink, warehouse)
    flink.run(f"""
        CREATE TABLE {schema.name}.t (
            id INT NOT NULL COMMENT 'the key', ts TIMESTAMP_LTZ(3), tags ARRAY<VARCHAR(3)>,
            nested ROW<`a b` MAP<STRING, MULTISET<INT>> 'it''s'>, twice AS id * 2, spare BYTES,
            WATERMARK FOR ts AS ts - INTERVAL '5' SECOND, PRIMARY KEY (id) NOT ENFORCED
        ) COMMENT 'made up' WITH ('connector' = 'datagen')""")
    schema.import_all()
    assert 'skipped column "twice"' in db.notices[-1]
    assert db.rows(
        "SELECT attname, format_type(atttypid, atttypmod), attnotnull FROM pg_attribute"
        " WHERE attrelid = 'remote.t'::regclass AND attnum > 0 ORDER BY attnum"
    ) == [
        ("id", "integer", True),
        ("ts", "timestamp(3) with time zone", False),
        ("tags", "character varying(3)[]", False),
        ("nested", "jsonb", False),
        ("spare", "bytea", False),
    ]
    db.fails("TABLE remote.t", "0A000", "Its connector is datagen")

    before = flink.rows(f"DESCRIBE {schema.name}.t")
    db.run("ALTER TABLE remote.t OPTIONS (ADD managed 'true')")
    db.fails("ALTER TABLE remote.t RENAME ts TO at", "0A000", "watermark")
    db.run("ALTER TABLE remote.t DROP tags")
    assert flink.rows(f"DESCRIBE {schema.name}.t") == [row for row in before if row[0] != "tags"]
