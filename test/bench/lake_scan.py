"""Scans of an Iceberg table beside DuckDB on the same Parquet files, and their memory."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
from pyiceberg.table import Table

from bench.harness import Peer, Row, compare, memory_row
from support.lake import Lake, temporary_lake
from support.session import Cluster

SERVICES = ["postgres", "gravitino"]

ROWS = int(os.environ.get("BENCH_LAKE_ROWS", "10000000"))
GROUP_ROWS = 1_000_000
MEMORY_LIMIT_MEGABYTES = 256

FILTER = "SELECT * FROM {} WHERE customer < 1000"
ORDERS = """
    SELECT n AS id,
           (hash(n, 1) % 1000000)::int AS customer,
           hash(n, 2) % 1000000 / 7 AS weight,
           (hash(n, 3) % 10000000 / 100)::decimal(12, 2) AS price,
           DATE '2020-01-01' + (hash(n, 4) % 1500)::int AS day,
           TIMESTAMP '2020-01-01' + to_seconds((hash(n, 5) % 129600000)::bigint) AS placed,
           'state ' || hash(n, 6) % 8 AS state,
           sha1(n::text) AS token
    FROM range({first}, {end}) AS numbers (n)
"""


def write_orders(lake: Lake) -> tuple[Table, Path]:
    """A table of one zstd file, written a row group at a time."""
    path = lake.folder / "orders.parquet"
    schema = duckdb.sql(ORDERS.format(first=0, end=0)).to_arrow_table().schema
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for first in range(0, ROWS, GROUP_ROWS):
            query = ORDERS.format(first=first, end=min(first + GROUP_ROWS, ROWS))
            writer.write_table(duckdb.sql(query).to_arrow_table())
    table = lake.create("orders", schema)
    lake.add_file(table, path, ROWS)
    return table, path


def run() -> Iterator[Row]:
    with temporary_lake() as lake, Cluster().session() as db:
        table, path = write_orders(lake)
        lake.import_into(db)
        db.run(f"ALTER DATABASE {db.database} SET max_parallel_workers_per_gather = 0")
        db.run(f"ALTER DATABASE {db.database} SET gravflink.column_cache_size = 0")
        db = db.another()
        peer = duckdb.connect(config={"threads": 1, "enable_external_file_cache": False})

        def against_duckdb(name: str, query: str, target: float | None) -> Iterator[Row]:
            return compare(
                f"{name}, {ROWS:,} rows, CPU time",
                lambda: sorted(db.rows(query.format("remote.orders"))),
                Peer(
                    "DuckDB",
                    lambda: sorted(peer.execute(query.format(f"'{path}'")).fetchall()),
                    target,
                    time.process_time,
                ),
                clock=db.cpu_seconds,
            )

        yield from against_duckdb("Lake 0.1% filter", FILTER, 1)
        yield from against_duckdb("Lake point query", "SELECT * FROM {} WHERE id = 777777", None)

        db.run("SET gravflink.column_cache_size = '2GB'")
        db.rows(FILTER.format("remote.orders"))
        yield from against_duckdb("Lake 0.1% filter, warm", FILTER, 5)

        # Links stand for ten times the rows without taking ten times the disk.
        for copy in range(9):
            link = lake.folder / f"orders{copy}.parquet"
            link.hardlink_to(path)
            lake.add_file(table, link, ROWS)
        fresh = db.another()
        yield memory_row(
            f"Lake scan of all columns, {ROWS * 10:,} rows",
            fresh,
            lambda: fresh.run("EXPLAIN (ANALYZE, TIMING OFF) SELECT * FROM remote.orders"),
            MEMORY_LIMIT_MEGABYTES,
        )
