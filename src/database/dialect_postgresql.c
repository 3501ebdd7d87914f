/*
 * PostgreSQL's SQL, for a session in UTC whose search_path is pg_catalog. Nearly all is the same
 * on both sides, but collations: see source/collation.c.
 */
#include "postgres.h"

#include "utils/array.h"
#include "utils/builtins.h"

#include "database/dialects.h"
#include "source/dialect.h"

#define DATES (GF_DATE | GF_TIMESTAMP)
#define EXTREMES (GF_NUMBERS | GF_STRINGS | GF_MOMENTS | GF_TIME)

static const GfRule rules[] = {
	{GF_OP_ADD, GF_NUMBERS, GF_NUMBERS, "(@1 + @2)"},
	{GF_OP_SUBTRACT, GF_NUMBERS, GF_NUMBERS, "(@1 - @2)"},
	{GF_OP_MULTIPLY, GF_NUMBERS, GF_NUMBERS, "(@1 * @2)"},
	{GF_OP_DIVIDE, GF_NUMBERS, GF_NUMBERS, "(@1 / @2)"},
	{GF_OP_MODULO, GF_NUMBERS, GF_NUMBERS, "(@1 % @2)"},
	{GF_OP_NEGATE, GF_NUMBERS, GF_NUMBERS, "(- @1)"},
	{GF_OP_ABS, GF_NUMBERS, GF_NUMBERS, "abs(@1)"},
	{GF_OP_FLOOR, GF_NUMBERS, GF_NUMBERS, "floor(@1)"},
	{GF_OP_CEILING, GF_NUMBERS, GF_NUMBERS, "ceil(@1)"},
	{GF_OP_ROUND, GF_NUMERIC, GF_NUMERIC, "round(@1, @2)"},
	{GF_OP_CAST, GF_ALL_TYPES, GF_ALL_TYPES, "@1::@T"},
	{GF_OP_IF, GF_BOOL, GF_ALL_TYPES, "(CASE WHEN @1 THEN @2 ELSE @3 END)"},
	{GF_OP_COALESCE, GF_ALL_TYPES, GF_ALL_TYPES, "COALESCE(@1, @2)"},
	{GF_OP_CONCAT, GF_TEXT, GF_TEXT, "(@1 || @2)"},
	{GF_OP_LENGTH, GF_TEXT, GF_INT4, "length(@1)"},
	{GF_OP_SUBSTRING, GF_TEXT, GF_TEXT, "substr(@1, @2, @3)"},
	{GF_OP_LOWER, GF_TEXT, GF_TEXT, "lower(@1)", GF_IF_SAME_LOCALE},
	{GF_OP_UPPER, GF_TEXT, GF_TEXT, "upper(@1)", GF_IF_SAME_LOCALE},
	/* The cast is for servers before 14, whose EXTRACT gives a float. */
	{GF_OP_YEAR, DATES, GF_NUMERIC, "EXTRACT(year FROM @1)::numeric"},
	{GF_OP_MONTH, DATES, GF_NUMERIC, "EXTRACT(month FROM @1)::numeric"},
	{GF_OP_DAY, DATES, GF_NUMERIC, "EXTRACT(day FROM @1)::numeric"},
	{GF_OP_COUNT, 0, GF_INT8, "count(*)"},
	{GF_OP_COUNT, GF_ALL_TYPES, GF_INT8, "count(@1)"},
	{GF_OP_SUM, GF_NUMBERS, GF_NUMBERS, "sum(@1)"},
	{GF_OP_AVG, GF_NUMBERS, GF_NUMBERS, "avg(@1)"},
	{GF_OP_MIN, EXTREMES, EXTREMES, "min(@1)"},
	{GF_OP_MAX, EXTREMES, EXTREMES, "max(@1)"},
	{0},
};

static void write_literal(StringInfo sql, Oid type, Datum value);

static void
write_array(StringInfo sql, ArrayType *array)
{
	ArrayIterator elements = array_create_iterator(array, 0, NULL);
	Datum value;
	bool isnull;

	appendStringInfoString(sql, "ARRAY[");
	for (int i = 0; array_iterate(elements, &value, &isnull); i++)
	{
		if (i > 0)
			appendStringInfoString(sql, ", ");
		if (isnull)
			appendStringInfoString(sql, "NULL");
		else
			write_literal(sql, ARR_ELEMTYPE(array), value);
	}
	appendStringInfoChar(sql, ']');
}

static void
write_literal(StringInfo sql, Oid type, Datum value)
{
	int set = gf_type_set(type);

	if (set == GF_BOOL)
		appendStringInfoString(sql, DatumGetBool(value) ? "true" : "false");
	else if (set == 0)
		write_array(sql, DatumGetArrayTypeP(value));
	else if (set & GF_STRINGS)
		appendStringInfoString(sql, quote_literal_cstr(TextDatumGetCString(value)));
	else if ((set & GF_INTEGERS) && DatumGetInt64(value) >= 0)
		gf_write_plain(sql, type, value);
	else
	{
		appendStringInfoString(sql, set == GF_BYTEA ? "E'\\\\x" : "'");
		(set == GF_BYTEA ? gf_write_hex : gf_write_plain)(sql, type, value);
		appendStringInfoChar(sql, '\'');
	}
	if (set != GF_BOOL && !(set == GF_INT4 && DatumGetInt32(value) >= 0))
		appendStringInfo(sql, "::%s", gf_type_name(type));
}

const GfDialect gf_dialect_postgresql = {
	.write_name = gf_write_standard_name, /* always quoted: its keywords may not be ours */
	.write_literal = write_literal,
	.null_literal = "NULL::@T",
	.placeholders = GF_NUMBERED_PLACEHOLDERS,
	.max_parameters = 60000,

	.types = GF_ALL_TYPES,
	.holds_every_value = true,
	.max_depth = 200,
	.rules = rules,

	.from_label = "@1::text",
	.from_text = "@1",

	.text = GF_TEXT_COLLATES,
	.unicode = "UTF8",
	.as_bytes = "(@1 COLLATE \"C\")",

	.always = "true",
	.never = "false",
	.is_null = "@1 IS NULL",
	.is_not_null = "@1 IS NOT NULL",
	.is_true = "@1",
	.is_false = "NOT @1",
	.like = "@1 LIKE @2",
	.row_lists = true,

	.joins = ~0,
	.groupable = GF_ALL_TYPES,
	.sortable = GF_ALL_TYPES,
	.distinct_aggregates = true,
	.nulls_clause = true,
	.limit = " LIMIT @1",
	.limit_offset = " LIMIT @1 OFFSET @2",
	.sample = "random() < @1e-6",
	.lock_rows = " FOR UPDATE",
	.changes = true,
};
