"""The table remote.users, on a database and on YTsaurus."""

from collections.abc import Iterator

import pytest

from support.cached import Users, user_rows
from support.cypress import Directory
from support.remote import Remote
from support.session import Session


def with_local_copy(users: Users) -> Iterator[Users]:
    users.db.run("CREATE TABLE users (id bigint, name text, team bigint)")
    users.db.connection.cursor().executemany("INSERT INTO users VALUES (%s, %s, %s)", user_rows())
    yield users
    users.db.another().run("SELECT gravflink.reset_caches()")


@pytest.fixture
def database_users(db: Session, postgres: Remote) -> Iterator[Users]:
    def rename(key: int, name: str) -> None:
        postgres.run(
            "INSERT INTO users VALUES (%s, %s) ON CONFLICT (id) DO UPDATE SET name = excluded.name",
            key,
            name,
        )

    postgres.run("CREATE TABLE users (id bigint PRIMARY KEY, name text, team bigint)")
    postgres.insert("users", user_rows())
    postgres.import_into(db)
    yield from with_local_copy(Users(db, "lake", rename))


@pytest.fixture
def ytsaurus_users(db: Session, yt: Directory) -> Iterator[Users]:
    def rename(key: int, name: str) -> None:
        yt.client.insert_rows(path, [{"id": key, "name": name}], update=True)

    columns = {"id": "int64", "name": "string", "team": "int64"}
    path = yt.create_table("users", columns, user_rows(), key=["id"])
    yt.import_into(db)
    yield from with_local_copy(Users(db, "yt", rename))


@pytest.fixture(params=["database", "ytsaurus"])
def any_users(request: pytest.FixtureRequest) -> Users:
    return request.getfixturevalue(f"{request.param}_users")


@pytest.fixture
def users(database_users: Users) -> Users:
    return database_users
