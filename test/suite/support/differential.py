"""Random queries on foreign tables, checked against local copies of the same rows.

Any source can take part. It provides foreign tables `remote.a` and `remote.b`, each with a unique
integer column `id` and further columns of any types, and calls `Differential(db, seed).check`.
"""

import itertools
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import psycopg

from support.session import Session

FAMILIES = {
    "int2": "integer",
    "int4": "integer",
    "int8": "integer",
    "float4": "float",
    "float8": "float",
    "text": "text",
    "varchar": "text",
    "date": "moment",
    "timestamp": "moment",
    "timestamptz": "moment",
}

# Values at and beyond the edges of what the remotes hold, as (type, text).
EDGES = {
    "integer": [
        *(("int4", str(n)) for n in (0, -1, 1, 2, 127, 128, -129, 256, 32768, -(2**31))),
        *(("int8", str(n)) for n in (2**31, 2**32, 2**53 + 1, 2**63 - 1, -(2**63))),
        ("numeric", "1.5"),
    ],
    "numeric": [
        ("numeric", text)
        for text in (
            *("0", "1", "-1", "1.5", "-0.001", "0.005", "NaN", "Infinity", "-Infinity"),
            *("1e70", "-1e70", "1e-40", "-1e-40", str(2**63), str(2**64), "-9999999999.995"),
        )
    ],
    "float": [
        (kind, text)
        for kind in ("float4", "float8")
        for text in ("0", "-0", "0.1", "1.5", "NaN", "Infinity", "-Infinity", "16777217", "3e38")
    ]
    + [("float8", "1e300"), ("float8", "1e-300")],
    "text": [("text", t) for t in ("", " ", "a", "A", "a ", "á", "ß", "ss", "😀", "'", "\\", "1")],
    "bpchar": [("bpchar", text) for text in ("", "a", "A", "a   ", "a\t", "😀")],
    "bytea": [("bytea", "\\x" + text) for text in ("", "00", "61", "6100", "6120", "ff")],
    "bool": [("bool", "true"), ("bool", "false")],
    "moment": [
        (kind, text)
        for kind in ("date", "timestamp", "timestamptz")
        for text in (
            *("infinity", "-infinity", "0044-03-15 BC", "12000-01-01", "0001-01-01"),
            *("1969-12-31 23:59:59.5", "1970-01-01", "2024-02-29", "2024-02-29 12:00:00.4"),
            *("2050-01-01", "2200-01-01", "9999-12-31 23:59:59.999999"),
        )
    ],
}

ORDERED = EDGES.keys() - {"bool", "bytea"}  # those with min() and max()

PATTERNS = ["a%", "A%", "%a%", "%a", "_", "a_", "a", "", "%", "%\\%%", "%\\\\%", "a%b", "%!%", "á%"]
COMPARISONS = ["=", "=", "<>", "<", "<=", ">", ">="]
COLLATIONS = ["", "", ' COLLATE "C"', ' COLLATE "C"', ' COLLATE "und-x-icu"']
LOCAL_JOINS = ("hashjoin", "mergejoin", "nestloop")

# The settings that each query runs under. With the usual joins off, only ours are left.
MODES: list[dict[str, str]] = [
    {},
    {f"enable_{join}": "off" for join in LOCAL_JOINS},
    {f"enable_{join}": "off" for join in LOCAL_JOINS} | {"gravflink.enable_lookup_join": "off"},
    {f"enable_{join}": "off" for join in LOCAL_JOINS} | {"gravflink.enable_pushdown": "off"},
    {"gravflink.enable_pushdown": "off", "gravflink.enable_lookup_join": "off"},
]

VALUE = re.compile("«(.*?)»", re.DOTALL)

TextRow = tuple[bytes | None, ...]


@dataclass(frozen=True)
class Column:
    sql: str
    type: str
    values: Sequence[str]

    @property
    def family(self) -> str:
        return FAMILIES.get(self.type, self.type)


def literal(kind: str, text: str | None) -> str:
    """Between marks, so that it can also be made a parameter."""
    quoted = "NULL" if text is None else "'" + text.replace("'", "''") + "'"
    return f"«{quoted}::{kind}»"


class Queries:
    """Makes queries in which `{remote}` stands for the schema of the tables under test."""

    def __init__(self, tables: Mapping[str, Sequence[Column]], seed: int) -> None:
        self.tables = tables
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def filtering(self) -> str:
        return f"SELECT x.id FROM {{remote}}.a x WHERE {self.condition(self.scope(x='a'))}"

    def ordering(self) -> str:
        scope = self.scope(x="a")
        keys = [self.sort_key(self.key(scope)) for _ in range(self.pick([1, 1, 2]))]
        return (
            f"SELECT x.id, {self.pick(scope).sql} FROM {{remote}}.a x {self.where(scope)}"
            f" ORDER BY {', '.join(keys)}, x.id {self.limit()}"
        )

    def grouping(self) -> str:
        return self.grouped("{remote}.a x", self.scope(x="a"))

    def local_join(self) -> str:
        return self.join(self.pick(["copy.a x", "copy.b x"]))

    def foreign_join(self) -> str:
        return self.join(self.pick(["{remote}.a x", "{remote}.b x"]))

    def edge_tests(self) -> Iterator[str]:
        """Not random: each column against each edge value, both with an index and without."""
        for column, table in itertools.product(self.tables["a"], "ab"):
            for edge in EDGES.get(column.family, []):
                for compare in ("=", "<", ">="):
                    test = f"{column.sql} {compare} {literal(*edge)}"
                    yield f"SELECT id FROM {{remote}}.{table} WHERE {test}"

    def change(self) -> str:
        scope = self.scope(a="a")
        if self.chance(0.2):
            return f"DELETE FROM {{remote}}.a WHERE {self.condition(scope)}"
        targets = self.random.sample([c for c in scope[1:] if c.family in EDGES], self.pick([1, 2]))
        assignments = ", ".join(
            f"{target.sql.removeprefix('a.')} = "
            + self.pick([self.value(target), self.operand(self.like(target, scope), scope)])
            for target in targets
        )
        return f"UPDATE {{remote}}.a SET {assignments} {self.where(scope)}"

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def scope(self, **aliases: str) -> list[Column]:
        return [
            Column(f"{alias}.{column.sql}", column.type, column.values)
            for alias, table in aliases.items()
            for column in self.tables[table]
        ]

    def value(self, column: Column) -> str:
        if self.chance(0.04):
            return literal(column.type, None)
        if column.family in EDGES and (not column.values or self.chance(0.45)):
            return literal(*self.pick(EDGES[column.family]))
        return literal(column.type, self.pick(column.values))

    def like(self, column: Column, scope: Sequence[Column]) -> Column:
        return self.pick([other for other in scope if other.family == column.family])

    def operand(self, column: Column, scope: Sequence[Column]) -> str:
        """The column, or something of its family computed from it."""
        x, y = column.sql, self.like(column, scope).sql
        small = literal("int4", self.pick(["2", "3", "-7", "100"]))
        choices = {
            "integer": [
                *(f"({x} {sign} {small})" for sign in "+-*/%"),
                *(f"({x}::int8 {sign} {y})" for sign in "+-"),
                f"abs({x})",
                f"(- {x})",
                f"{x}::int8",
            ],
            "numeric": [
                f"({x} + {y})",
                f"({x} * {y})",
                f"({x} / 3)",
                f"round({x}, 1)",
                f"abs({x})",
            ],
            "text": [f"({x} || {y})", f"substr({x}, 2, 1)", f"left({x}, 1)", f"lower({x})"],
            "moment": [f"{x}::date"],
        }.get(column.family, [])
        if self.chance(0.7):
            return x
        if self.chance(0.4) or not choices:
            choices = [
                f"coalesce({x}, {y})",
                f"coalesce({x}, {self.value(column)})",
                f"nullif({x}, {self.value(column)})",
                f"(CASE WHEN {self.test(scope)} THEN {x} ELSE {y} END)",
            ]
        return self.pick(choices)

    def collated(self, column: Column, sql: str) -> str:
        return sql + self.pick(COLLATIONS) if column.family in ("text", "bpchar") else sql

    def test(self, scope: Sequence[Column]) -> str:
        column = self.pick(scope)
        if column.family not in EDGES and column.type not in ("uuid", "time"):
            return f"{column.sql} IS NULL"
        x = self.collated(column, self.operand(column, scope))
        values = [self.value(column) for _ in range(3)]
        listed = [literal(column.type, self.pick([*column.values, None])) for _ in range(3)]
        compare = self.pick(COMPARISONS)
        choices = [
            *[f"{x} {compare} {values[0]}"] * 4,
            f"{values[0]} {compare} {x}",
            f"{x} {compare} {self.like(column, scope).sql}",
            f"{x} BETWEEN {values[0]} AND {values[1]}",
            f"{x} IN ({', '.join(values)})",
            f"{x} NOT IN ({', '.join(listed)})",
            f"{x} IS NULL",
            f"{x} IS DISTINCT FROM {self.pick([values[0], self.like(column, scope).sql])}",
        ]
        if column.family == "text":
            choices += [f"{x} LIKE {literal('text', self.pick(PATTERNS))}"] * 3
            choices += [f"length({x}) {compare} 1", f"starts_with({x}, {values[0]})"]
        if column.family == "moment":
            choices += [f"extract({self.pick(['year', 'month', 'day'])} FROM {x}) {compare} 2"]
        if column.family == "bool":
            choices += [x] * 4
        return self.pick(choices)

    def condition(self, scope: Sequence[Column], depth: int = 2) -> str:
        if depth == 0 or self.chance(0.45):
            return f"({self.test(scope)})"
        first, second = self.condition(scope, depth - 1), self.condition(scope, depth - 1)
        truth = self.pick(["TRUE", "NOT TRUE", "FALSE", "NOT FALSE", "UNKNOWN"])
        return self.pick(
            [
                *[f"({first} AND {second})", f"({first} OR {second})", f"(NOT {first})"] * 2,
                f"({first} IS {truth})",
            ]
        )

    def where(self, scope: Sequence[Column]) -> str:
        return f"WHERE {self.condition(scope, 1)}" if self.chance(0.4) else ""

    def key(self, scope: Sequence[Column]) -> str:
        """Something whose equal values print alike, as 1.0 and 1.00 do not."""
        column = self.pick([column for column in scope if column.family in EDGES])
        if self.chance(0.1):
            return VALUE.sub(r"\1", f"({self.test(scope)})")
        if column.family == "moment" and self.chance(0.3):
            return f"extract({self.pick(['year', 'month'])} FROM {column.sql})"
        plain = column.family in ("numeric", "bpchar")
        key = self.collated(column, column.sql if plain else self.operand(column, scope))
        return VALUE.sub(r"\1", key)

    def sort_key(self, key: str) -> str:
        return key + self.pick(["", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"])

    def limit(self) -> str:
        count, skip = (literal("int8", self.pick(["0", "1", "5", "20", None])) for _ in range(2))
        return self.pick(["", *[f"LIMIT {count}"] * 2, f"LIMIT {count} OFFSET {skip}"])

    def aggregate(self, scope: Sequence[Column]) -> str:
        column = self.pick(scope)
        x = column.sql
        choices = ["count(*)", f"count({x})", f"count(*) FILTER (WHERE {self.test(scope)})"]
        if column.family in EDGES:
            choices += [f"count(DISTINCT {x})"]
        if column.family in ("integer", "numeric"):
            choices += [f"{name}({self.operand(column, scope)})" for name in ("sum", "avg")] * 2
        if column.family in ORDERED:
            choices += [f"{name}({self.collated(column, x)})" for name in ("min", "max")] * 2
        return self.pick(choices)

    def grouped(self, tables: str, scope: Sequence[Column]) -> str:
        keys = [self.key(scope) for _ in range(self.pick([0, 1, 1, 2]))]
        order = ", ".join(self.sort_key(str(n + 1)) for n in range(len(keys)))
        ending = f"ORDER BY {order} {self.limit()}" if keys and self.chance(0.4) else ""
        source = f"FROM {tables} {self.where(scope)}"
        if keys and self.chance(0.2):
            return f"SELECT DISTINCT {', '.join(keys)} {source} {ending}"
        aggregates = [self.aggregate(scope) for _ in range(self.pick([1, 1, 2]))]
        positions = ", ".join(str(n + 1) for n in range(len(keys))) or "()"
        having = f"HAVING count(*) > {self.pick([1, 3])}" if self.chance(0.25) else ""
        if self.chance(0.15):
            column = self.pick([column for column in scope if column.family in ORDERED])
            extreme = f"{self.pick(['min', 'max'])}({column.sql})"
            having = f"HAVING {extreme} {self.pick(COMPARISONS)} {self.value(column)}"
        if self.chance(0.3):
            ending = ending.replace("BY", f"BY {self.sort_key(str(len(keys) + 1))},")
        grouping = f"GROUP BY {positions}" if keys else ""
        return f"SELECT {', '.join(keys + aggregates)} {source} {grouping} {having} {ending}"

    def equality(self, outer: Sequence[Column], inner: Sequence[Column]) -> str:
        keys = [column for column in inner if column.family in EDGES]
        column = self.pick([keys[0], self.pick(keys)])
        partners = [other for other in outer if other.family == column.family] or [outer[0]]
        partner = self.pick(partners)
        return f"{partner.sql} = {(column if partner.family == column.family else keys[0]).sql}"

    def nested_condition(self, outer: Sequence[Column]) -> str:
        match = self.equality(outer, self.scope(w="b"))
        exists = f"EXISTS (SELECT FROM {{remote}}.b w WHERE {match} AND w.id % 3 > 0)"
        return self.pick([exists, f"NOT {exists}", self.condition(outer, 1)])

    def join(self, first: str) -> str:
        table = self.pick(["a", "b"])
        outer, inner = self.scope(x=first[-3]), self.scope(y=table)
        second = f"{{remote}}.{table} y"
        if self.chance(0.2):
            second = f"(SELECT * FROM {second} WHERE {self.nested_condition(inner)}) y"
        tests = [self.equality(outer, inner) for _ in range(self.pick([1, 1, 2]))]
        tests += [self.condition(outer + inner, 1)] if self.chance(0.35) else []
        on = " AND ".join(tests)
        kind = self.pick(["JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "FULL JOIN", "", "NOT"])
        if not kind.endswith("JOIN"):
            return f"SELECT x.id FROM {first} WHERE {kind} EXISTS (SELECT FROM {second} WHERE {on})"
        tables, scope = f"{first} {kind} {second} ON {on}", outer + inner
        if self.chance(0.25):
            third = self.scope(z="b")
            tables += f" {self.pick(['', 'LEFT'])} JOIN {{remote}}.b z"
            tables += f" ON {self.equality(scope, third)} AND z.id < 12"
            scope += third
        if self.chance(0.3):
            return self.grouped(tables, scope)
        return f"SELECT x.id, y.id, {self.pick(scope).sql} FROM {tables} {self.where(scope)}"


class Differential:
    """`seen` counts, by the patterns that check() was given, the plans that showed them."""

    def __init__(self, db: Session, seed: int, modes: Sequence[Mapping[str, str]] = MODES) -> None:
        self.db = db
        self.modes = modes
        self.seen: Counter[str] = Counter()
        db.run("SET timezone = 'Asia/Tokyo'; SET jit = off; CREATE SCHEMA copy")
        db.run("SET plan_cache_mode = force_generic_plan")
        self.queries = Queries({table: self._copy(table) for table in "ab"}, seed)

    def check(self, make: Callable[[], str], count: int, *patterns: str) -> None:
        """Runs `count` queries, and requires each pattern in a tenth of their plans."""
        for _ in range(count):
            self._check_query(make(), patterns)
        assert all(self.seen[pattern] >= count / 10 for pattern in patterns), self.seen

    def check_edges(self) -> None:
        for template in self.queries.edge_tests():
            sql = VALUE.sub(r"\1", template)
            self.db.same(*(sql.replace("{remote}", schema) for schema in ("remote", "copy")))

    def check_changes(self, count: int) -> None:
        """Each UPDATE or DELETE has the effect that it has row by row, or fails both ways."""
        for _ in range(count):
            sql = VALUE.sub(r"\1", self.queries.change()).replace("{remote}", "remote")
            try:
                plan = self.db.plan(sql)
            except psycopg.DataError:
                continue  # a constant that its column does not take
            if re.search("Foreign (Update|Delete)", plan):
                self.seen["whole"] += 1
                whole, by_row = self._effect(sql, "on"), self._effect(sql, "off")
                assert whole == by_row, f"{sql}\n{plan}\n{whole[0]}\n{by_row[0]}"
        assert self.seen["whole"] >= count / 10

    def _effect(self, sql: str, pushdown: str) -> tuple[object, list[TextRow]]:
        with self.db.connection.transaction(force_rollback=True):
            self.db.run(f"SET LOCAL gravflink.enable_pushdown = {pushdown}")
            try:
                return self.db.run(sql).rowcount, self._rows("TABLE remote.a", "")
            except psycopg.DataError:
                return "refused", []

    def _copy(self, table: str) -> list[Column]:
        self.db.run(f"CREATE TABLE copy.{table} AS TABLE remote.{table}; ANALYZE copy.{table}")
        described = self.db.rows(
            "SELECT quote_ident(attname), typname FROM pg_attribute JOIN pg_type t"
            " ON t.oid = atttypid WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum",
            f"copy.{table}",
        )
        values = "SELECT DISTINCT {0}::text FROM copy.{1} WHERE {0} IS NOT NULL ORDER BY 1"
        return [
            Column(name, kind, self.db.column(values.format(name, table)))
            for name, kind in described
        ]

    def _check_query(self, template: str, patterns: Sequence[str]) -> None:
        marked = template.replace("{remote}", "remote")
        sql = VALUE.sub(r"\1", marked)
        try:
            expected = self._rows(VALUE.sub(r"\1", template.replace("{remote}", "copy")), sql)
        except (psycopg.DataError, psycopg.errors.FeatureNotSupported):
            return  # such as an overflow, which another order of evaluation need not meet

        numbers = iter(range(1, len(marked)))
        generic = VALUE.sub(lambda m: f"${next(numbers)}::{m[1].rpartition('::')[2]}", marked)
        arguments = ", ".join(VALUE.findall(marked))
        runs = [
            (mode, sql) for mode in (self.modes if " y" in sql else self.modes[:: len(MODES) - 1])
        ]
        if arguments:
            self.db.run(f"DEALLOCATE ALL; PREPARE generic AS {generic}")
            runs.append((self.modes[1 % len(self.modes)], f"EXECUTE generic({arguments})"))
        plans = "\n".join(self._compare(mode, run, sql, expected) for mode, run in runs)
        self.seen.update(pattern for pattern in patterns if re.search(pattern, plans))

    def _compare(self, mode: Mapping[str, str], run: str, sql: str, expected: list[TextRow]) -> str:
        with self.db.connection.transaction():
            self.db.run("".join(f"SET LOCAL {name} = {value};" for name, value in mode.items()))
            plan = self.db.plan(run)
            report = f"\n{sql}\n{run if run != sql else ''} {mode}\n{plan}"
            try:
                with self.db.connection.transaction():
                    actual = self._rows(run, sql)
            except psycopg.errors.NumericValueOutOfRange:
                assert re.search(r"[-+*] |abs\(", sql), report  # met in another order
                return plan
            except psycopg.Error as error:
                raise AssertionError(f"{error}{report}") from error
        extra, missing = Counter(actual) - Counter(expected), Counter(expected) - Counter(actual)
        assert actual == expected, f"{report}\nextra {list(extra)[:5]}\nmissing {list(missing)[:5]}"
        return plan

    def _rows(self, run: str, sql: str) -> list[TextRow]:
        """As text, and sorted unless the query sorts. Either zero may stand for a group of both."""
        result = self.db.run(run).pgresult
        cells = (
            (result.get_value(row, column) for column in range(result.nfields))
            for row in range(result.ntuples)
        )
        rows = [tuple(b"0" if cell == b"-0" else cell for cell in row) for row in cells]
        return rows if "ORDER BY" in sql else sorted(rows, key=repr)
