"""The Cypress tree, with master transactions and their locks.

A transaction keeps its changes as functions. It sees copies of the nodes with those applied, and
its commit hands them to its parent or applies them to the nodes themselves.
"""

import copy
import random
import time
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from standins.ytsaurus.errors import Code, YtError
from standins.ytsaurus.schema import Schema
from standins.ytsaurus.tablets import Tablets
from standins.ytsaurus.values import Row
from standins.ytsaurus.ypath import Path, escape, parse_path

MAX_LINK_DEPTH = 32


def new_id() -> str:
    return "-".join(f"{random.getrandbits(32):x}" for _ in range(4))


@dataclass(eq=False)
class Node:
    type: str
    name: str = ""
    parent: "Node | None" = None
    id: str = field(default_factory=new_id)
    revision: int = 0
    created: float = field(default_factory=time.time)
    modified: float = field(default_factory=time.time)
    attributes: dict[str, Any] = field(default_factory=dict)
    children: dict[str, "Node"] = field(default_factory=dict)
    value: Any = None  # of a scalar or a document; a link's target
    schema: Schema | None = None
    rows: list[Row] = field(default_factory=list)  # of a static table; replaced, never changed
    tablets: Tablets | None = None

    @property
    def path(self) -> str:
        return f"{self.parent.path}/{escape(self.name)}" if self.parent else "/"

    def clone(self) -> "Node":
        clone = copy.copy(self)
        clone.attributes = self.attributes.copy()
        clone.children = self.children.copy()
        return clone


class Lock(NamedTuple):
    node_id: str
    mode: str
    key: str | None = None  # a child's name, or "@" and an attribute's

    def conflicts_with(self, other: "Lock") -> bool:
        same_key = self.key is not None and self.key == other.key
        return self.node_id == other.node_id and (
            "exclusive" in (self.mode, other.mode) or same_key
        )


class Lease:
    def __init__(self, timeout: float) -> None:
        self.id = new_id()
        self.timeout = timeout
        self.renew()

    def renew(self) -> None:
        self._renewed = time.monotonic()

    @property
    def expired(self) -> bool:
        return time.monotonic() > self._renewed + self.timeout


class MasterTransaction(Lease):
    def __init__(self, timeout: float, parent: "MasterTransaction | None") -> None:
        super().__init__(timeout)
        self.parent = parent
        self.lineage: list[MasterTransaction] = [*(parent.lineage if parent else []), self]
        self.changes: list[tuple[str, Callable[[Node], Any]]] = []
        self.snapshots: dict[str, Node] = {}
        self.locks: set[Lock] = set()
        self.held: list[Node] = []  # keeps the nodes that it changed from being collected


class Cypress:
    def __init__(self) -> None:
        self.root = Node("map_node")
        self.nodes = weakref.WeakValueDictionary({self.root.id: self.root})
        self.transactions: dict[str, MasterTransaction] = {}
        self.expiring: dict[str, float] = {}
        self.revision = 0
        for name in ("tmp", "home", "sys"):
            View(self, None).attach(self.root, name, Node("map_node"))

    def transaction(self, transaction_id: str) -> MasterTransaction:
        if transaction_id not in self.transactions:
            raise YtError(f"No such transaction {transaction_id}", Code.NO_SUCH_TRANSACTION)
        return self.transactions[transaction_id]

    def abort(self, transaction: MasterTransaction) -> None:
        self.transactions = {
            other.id: other
            for other in self.transactions.values()
            if transaction not in other.lineage
        }

    def commit(self, transaction: MasterTransaction) -> None:
        self.abort(transaction)
        if transaction.parent:
            transaction.parent.changes += transaction.changes
            transaction.parent.locks |= transaction.locks
            transaction.parent.held += transaction.held
        else:
            for node_id, change in transaction.changes:
                change(self.nodes[node_id])

    def expire(self) -> None:
        """Ends the transactions and removes the nodes whose time has come."""
        for transaction in [each for each in self.transactions.values() if each.expired]:
            self.abort(transaction)
        now = time.time()
        for node_id in [node_id for node_id, moment in self.expiring.items() if moment < now]:
            del self.expiring[node_id]
            node = self.nodes.get(node_id)
            if (
                node
                and "expiration_time" in node.attributes
                and node.parent.children.get(node.name) is node
            ):
                del node.parent.children[node.name]


class View:
    """The tree as one transaction, or a request outside any, sees and changes it."""

    def __init__(self, cypress: Cypress, transaction: MasterTransaction | None) -> None:
        self.cypress = cypress
        self.transaction = transaction
        self.lineage = transaction.lineage if transaction else []

    def see(self, node: Node) -> Node:
        if snapshot := self._snapshot(node.id):
            return snapshot
        node = self.cypress.nodes[node.id]
        changes = [
            change
            for each in self.lineage
            for node_id, change in each.changes
            if node_id == node.id
        ]
        seen = node.clone() if changes else node
        for change in changes:
            change(seen)
        return seen

    def subtree(self, node: Node) -> Iterator[Node]:
        yield node
        for child in node.children.values():
            yield from self.subtree(self.see(child))

    def descend(
        self, path: Path, follow_last: bool = True, depth: int = 0
    ) -> tuple[Node, list[str]]:
        """The deepest node on the path that exists, and the names left over."""
        node = self.see(self.cypress.root) if path.root == "/" else self._by_id(path.root[1:])
        for index, (name, follow) in enumerate(path.steps):
            if name not in node.children:
                return node, [name for name, _ in path.steps[index:]]
            node = self.see(node.children[name])
            if node.type == "link" and follow and (follow_last or index + 1 < len(path.steps)):
                if depth > MAX_LINK_DEPTH:
                    raise YtError(f"Path {path.text} exceeds resolve depth limit")
                node = self.resolve(parse_path(node.value), depth=depth + 1)
        return node, []

    def resolve(self, path: Path, follow_last: bool = True, depth: int = 0) -> Node:
        node, missing = self.descend(path, follow_last, depth)
        if missing:
            raise missing_child(node, missing[0]).within(f"Error resolving path {path.text}")
        return node

    def lock(self, node: Node, mode: str, key: str | None = None) -> None:
        if mode == "snapshot":
            self.transaction.snapshots.setdefault(node.id, self.see(node).clone())
            self.transaction.held.append(self.cypress.nodes[node.id])
            return
        if self._snapshot(node.id):
            raise YtError(
                f'Cannot take "{mode}" lock for node {node.path} after a "snapshot" lock',
                Code.OWN_LOCK_CONFLICT,
            )
        lock = Lock(node.id, mode, key)
        for other in self.cypress.transactions.values():
            if other not in self.lineage and any(map(lock.conflicts_with, other.locks)):
                raise YtError(
                    f'Cannot take "{mode}" lock for node {node.path} since it is locked by '
                    f"concurrent transaction {other.id}",
                    Code.LOCK_CONFLICT,
                )
        if self.transaction:
            self.transaction.locks.add(lock)

    def change(
        self,
        node: Node,
        change: Callable[[Node], Any],
        mode: str = "exclusive",
        key: str | None = None,
    ) -> None:
        self.lock(node, mode, key)
        self.cypress.revision += 1
        revision, now = self.cypress.revision, time.time()

        def revise(target: Node) -> None:
            change(target)
            target.revision, target.modified = revision, now

        if self.transaction:
            self.transaction.changes.append((node.id, revise))
            self.transaction.held.append(self.cypress.nodes[node.id])
        else:
            revise(self.cypress.nodes[node.id])

    def attach(self, parent: Node, name: str, child: Node) -> Node:
        if parent.type != "map_node":
            raise YtError(f"Node {parent.path} cannot have children")
        child.name, child.parent = name, self.cypress.nodes[parent.id]
        self.cypress.nodes[child.id] = child
        self.change(parent, lambda target: target.children.update({name: child}), "shared", name)
        child.revision = self.cypress.revision
        return child

    def detach(self, node: Node) -> None:
        if not node.parent:
            raise YtError("Node / cannot be removed")
        for each in self.subtree(node):
            self.lock(each, "exclusive")
        self.change(
            node.parent, lambda target: target.children.pop(node.name, None), "shared", node.name
        )

    def _snapshot(self, node_id: str) -> Node | None:
        return next(
            (each.snapshots[node_id] for each in self.lineage if node_id in each.snapshots), None
        )

    def _by_id(self, node_id: str) -> Node:
        node = self.cypress.nodes.get(node_id)
        if not node or not (self._snapshot(node_id) or self._is_attached(node)):
            raise YtError(f"No such object {node_id}", Code.NOT_FOUND)
        return self.see(node)

    def _is_attached(self, node: Node) -> bool:
        parent = node.parent
        return not parent or (
            self.see(parent).children.get(node.name) is node and self._is_attached(parent)
        )


def missing_child(node: Node, name: str) -> YtError:
    problem = (
        f'has no child with key "{name}"' if node.type == "map_node" else "cannot have children"
    )
    return YtError(f"Node {node.path} {problem}", Code.NOT_FOUND)
