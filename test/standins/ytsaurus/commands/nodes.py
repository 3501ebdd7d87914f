"""Commands on Cypress nodes and their attributes."""

import zlib
from typing import Any

from yt.yson import YsonUint64

from standins.ytsaurus import attributes
from standins.ytsaurus.commands.call import Call, command
from standins.ytsaurus.commands.tables import set_up_table
from standins.ytsaurus.cypress import Node, View, missing_child, new_id
from standins.ytsaurus.errors import Code, Unsupported, YtError
from standins.ytsaurus.formats import with_attributes
from standins.ytsaurus.ypath import Path, split_rich_path

TABLES = ("table", "replicated_table")
VALUE_NODES = {
    str: "string_node",
    int: "int64_node",
    YsonUint64: "uint64_node",
    float: "double_node",
    bool: "boolean_node",
    list: "list_node",
}


def _result(call: Call, value: Any) -> Any:
    return value if call.flag("return_only_value") else {"value": value}


def _requested_attributes(call: Call) -> list[str] | None:
    requested = call.parameters.get("attributes")
    return (
        requested.get("keys") if isinstance(requested, dict) else call.get("attributes", list, None)
    )


def _in_no_order(names: Any) -> list[str]:
    return sorted(names, key=lambda name: zlib.crc32(name.encode()))


def _attribute(call: Call, node: Node, path: Path) -> Any:
    value = attributes.select(call.cluster, node, path.attribute[:1] or _requested_attributes(call))
    for name in path.attribute:
        if (
            isinstance(value, list)
            and name.lstrip("-").isdigit()
            and -len(value) <= int(name) < len(value)
        ):
            value = value[int(name)]
        elif isinstance(value, dict) and name in value:
            value = value[name]
        else:
            raise YtError(f'Attribute "{name}" is not found', Code.NOT_FOUND).within(
                f"Error resolving path {path.text}"
            )
    return value


def _decorated(call: Call, node: Node, value: Any) -> Any:
    names = _requested_attributes(call)
    return with_attributes(value, attributes.select(call.cluster, node, names)) if names else value


def _tree(call: Call, view: View, node: Node) -> Any:
    if node.type != "map_node":
        return _decorated(call, node, None if node.type == "link" else node.value)
    children = {
        name: _tree(call, view, view.see(node.children[name]))
        for name in _in_no_order(node.children)
    }
    return _decorated(call, node, children)


def _is_not_found(error: YtError | None) -> bool:
    return error is not None and (error.code == Code.NOT_FOUND or _is_not_found(error.inner))


@command("get")
def get(call: Call) -> Any:
    path, view = call.path, call.view
    node = call.authorize(view.resolve(path), "read")
    return _result(
        call, _tree(call, view, node) if path.attribute is None else _attribute(call, node, path)
    )


@command("list")
def list_children(call: Call) -> Any:
    path, view = call.path, call.view
    node = call.authorize(view.resolve(path), "read")
    if path.attribute is not None:
        return _result(call, _in_no_order(_attribute(call, node, path)))
    if node.type != "map_node":
        raise YtError(f'"List" method is not supported by {path.text}', Code.NO_SUCH_METHOD)
    names = _in_no_order(node.children)[: call.get("max_size", int, None)]
    items = [_decorated(call, view.see(node.children[name]), name) for name in names]
    return _result(
        call,
        with_attributes(items, {"incomplete": True} if len(names) < len(node.children) else {}),
    )


@command("exists")
def exists(call: Call) -> Any:
    path, view = call.path, call.view
    try:
        node = view.resolve(path)
        if path.attribute:
            _attribute(call, node, path)
    except YtError as error:
        if not _is_not_found(error):
            raise
        return {"value": False}
    return {"value": True}


def _place(call: Call, view: View, node: Node) -> None:
    """Puts a new node at the call's path, in place of what is there."""
    parent, missing = view.descend(call.path, follow_last=False)
    if not missing:
        view.detach(call.authorize(parent, "remove"))
        parent, missing = parent.parent, [parent.name]
    if len(missing) > 1 and not call.flag("recursive"):
        raise missing_child(parent, missing[0])
    call.authorize(parent, "write")
    for name in missing[:-1]:
        parent = view.attach(parent, name, Node("map_node"))
    view.attach(parent, missing[-1], node)


def _new_node(call: Call, node_type: str) -> Node:
    given = dict(call.get("attributes", dict, {}))
    node = Node(node_type, attributes={"owner": call.user, "account": "tmp"})
    if node_type in TABLES:
        set_up_table(node, given)
    elif node_type == "link":
        node.value = str(given.pop("target_path", None) or call.get("target_path", str))
    elif node_type == "document":
        node.value = given.pop("value", None)
    elif node_type not in ("map_node", "file", *VALUE_NODES.values()):
        raise Unsupported(f'objects of type "{node_type}"')
    node.attributes |= {
        name: attributes.admit(call.cluster, node, name, value) for name, value in given.items()
    }
    return node


def _create(call: Call, node_type: str) -> Any:
    view = call.view
    if call.path.attribute is not None:
        raise YtError("A node cannot be created among attributes")
    if call.flag("ignore_existing") and call.flag("force"):
        raise YtError('Cannot specify both "ignore_existing" and "force" options simultaneously')
    existing, missing = view.descend(
        call.path, follow_last=node_type != "link" and call.flag("ignore_existing")
    )
    if not missing and not call.flag("force"):
        if not call.flag("ignore_existing"):
            raise YtError(f"Node {existing.path} already exists", Code.ALREADY_EXISTS)
        if existing.type != node_type and not call.flag("ignore_type_mismatch"):
            raise YtError(
                f'Node {existing.path} already exists and has type "{existing.type}" while node of '
                f'"{node_type}" type is about to be created',
                Code.ALREADY_EXISTS,
            )
        return {"node_id": existing.id}
    node = _new_node(call, node_type)
    _place(call, view, node)
    return {"node_id": node.id}


@command("create", mutates=True)
def create(call: Call) -> Any:
    return _create(call, call.get("type", str))


@command("link", mutates=True)
def link(call: Call) -> Any:
    call.parameters["path"] = call.get("link_path", str)
    return _create(call, "link")


def _replaced(container: Any, names: list[str], value: Any) -> Any:
    if not names:
        return value
    if not isinstance(container, dict):
        raise YtError(f'Attribute has no child with key "{names[0]}"', Code.NOT_FOUND)
    return container | {names[0]: _replaced(container.get(names[0]), names[1:], value)}


def _fill(view: View, node: Node, value: Any) -> None:
    for name, item in value.items() if isinstance(value, dict) else ():
        _fill(view, view.attach(node, name, _node_for(item)), item)


def _node_for(value: Any) -> Node:
    return (
        Node("map_node")
        if isinstance(value, dict)
        else Node(VALUE_NODES.get(type(value), "document"), value=value)
    )


@command("set", takes="structured", mutates=True)
def set_value(call: Call) -> Any:
    path, view, value = call.path, call.view, call.input_format.parse(call.body)
    if path.attribute:
        name, *inner = path.attribute
        node = call.authorize(
            view.resolve(path), "remove" if name == "expiration_time" else "write"
        )
        value = attributes.admit(
            call.cluster, node, name, _replaced(node.attributes.get(name), inner, value)
        )
        view.change(
            node, lambda target: target.attributes.update({name: value}), "shared", f"@{name}"
        )
        return {}
    node, missing = view.descend(path)
    if path.attribute is not None or (not missing and node.schema):
        raise YtError(f'"Set" method is not supported by {path.text}', Code.NO_SUCH_METHOD)
    if not missing and node.type == "map_node" and not call.flag("force"):
        raise YtError('"set" command without "force" flag is forbidden; use "create" instead')
    node = _node_for(value)
    _place(call, view, node)
    _fill(view, node, value)
    return {}


@command("remove", mutates=True)
def remove(call: Call) -> Any:
    path, view = call.path, call.view
    try:
        node = view.resolve(path, follow_last=path.attribute is not None)
        if path.attribute:
            _attribute(call, node, path)
    except YtError as error:
        if call.flag("force") and _is_not_found(error):
            return {}
        raise
    if path.attribute is None:
        if node.children and not call.flag("recursive"):
            raise YtError("Cannot remove non-empty composite node")
        view.detach(call.authorize(node, "remove"))
        return {}
    name = "/".join(path.attribute)
    if name not in node.attributes or name in attributes.TABLE_DEFAULTS:
        raise YtError(f'Attribute "{name}" cannot be removed')
    view.change(
        call.authorize(node, "write"),
        lambda target: target.attributes.pop(name, None),
        "shared",
        f"@{name}",
    )
    return {}


@command("lock", mutates=True)
def lock(call: Call) -> Any:
    view, mode = call.view, call.choice("mode", "exclusive", "shared", "snapshot")
    if not view.transaction:
        raise YtError("Cannot take a lock outside of a transaction")
    node = call.authorize(view.resolve(call.path), "read" if mode == "snapshot" else "write")
    key = call.get("child_key", str, None)
    if key is not None and mode != "shared":
        raise YtError('"child_key" can only be specified for shared locks')
    try:
        view.lock(node, mode, key)
    except YtError as error:
        raise Unsupported("waiting for a lock") if call.flag("waitable") else error from None
    return {"lock_id": new_id(), "node_id": node.id, "revision": YsonUint64(node.revision)}


@command("parse_ypath")
def parse_ypath(call: Call) -> Any:
    return {"path": with_attributes(*split_rich_path(call.get("path", str)))}
