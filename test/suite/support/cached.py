"""A table of users behind a lookup cache, on a database or on YTsaurus."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from support.common import options_clause
from support.session import Session

USERS = 100
PARTIAL = {"lookup_cache": "partial", "lookup_partial_cache_max_rows": 10_000}
FULL = {"lookup_cache": "full", "lookup_full_cache_periodic_reload_interval": "1h"}


def user_rows() -> list[tuple[int, str, int | None]]:
    return [(n, f"user {n}", n % 7 or None) for n in range(1, USERS + 1)]


def join(keys: Iterable[int], table: str = "remote.users") -> str:
    return f"SELECT k, name FROM unnest(ARRAY{list(keys)}) k JOIN {table} ON id = k"


def add_options(db: Session, table: str, **options: object) -> None:
    db.run(f"ALTER FOREIGN TABLE {table} {options_clause(options)}")


@dataclass
class Users:
    """remote.users (id, name, team), of which the local table `users` is a copy."""

    db: Session
    server: str
    rename: Callable[[int, str], None]  # sets a user's name behind PostgreSQL's back

    def cache(self, **options: object) -> None:
        add_options(self.db, "remote.users", **options)

    def name(self, key: int, session: Session | None = None) -> str | None:
        return dict((session or self.db).rows(join([key]))).get(key)

    def table_stat(self, column: str) -> Any:
        return self.db.value(f"SELECT {column} FROM gravflink.stat_tables WHERE relname = 'users'")

    def cache_stat(self, column: str) -> Any:
        return self.db.value(f"SELECT {column} FROM gravflink.stat_caches WHERE relname = 'users'")

    def reader(self) -> str:
        """A role that may read the table, and has no mapping yet."""
        role = self.db.create_role()
        self.db.run(
            f"GRANT USAGE ON SCHEMA remote TO {role}; GRANT SELECT ON remote.users TO {role}"
        )
        return role
