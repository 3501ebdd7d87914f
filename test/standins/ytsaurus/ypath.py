"""YPath: plain paths, and rich ones with attributes, columns and ranges."""

import re
from dataclasses import dataclass
from typing import Any

from standins.ytsaurus.errors import YtError
from standins.ytsaurus.formats import attributes_of, parse_yson

QUOTED = r'"(?:[^"\\]|\\.)*"'
LITERAL = r"(?:[^\\/@&*\[{]|\\[\\/@&*\[{]|\\x[0-9a-fA-F]{2})+"
ROOT = re.compile(r"(/|#[0-9a-f]+(?:-[0-9a-f]+){3})(&?)")
STEP = re.compile(rf"/(@?)({LITERAL})?(&?)")
RICH = re.compile(rf"((?:[^\\\[{{]|\\.)*)(?:{{((?:{QUOTED}|[^}}])*)}})?(?:\[(.*)\])?", re.DOTALL)


@dataclass
class Path:
    text: str
    root: str  # "/" or "#id"
    steps: list[tuple[str, bool]]  # each child's name, and whether a link there is followed
    attribute: list[str] | None  # what comes after "/@"
    attributes: dict[str, Any]  # those of a rich path


def escape(name: str) -> str:
    return re.sub(r"[\\/@&*\[{]", r"\\\g<0>", name)


def _unescape(literal: str) -> str:
    return re.sub(r"\\x(..)|\\(.)", lambda found: found[2] or chr(int(found[1], 16)), literal)


def parse_path(value: Any) -> Path:
    if not isinstance(value, str):
        raise YtError("A path must be a string")
    text, attributes = split_rich_path(str(value))
    path = Path(text, "", [], None, attributes_of(value) | attributes)
    root = ROOT.match(text)
    if not root:
        raise YtError(f'Path "{text}" does not start with a valid root-designator')
    path.root, position = root[1], root.end()
    while position < len(text):
        step = STEP.match(text, position)
        if not step or not (step[1] or step[2]) or (step[1] and path.attribute is not None):
            raise YtError(f'Unexpected token in YPath "{text}" at position {position}')
        if step[1]:
            path.attribute = []
        if path.attribute is None:
            path.steps.append((_unescape(step[2]), not step[3]))
        elif step[2]:
            path.attribute.append(_unescape(step[2]))
        position = step.end()
    return path


def split_rich_path(text: str) -> tuple[str, dict[str, Any]]:
    attributes = {}
    if text.lstrip().startswith("<"):
        end = _end_of_attributes(text)
        attributes = dict(attributes_of(parse_yson(text[:end].encode("latin-1") + b"#")))
        text = text[end:].lstrip()
    parts = RICH.fullmatch(text)
    if not parts:
        raise YtError(f'Error parsing rich YPath "{text}"')
    if parts[2] is not None:
        attributes["columns"] = _scalars(parts[2])
    if parts[3] is not None:
        attributes["ranges"] = [_parse_range(item) for item in _split(parts[3], ",")]
    return parts[1], attributes


def _end_of_attributes(text: str) -> int:
    depth = 0
    for token in re.finditer(rf"{QUOTED}|[<>]", text):
        depth += {"<": 1, ">": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    raise YtError("Unmatched '<' in YPath")


def _split(text: str, separator: str) -> list[str]:
    """Splits outside strings and parentheses."""
    parts = [""]
    for token in re.findall(rf'{QUOTED}|\((?:{QUOTED}|[^)"])*\)|.', text):
        if token == separator:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def _scalars(text: str) -> list[Any]:
    return [parse_yson(item.encode("latin-1")) for item in _split(text, ",") if item]


def _parse_range(text: str) -> dict[str, Any]:
    limits = _split(text, ":")
    names = ("exact",) if len(limits) == 1 else ("lower_limit", "upper_limit")
    return {name: _parse_limit(limit) for name, limit in zip(names, limits, strict=False) if limit}


def _parse_limit(text: str) -> dict[str, Any]:
    if re.fullmatch(r"#\d+", text):
        return {"row_index": int(text[1:])}
    return {"key": _scalars(text[1:-1] if text.startswith("(") else text)}
