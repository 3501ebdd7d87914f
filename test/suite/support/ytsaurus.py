"""Hand-declared YTsaurus tables, and what the official client finds in them."""

from typing import Any

from support.common import options_clause
from support.cypress import Directory
from support.session import Session

PAIRS = {"id": "int64", "v": "string"}


def declare(db: Session, name: str, columns: str, **options: object) -> None:
    db.run(f"CREATE FOREIGN TABLE {name} ({columns}) SERVER yt {options_clause(options)}")


def stored(yt: Directory, name: str) -> list[tuple[Any, ...]]:
    """A dynamic table's rows in key order, or in the order they were appended."""
    rows = yt.client.select_rows(f"* FROM [{yt.path}/{name}] LIMIT 1000000")
    return [tuple(v for k, v in row.items() if not k.startswith("$")) for row in rows]


def pairs(db: Session, yt: Directory, count: int = 3, **options: object) -> str:
    """Foreign table t (id, v) over a sorted table of (0, 'v0'), (1, 'v1')... Returns its path."""
    path = yt.create_table("t", PAIRS, [(i, f"v{i}") for i in range(count)], key=["id"])
    declare(db, "t", "id bigint, v text", path=path, **options)
    return path


def optional(item: Any) -> dict[str, Any]:
    return {"type_name": "optional", "item": item}


def list_of(item: Any) -> dict[str, Any]:
    return {"type_name": "list", "item": item}


def decimal(precision: int, scale: int) -> dict[str, Any]:
    return {"type_name": "decimal", "precision": precision, "scale": scale}
