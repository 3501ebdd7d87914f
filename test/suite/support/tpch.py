"""TPC-H's tables, rows and queries, for any source."""

import functools
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
import pyarrow.parquet as pq

from support.lake import Lake
from support.session import Session

MONEY = "decimal(15,2)"

TABLES = {
    "region": "r_regionkey int, r_name char(25), r_comment varchar(152)",
    "nation": "n_nationkey int, n_name char(25), n_regionkey int, n_comment varchar(152)",
    "part": "p_partkey int, p_name varchar(55), p_mfgr char(25), p_brand char(10),"
    f" p_type varchar(25), p_size int, p_container char(10), p_retailprice {MONEY},"
    " p_comment varchar(23)",
    "supplier": "s_suppkey int, s_name char(25), s_address varchar(40), s_nationkey int,"
    f" s_phone char(15), s_acctbal {MONEY}, s_comment varchar(101)",
    "partsupp": f"ps_partkey int, ps_suppkey int, ps_availqty int, ps_supplycost {MONEY},"
    " ps_comment varchar(199)",
    "customer": "c_custkey int, c_name varchar(25), c_address varchar(40), c_nationkey int,"
    f" c_phone char(15), c_acctbal {MONEY}, c_mktsegment char(10), c_comment varchar(117)",
    "orders": f"o_orderkey bigint, o_custkey int, o_orderstatus char(1), o_totalprice {MONEY},"
    " o_orderdate date, o_orderpriority char(15), o_clerk char(15), o_shippriority int,"
    " o_comment varchar(79)",
    "lineitem": "l_orderkey bigint, l_partkey int, l_suppkey int, l_linenumber int,"
    f" l_quantity {MONEY}, l_extendedprice {MONEY}, l_discount {MONEY}, l_tax {MONEY},"
    " l_returnflag char(1), l_linestatus char(1), l_shipdate date, l_commitdate date,"
    " l_receiptdate date, l_shipinstruct char(25), l_shipmode char(10), l_comment varchar(44)",
}

KEYS = {table: columns.split()[0] for table, columns in TABLES.items()} | {
    "partsupp": "ps_partkey, ps_suppkey",
    "lineitem": "l_orderkey, l_linenumber",
}

INDEXES = [("lineitem", "l_partkey, l_suppkey"), ("orders", "o_custkey")]

QUERIES = {
    int(number): sql
    for number, sql in re.findall(
        r"^-- (\d+)\n(.*?);", Path(__file__).with_suffix(".sql").read_text(), re.M | re.S
    )
}


def definitions() -> list[str]:
    """In SQL that PostgreSQL and MySQL share."""
    tables = [f"CREATE TABLE {t} ({TABLES[t]}, PRIMARY KEY ({KEYS[t]}))" for t in TABLES]
    return tables + [f"CREATE INDEX {t}_by_key ON {t} ({columns})" for t, columns in INDEXES]


def run_generator(file_format: str, scale: float, folder: Path, *options: str) -> None:
    generator = Path(sys.executable).with_name("tpchgen-cli")
    subprocess.run(
        [generator, file_format, "--scale-factor", str(scale), "--output-dir", folder, *options],
        check=True,
        capture_output=True,
    )


@functools.cache
def generate(scale: float = 0.01) -> dict[str, list[list[str]]]:
    """Each table's rows, as text."""
    with tempfile.TemporaryDirectory() as folder:
        run_generator("tbl", scale, Path(folder))
        return {
            table: [
                line.split("|")[:-1]
                for line in Path(folder, f"{table}.tbl").read_text().splitlines()
            ]
            for table in TABLES
        }


def copy_into(connection: psycopg.Connection, scale: float = 0.01) -> None:
    """Creates and fills the tables in a psycopg connection's current schema."""
    with connection.cursor() as cursor:
        cursor.execute("; ".join(definitions()))
        for table, rows in generate(scale).items():
            with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                copy.write("".join("\t".join(row) + "\n" for row in rows))
            cursor.execute(f"ANALYZE {table}")


def add_to(lake: Lake, scale: float = 0.01) -> None:
    """Makes the tables out of the generator's Parquet files, whose strings are not padded."""
    run_generator("parquet", scale, lake.folder, "--compression", "ZSTD(1)")
    for table in TABLES:
        path = lake.folder / f"{table}.parquet"
        rows = pq.read_metadata(path).num_rows
        lake.add_file(
            lake.create(table, pq.read_metadata(path).schema.to_arrow_schema()), path, rows
        )


def answers(db: Session, schema: str) -> dict[int, list[tuple[str, ...]]]:
    """Each query's rows in order, with numbers as they print."""
    db.run(f"SET search_path = {schema}")
    return {n: [tuple(map(str, row)) for row in db.rows(sql)] for n, sql in QUERIES.items()}
