"""A PostgreSQL or MySQL database, reached by its JDBC URL."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import psycopg
import pymysql

from standins.gravitino.errors import illegal
from standins.gravitino.providers.pool import Pool

CONNECT_SECONDS = 10


class Database:
    def __init__(self, url: str, properties: dict[str, str]) -> None:
        parts = re.fullmatch(
            r"jdbc:(postgresql|mysql|mariadb)://([^/?]*)/?([^?]*)\??(.*)", url.strip()
        )
        if not parts:
            raise illegal(f"No suitable driver for {url}")
        self.is_postgresql = parts[1] == "postgresql"
        self._hosts, self._name = parts[2], unquote(parts[3]) or properties.get("jdbc-database")
        self._parameters = dict(parse_qsl(parts[4]))
        self._login = {
            "user": properties.get("jdbc-user"),
            "password": properties.get("jdbc-password", ""),
            "connect_timeout": CONNECT_SECONDS,
            "autocommit": True,
        }
        if self.is_postgresql:
            self._pool = Pool(
                self._connect_postgresql, lambda connection, _error: connection.closed
            )
        else:
            self._pool = Pool(self._connect_mysql, lambda connection, _error: not connection.open)

    def _connect_postgresql(self) -> Any:
        tls = {
            key: value
            for key, value in self._parameters.items()
            if key in ("sslmode", "sslrootcert")
        }
        return psycopg.connect(
            f"postgresql://{self._hosts}",
            dbname=self._name,
            client_encoding="UTF8",
            **self._login,
            **tls,
        )

    def _connect_mysql(self) -> Any:
        address = urlsplit("//" + self._hosts.split(",")[0])
        plain = (
            self._parameters.get("sslMode", "").upper() == "DISABLED"
            or self._parameters.get("useSSL") == "false"
        )
        return pymysql.connect(
            host=address.hostname,
            port=address.port or 3306,
            database=self._name,
            ssl_disabled=plain,
            **self._login,
        )

    def sqlalchemy_url(self) -> str:
        driver = "postgresql+psycopg" if self.is_postgresql else "mysql+pymysql"
        user, password = (quote(self._login[key] or "", safe="") for key in ("user", "password"))
        return f"{driver}://{user}:{password}@{self._hosts.split(',')[0]}/{quote(self._name or '')}"

    def run(self, *statements: tuple[str, Sequence[Any] | None]) -> list[list[tuple[Any, ...]]]:
        """The rows of each statement, run in turn on one connection."""

        def work(connection: Any) -> list[list[tuple[Any, ...]]]:
            results = []
            with connection.cursor() as cursor:
                for sql, values in statements:
                    cursor.execute(sql, values or None)
                    results.append(list(cursor.fetchall()) if cursor.description else [])
            return results

        return self._pool.run(work)

    def query(self, sql: str, *values: Any) -> list[tuple[Any, ...]]:
        return self.run((sql, values))[0]

    def column(self, sql: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.query(sql, *values)]
