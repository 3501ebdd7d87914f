"""Tokens to a syntax tree. The grammar is as narrow as the original's: no NOT IN, no NOT NOT."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from standins.ytsaurus.errors import Unsupported, YtError
from standins.ytsaurus.query.lexer import Token, tokenize
from standins.ytsaurus.values import wrap

ARITHMETIC_LEVELS = (("|",), ("&",), ("<<", ">>"), ("+", "-", "||"), ("*", "/", "%"))
ADDITIVE = 3
MATCHERS = ("like", "ilike", "rlike", "regexp")

Literal = tuple[str, Any]  # kind and value


class Syntax(NamedTuple):
    op: str  # "literal", "name", "tuple", "call", "in", "case", or an operator
    operands: tuple["Syntax", ...] = ()
    value: Any = None


@dataclass
class Query:
    table: str = ""
    table_alias: str | None = None
    select: tuple[Syntax, ...] | None = None
    where: Syntax | None = None
    group: tuple[Syntax, ...] = ()
    having: Syntax | None = None
    order: list[tuple[Syntax, bool]] = field(default_factory=list)  # with True for descending
    offset: int | None = None
    limit: int | None = None
    aliases: dict[str, Syntax] = field(default_factory=dict)


def items_of(syntax: Syntax) -> tuple[Syntax, ...]:
    return syntax.operands if syntax.op == "tuple" else (syntax,)


def _tuple_of(items: tuple[Syntax, ...]) -> Syntax:
    return items[0] if len(items) == 1 else Syntax("tuple", items)


def _signed(sign: str, literal: Literal) -> Literal:
    kind, value = literal
    if kind not in (("int64", "uint64") if sign == "~" else ("int64", "uint64", "double")):
        raise YtError(f'Type mismatch in expression "{sign}": got "{kind}"')
    result = ~value if sign == "~" else -value if sign == "-" else value
    return kind, result if kind == "double" else wrap(kind, result)


class Parser:
    def __init__(self, text: str, placeholders: dict[str, Any]) -> None:
        self.tokens = [*tokenize(text, placeholders), Token("end of query", None, len(text))]
        self.position = 0
        self.aliases: dict[str, Syntax] = {}

    def query(self) -> Query:
        query = Query(aliases=self.aliases)
        self._accept("select")
        query.select = None if self._accept("*") else self._expressions()
        self._expect("from")
        query.table = self._expect("name").value
        if self._accept("as") or self._next() == "name":
            query.table_alias = self._expect("name").value
        if self._accept("join", "left", "array"):
            raise Unsupported("joins")
        if self._accept("where"):
            query.where = self._or()
        if self._accept("group by"):
            query.group = self._expressions()
            query.having = self._or() if self._accept("having") else None
        if self._accept("order by"):
            query.order = [item for items in self._list(self._ordering) for item in items]
        query.offset = self._count("offset")
        query.limit = self._count("limit")
        self._expect("end of query")
        return query

    def lone_expression(self) -> Syntax:
        syntax = self._or()
        self._expect("end of query")
        return syntax

    def _next(self, ahead: int = 0) -> str:
        return self.tokens[self.position + ahead].type

    def _accept(self, *types: str) -> str | None:
        found = self.tokens[self.position].type
        if found not in types:
            return None
        self.position += 1
        return found

    def _expect(self, expected: str) -> Token:
        token = self.tokens[self.position]
        if not self._accept(expected):
            raise YtError(
                f"Error while parsing query: syntax error, unexpected {token.type} "
                f"at position {token.position}"
            )
        return token

    def _list(self, item: Callable[[], Any]) -> list[Any]:
        items = [item()]
        while self._accept(","):
            items.append(item())
        return items

    def _closed(self, value: Any) -> Any:
        self._expect(")")
        return value

    def _count(self, keyword: str) -> int | None:
        if not self._accept(keyword):
            return None
        kind, value = self._expect("literal").value
        if kind != "int64" or value < 0:
            raise YtError(f"Error while parsing query: {keyword.upper()} takes an int64 literal")
        return value

    def _ordering(self) -> list[tuple[Syntax, bool]]:
        items = items_of(self._expression())
        descending = self._accept("asc", "desc") == "desc"
        return [(item, descending) for item in items]

    def _expressions(self) -> tuple[Syntax, ...]:
        return tuple(item for syntax in self._list(self._expression) for item in items_of(syntax))

    def _expression(self) -> Syntax:
        syntax = self._or()
        if not self._accept("as"):
            return syntax
        name = self._expect("name").value
        if name in self.aliases:
            raise YtError(f'Alias "{name}" has been already used')
        self.aliases[name] = syntax
        return Syntax("name", value=name)

    def _chain(
        self, operators: tuple[str, ...], left: Syntax, operand: Callable[[], Syntax]
    ) -> Syntax:
        while operator := self._accept(*operators):
            left = Syntax("!=" if operator == "<>" else operator, (left, operand()))
        return left

    def _or(self) -> Syntax:
        return self._chain(("or",), self._and(), self._and)

    def _and(self) -> Syntax:
        return self._chain(("and",), self._not(), self._not)

    def _not(self) -> Syntax:
        return Syntax("not", (self._null_test(),)) if self._accept("not") else self._null_test()

    def _null_test(self) -> Syntax:
        syntax = self._chain(("=", "!=", "<>"), self._relation(), self._relation)
        if not self._accept("is"):
            return syntax
        negated = self._accept("not")
        if self._expect("literal").value[0] != "null":
            raise YtError("Error while parsing query: syntax error, IS takes only NULL")
        test = Syntax("call", items_of(syntax), "is_null")
        return Syntax("not", (test,)) if negated else test

    def _relation(self) -> Syntax:
        left = self._unary()
        if self._accept("in"):
            self._expect("(")
            left = Syntax("in", items_of(left), self._closed(self._list(self._constants)))
        elif self._accept("between"):
            lower = self._constant_syntax()
            self._expect("and")
            left = Syntax(
                "and", (Syntax(">=", (left, lower)), Syntax("<=", (left, self._constant_syntax())))
            )
        else:
            left = self._match(self._arithmetic(0, left))
        return self._chain(("<", "<=", ">", ">="), left, self._arithmetic)

    def _match(self, text: Syntax) -> Syntax:
        negated = self._next() == "not" and self._next(1) in MATCHERS and self._accept("not")
        matcher = self._accept(*MATCHERS)
        if not matcher:
            return text
        operands = [self._arithmetic(ADDITIVE), text]
        if matcher in ("like", "ilike"):
            operands.append(
                self._arithmetic(ADDITIVE)
                if self._accept("escape")
                else Syntax("literal", (), ("string", "\\"))
            )
        else:
            matcher = "regex_full_match"
        match = Syntax("call", tuple(operands), matcher)
        return Syntax("not", (match,)) if negated else match

    def _arithmetic(self, level: int = 0, first: Syntax | None = None) -> Syntax:
        if level == len(ARITHMETIC_LEVELS):
            return first or self._unary()
        left = self._arithmetic(level + 1, first)
        return self._chain(ARITHMETIC_LEVELS[level], left, lambda: self._arithmetic(level + 1))

    def _unary(self) -> Syntax:
        sign = self._accept("+", "-", "~")
        if not sign:
            return self._atom()
        operand = self._unary()
        if operand.op == "literal":
            return Syntax("literal", value=_signed(sign, operand.value))
        return Syntax("sign", (operand,), sign)

    def _atom(self) -> Syntax:
        if self._accept("("):
            return _tuple_of(self._closed(self._expressions()))
        if self._next() == "literal":
            return Syntax("literal", value=self._constant())
        if self._accept("case"):
            return self._case()
        if self._accept("transform"):
            raise Unsupported("transform()")
        name = self._expect("name").value
        if self._accept("("):
            return Syntax(
                "call",
                self._closed(() if self._next() == ")" else self._expressions()),
                name.lower(),
            )
        return Syntax(
            "name", value=f"{name}.{self._expect('name').value}" if self._accept(".") else name
        )

    def _case(self) -> Syntax:
        subject = None if self._next() == "when" else self._expression()
        self._expect("when")
        operands = []
        while not operands or self._accept("when"):
            condition = self._expression()
            self._expect("then")
            operands += [
                Syntax("=", (subject, condition)) if subject else condition,
                self._expression(),
            ]
        if self._accept("else"):
            operands.append(self._expression())
        self._expect("end")
        return Syntax("case", tuple(operands))

    def _constant(self) -> Literal:
        sign = self._accept("+", "-", "~")
        return _signed(sign, self._constant()) if sign else self._expect("literal").value

    def _constants(self) -> list[Literal]:
        return self._closed(self._list(self._constant)) if self._accept("(") else [self._constant()]

    def _constant_syntax(self) -> Syntax:
        return _tuple_of(tuple(Syntax("literal", value=literal) for literal in self._constants()))
