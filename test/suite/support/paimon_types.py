"""A value of each of Paimon's types, as Flink and as PostgreSQL spell it."""

Samples = list[tuple[str, str, str]]

FORMATS = ["parquet", "orc", "avro"]

# Flink's type and literal, and what PostgreSQL shows.
SCALARS = [
    ("BOOLEAN", "TRUE", "true"),
    ("TINYINT", "-128", "-128"),
    ("SMALLINT", "-300", "-300"),
    ("INT", "-70000", "-70000"),
    ("BIGINT", "9223372036854775807", "9223372036854775807"),
    ("FLOAT", "1.5", "1.5"),
    ("DOUBLE", "-1.25E10", "-12500000000"),
    ("DECIMAL(5, 2)", "-12.30", "-12.30"),
    ("DECIMAL(30, 4)", "'-12345678901234567890.5'", "-12345678901234567890.5000"),
    ("DATE", "DATE '1970-01-11'", "1970-01-11"),
    ("TIME(3)", "TIME '01:02:03.5'", "01:02:03.5"),
    ("TIMESTAMP(3)", "TIMESTAMP '1999-12-31 23:59:00'", "1999-12-31 23:59:00"),
    ("TIMESTAMP(6)", "TIMESTAMP '2024-03-10 01:02:03.00045'", "2024-03-10 01:02:03.00045"),
    ("TIMESTAMP_LTZ(3)", "TIMESTAMP '2024-03-10 12:00:00.1'", "2024-03-10 12:00:00.1+00"),
    ("STRING", "'a/b=c: 100%'", "a/b=c: 100%"),
    ("VARCHAR(9)", "'é'", "é"),
]
OTHERS = [
    ("BYTES", "x'00ff'", r"\x00ff"),
    ("ARRAY<INT>", "ARRAY[1, CAST(NULL AS INT)]", "{1,NULL}"),
    ("MAP<STRING, INT>", "MAP['k', 1]", '{"k": 1}'),
    ("MAP<INT, STRING>", "MAP[1, 'v']", '{"1": "v"}'),
    ("TIMESTAMP(0)", "TIMESTAMP '1969-12-31 23:59:59'", "1969-12-31 23:59:59"),
    ("ROW<a INT, b ARRAY<STRING>>", "ROW(1, ARRAY['x'])", '{"a": 1, "b": ["x"]}'),
]


def columns_of(types: Samples) -> str:
    return ", ".join(f"c{i} {kind}" for i, (kind, _, _) in enumerate(types))


def values_of(types: Samples) -> str:
    """Flink's query for row 1, which has the values, and row 2, which has NULLs."""
    given = ", ".join(f"CAST({value} AS {kind})" for kind, value, _ in types)
    nulls = ", ".join(f"CAST(NULL AS {kind})" for kind, _, _ in types)
    return f"SELECT 1, {given} UNION ALL SELECT 2, {nulls}"
