/*
 * The SQL that MySQL and MariaDB share, for a session in UTC and utf8mb4 whose sql_mode is strict,
 * and has neither ONLY_FULL_GROUP_BY, PAD_CHAR_TO_FULL_LENGTH nor EMPTY_STRING_IS_NULL.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "database/dialects.h"
#include "source/dialect.h"

#define DATES (GF_DATE | GF_TIMESTAMP)
#define KEYS (GF_BOOL | GF_EXACT_NUMBERS | GF_STRINGS | GF_BYTEA | GF_MOMENTS)
#define EXTREMES (GF_EXACT_NUMBERS | GF_MOMENTS)
#define RESULTS (GF_BOOL | GF_INTEGERS | GF_TEXT)

/*
 * MySQL computes all integers in 64 bits. Moved to the top of those, a narrower result overflows,
 * with the same SQLSTATE, just where it does in PostgreSQL.
 */
#define AS_INT2(sql) "((" sql ") * 281474976710656 DIV 281474976710656)"
#define AS_INT4(sql) "((" sql ") * 4294967296 DIV 4294967296)"

/* Its own 64-bit check misses cases around the least value; that of DIV on a decimal does not. */
#define WIDE "CAST(@1 AS DECIMAL(19))"

#define ARITHMETIC(op, sign)                                                                       \
	{op, GF_EXACT_NUMBERS, GF_EXACT_NUMBERS, "(@1 " sign " @2)", GF_IF_ROOM},                      \
		{op, GF_INTEGERS, GF_INT2, AS_INT2("@1 " sign " @2")},                                     \
		{op, GF_INTEGERS, GF_INT4, AS_INT4("@1 " sign " @2")},                                     \
		{op, GF_INTEGERS, GF_INT8, "((" WIDE " " sign " @2) DIV 1)"}

static const GfRule rules[] = {
	ARITHMETIC(GF_OP_ADD, "+"),
	ARITHMETIC(GF_OP_SUBTRACT, "-"),
	ARITHMETIC(GF_OP_MULTIPLY, "*"),
	/* Division by zero would give NULL, and a decimal's quotient has another scale. */
	{GF_OP_DIVIDE, GF_INTEGERS, GF_INTEGERS, "(@1 DIV @2)", GF_IF_SAFE_DIVISOR},
	{GF_OP_MODULO, GF_INTEGERS, GF_INTEGERS, "(@1 % @2)", GF_IF_SAFE_DIVISOR},
	{GF_OP_NEGATE, GF_EXACT_NUMBERS, GF_EXACT_NUMBERS, "(0 - @1)", GF_IF_ROOM},
	{GF_OP_ABS, GF_EXACT_NUMBERS, GF_EXACT_NUMBERS, "ABS(@1)", GF_IF_ROOM},
	{GF_OP_ABS, GF_INT2, GF_INT2, AS_INT2("ABS(@1)")},
	{GF_OP_ABS, GF_INT4, GF_INT4, AS_INT4("ABS(@1)")},
	{GF_OP_CAST, GF_INTEGERS, GF_INT8, "@1"},
	{GF_OP_CAST, GF_INT2, GF_INT4, "@1"},
	{GF_OP_CAST, GF_INTEGERS, GF_NUMERIC, WIDE},
	{GF_OP_CAST, GF_BPCHAR, GF_TEXT, "@1"},
	{GF_OP_CAST, GF_TIMESTAMP, GF_DATE, "DATE(@1)"},
	{GF_OP_IF, GF_BOOL, RESULTS, "IF(@1, @2, @3)"},
	{GF_OP_IF, GF_BOOL, GF_NUMERIC, "IF(@1, @2, @3)", GF_IF_ROOM},
	{GF_OP_COALESCE, RESULTS, RESULTS, "COALESCE(@1, @2)"},
	{GF_OP_COALESCE, GF_NUMERIC, GF_NUMERIC, "COALESCE(@1, @2)", GF_IF_ROOM},
	/* Past max_allowed_packet it would give NULL. */
	{GF_OP_CONCAT, GF_TEXT, GF_TEXT, "CONCAT(@1, @2)", GF_IF_ROOM},
	{GF_OP_LENGTH, GF_TEXT, GF_INT4, "CHAR_LENGTH(@1)"},
	{GF_OP_SUBSTRING, GF_TEXT, GF_TEXT, "SUBSTRING(@1, @2, @3)"},
	{GF_OP_YEAR, DATES, GF_NUMERIC, "CAST(YEAR(@1) AS DECIMAL(4))"},
	{GF_OP_MONTH, DATES, GF_NUMERIC, "CAST(MONTH(@1) AS DECIMAL(2))"},
	{GF_OP_DAY, DATES, GF_NUMERIC, "CAST(DAYOFMONTH(@1) AS DECIMAL(2))"},
	{GF_OP_COUNT, 0, GF_INT8, "COUNT(*)"},
	{GF_OP_COUNT, GF_ALL_TYPES, GF_INT8, "COUNT(@1)"},
	{GF_OP_SUM, GF_INTEGERS, GF_EXACT_NUMBERS, "SUM(@1)"},
	{GF_OP_SUM, GF_NUMERIC, GF_NUMERIC, "SUM(@1)", GF_IF_ROOM},
	{GF_OP_MIN, EXTREMES | GF_FLOATS, EXTREMES | GF_FLOATS, "MIN(@1)"},
	{GF_OP_MAX, EXTREMES | GF_FLOATS, EXTREMES | GF_FLOATS, "MAX(@1)"},
	{GF_OP_MIN, GF_STRINGS, GF_STRINGS, "CONVERT(MIN(@1) USING utf8mb4)"},
	{GF_OP_MAX, GF_STRINGS, GF_STRINGS, "CONVERT(MAX(@1) USING utf8mb4)"},
	{0},
};

static void
write_name(StringInfo sql, const char *name)
{
	gf_write_quoted(sql, name, '`', '`');
}

/* A backslash means what sql_mode says, so a string with one is written in hexadecimal. */
static void
write_literal(StringInfo sql, Oid type, Datum value)
{
	int set = gf_type_set(type);
	int start = sql->len;

	if (set == GF_BYTEA || ((set & GF_STRINGS) && strchr(TextDatumGetCString(value), '\\')))
	{
		appendStringInfoString(sql, set == GF_BYTEA ? "X'" : "_utf8mb4 X'");
		gf_write_hex(sql, type, value);
		appendStringInfoChar(sql, '\'');
	}
	else
		gf_write_standard_literal(sql, type, value);
	if ((set & GF_FLOATS) && !strchr(sql->data + start, 'e'))
		appendStringInfoString(sql, "e0");
}

const GfDialect gf_dialect_mysql = {
	.write_name = write_name,
	.write_literal = write_literal,
	.null_literal = "NULL",
	.placeholders = GF_QUESTION_MARKS,
	.max_parameters = 60000,

	.types = KEYS | GF_FLOATS,
	.max_digits = 65,
	.max_scale = 30,
	.max_depth = 50,
	.rules = rules,

	.from_label = "CONVERT(@1 USING utf8mb4)",
	.from_text = "CONVERT(@1 USING utf8mb4)",
	.from_unsigned = "CAST(@1 AS SIGNED)",
	.from_unsigned_64 = "CAST(@1 AS DECIMAL(20))",
	.from_zero_date = "IF(MONTH(@1) > 0 AND DAYOFMONTH(@1) > 0, @1, NULL)",
	.date_check = "(" GF_MYSQL_DATE_CHECK " + (MONTH(@1) * DAYOFMONTH(@1) <=> 0))",

	.text = GF_TEXT_CONVERTS,
	.unicode = "utf8mb4",
	.as_bytes = "CAST(@1 AS BINARY)",
	.to_charset =
		"CONVERT(CAST(@1 AS CHAR) USING @2) COLLATE @3", /* MySQL refuses to convert a bare ? */
	.max_sorted_length = 255, /* of four bytes each, within the default max_sort_length */

	.always = "TRUE",
	.never = "FALSE",
	.is_null = "@1 IS NULL",
	.is_not_null = "@1 IS NOT NULL",
	.date_is_null = "@1 <=> NULL", /* IS NULL also finds 0000-00-00 in a NOT NULL column */
	.is_true = "@1",
	.is_false = "NOT (@1)",
	.like = "@1 COLLATE utf8mb4_bin LIKE @2 ESCAPE '!'",
	.like_escape = '!',
	.row_lists = true,

	.joins = ~(1 << GF_JOIN_FULL),
	.joins_need_index = true,  /* MariaDB, by default */
	.caches_subqueries = true, /* likewise */
	.groupable = KEYS,         /* it may tell the two zeros of a float apart */
	.sortable = KEYS | GF_FLOATS,
	.distinct_aggregates = true,
	.limit = " LIMIT @1",
	.limit_offset = " LIMIT @1 OFFSET @2",
	.sample = "RAND() < @1e-6",
	.lock_rows = " FOR UPDATE",
	.changes = true,
	.assigns_in_order = true,
};
