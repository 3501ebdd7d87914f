"""Types a syntax tree and turns it into Python source over a row `r`.

The query's own names and constants never enter that source: they become positions and variables.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from standins.ytsaurus.errors import Code, YtError
from standins.ytsaurus.query import functions
from standins.ytsaurus.query.functions import (
    AGGREGATES,
    COMPARABLE,
    COMPARISONS,
    EVERY_KIND,
    NUMERIC,
)
from standins.ytsaurus.query.parser import Parser, Syntax, items_of
from standins.ytsaurus.values import INT64_MAX, INT64_MIN, NULL, UINT64_MAX

MAX_DEPTH = 50
# The kinds that a literal may become, its own first. Nothing else is converted unasked.
LITERAL_KINDS = {"null": ("null", *EVERY_KIND), "int64": NUMERIC, "uint64": ("uint64", "double")}
RANGES = {"int64": (INT64_MIN, INT64_MAX), "uint64": (0, UINT64_MAX)}


@dataclass
class Term:
    kind: str
    source: str
    nullable: bool = True
    op: str = ""  # for key ranges: "literal", "column", or an operator's or function's name
    operands: Sequence["Term"] = ()
    value: Any = None  # a literal's value, a column's position, or the tuples of IN

    @property
    def kinds(self) -> tuple[str, ...]:
        return LITERAL_KINDS.get(self.kind, (self.kind,)) if self.op == "literal" else (self.kind,)


def _tuple_source(terms: Sequence[Term]) -> str:
    return f"({', '.join(term.source for term in terms)},)"


def _convert(value: Any, kind: str, wanted: str) -> Any:
    if kind in (wanted, "null"):
        return value
    if kind not in NUMERIC or wanted not in NUMERIC:
        raise YtError(f'Types mismatch in tuple: expected "{wanted}", got "{kind}"')
    if wanted == "double" and float(value) == value:
        return float(value)
    if (
        wanted != "double"
        and RANGES[wanted][0] <= value <= RANGES[wanted][1]
        and int(value) == value
    ):
        return int(value)
    raise YtError(f"Failed to cast {value} to {wanted}: inaccurate conversion or out of range")


class Compiler:
    def __init__(self, columns: dict[str, str], aliases: dict[str, Syntax]) -> None:
        self.columns = {
            name: Term(kind, f"r[{position}]", op="column", value=position)
            for position, (name, kind) in enumerate(columns.items())
        }
        self.aliases = aliases
        self.used_columns: set[int] = set()
        # After GROUP BY, a row holds the group's key and then these aggregates.
        self.group_key: dict[str, Term] | None = None
        self.aggregates: list[tuple[functions.Aggregate, Term]] = []
        self._variables: dict[str, Any] = {"NULL": NULL}
        self._expanding: set[str] = set()
        self._depth = 0

    def evaluate(self, source: str) -> Any:
        return eval(source, self._variables)

    def function(self, terms: Sequence[Term]) -> Callable[[Any], tuple[Any, ...]]:
        return self.evaluate(f"lambda r: {_tuple_source(terms)}")

    def typed(self, syntax: Syntax, kinds: Sequence[str] = EVERY_KIND) -> Term:
        return self._unify([self.compile(syntax)], kinds, "expression")[0]

    def comparable(self, term: Term) -> Term:
        """The term as something to compare, sort or group by."""
        if term.kind != "double" or term.op == "literal":
            return term
        return Term(
            term.kind, self._call(functions.not_nan, term), True, term.op, term.operands, term.value
        )

    def compile(self, syntax: Syntax) -> Term:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise YtError("Maximum expression depth exceeded", Code.EXPRESSION_DEPTH)
        term = self._dispatch(syntax)
        self._depth -= 1
        return term

    def _dispatch(self, syntax: Syntax) -> Term:
        op = syntax.op
        if op == "literal":
            return self._literal(*syntax.value)
        if op == "name":
            return self._reference(syntax.value)
        if op == "tuple":
            raise YtError("Expecting scalar expression")
        if op in COMPARISONS:
            return self._compare_tuples(
                op, *([self.compile(item) for item in items_of(side)] for side in syntax.operands)
            )
        if op == "call" and syntax.value in AGGREGATES:
            return self._aggregate(syntax.value, syntax.operands)
        operands = [self.compile(operand) for operand in syntax.operands]
        if op in ("and", "or", "not"):
            return self._logical(op, operands)
        if op == "in":
            return self._membership(operands, syntax.value)
        if op == "case":
            return self._case(operands)
        if op == "call":
            return self._function(syntax.value, operands)
        kinds, function = functions.SIGNS[syntax.value] if op == "sign" else functions.OPERATORS[op]
        return self._arithmetic(function, self._unify(operands, kinds, op))

    def _variable(self, value: Any) -> str:
        name = f"v{len(self._variables)}"
        self._variables[name] = value
        return name

    def _call(self, function: Callable[..., Any], *arguments: Term) -> str:
        return f"{self._variable(function)}({', '.join(argument.source for argument in arguments)})"

    def _literal(self, kind: str, value: Any) -> Term:
        return Term(kind, self._variable(value), value is NULL, "literal", value=value)

    def _unify(self, terms: Sequence[Term], allowed: Sequence[str], where: str) -> list[Term]:
        kind = next(
            (
                kind
                for kind in terms[0].kinds
                if kind in allowed and all(kind in term.kinds for term in terms)
            ),
            None,
        )
        if not kind:
            raise YtError(
                f'Type mismatch in "{where}": got {" and ".join(term.kind for term in terms)}'
            )
        return [
            term
            if term.kind == kind
            else self._literal(kind, _convert(term.value, term.kind, kind))
            for term in terms
        ]

    def _reference(self, name: str) -> Term:
        if self.group_key is not None and name in self.group_key:
            return self.group_key[name]
        if name in self.aliases and name not in self._expanding:
            self._expanding.add(name)
            term = self.compile(self.aliases[name])
            self._expanding.remove(name)
            return term
        if self.group_key is not None or name not in self.columns:
            raise YtError(f'Undefined reference "{name}"')
        self.used_columns.add(self.columns[name].value)
        return self.columns[name]

    def _arithmetic(self, function: Callable[..., Any], operands: list[Term]) -> Term:
        kind = operands[0].kind
        operation = functions.arithmetic(function, kind)
        if all(operand.op == "literal" for operand in operands):
            return self._literal(kind, operation(*(operand.value for operand in operands)))
        return Term(kind, self._call(operation, *operands))

    def _logical(self, op: str, operands: list[Term]) -> Term:
        """Evaluates every operand, so none can shield another from an error."""
        operands = self._unify(operands, ("boolean",), op)
        nullable = any(operand.nullable for operand in operands)
        if nullable:
            source = self._call(
                {"and": functions.both, "or": functions.either, "not": functions.negation}[op],
                *operands,
            )
        elif op == "not":
            source = f"(not {operands[0].source})"
        else:
            source = f"({operands[0].source} {'&' if op == 'and' else '|'} {operands[1].source})"
        return Term("boolean", source, nullable, op, operands)

    def _compare_tuples(self, op: str, left: list[Term], right: list[Term]) -> Term:
        if len(left) != len(right):
            raise YtError("Tuples of same size are expected")
        term = self._compare(op, left[-1], right[-1])
        for pair in reversed(list(zip(left, right, strict=False))[:-1]):
            if op == "!=":
                term = self._logical("or", [self._compare(op, *pair), term])
                continue
            term = self._logical("and", [self._compare("=", *pair), term])
            if op != "=":
                term = self._logical("or", [self._compare(op[0], *pair), term])
        return term

    def _compare(self, op: str, *sides: Term) -> Term:
        kinds = {side.kind for side in sides}
        if "any" in kinds and (scalar := kinds.intersection(COMPARABLE)):
            kind = self._literal("string", scalar.pop())
            sides = [
                Term(kind.value, self._call(functions.from_any, side, kind))
                if side.kind == "any"
                else side
                for side in sides
            ]
        left, right = map(
            self.comparable,
            self._unify(sides, (*COMPARABLE, "any") if op in ("=", "!=") else COMPARABLE, op),
        )
        return Term(
            "boolean",
            f"({left.source} {'==' if op == '=' else op} {right.source})",
            False,
            op,
            (left, right),
        )

    def _membership(self, operands: list[Term], tuples: list[list[tuple[str, Any]]]) -> Term:
        operands = [
            self.comparable(self._unify([operand], COMPARABLE, "IN")[0]) for operand in operands
        ]
        if any(len(literals) != len(operands) for literals in tuples):
            raise YtError("Arguments size mismatch in tuple")
        members = {
            tuple(
                [
                    _convert(value, kind, operand.kind)
                    for (kind, value), operand in zip(literals, operands, strict=False)
                ]
            )
            for literals in tuples
        }
        source = f"({_tuple_source(operands)} in {self._variable(members)})"
        return Term("boolean", source, False, "in", operands, members)

    def _case(self, operands: list[Term]) -> Term:
        if len(operands) % 2 == 0:
            operands.append(self._literal("null", NULL))
        conditions = self._unify(operands[:-1:2], ("boolean",), "CASE")
        *results, otherwise = self._unify([*operands[1::2], operands[-1]], EVERY_KIND, "CASE")
        branches = "".join(
            f"{result.source} if {test.source} else "
            for test, result in zip(conditions, results, strict=False)
        )
        return Term(otherwise.kind, f"({branches}{otherwise.source})")

    def _aggregate(self, name: str, arguments: Sequence[Syntax]) -> Term:
        if self.group_key is None or len(arguments) != 1:
            raise YtError(f'Misuse of aggregate function "{name}"')
        aggregate = AGGREGATES[name]
        group_key, self.group_key = self.group_key, None
        argument = self.typed(arguments[0], aggregate.kinds)
        self.group_key = group_key
        self.aggregates.append((aggregate, argument))
        return Term(aggregate.result or argument.kind, f"r[{-len(self.aggregates)}]")

    def _function(self, name: str, arguments: list[Term]) -> Term:
        match name, arguments:
            case "is_null", [value]:
                return Term("boolean", f"({value.source} is NULL)", False)
            case "if", [condition, _, _]:
                choice = self._case(arguments)
                return Term(
                    choice.kind, f"(NULL if {condition.source} is NULL else {choice.source})"
                )
            case "if_null", [_, _]:
                value, fallback = self._unify(arguments, EVERY_KIND, name)
                return Term(
                    value.kind, self._call(lambda a, b: b if a is NULL else a, value, fallback)
                )
            case "int64" | "uint64" | "double" | "boolean" | "string", [value]:
                self._unify(
                    arguments, (*NUMERIC, "any") if name in NUMERIC else (name, "any"), name
                )
                return Term(name, self._call(functions.cast, value, self._literal("string", name)))
            case "farm_hash", [_, *_]:
                for argument in arguments:
                    self._unify([argument], ("int64", "uint64", "boolean", "string"), name)
                return Term("uint64", self._call(functions.farm_hash, *arguments), False)
        function = functions.FUNCTIONS.get(name)
        if not function or len(function.parameters) != len(arguments):
            raise YtError(f'Undefined function "{name}" of {len(arguments)} arguments')
        arguments = [
            self._unify([argument], (kind,), name)[0]
            for argument, kind in zip(arguments, function.parameters, strict=False)
        ]
        return Term(
            function.result,
            self._call(functions.unless_null(function.call), *arguments),
            True,
            name,
            arguments,
        )


def compile_computed_column(
    text: str, kind: str, columns: dict[str, str]
) -> tuple[Callable[[Any], Any], set[int]]:
    compiler = Compiler(columns, {})
    term = compiler.typed(Parser(text, {}).lone_expression(), (kind,))
    return compiler.evaluate(f"lambda r: {term.source}"), compiler.used_columns
