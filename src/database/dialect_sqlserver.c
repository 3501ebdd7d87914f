/*
 * SQL Server's SQL. It has never run against a server (sql/dialects.sql says what was checked), so
 * it pushes down little: comparisons of exact numbers, bits and dates, and text equality as a
 * hint, since that ignores trailing spaces and usually case.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "database/dialects.h"
#include "source/dialect.h"

static const GfRule rules[] = {
	{GF_OP_COUNT, 0, GF_INT8, "COUNT_BIG(*)"},
	{0},
};

static void
write_name(StringInfo sql, const char *name)
{
	gf_write_quoted(sql, name, '[', ']');
}

static void
write_literal(StringInfo sql, Oid type, Datum value)
{
	int set = gf_type_set(type);

	if (set & GF_STRINGS)
	{
		/* A backslash before a line's end continues the line, and is dropped with it. */
		const char *rest = TextDatumGetCString(value);

		appendStringInfoChar(sql, 'N');
		for (const char *mark; (mark = strchr(rest, '\\')) != NULL && mark[1]; rest = mark + 1)
		{
			gf_write_quoted(sql, pnstrdup(rest, mark + 1 - rest), '\'', '\'');
			appendStringInfoString(sql, " + N");
		}
		gf_write_quoted(sql, rest, '\'', '\'');
	}
	else if (set & GF_MOMENTS)
	{
		/* These two types read an ISO date whatever the language and DATEFORMAT. */
		appendStringInfoString(sql, "CAST('");
		gf_write_plain(sql, type, value);
		appendStringInfoString(sql, set == GF_DATE ? "' AS date)" : "' AS datetime2)");
	}
	else
		gf_write_plain(sql, type, value);
}

const GfDialect gf_dialect_sqlserver = {
	.write_name = write_name,
	.write_literal = write_literal,
	.null_literal = "NULL",
	.placeholders = GF_QUESTION_MARKS,
	.max_parameters = 2000, /* of the 2,100 that a request may have */

	.types = GF_BOOL | GF_EXACT_NUMBERS | GF_STRINGS | GF_DATE | GF_TIMESTAMP,
	.max_digits = 38,
	.max_scale = 38,
	.max_depth = 30,
	.rules = rules,

	.text = GF_TEXT_LOOSE,

	.always = "1 = 1",
	.never = "1 = 0",
	.is_null = "@1 IS NULL",
	.is_not_null = "@1 IS NOT NULL",
	.is_true = "@1 = 1",
	.is_false = "@1 = 0",

	.top = "TOP (@1) ",
	.sample = "RAND(CHECKSUM(NEWID())) < @1e-6",
	.lock_table = " WITH (UPDLOCK)",
};
