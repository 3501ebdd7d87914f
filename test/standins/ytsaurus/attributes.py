"""Node attributes: the built-in ones that are derived, and the rules for those that can be set."""

import re
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any

from yt.yson import YsonUint64

from standins.ytsaurus.cluster import Cluster
from standins.ytsaurus.cypress import Node
from standins.ytsaurus.errors import YtError
from standins.ytsaurus.rows import print_key
from standins.ytsaurus.values import Row

TABLE_DEFAULTS = {
    "atomicity": "full",
    "optimize_for": "lookup",
    "primary_medium": "default",
    "tablet_cell_bundle": "default",
    "enable_dynamic_store_read": False,
    "compression_codec": "lz4",
    "erasure_codec": "none",
    "replication_factor": 3,
}
OPAQUE = ("schema", "pivot_keys", "tablets")  # shown only when asked for by name
NEED_UNMOUNTED = ("atomicity", "enable_dynamic_store_read", "tablet_cell_bundle")
ROWS_PER_CHUNK = 1_000_000

Getters = dict[str, Callable[[], Any]]


def _instant(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def data_weight(rows: list[Row]) -> int:
    """Estimated from a sample."""
    sample = rows[:: len(rows) // 100 + 1]
    weight = sum(
        1 + sum(len(value) if isinstance(value, str) else 8 for value in row) for row in sample
    )
    return weight * len(rows) // max(len(sample), 1)


def getters(cluster: Cluster, node: Node) -> Getters:
    derived: Getters = {
        "id": lambda: node.id,
        "type": lambda: node.type,
        "path": lambda: node.path,
        "key": lambda: node.name,
        "revision": lambda: YsonUint64(node.revision),
        "content_revision": lambda: YsonUint64(node.revision),
        "creation_time": lambda: _instant(node.created),
        "modification_time": lambda: _instant(node.modified),
    }
    if node.type == "map_node":
        derived["count"] = lambda: len(node.children)
    elif node.type == "link":
        derived["target_path"] = lambda: node.value
    elif node.schema:
        derived |= _table_getters(node) | (_dynamic_getters(cluster, node) if node.tablets else {})
    return {name: lambda value=value: value for name, value in node.attributes.items()} | derived


def _table_getters(node: Node) -> Getters:
    schema, tablets = node.schema, node.tablets
    count = tablets.store.chunk_row_count if tablets else len(node.rows)
    sizes = ("data_weight", "uncompressed_data_size", "compressed_data_size")
    derived: Getters = {
        "dynamic": lambda: tablets is not None,
        "sorted": lambda: bool(schema.keys),
        "schema": schema.describe,
        "schema_mode": lambda: "strong" if schema.columns or schema.strict else "weak",
        "chunk_row_count": lambda: count,
        "chunk_count": lambda: -(-count // ROWS_PER_CHUNK),
        **dict.fromkeys(
            sizes, lambda: data_weight(tablets.store.rows if tablets else node.rows) if count else 0
        ),
    }
    if schema.keys:
        derived |= dict.fromkeys(
            ("key_columns", "sorted_by"), lambda: [column.name for column in schema.keys]
        )
    return derived if tablets else derived | {"row_count": lambda: count}


def _dynamic_getters(cluster: Cluster, node: Node) -> Getters:
    tablets = node.tablets
    derived: Getters = {
        "tablet_count": lambda: len(tablets.pivots),
        "tablet_state": lambda: tablets.state,
        "tablets": lambda: [
            {"index": index, "state": state} for index, state in enumerate(tablets.states())
        ],
        "retained_timestamp": lambda: YsonUint64(cluster.retained_timestamp),
        "unflushed_timestamp": lambda: YsonUint64(tablets.store.flushed_at + 1),
    }
    if tablets.sorted:
        derived["pivot_keys"] = lambda: [print_key(node.schema, pivot) for pivot in tablets.pivots]
    return derived


def select(cluster: Cluster, node: Node, names: list[str] | None) -> dict[str, Any]:
    """The named attributes that the node has, or all of them."""
    known = getters(cluster, node)
    if names is None:
        return {name: None if name in OPAQUE else get() for name, get in known.items()}
    return {name: known[name]() for name in names if name in known}


def admit(cluster: Cluster, node: Node, name: str, value: Any) -> Any:
    """The value to store for an attribute; raises if it cannot be set so."""
    if name not in node.attributes and name in getters(cluster, node):
        raise YtError(f'Builtin attribute "{name}" cannot be set')
    if name == "expiration_time":
        moment = _parse_instant(value)
        cluster.cypress.expiring[node.id] = moment
        return _instant(moment)
    if node.schema and name in TABLE_DEFAULTS:
        choices = {
            "atomicity": ("full", "none"),
            "optimize_for": ("lookup", "scan"),
            "primary_medium": cluster.settings.media,
            "tablet_cell_bundle": cluster.settings.bundles,
        }.get(name)
        if type(value) is not type(TABLE_DEFAULTS[name]) or (choices and value not in choices):
            raise YtError(f"No such {name.replace('_', ' ')} {value!a}").within(
                f'Error setting attribute "{name}"'
            )
        if node.tablets and name in NEED_UNMOUNTED:
            node.tablets.require_unmounted(f'change "{name}"')
    return value


def _parse_instant(value: Any) -> float:
    if isinstance(value, int):
        return value / 1000
    try:
        moment = datetime.fromisoformat(re.sub(r"\.\d+", "", value).replace("Z", "+00:00"))
    except (TypeError, ValueError):
        raise YtError(f"Error parsing an instant from {value!a}") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)).timestamp()
