"""PostgreSQL and MariaDB catalogs beside postgres_fdw and mysql_fdw, each tuned and without TLS.

BENCH_SCALE, such as 0.01, shrinks every size.
"""

import functools
import os
import random
from collections.abc import Iterator

from bench.harness import Peer, Row, Work, compare, memory_row
from support.metalake import Metalake
from support.relay import Relay
from support.remote import Remote
from support.session import Cluster, Session

SERVICES = ["gravitino", "postgres", "mariadb"]

SCALE = float(os.environ.get("BENCH_SCALE", "1"))
ROWS = int(1_000_000 * SCALE)
KEYS = int(10_000 * SCALE)
INSERTS = int(200_000 * SCALE)
POINTS = int(2_000 * SCALE)
LATENCY_SECONDS = 0.001

COLUMNS = """id bigint {key}, quantity int, weight double precision, price decimal(12,2), day date,
             made {timestamp}, kind varchar(8), digest varchar(40)"""
VALUES = """n, n % 1000, n / 7e0, n % 100000 / 100.0, DATE '2024-01-01',
            TIMESTAMP '2024-01-01 12:00:00', concat('kind', n % 8),
            concat(md5(concat(n)), '01234567')"""


class Contest:
    """One remote database, with its tables in the schemas `ours` and `theirs` of a session."""

    def __init__(self, db: Session, remote: Remote, relay: Relay | None = None) -> None:
        self.db = db
        self.remote = remote
        self.label = "PostgreSQL" if remote.is_postgres else "MariaDB"
        self.peer = "postgres_fdw" if remote.is_postgres else "mysql_fdw"
        self.suffix = ", 1 ms" if relay else ""
        db.run(f"ALTER DATABASE {db.database} SET jit = off; SET jit = off")
        db.run(f"ALTER DATABASE {db.database} SET max_parallel_workers_per_gather = 0")
        db.run("SET max_parallel_workers_per_gather = 0")
        remote.metalake.create_server(db, fetch_size=1000)
        self.catalog = remote.register(relay, "?sslmode=disable")
        db.import_schema(f"{self.catalog}.{remote.schema}", "lake", "ours")
        self._add_peer(relay.port if relay else remote.port)

    def _add_peer(self, port: int) -> None:
        remote = self.remote
        server = {"host": remote.host, "port": port, "fetch_size": 1000}
        if remote.is_postgres:
            server |= {"dbname": "postgres", "sslmode": "disable", "batch_size": 1000}
        user = "user" if remote.is_postgres else "username"
        self.db.run(f"CREATE EXTENSION {self.peer}; CREATE SCHEMA theirs")
        self.db.create_server(
            "peer", self.peer, server, {user: remote.user, "password": remote.password}
        )
        schema = "schema_name" if remote.is_postgres else "dbname"
        for table in ("items", "sink"):
            self.db.run(
                f"""CREATE FOREIGN TABLE theirs.{table}
                    ({COLUMNS.format(key="", timestamp="timestamp(0)")})
                    SERVER peer OPTIONS ({schema} '{remote.schema}', table_name '{table}')"""
            )

    def name(self, work: str) -> str:
        return f"{work}, {self.label}{self.suffix}"

    def scan(self) -> Iterator[Row]:
        def read(schema: str) -> int:
            query = f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) TABLE {schema}.items"
            return self.db.value(query)[0]["Plan"]["Actual Rows"]

        target = 2.5 if self.remote.is_postgres else 4
        yield from compare(
            self.name(f"Scan of {ROWS:,} rows"),
            lambda: read("ours"),
            Peer(self.peer, lambda: read("theirs"), target),
        )

    def join(self, keys: int, target: float) -> Iterator[Row]:
        chosen = random.Random(1).sample(range(1, ROWS + 1), keys)
        self.db.run("CREATE TABLE keys AS SELECT unnest(%s::bigint[]) id", chosen)
        self.db.run("ANALYZE keys")
        totals = "SELECT count(*), sum(price), max(digest), max(made), sum(quantity) FROM keys"
        ours = f"{totals} JOIN ours.items USING (id)"
        loop = f"{totals}, LATERAL (SELECT * FROM theirs.items WHERE id = keys.id OFFSET 0) items"
        if "Lookup Join" not in self.db.plan(ours):
            raise AssertionError(f"no Lookup Join was planned for: {ours}")
        yield from compare(
            self.name(f"Join of {keys:,} keys"),
            lambda: self.db.rows(ours),
            Peer(f"{self.peer}, forced loop", lambda: self.db.rows(loop), target),
        )

    def underestimated_join(self) -> Iterator[Row]:
        self.db.run(f"""
            CREATE FUNCTION surprise() RETURNS SETOF bigint ROWS {ROWS // 1000} LANGUAGE plpgsql AS
            'BEGIN RETURN QUERY SELECT n * 7 % {ROWS} FROM generate_series(1::bigint, {ROWS}) n;
             END'""")
        query = "SELECT count(*), sum(price) FROM surprise() k JOIN ours.items ON id = k"
        hashing = self.db.another()
        hashing.run("SET gravflink.enable_lookup_join = off")
        yield from compare(
            self.name(f"Join of {ROWS:,} keys, estimated at {ROWS // 1000:,}"),
            lambda: self.db.rows(query),
            Peer("our scan and hash join", lambda: hashing.rows(query), round(1 / 1.5, 2)),
        )

    def insert(self) -> Iterator[Row]:
        self.db.run("CREATE TABLE source (LIKE ours.sink)")
        self.db.run(f"INSERT INTO source SELECT {VALUES} FROM generate_series(1, {INSERTS}) n")

        def load(schema: str) -> int:
            return self.db.run(f"INSERT INTO {schema}.sink TABLE source").rowcount

        def contest(work: str, target: float, **options: int) -> Iterator[Row]:
            yield from compare(
                self.name(f"{work} of {INSERTS:,} rows"),
                lambda: load("ours"),
                Peer(self.peer, lambda: load("theirs"), target),
                before=lambda: self.remote.run("TRUNCATE sink"),
                **options,
            )

        if not self.remote.is_postgres:
            load("ours")
            yield from contest("Upsert", 50, runs=1, warm_up=False)  # the peer takes minutes
            return
        yield from contest("Upsert", 1)
        self.db.run("ALTER FOREIGN TABLE ours.sink OPTIONS (upsert 'false')")
        yield from contest("Insert", 1.5)

    def points(self, count: int, target: float) -> Iterator[Row]:
        """Through libpq alone, so that the client's own work counts for little."""
        keys = [b"%d" % key for key in random.Random(2).sample(range(1, ROWS + 1), count)]
        client = self.db.connection.pgconn
        query = b"SELECT * FROM %s.items WHERE id = %s"

        def simple(schema: bytes) -> list[bytes | None]:
            return [client.exec_(query % (schema, key)).get_value(0, 7) for key in keys]

        def prepared(schema: bytes) -> list[bytes | None]:
            return [client.exec_prepared(schema, [key]).get_value(0, 7) for key in keys]

        for schema in (b"ours", b"theirs"):
            client.prepare(schema, query % (schema, b"$1"))
        for ask in (simple, prepared):
            yield from compare(
                self.name(f"{count:,} point queries, {ask.__name__}"),
                functools.partial(ask, b"ours"),
                Peer(self.peer, functools.partial(ask, b"theirs"), target),
            )

    def memory(self) -> Iterator[Row]:
        rows = 10 * ROWS
        self.db.run(
            f"""CREATE FOREIGN TABLE ours.tenfold ({COLUMNS.format(key="", timestamp="timestamp")})
                SERVER lake OPTIONS (catalog '{self.catalog}', schema '{self.remote.schema}');
                CREATE VIEW many AS SELECT generate_series(1, {rows}::bigint) % {ROWS} + 1 AS id"""
        )
        queries = {
            "scan": "SELECT count(*), max(digest) FROM ours.tenfold WHERE random() >= 0",
            "join": "SELECT count(*), max(digest) FROM many JOIN ours.items USING (id)",
        }
        for work, query in queries.items():
            session = self.db.another()
            yield memory_row(
                self.name(f"Memory, {work} of {rows:,} rows"),
                session,
                counted(session, query, rows),
                64,
            )


def counted(db: Session, query: str, expected: int) -> Work:
    def work() -> None:
        if (found := db.rows(query)[0][0]) != expected:
            raise AssertionError(f"{found} rows, not {expected}: {query}")

    return work


def create_tables(remote: Remote) -> None:
    timestamp = "timestamp(0)" if remote.is_postgres else "datetime"
    for table in ("items", "sink"):
        remote.run(
            f"CREATE TABLE {table} ({COLUMNS.format(key='PRIMARY KEY', timestamp=timestamp)})"
        )
    remote.run(f"INSERT INTO items SELECT {VALUES} FROM {remote.series(ROWS)} ORDER BY n")
    remote.run("VACUUM ANALYZE items" if remote.is_postgres else "ANALYZE TABLE items")


def run() -> Iterator[Row]:
    for kind in ("postgres", "mariadb"):
        with Metalake() as metalake, Remote(kind, metalake) as remote:
            create_tables(remote)
            with Cluster().session() as db:
                near = Contest(db, remote)
                yield from near.scan()
                yield from near.join(KEYS, 25)
                yield from near.underestimated_join()
                yield from near.points(POINTS, 2)
                yield from near.insert()
                remote.run(f"CREATE VIEW tenfold AS SELECT items.* FROM items, {remote.series(10)}")
                yield from near.memory()
                remote.run("DROP VIEW tenfold")
            with Cluster().session() as db:
                far = Contest(db, remote, remote.relay(LATENCY_SECONDS))
                yield from far.join(KEYS // 10, 200)
                yield from far.points(POINTS // 10, 3.5)
