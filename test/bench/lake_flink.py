"""A warm query on a small Iceberg table, beside Flink through its SQL Gateway."""

from collections.abc import Iterator

import pyarrow as pa

from bench.harness import Peer, Row, compare
from support.flink import Flink
from support.lake import NAMESPACE, temporary_lake
from support.session import Cluster

SERVICES = ["postgres", "gravitino", "flink"]

QUERY = "SELECT id, name FROM {}.small WHERE id < 4"


def run() -> Iterator[Row]:
    with temporary_lake() as lake, Cluster().session() as db, Flink() as flink:
        lake.write("small", pa.table({"id": range(100), "name": [f"n{i}" for i in range(100)]}))
        lake.import_into(db)
        lake.use_in(flink)
        yield from compare(
            "Warm query on a small Iceberg table",
            lambda: sorted(db.rows(QUERY.format("remote"))),
            Peer("Flink", lambda: sorted(flink.rows(QUERY.format(NAMESPACE))), target=20),
        )
