"""Reading Paimon tables that Flink wrote. They are made once, many to a job."""

import json
import random

import pytest

from support.flink import Flink
from support.lake import scan_counts
from support.paimon import insert_together, temporary_paimon, with_options
from support.paimon_types import FORMATS, OTHERS, SCALARS, columns_of, values_of

CHANGE_COLUMNS = """id INT, op STRING, a INT, b INT, s STRING, x DOUBLE, d DECIMAL(20, 2),
    t BOOLEAN, g INT, h INT, PRIMARY KEY (id) NOT ENFORCED"""


def functions(**by_column):
    return {f"fields.{name}.aggregate-function": value for name, value in by_column.items()}


AGGREGATION = {"merge-engine": "aggregation"}
PARTIAL = {"merge-engine": "partial-update"}
GROUPS = {"fields.g.sequence-group": "a,s", "fields.h,t.sequence-group": "b,x"}
RETRACTING = {"rowkind.field": "op"}
ENGINES = {
    "deduplicate": RETRACTING,
    "ignoring": RETRACTING | {"ignore-delete": "true", "file.format": "avro"},
    "sequenced": RETRACTING | {"sequence.field": "g,h", "file.format": "orc"},
    # Paimon 1.2 caches comparators by field without their direction, so no other table may use b.
    "descending": {"sequence.field": "b", "sequence.field.sort-order": "descending"},
    "thin": RETRACTING | {"data-file.thin-mode": "true"},
    "unbucketed": RETRACTING | {"bucket": -1, "dynamic-bucket.target-row-num": 10},
    "vectors": RETRACTING | {"deletion-vectors.enabled": "true", "write-only": "false"},
    "compacted": RETRACTING | {"write-only": "false", "num-sorted-run.compaction-trigger": 2},
    "first_row": {"merge-engine": "first-row", "write-only": "false"},
    "partial_plain": PARTIAL,
    "partial_removing": PARTIAL | RETRACTING | {"partial-update.remove-record-on-delete": "true"},
    "partial_groups": PARTIAL | RETRACTING | GROUPS | functions(a="sum"),
    "partial_late": PARTIAL | GROUPS | functions(s="listagg", b="first_value", x="max"),
    "partial_group_removing": PARTIAL
    | RETRACTING
    | GROUPS
    | {"partial-update.remove-record-on-sequence-group": "g"},
    "totals": AGGREGATION
    | functions(a="min", b="first_non_null_value", s="listagg", x="sum", d="product", t="bool_and")
    | functions(g="last_value", h="first_value"),
    "retracted_totals": AGGREGATION
    | RETRACTING
    | functions(a="sum", b="max", d="sum", g="last_value", t="bool_or")
    | {"fields.b.ignore-retract": "true", "fields.t.ignore-retract": "true"},
    "removed_totals": AGGREGATION
    | RETRACTING
    | functions(a="sum")
    | {"aggregation.remove-record-on-delete": "true"},
}
UNCOMPACTED = {"bucket": 1, "write-only": "true"}


def random_changes(generator):
    def maybe(kind, *values):
        return f"CAST({generator.choice([*values, 'NULL'])} AS {kind})"

    rows = [
        [
            str(key),
            generator.choice(["'+I'", "'+I'", "'+U'", "'-U'", "'-D'"]),
            *(maybe("INT", -2, 3, 5) for _ in "ab"),
            maybe("STRING", "'p'", "'qq'"),
            maybe("DOUBLE", 0.5, -4),
            maybe("DECIMAL(20, 2)", 1.25, -3.33),
            maybe("BOOLEAN", "TRUE", "FALSE"),
            *(maybe("INT", 1, 2, 3) for _ in "gh"),
        ]
        for key in generator.sample(range(40), 30)
    ]
    return "VALUES " + ", ".join(f"({', '.join(row)})" for row in rows)


@pytest.fixture(scope="module")
def paimon():
    with temporary_paimon() as paimon:
        yield paimon


@pytest.fixture(scope="module")
def flink(paimon):
    with Flink({"parallelism.default": "1", "table.exec.sink.upsert-materialize": "NONE"}) as flink:
        yield paimon.use_in(flink)


@pytest.fixture
def shown(paimon, db):
    """Imports what exists by now, and gives a table's rows as text."""

    def rows(table, columns, condition="true"):
        if not db.rows("SELECT FROM pg_foreign_server"):
            paimon.import_into(db)
            db.run("SET TimeZone = UTC")
        outputs = ", ".join(f"{column}::text" for column in columns)
        return db.rows(f"SELECT {outputs} FROM remote.{table} WHERE {condition} ORDER BY id")

    return rows


@pytest.fixture(scope="module")
def typed(flink):
    names = ", ".join(f"c{i}" for i in range(len(SCALARS)))
    inserts = {}
    for name in FORMATS:
        options = with_options({"file.format": name})
        flink.run(f"CREATE TABLE in_{name} (id INT, {columns_of(SCALARS + OTHERS)}) {options}")
        inserts[f"in_{name}"] = values_of(SCALARS + OTHERS)
    for legacy in ["true", "false"]:
        flink.run(
            f"CREATE TABLE legacy_{legacy} (id INT, {columns_of(SCALARS)}) PARTITIONED BY ({names})"
            + with_options({"partition.legacy-name": legacy, "partition.default-name": "none"})
        )
        inserts[f"legacy_{legacy}"] = values_of(SCALARS)
    flink.run(
        f"CREATE TABLE hashed (id INT, {columns_of(SCALARS)})"
        + with_options({"bucket": 61, "bucket-key": names.replace("c5, c6, ", "").replace(" ", "")})
    )
    insert_together(flink, inserts | {"hashed": values_of(SCALARS)})


@pytest.mark.usefixtures("typed")
@pytest.mark.parametrize(
    "table", [*(f"in_{n}" for n in FORMATS), "legacy_true", "legacy_false", "hashed"]
)
def test_types_as_values_bounds_partitions_and_bucket_keys(shown, table):
    types = SCALARS + OTHERS if table.startswith("in_") else SCALARS
    texts = tuple(text for _, _, text in types)
    columns = [f"c{i}" for i in range(len(types))]
    assert shown(table, columns) == [texts, (None,) * len(types)]
    equal = " AND ".join(f"c{i} = '{text}'" for i, (_, _, text) in enumerate(SCALARS))
    assert shown(table, ["id"], equal) == [("1",)]
    assert shown(table, ["id"], " AND ".join(f"{name} IS NULL" for name in columns)) == [("2",)]


@pytest.fixture(scope="module")
def merged_by_flink(flink):
    generator = random.Random(11)
    for name, options in ENGINES.items():
        flink.run(f"CREATE TABLE {name} ({CHANGE_COLUMNS}) {with_options(UNCOMPACTED | options)}")
    for number in range(4):
        view = f"changes{number}"
        flink.run(f"CREATE TEMPORARY VIEW {view} AS {random_changes(generator)}")
        insert_together(flink, dict.fromkeys(ENGINES, f"SELECT * FROM {view}"))
    return flink.rows(" UNION ALL ".join(f"SELECT '{name}', * FROM {name}" for name in ENGINES))


def test_merge_engines_agree_with_flink(merged_by_flink, paimon, db):
    paimon.import_into(db)
    columns = ["id", "op", "a", "b", "s", "x", "d::float8", "t", "g", "h"]
    for name in ENGINES:
        expected = sorted(row[1:] for row in merged_by_flink if row[0] == name)
        assert len(expected) > 10
        table = f"remote.{name}"
        assert (name, db.rows(f"SELECT {', '.join(columns)} FROM {table} ORDER BY id")) == (
            name,
            expected,
        )
        assert db.value(f"SELECT count(*) FROM {table}") == len(expected)
        assert db.column(f"SELECT s FROM {table} ORDER BY id") == [row[4] for row in expected]
        matching = [row[0] for row in expected if row[2] == 3]
        assert db.column(f"SELECT id FROM {table} WHERE a = 3 ORDER BY id") == matching


def test_deletion_vectors_count(flink, paimon, db):
    for bits in [32, 64]:
        options = {"bucket": 1, "deletion-vectors.enabled": "true"}
        options["deletion-vectors.bitmap64"] = str(bits == 64).lower()
        flink.run(
            f"CREATE TABLE v{bits} (id INT PRIMARY KEY NOT ENFORCED, op STRING, pad STRING)"
            + with_options(options | RETRACTING)
        )
    # The first file must be much the larger, or compaction rewrites it.
    rows = ", ".join(f"({n}, '+I', UUID())" for n in range(10))
    insert_together(flink, dict.fromkeys(["v32", "v64"], f"VALUES {rows}"))
    rows = "VALUES (0, '-D', ''), (4, '-D', ''), (9, '-D', '')"
    insert_together(flink, dict.fromkeys(["v32", "v64"], rows))
    paimon.import_into(db)
    for table in ["remote.v32", "remote.v64"]:
        assert db.value(f"SELECT count(*) FROM {table}") == 7
        assert db.column(f"SELECT id FROM {table} LIMIT 7") == [1, 2, 3, 5, 6, 7, 8]
        assert scan_counts(db, f"SELECT * FROM {table}")["Rows Deleted"] == 3


def test_collections_and_schema_evolution(flink, shown, db):
    options = AGGREGATION | functions(l="collect", u="collect", m="merge_map", n="nested_update")
    options |= RETRACTING | {"fields.u.distinct": "true", "fields.n.nested-key": "k"}
    flink.run(
        "CREATE TABLE collected (id INT PRIMARY KEY NOT ENFORCED, op STRING, l ARRAY<INT>,"
        " u ARRAY<INT>, m MAP<STRING, INT>, n ARRAY<ROW<k INT, v INT>>)"
        + with_options(UNCOMPACTED | options)
    )
    tables = [f"evolved_{name}" for name in FORMATS]
    for table, name in zip(tables, FORMATS, strict=True):
        flink.run(
            f"CREATE TABLE {table} (id INT PRIMARY KEY NOT ENFORCED, a STRING, c INT, w INT)"
            + with_options(UNCOMPACTED | {"file.format": name})
        )

    def collected(operation, *numbers):
        listed = f"ARRAY{list(numbers)}"
        pairs = ", ".join(f"'{n}', {len(numbers)}" for n in numbers)
        rows = ", ".join(f"ROW({n}, {len(numbers)})" for n in numbers)
        values = f"{listed}, {listed}, MAP[{pairs}], ARRAY[{rows}]"
        return {"collected": f"VALUES (1, '{operation}', {values})"}

    old = dict.fromkeys(tables, "VALUES (1, 'one', 1, 7), (2, 'two', 2, 8)")
    insert_together(flink, collected("+I", 1, 2, 3) | old)
    for table in tables:
        for change in ["RENAME a TO b", "DROP c", "ADD c INT", "MODIFY w BIGINT"]:
            flink.run(f"ALTER TABLE {table} {change}")
    new = dict.fromkeys(tables, "VALUES (2, 'again', 5000000000, 9)")
    insert_together(flink, collected("+I", 2, 3) | new)
    insert_together(flink, collected("-U", 2))

    for table in tables:
        assert shown(table, "bwc") == [("one", "7", None), ("again", "5000000000", "9")]
        assert shown(table, ["id"], "w = 7 AND c IS NULL AND b = 'one'") == [("1",)]
        assert shown(table, ["id"], "c = 1") == []
    ((listed, distinct, mapped, nested),) = shown("collected", "lumn")
    assert (listed, distinct) == ("{1,3,2,3}", "{1,3}")
    assert json.loads(mapped) == {"1": 3, "3": 2}
    assert json.loads(nested) == [{"k": 1, "v": 3}, {"k": 3, "v": 2}]
