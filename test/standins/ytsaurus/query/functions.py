"""What compiled queries call at run time: operators, functions and aggregates."""

import hashlib
import math
import operator
import re
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any, NamedTuple

from yt.yson import YsonUint64

from standins.ytsaurus.column_types import PYTHON_TYPES
from standins.ytsaurus.errors import YtError
from standins.ytsaurus.values import INT64_MIN, NULL, wrap

INTEGRAL = ("int64", "uint64")
NUMERIC = (*INTEGRAL, "double")
COMPARABLE = (*NUMERIC, "boolean", "string")
EVERY_KIND = (*COMPARABLE, "any", "composite", "null")
COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def not_nan(value: Any) -> Any:
    if value is not NULL and math.isnan(value):
        raise YtError("Comparison with NaN")
    return value


def both(left: Any, right: Any) -> Any:
    return False if left is False or right is False else left and right


def either(left: Any, right: Any) -> Any:
    return True if left is True or right is True else NULL if left is NULL else right


def negation(value: Any) -> Any:
    return NULL if value is NULL else not value


def unless_null(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: NULL if NULL in arguments else function(*arguments)


def _quotient(left: int, right: int) -> int:
    if right == 0:
        raise YtError("Division by zero")
    if left == INT64_MIN and right == -1:
        raise YtError("Division of INT_MIN by -1")
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _ratio(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


# Each operator's kinds of operand, and its meaning before wrapping.
OPERATORS = {
    "+": (NUMERIC, operator.add),
    "-": (NUMERIC, operator.sub),
    "*": (NUMERIC, operator.mul),
    "/": (NUMERIC, _quotient),
    "%": (INTEGRAL, lambda left, right: left - _quotient(left, right) * right),
    "<<": (INTEGRAL, lambda left, right: left << (right & 63)),
    ">>": (INTEGRAL, lambda left, right: left >> (right & 63)),
    "&": (INTEGRAL, operator.and_),
    "|": (INTEGRAL, operator.or_),
    "||": (("string",), operator.add),
}
SIGNS = {
    "+": (NUMERIC, operator.pos),
    "-": (NUMERIC, operator.neg),
    "~": (INTEGRAL, operator.invert),
}


def arithmetic(function: Callable[..., Any], kind: str) -> Callable[..., Any]:
    if kind in INTEGRAL:
        return unless_null(lambda *operands: wrap(kind, function(*operands)))
    return unless_null(_ratio if function is _quotient else function)


def from_any(value: Any, kind: str) -> Any:
    if value is NULL or value is None:
        return NULL
    if type(value) is not PYTHON_TYPES[kind]:
        raise YtError(f'Cannot convert a value of type "any" to "{kind}"')
    return int(value) if kind == "uint64" else value


def cast(value: Any, kind: str) -> Any:
    if value is NULL or value is None:
        return NULL
    if kind not in NUMERIC or type(value) not in (int, YsonUint64, float):
        return from_any(value, kind)
    if kind == "double":
        return float(value)
    return wrap(kind, int(value) if math.isfinite(value) else INT64_MIN)


def farm_hash(*values: Any) -> int:
    """Spreads as well as FarmHash, but gives other numbers: no client may predict them."""
    return int.from_bytes(hashlib.blake2b(repr(values).encode(), digest_size=8).digest(), "little")


def _text(value: str) -> str:
    return value.encode("latin-1").decode(errors="surrogateescape")


def _bytes(text: str) -> str:
    return text.encode(errors="surrogateescape").decode("latin-1")


@lru_cache(maxsize=256)
def _like_pattern(pattern: str, escape: str, flags: int) -> re.Pattern[str]:
    if len(escape) > 1:
        raise YtError("Escape string must be empty or one character")
    parts = []
    characters = iter(_text(pattern))
    for character in characters:
        if character != escape:
            parts.append({"%": ".*", "_": "."}.get(character) or re.escape(character))
        elif escaped := next(characters, None):
            parts.append(re.escape(escaped))
        else:
            raise YtError("Incomplete escape sequence at the end of LIKE pattern")
    return re.compile("".join(parts), flags | re.DOTALL)


def _like(flags: int) -> Callable[[str, str, str], bool]:
    return lambda pattern, text, escape: bool(
        _like_pattern(pattern, escape, flags).fullmatch(_text(text))
    )


def _regex(search: Callable[[str, str], Any]) -> Callable[[str, str], bool]:
    def match(pattern: str, text: str) -> bool:
        try:
            return bool(search(_text(pattern), _text(text)))
        except re.error as error:
            raise YtError(f"Error parsing regular expression: {error!a}") from None

    return match


class Function(NamedTuple):
    """Gives NULL if any argument is NULL."""

    parameters: tuple[str, ...]
    result: str
    call: Callable[..., Any]


FUNCTIONS = {
    "is_nan": Function(("double",), "boolean", math.isnan),
    "is_prefix": Function(
        ("string", "string"), "boolean", lambda prefix, text: text.startswith(prefix)
    ),
    "is_substr": Function(("string", "string"), "boolean", lambda part, text: part in text),
    "like": Function(("string",) * 3, "boolean", _like(0)),
    "ilike": Function(("string",) * 3, "boolean", _like(re.IGNORECASE)),
    "regex_full_match": Function(("string", "string"), "boolean", _regex(re.fullmatch)),
    "regex_partial_match": Function(("string", "string"), "boolean", _regex(re.search)),
    "concat": Function(("string", "string"), "string", operator.add),
    "length": Function(("string",), "int64", len),
    "lower": Function(("string",), "string", lambda text: _bytes(_text(text).lower())),
    "upper": Function(("string",), "string", lambda text: _bytes(_text(text).upper())),
}


def _sum(values: list[Any], kind: str) -> Any:
    return reduce(operator.add, values) if kind == "double" else wrap(kind, sum(values))


class Aggregate(NamedTuple):
    kinds: tuple[str, ...]
    fold: Callable[[list[Any], str], Any]
    result: str | None = None  # else the argument's kind

    def over(self, values: list[Any], kind: str) -> Any:
        present = [value for value in values if value is not NULL]
        return self.fold(present, kind) if present else NULL


AGGREGATES = {
    "sum": Aggregate(NUMERIC, _sum),
    "min": Aggregate(COMPARABLE, lambda values, _: min(values)),
    "max": Aggregate(COMPARABLE, lambda values, _: max(values)),
    "first": Aggregate(EVERY_KIND, lambda values, _: values[0]),
    "avg": Aggregate(NUMERIC, lambda values, kind: _sum(values, kind) / len(values), "double"),
    # The original estimates; an error of one in a hundred keeps anyone from relying on this.
    "cardinality": Aggregate(COMPARABLE, lambda values, _: len(set(values)) * 101 // 100, "uint64"),
}
