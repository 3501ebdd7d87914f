"""A lake query on a distant S3 store, with the column cache warm and off."""

from collections.abc import Iterator
from urllib.parse import urlparse

from bench.harness import Peer, Row, compare
from bench.lake_scan import FILTER, ROWS, write_orders
from support.common import setting, unique_name
from support.iceberg import s3_keys
from support.lake import temporary_lake
from support.relay import Relay
from support.session import Cluster
from support.store import put_in_s3

SERVICES = ["postgres", "gravitino", "minio"]

LATENCY_SECONDS = 0.02


def run() -> Iterator[Row]:
    port = urlparse(setting("S3_ENDPOINT")).port
    with temporary_lake() as lake, Cluster().session() as db, Relay(port, LATENCY_SECONDS) as store:
        local, path = write_orders(lake)
        uri = put_in_s3(f"{unique_name()}.parquet", path.read_bytes())
        lake.add_uri(lake.create("distant", local.schema()), uri, path.stat().st_size, ROWS)
        endpoint = {"s3-endpoint": f"http://{store.address}"}
        lake.metalake.set_properties(lake.catalog, s3_keys() | endpoint)
        lake.import_into(db)

        query = FILTER.format("remote.distant")
        uncached = db.another()
        uncached.run("SET gravflink.column_cache_size = 0")
        for _ in range(2):
            db.run(query)
        yield from compare(
            f"Lake 0.1% filter on S3 at {LATENCY_SECONDS * 1000:.0f} ms, {ROWS:,} rows, warm",
            lambda: sorted(db.rows(query)),
            Peer("the cache off", lambda: sorted(uncached.rows(query)), 10),
        )
