"""A Paimon primary key scan and a load, beside PyPaimon and Flink, and their memory."""

import shutil
import time
from collections.abc import Iterator

import duckdb
import pyarrow as pa
import pyarrow.compute

from bench import lake_load, lake_scan
from bench.harness import Peer, Row, compare, memory_row
from support.flink import Flink
from support.paimon import Paimon, temporary_paimon
from support.session import Cluster, Session

SERVICES = ["postgres", "gravitino", "flink"]

ROWS = lake_scan.ROWS // 10  # PyPaimon takes minutes to write more into a table with a key
COMMITS = 10
REWRITTEN_ONE_IN = 10


def orders(first: int, end: int, condition: str = "true") -> pa.Table:
    query = lake_scan.ORDERS.format(first=first, end=end)
    return duckdb.sql(f"SELECT * FROM ({query}) WHERE {condition}").to_arrow_table()


def columns_of(schema: pa.Schema) -> dict[str, pa.DataType]:
    return dict(zip(schema.names, schema.types, strict=True))


def scan(paimon: Paimon, db: Session) -> Iterator[Row]:
    """The last commit rewrites keys from all over the table, so every file must be merged."""
    for commit in range(COMMITS):
        paimon.write("keyed", orders(ROWS * commit // COMMITS, ROWS * (commit + 1) // COMMITS))
    paimon.write("keyed", orders(0, ROWS, f"id % {REWRITTEN_ONE_IN} = 0"))
    names = orders(0, 0).column_names
    query = f"SELECT {', '.join(f'count({name})' for name in names)}, sum(id) FROM remote.keyed"

    def with_pypaimon() -> list[tuple[int, ...]]:
        rows = paimon.arrow("keyed")
        counts = [len(column) - column.null_count for column in rows.columns]
        return [(*counts, pa.compute.sum(rows["id"]).as_py())]

    # Otherwise the aggregates could be answered without delivering the rows.
    db.run("SET max_parallel_workers_per_gather = 0; SET gravflink.enable_pushdown = off")
    yield from compare(
        f"Paimon primary key scan, {ROWS:,} rows, CPU time",
        lambda: db.rows(query),
        Peer("PyPaimon", with_pypaimon, 2, time.process_time),
        clock=db.cpu_seconds,
        runs=1,
        warm_up=False,
    )
    fresh = db.another()
    fresh.run("SET max_parallel_workers_per_gather = 0")
    yield memory_row(
        f"Paimon primary key scan, {ROWS:,} rows",
        fresh,
        lambda: fresh.run("EXPLAIN (ANALYZE, TIMING OFF) SELECT * FROM remote.keyed"),
        lake_scan.MEMORY_LIMIT_MEGABYTES,
    )


def load(paimon: Paimon, db: Session, flink: Flink) -> Iterator[Row]:
    db.run(lake_load.SOURCE)
    db.run("VACUUM ANALYZE source")
    lake_load.declare_source(db, paimon.use_in(flink))

    def loaded(_: object) -> int:
        return db.value("SELECT count(*) FROM remote.orders")

    def empty() -> None:
        db.run("TRUNCATE remote.orders")
        shutil.rmtree(paimon.folder / "orders" / "bucket-0", ignore_errors=True)

    yield from compare(
        f"Load {lake_load.ROWS:,} rows into Paimon",
        lambda: loaded(db.run("INSERT INTO remote.orders TABLE source")),
        Peer(
            "COPY and PyPaimon", lambda: loaded(paimon.write("orders", lake_load.copy_out(db))), 2
        ),
        Peer("Flink", lambda: loaded(flink.run("INSERT INTO orders SELECT * FROM source")), 2),
        runs=1,
        warm_up=False,
        before=empty,
    )
    fresh = db.another()
    yield memory_row(
        f"Load {lake_load.ROWS:,} rows into dynamic buckets of {lake_load.PARTITIONS:,} partitions",
        fresh,
        lambda: fresh.run("INSERT INTO remote.by_shop TABLE source"),
        lake_load.MEMORY_LIMIT_MEGABYTES,
    )


def run() -> Iterator[Row]:
    with temporary_paimon() as paimon, Cluster().session() as db, Flink() as flink:
        paimon.create("keyed", columns_of(orders(0, 0).schema), ["id"], options={"bucket": "4"})
        paimon.create("orders", columns_of(lake_load.SCHEMA))
        paimon.create("by_shop", columns_of(lake_load.SCHEMA), ["id", "shop"], ["shop"])
        paimon.import_into(db)
        yield from scan(paimon, db.another())
        yield from load(paimon, db, flink)
