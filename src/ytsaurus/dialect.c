/*
 * The query language of select_rows. Its integers wrap silently, its NULL is a value below all
 * others, and comparing a NaN is an error, so floats are not compared at all.
 */
#include "postgres.h"

#include "fmgr.h"

#include "source/dialect.h"
#include "source/value.h"
#include "ytsaurus/dialect.h"

#include "compat.h"

#define VALUES (GF_BOOL | GF_INTEGERS | GF_TEXT | GF_BYTEA)

/* Columns of the other types are stored as integers. */
#define KEYS (VALUES | GF_NUMERIC | GF_MOMENTS)

static const GfRule rules[] = {
	{GF_OP_ADD, GF_INTEGERS, GF_INTEGERS, "(@1 + @2)", GF_IF_ROOM},
	{GF_OP_SUBTRACT, GF_INTEGERS, GF_INTEGERS, "(@1 - @2)", GF_IF_ROOM},
	{GF_OP_MULTIPLY, GF_INTEGERS, GF_INTEGERS, "(@1 * @2)", GF_IF_ROOM},
	{GF_OP_DIVIDE, GF_INTEGERS, GF_INTEGERS, "(@1 / @2)", GF_IF_SAFE_DIVISOR},
	{GF_OP_MODULO, GF_INTEGERS, GF_INTEGERS, "(@1 % @2)", GF_IF_SAFE_DIVISOR},
	{GF_OP_CAST, GF_INTEGERS, GF_INT8, "@1"},
	{GF_OP_CAST, GF_INT2, GF_INT4, "@1"},
	{GF_OP_COALESCE, VALUES, VALUES, "if_null(@1, @2)"},
	{GF_OP_COUNT, 0, GF_INT8, "sum(1)"},
	{GF_OP_COUNT, GF_ALL_TYPES, GF_INT8, "sum(if(is_null(@1), 0, 1))"},
	{GF_OP_SUM, GF_INTEGERS, GF_EXACT_NUMBERS, "sum(@1)", GF_IF_SMALL_ADDENDS},
	{GF_OP_MIN, KEYS, KEYS, "min(@1)"},
	{GF_OP_MAX, KEYS, KEYS, "max(@1)"},
	{0},
};

/* With C's escapes, which leave only ASCII. */
static void
write_escaped(StringInfo sql, const char *bytes, size_t length, char quote)
{
	appendStringInfoChar(sql, quote);
	for (size_t i = 0; i < length; i++)
	{
		unsigned char byte = bytes[i];

		if (byte < ' ' || byte > '~')
			appendStringInfo(sql, "\\x%02x", byte);
		else if (bytes[i] == quote || byte == '\\')
			appendStringInfo(sql, "\\%c", byte);
		else
			appendStringInfoChar(sql, bytes[i]);
	}
	appendStringInfoChar(sql, quote);
}

/* Every server takes square brackets, which have no escapes. Newer ones take backticks. */
static void
write_name(StringInfo sql, const char *name)
{
	int depth = 0;
	const char *next;

	for (next = name; *next && depth >= 0; next++)
		depth += (*next == '[') - (*next == ']');
	if (depth == 0)
		appendStringInfo(sql, "[%s]", name);
	else
		write_escaped(sql, name, strlen(name), '`');
}

static void
write_literal(StringInfo sql, Oid type, Datum value)
{
	if (type == BOOLOID)
		appendStringInfoString(sql, DatumGetBool(value) ? "true" : "false");
	else if (type == BYTEAOID)
	{
		const bytea *bytes = DatumGetByteaPP(value);

		write_escaped(sql, VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes), '"');
	}
	else if (gf_type_is_text(type))
	{
		size_t length;
		const char *bytes = gf_text_to_utf8(value, &length);

		write_escaped(sql, bytes, length, '"');
	}
	else
		gf_write_plain(sql, type, value);
}

const GfDialect gf_dialect_ytsaurus = {
	.write_name = write_name,
	.write_literal = write_literal,
	.unsigned_literal = "@1u",
	.null_literal = "null",

	.types = VALUES,
	.max_depth = 30, /* of its 50 */
	.counts_junctions = true,
	.rules = rules,

	.from_text = "@1",
	.from_unsigned = "int64(@1)",

	.text = GF_TEXT_BYTES,

	.always = "true",
	.never = "false",
	.is_null = "is_null(@1)",
	.is_not_null = "NOT is_null(@1)",
	.is_true = "@1 = true",
	.is_false = "@1 = false",
	.null_is_least = true,
	.starts_with = "is_prefix(@2, @1)",
	.contains = "is_substr(@2, @1)",
	.row_lists = true,

	.output_alias = GF_YT_OUTPUT_PREFIX,
	.key_alias = "$g",
	.groupable = KEYS,
	.sortable = KEYS,
	.one_group = "1",
	.sorts_need_limit = true,
	.limit = " LIMIT @1",
	.limit_offset = " OFFSET @2 LIMIT @1",
	.max_limit = 100000, /* with the offset, well within a reply's default limit on rows */
	.sample = "farm_hash(@2) % 1000000u < @1u",
};
