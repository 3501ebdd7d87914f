"""A fresh schema in one of the remote databases, and the Gravitino catalog that shows it."""

import contextlib
import functools
from typing import Any
from urllib.parse import urlparse

import psycopg
import pymysql
from pymysql.constants import CLIENT

from support.common import setting, unique_name
from support.metalake import Metalake
from support.relay import Relay
from support.session import Row, Session

KINDS = ("postgres", "mysql", "mariadb")


class Remote:
    """A context manager. SQL runs in the new schema, in autocommit, with the zone set to UTC."""

    def __init__(self, kind: str, metalake: Metalake, schema: str | None = None) -> None:
        url = urlparse(setting(f"{kind.upper()}_URL"))
        self.kind = kind
        self.is_postgres = kind == "postgres"
        self.host, self.port = url.hostname, url.port
        self.user, self.password = url.username, url.password
        self.metalake = metalake
        self.schema = schema or unique_name("s")
        self._cleanup = contextlib.ExitStack()
        self.connection = self._open()
        self._drop_schema()
        self.run(f"CREATE SCHEMA {self.schema}")
        self._enter_schema(self.connection)

    def __enter__(self) -> "Remote":
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
        with self._cleanup:
            self.connection = self._open()
            self._drop_schema()

    def connect(self) -> Any:
        """A further DB-API connection, set up like the first."""
        return self._enter_schema(self._open())

    def run(self, sql: str, *parameters: Any) -> None:
        """Runs one statement or, without parameters, several."""
        with self.connection.cursor() as cursor:
            cursor.execute(sql, parameters or None)
            while cursor.nextset():
                pass

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        with self.connection.cursor() as cursor:
            cursor.execute(sql, parameters or None)
            return list(cursor.fetchall())

    def value(self, sql: str, *parameters: Any) -> Any:
        ((value,),) = self.rows(sql, *parameters)
        return value

    def insert(self, table: str, rows: list[Row]) -> None:
        with self.connection.cursor() as cursor:
            marks = ", ".join(["%s"] * len(rows[0]))
            cursor.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    def series(self, count: int) -> str:
        """A FROM item whose column n runs from 1 to `count`."""
        if self.is_postgres:
            return f"generate_series(1, {count}::bigint) AS series(n)"
        digits = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))
        places = range(len(str(max(count - 1, 0))))
        number = " + ".join(f"d{place}.d * {10**place}" for place in places)
        tables = ", ".join(f"({digits}) d{place}" for place in places)
        return f"(SELECT {number} + 1 AS n FROM {tables} WHERE {number} < {count}) AS series"

    def relay(self, latency: float = 0) -> Relay:
        """A relay to this database, to pass to register() or import_into()."""
        return self._cleanup.enter_context(Relay(self.port, latency))

    def catalog_properties(self, relay: Relay | None = None, query: str = "") -> dict[str, str]:
        address = relay.address if relay else f"{self.host}:{self.port}"
        login = {"jdbc-user": self.user, "jdbc-password": self.password}
        if self.is_postgres:
            return login | {
                "jdbc-url": f"jdbc:postgresql://{address}/postgres{query}",
                "jdbc-driver": "org.postgresql.Driver",
                "jdbc-database": "postgres",
            }
        return login | {
            "jdbc-url": f"jdbc:mysql://{address}{query}",
            "jdbc-driver": "com.mysql.cj.jdbc.Driver",
        }

    def register(
        self,
        relay: Relay | None = None,
        query: str = "",
        properties: dict[str, str] | None = None,
        name: str | None = None,
    ) -> str:
        """Creates a catalog and returns its name. `query`, such as "?ssl=true", ends its URL."""
        provider = "jdbc-postgresql" if self.is_postgres else "jdbc-mysql"
        properties = self.catalog_properties(relay, query) | (properties or {})
        return self.metalake.create_catalog(provider, properties, name)

    @functools.cached_property
    def catalog(self) -> str:
        """A catalog with nothing special about it."""
        return self.register()

    def import_into(
        self,
        db: Session,
        into: str = "remote",
        relay: Relay | None = None,
        server: str = "lake",
        **server_options: object,
    ) -> None:
        """Imports the schema, first creating the foreign server unless `db` has it."""
        if not db.rows("SELECT FROM pg_foreign_server WHERE srvname = %s", server):
            self.metalake.create_server(db, server, **server_options)
        catalog = self.register(relay) if relay else self.catalog
        db.import_schema(f"{catalog}.{self.schema}", server, into)

    def _open(self) -> Any:
        login = {"host": self.host, "port": self.port, "user": self.user, "password": self.password}
        if self.is_postgres:
            connection = psycopg.connect(
                **login,
                dbname="postgres",
                autocommit=True,
                prepare_threshold=None,
                options="-c timezone=UTC",
            )
        else:
            connection = pymysql.connect(
                **login,
                autocommit=True,
                client_flag=CLIENT.MULTI_STATEMENTS,
                init_command="SET time_zone = '+00:00'",
            )
        self._cleanup.callback(_close, connection)
        return connection

    def _enter_schema(self, connection: Any) -> Any:
        enter = "SET search_path =" if self.is_postgres else "USE"
        connection.cursor().execute(f"{enter} {self.schema}")
        return connection

    def _drop_schema(self) -> None:
        """A test may have ended inside a transaction, whose locks must not hang the suite."""
        if self.is_postgres:
            self.run(
                "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_class c ON c.oid = relation"
                " WHERE relnamespace = to_regnamespace(%s) AND pid <> pg_backend_pid()",
                self.schema,
            )
            self.run(f"DROP SCHEMA IF EXISTS {self.schema} CASCADE")
        else:
            self.run(f"SET lock_wait_timeout = 20; DROP SCHEMA IF EXISTS {self.schema}")


def _close(connection: Any) -> None:
    with contextlib.suppress(pymysql.Error):  # it objects to being closed twice
        connection.close()
