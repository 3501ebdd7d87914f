"""Query text to tokens, with placeholders expanded."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from yt.yson import YsonUint64

from standins.ytsaurus.errors import YtError
from standins.ytsaurus.formats import attributes_of, print_yson
from standins.ytsaurus.values import NULL, UINT64_MAX, wrap

KEYWORD = re.compile(
    "select|from|where|having|offset|limit|join|array|using|asc|desc|left|as|on|and|or|is|not|"
    "between|in|transform|like|ilike|rlike|regexp|escape|case|when|then|else|end"
)
CONSTANTS = {
    "null": ("null", NULL),
    "#": ("null", NULL),
    "true": ("boolean", True),
    "false": ("boolean", False),
}
TOKEN = re.compile(
    r"""\s*(?:
      (?P<phrase>(?:group|order)\s+by\b)
    | (?P<word>[a-z_]\w*|%true|%false|\#)
    | (?P<double>(?:\d*\.\d+|\d+\.)(?:e[+-]?\d+)?|\d+e[+-]?\d+)
    | (?P<integer>\d+(?-i:u)?)
    | (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    | (?P<quoted>`(?:[^`\\]|\\.)*`)
    | (?P<placeholder>\{[a-z_]\w*\})
    | (?P<symbol><=|>=|!=|<>|<<|>>|\|\||[()*,<=>+\-/%.|&~\[])
    | (?P<end>\Z))""",
    re.VERBOSE | re.IGNORECASE | re.ASCII | re.DOTALL,
)
ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{1,2})|([0-3][0-7]{0,2}|[4-7][0-7]?)|u([0-9a-fA-F]{4})|(.))", re.DOTALL
)
CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=False))


class Token(NamedTuple):
    type: str  # "literal", "name", "end of query", or the keyword or symbol itself
    value: Any  # a literal's kind and value, or a name
    position: int


def _unescape(quoted: str) -> str:
    def replace(found: re.Match[str]) -> str:
        hexadecimal, octal, code_point, other = found.groups()
        if code_point:
            return chr(int(code_point, 16)).encode(errors="replace").decode("latin-1")
        return (
            CONTROLS.get(other, other)
            if other
            else chr(int(octal, 8) if octal else int(hexadecimal, 16))
        )

    return ESCAPE.sub(replace, quoted[1:-1])


def _placeholder_text(value: Any) -> str:
    if isinstance(value, dict) or attributes_of(value):
        raise YtError("Maps and attributes inside YSON placeholder are not allowed")
    if isinstance(value, list):
        return f"({', '.join(map(_placeholder_text, value))})"
    if isinstance(value, float):
        return f"{value:f}"  # the original loses the further digits too
    return f"{value:d}u" if isinstance(value, YsonUint64) else print_yson(value).decode("latin-1")


def _closing_bracket(text: str, opening: int) -> int:
    depth = 0
    for bracket in re.compile(r"[\[\]]").finditer(text, opening):
        depth += 1 if bracket[0] == "[" else -1
        if depth == 0:
            return bracket.start()
    raise YtError(f"Error while parsing query: unbalanced bracket at position {opening}")


def _classify(group: str, text: str) -> tuple[str, Any]:
    if group == "integer":
        number, kind = int(text.rstrip("u")), "uint64" if text.endswith("u") else "int64"
        if number > UINT64_MAX:
            raise YtError(f"Integer overflow in {text}")
        return "literal", (kind, wrap(kind, number))
    if group == "string":
        return "literal", ("string", _unescape(text))
    if group == "double":
        return "literal", ("double", float(text))
    if group == "quoted":
        return "name", _unescape(text)
    lowered = " ".join(text.lower().split())
    if group != "word" or KEYWORD.fullmatch(lowered):
        return lowered, None
    constant = CONSTANTS.get(lowered.lstrip("%"))
    return ("literal", constant) if constant else ("name", text)


def tokenize(text: str, placeholders: dict[str, Any]) -> Iterator[Token]:
    position = 0
    while found := TOKEN.match(text, position):
        group, position = found.lastgroup, found.end()
        lexeme = found[group]
        if group == "end":
            return
        if lexeme == "[":
            closing = _closing_bracket(text, position - 1)
            yield Token("name", text[position:closing], position)
            position = closing + 1
        elif group == "placeholder":
            if lexeme[1:-1] not in placeholders:
                raise YtError(f"Placeholder {lexeme} was not found")
            yield from tokenize(_placeholder_text(placeholders[lexeme[1:-1]]), {})
        else:
            yield Token(*_classify(group, lexeme), found.start(group))
    raise YtError(f"Error while parsing query: unexpected symbol at position {position}")
