"""The jobs that the manual of Gravitino's Flink connector shows, done from PostgreSQL."""

import json

from support.hive import use_hive_catalog
from support.managed import on


@on("hive")
def test_hive_table_and_generic_table(db, schema, postgres, flink, warehouse):
    db.run(f"SELECT gravflink.create_schema({schema.arguments}, if_not_exists => true)")
    schema.manage(
        "staff", "id int, name text, dt int", partition_by="dt", properties={"connector": "hive"}
    )
    db.run("INSERT INTO staff VALUES (1, E'two\\nlines', 20240101)")
    table = schema.load("staff")
    assert table["properties"]["is_generic"] == "false"
    assert table["partitioning"] == [{"strategy": "identity", "fieldName": ["dt"]}]
    use_hive_catalog(flink, warehouse)
    assert flink.rows(f"SELECT * FROM {schema.name}.staff") == [(1, "two\nlines", 20240101)]

    postgres.run("CREATE TABLE people (id int, name text); INSERT INTO people VALUES (1, 'Ann')")
    options = {
        "connector": "jdbc",
        "url": postgres.catalog_properties(query=f"?currentSchema={postgres.schema}")["jdbc-url"],
        "table-name": "people",
        "username": postgres.user,
        "password": postgres.password,
    }
    db.run("CREATE TEMP TABLE model (id int, name text)")
    db.run(
        f"SELECT gravflink.create_table({schema.arguments}, 'people', 'model', %s, true)",
        json.dumps(options),
    )
    assert schema.load("people")["columns"] == []
    schema.import_all()
    assert db.rows("SELECT p.name, dt FROM staff JOIN remote.people p USING (id)") == [
        ("Ann", 20240101)
    ]


def test_iceberg_table(db, schema):
    schema.manage(
        "t", "id bigint, data text NOT NULL", partition_by="data", properties={"format-version": 2}
    )
    db.run("COMMENT ON COLUMN t.id IS 'never repeated'")
    db.run("INSERT INTO t VALUES (1, 'A'), (2, 'B')")
    assert db.rows("SELECT * FROM t WHERE data = 'B'") == [(2, "B")]
    db.run("SELECT gravflink.insert_overwrite('t', $$VALUES (3, 'B')$$)")

    table = schema.backend.client.load_table((schema.name, "t"))
    assert table.format_version == 2
    assert [(field.doc, field.required) for field in table.schema().fields] == [
        ("never repeated", False),
        (None, True),
    ]
    assert sorted(table.scan().to_arrow()["id"].to_pylist()) == [1, 3]


@on("paimon")
def test_bucketed_paimon_table(db, schema, flink, warehouse):
    buckets = {"bucket-key": "id", "bucket": "4"}
    schema.manage("t", "id bigint, name text", primary_key="id", properties=buckets)
    assert schema.load("t")["distribution"] == {
        "strategy": "hash",
        "number": 4,
        "funcArgs": [{"type": "field", "fieldName": ["id"]}],
    }
    db.run("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    db.run("INSERT INTO t VALUES (1, 'c')")
    flink.use_catalog("p", {"type": "paimon", "warehouse": warehouse.as_uri()})
    assert flink.rows(f"SELECT name FROM {schema.name}.t WHERE id = 1") == [("c",)]


@on("mysql", "postgres")
def test_jdbc_table_with_a_key(db, schema):
    schema.manage("t", "aa bigint NOT NULL, bb bigint", primary_key="aa")
    db.run("INSERT INTO t VALUES (1, 2)")
    db.run("INSERT INTO t VALUES (1, 4)")
    assert db.rows("TABLE t") == schema.backend.rows("SELECT * FROM t") == [(1, 4)]
