"""The key ranges that a predicate leaves to be read, which decide the input row count."""

from bisect import bisect_left
from typing import Any

from standins.ytsaurus.query.compiler import Term
from standins.ytsaurus.schema import Schema
from standins.ytsaurus.values import NULL, TOP, Row

MAX_BOXES = 200_000
NEGATED = {
    "=": "!=",
    "!=": "=",
    "<": ">=",
    ">=": "<",
    ">": "<=",
    "<=": ">",
    "and": "or",
    "or": "and",
}
MIRRORED = {"=": "=", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}

# An edge is (value,), just below a value, or (value, TOP), just above it.
Interval = tuple[Row, Row]
Box = dict[int, Interval]  # by key position; a predicate allows a union of boxes
EVERYTHING: list[Box] = [{}]
FIRST, LAST = (NULL,), (TOP,)


def _intervals(op: str, value: Any) -> list[Interval]:
    below, above = (value,), (value, TOP)
    return {
        "=": [(below, above)],
        "!=": [(FIRST, below), (above, LAST)],
        "<": [(FIRST, below)],
        "<=": [(FIRST, above)],
        ">": [(above, LAST)],
        ">=": [(below, LAST)],
    }[op]


def _intersect(left: Box, right: Box) -> Box | None:
    box = left | right
    for position in left.keys() & right.keys():
        lower, upper = (
            max(left[position][0], right[position][0]),
            min(left[position][1], right[position][1]),
        )
        if lower >= upper:
            return None
        box[position] = (lower, upper)
    return box


def _boxes(term: Term, width: int, negated: bool = False) -> list[Box]:
    def is_key(operand: Term) -> bool:
        return operand.op == "column" and operand.value < width

    op = NEGATED.get(term.op, "") if negated else term.op
    if term.op == "not":
        return _boxes(term.operands[0], width, not negated)
    if op in ("and", "or"):
        left, right = (_boxes(operand, width, negated) for operand in term.operands)
        if op == "or":
            return EVERYTHING if {} in left or {} in right else left + right
        if len(left) * len(right) > MAX_BOXES:
            return max(left, right, key=len)
        return [
            box for one in left for other in right if (box := _intersect(one, other)) is not None
        ]
    if op == "in" and (
        keys := [(index, each.value) for index, each in enumerate(term.operands) if is_key(each)]
    ):
        return [
            {key: ((member[index],), (member[index], TOP)) for index, key in keys}
            for member in term.value
        ]
    if op in MIRRORED or op == "is_prefix":
        left, right = term.operands
        if left.op == "literal" and is_key(right):
            if op != "is_prefix":
                return [
                    {right.value: interval} for interval in _intervals(MIRRORED[op], left.value)
                ]
            if left.value is not NULL:
                return [
                    {right.value: ((left.value,), (f"{left.value}\u0100",))}
                ]  # above every byte
        if op in MIRRORED and right.op == "literal" and is_key(left):
            return [{left.value: interval} for interval in _intervals(op, right.value)]
    return EVERYTHING


def _key_range(box: Box, schema: Schema) -> Interval:
    points = {
        position: lower[0] for position, (lower, upper) in box.items() if upper == (*lower, TOP)
    }
    prefix: Row = ()
    for position in range(len(schema.keys)):
        compute, inputs = schema.computed.get(position, (None, ()))
        if position in points:
            prefix += (points[position],)
        elif compute and inputs <= points.keys():
            prefix += (compute(points),)
        elif position in box:
            return prefix + box[position][0], prefix + box[position][1]
        else:
            break
    return prefix, (*prefix, TOP)


def key_ranges(predicate: Term | None, schema: Schema) -> list[Interval]:
    return [
        _key_range(box, schema)
        for box in (_boxes(predicate, len(schema.keys)) if predicate else EVERYTHING)
    ]


def spans(ranges: list[Interval], rows: list[Row]) -> list[range]:
    """The positions of the rows in the ranges, in order and each once."""
    result = []
    done = 0
    for start, stop in sorted(
        (bisect_left(rows, lower), bisect_left(rows, upper)) for lower, upper in ranges
    ):
        if stop > max(start, done):
            result.append(range(max(start, done), stop))
            done = stop
    return result
