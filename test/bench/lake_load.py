"""Loading a local table into Iceberg, beside a Python client and Flink, and the memory it takes."""

import io
import os
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.csv

from bench.harness import Peer, Row, compare, memory_row
from support.common import setting
from support.flink import Flink
from support.lake import NAMESPACE, Lake, temporary_lake
from support.session import Cluster, Session

SERVICES = ["postgres", "gravitino", "flink"]

ROWS = int(os.environ.get("BENCH_LAKE_ROWS", "10000000"))
PARTITIONS = 1000
MEMORY_LIMIT_MEGABYTES = 512

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "shop": pa.int32(),
        "weight": pa.float64(),
        "price": pa.decimal128(12, 2),
        "sold": pa.date32(),
        "placed": pa.timestamp("us"),
        "status": pa.string(),
        "token": pa.string(),
    }
)

SOURCE = f"""
    CREATE UNLOGGED TABLE source AS
    SELECT n AS id,
           abs(hashint8(n) % {PARTITIONS}) AS shop,
           abs(hashint8(n + 1) % 1000000) / 7::float8 AS weight,
           (abs(hashint8(n + 2) % 10000000) / 100.0)::numeric(12, 2) AS price,
           date '2020-01-01' + abs(hashint8(n + 3) % 1500) AS sold,
           timestamp '2020-01-01' + abs(hashint8(n + 4) % 129600000) * interval '1 s' AS placed,
           'state ' || abs(hashint8(n + 5) % 8) AS status,
           md5(n::text) AS token
    FROM generate_series(1, {ROWS}::bigint) n
"""


def copy_out(db: Session) -> pa.Table:
    """The quickest usual route to a Python client: COPY, parsed by Arrow."""
    text = io.BytesIO()
    with db.connection.cursor().copy("COPY source TO STDOUT (FORMAT csv, HEADER)") as copy:
        for block in copy:
            text.write(block)
    text.seek(0)
    return pa.csv.read_csv(text, convert_options=pa.csv.ConvertOptions(column_types=SCHEMA))


def load_with_pyiceberg(db: Session, lake: Lake) -> None:
    lake.iceberg.load_table((NAMESPACE, "orders")).append(copy_out(db))


def declare_source(db: Session, flink: Flink) -> None:
    address = f"{setting('PGHOST')}:{db.cluster.port}"
    flink.run(f"""
        CREATE TEMPORARY TABLE source (
            id BIGINT, shop INT, weight DOUBLE, price DECIMAL(12, 2), sold DATE,
            placed TIMESTAMP(6), status STRING, token STRING
        ) WITH (
            'connector' = 'jdbc', 'url' = 'jdbc:postgresql://{address}/{db.database}',
            'table-name' = 'source', 'username' = '{setting("PGUSER")}', 'password' = 'unused',
            'scan.fetch-size' = '10000', 'scan.auto-commit' = 'false'
        )
    """)


def run() -> Iterator[Row]:
    with temporary_lake() as lake, Cluster().session() as db, Flink() as flink:
        lake.create("orders", SCHEMA)
        with lake.create("by_shop", SCHEMA).update_spec() as spec:
            spec.add_identity("shop")
        lake.import_into(db)
        db.run(SOURCE)
        db.run("VACUUM ANALYZE source")
        lake.use_in(flink)
        declare_source(db, flink)

        def loaded(_: object) -> int:
            return db.value("SELECT count(*) FROM remote.orders")

        def empty() -> None:
            db.run("TRUNCATE remote.orders")
            for path in (lake.folder / NAMESPACE / "orders" / "data").glob("*"):
                path.unlink()

        yield from compare(
            f"Load {ROWS:,} rows into Iceberg",
            lambda: loaded(db.run("INSERT INTO remote.orders TABLE source")),
            Peer("COPY and PyIceberg", lambda: loaded(load_with_pyiceberg(db, lake)), 2),
            Peer("Flink", lambda: loaded(flink.run("INSERT INTO orders SELECT * FROM source")), 2),
            runs=1,
            warm_up=False,
            before=empty,
        )

        fresh = db.another()
        yield memory_row(
            f"Load {ROWS:,} rows into {PARTITIONS:,} partitions in random order",
            fresh,
            lambda: fresh.run("INSERT INTO remote.by_shop TABLE source"),
            MEMORY_LIMIT_MEGABYTES,
        )
