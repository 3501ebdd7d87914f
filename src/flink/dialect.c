/*
 * Flink's SQL, for a batch job in UTC.
 *
 * Floats are only fetched, since Flink compares them as Java does: NaN equals nothing. A decimal
 * keeps its scale through arithmetic only up to six digits, however many it has before the point.
 */
#include "postgres.h"

#include "common/string.h"
#include "utils/builtins.h"

#include "flink/table.h"
#include "source/dialect.h"

#define TYPES (GF_BOOL | GF_EXACT_NUMBERS | GF_TEXT | GF_MOMENTS)
#define EXTREMES (GF_EXACT_NUMBERS | GF_MOMENTS)

/* A sort with a limit allocates its heap at once. */
#define MAX_LIMIT 100000

/* The parser reads a decimal's digits as a 64-bit integer. */
#define LONGEST_DECIMAL_LITERAL 18

#define AS_BIGINT(operand) "CAST(" operand " AS BIGINT)"
#define AS_DECIMAL(operand) "CAST(" operand " AS DECIMAL(38, @4))"
#define AS_STRING(operand) "CAST(" operand " AS STRING)"
#define AS_BOOLEAN(operand) "CAST(" operand " AS BOOLEAN)"

#define ARITHMETIC(op, sign)                                                                       \
	{op, GF_INTEGERS, GF_INTEGERS, "(" AS_BIGINT("@1") sign AS_BIGINT("@2") ")", GF_IF_ROOM},      \
	{                                                                                              \
		op, GF_NUMERIC, GF_NUMERIC, "(@1" sign "@2)", GF_IF_ROOM                                   \
	}

/* Left to find a common type, Flink would pad strings and round decimals. */
#define CHOICES(types, as, proviso)                                                                \
	{GF_OP_IF, GF_BOOL, types, "CASE WHEN @1 THEN " as("@2") " ELSE " as("@3") " END", proviso},   \
	{                                                                                              \
		GF_OP_COALESCE, types, types, "COALESCE(" as("@1") ", " as("@2") ")", proviso              \
	}

#define FROM_BYTES(sql) "DECODE(ENCODE(" sql ", 'ISO-8859-1'), 'UTF-8')"

static const GfRule rules[] = {
	ARITHMETIC(GF_OP_ADD, " + "),
	ARITHMETIC(GF_OP_SUBTRACT, " - "),
	ARITHMETIC(GF_OP_MULTIPLY, " * "),
	{GF_OP_DIVIDE, GF_INTEGERS, GF_INTEGERS, "(" AS_BIGINT("@1") " / @2)", GF_IF_SAFE_DIVISOR},
	{GF_OP_MODULO, GF_INTEGERS, GF_INTEGERS, "MOD(" AS_BIGINT("@1") ", @2)", GF_IF_SAFE_DIVISOR},
	{GF_OP_NEGATE, GF_INTEGERS, GF_INTEGERS, "(- " AS_BIGINT("@1") ")", GF_IF_ROOM},
	{GF_OP_NEGATE, GF_NUMERIC, GF_NUMERIC, "(- @1)", GF_IF_ROOM},
	{GF_OP_ABS, GF_INTEGERS, GF_INTEGERS, "ABS(" AS_BIGINT("@1") ")", GF_IF_ROOM},
	{GF_OP_ABS, GF_NUMERIC, GF_NUMERIC, "ABS(@1)", GF_IF_ROOM},
	{GF_OP_CAST, GF_INTEGERS, GF_INT8, "@1"},
	{GF_OP_CAST, GF_INT2, GF_INT4, "@1"},
	{GF_OP_CAST, GF_INTEGERS, GF_NUMERIC, "CAST(@1 AS DECIMAL(19))"},
	CHOICES(GF_BOOL, AS_BOOLEAN, GF_ALWAYS),
	CHOICES(GF_INTEGERS, AS_BIGINT, GF_ALWAYS),
	CHOICES(GF_TEXT, AS_STRING, GF_ALWAYS),
	CHOICES(GF_NUMERIC, AS_DECIMAL, GF_IF_ROOM),
	{GF_OP_CONCAT, GF_TEXT, GF_TEXT, "(" AS_STRING("@1") " || " AS_STRING("@2") ")"},
	{GF_OP_LENGTH, GF_TEXT, GF_INT4, "CHAR_LENGTH(@1)"},
	{GF_OP_SUBSTRING, GF_TEXT, GF_TEXT, "SUBSTRING(@1, @2, @3)"},
	/* Of a timestamp before 1970, it would take the next day's. */
	{GF_OP_YEAR, GF_DATE, GF_NUMERIC, "CAST(YEAR(@1) AS DECIMAL(4))"},
	{GF_OP_MONTH, GF_DATE, GF_NUMERIC, "CAST(MONTH(@1) AS DECIMAL(2))"},
	{GF_OP_DAY, GF_DATE, GF_NUMERIC, "CAST(DAYOFMONTH(@1) AS DECIMAL(2))"},
	{GF_OP_COUNT, 0, GF_INT8, "COUNT(*)"},
	{GF_OP_COUNT, GF_ALL_TYPES, GF_INT8, "COUNT(@1)"},
	/* A sum has its operand's type. */
	{GF_OP_SUM, GF_INT2 | GF_INT4, GF_INT8, "SUM(" AS_BIGINT("@1") ")"},
	{GF_OP_SUM, GF_INT8 | GF_NUMERIC, GF_NUMERIC, "SUM(" AS_DECIMAL("@1") ")", GF_IF_ROOM},
	{GF_OP_MIN, EXTREMES, EXTREMES, "MIN(@1)"},
	{GF_OP_MAX, EXTREMES, EXTREMES, "MAX(@1)"},
	{GF_OP_MIN, GF_TEXT, GF_TEXT, FROM_BYTES("MIN(@1)")},
	{GF_OP_MAX, GF_TEXT, GF_TEXT, FROM_BYTES("MAX(@1)")},
	{0},
};

static void
write_name(StringInfo sql, const char *name)
{
	gf_write_quoted(sql, name, '`', '`');
}

static void
write_table(StringInfo sql, const GfTable *table)
{
	const char *from = gf_flink_table(table)->from;

	appendStringInfoString(sql, from != NULL ? from : gf_flink_table(table)->name);
}

static void
write_literal(StringInfo sql, Oid type, Datum value)
{
	int set = gf_type_set(type);
	StringInfoData plain;

	initStringInfo(&plain);
	gf_write_plain(&plain, type, value);
	if (set == GF_TEXT)
		gf_write_quoted(sql, plain.data, '\'', '\'');
	else if (set == GF_BOOL)
		appendStringInfoString(sql, DatumGetBool(value) ? "TRUE" : "FALSE");
	else if (set == GF_TIMESTAMPTZ)
		appendStringInfo(sql, "CAST(TIMESTAMP '%s' AS TIMESTAMP_LTZ(6))", plain.data);
	else if (set & GF_MOMENTS)
		appendStringInfo(sql, "%s '%s'", set == GF_DATE ? "DATE" : "TIMESTAMP", plain.data);
	else if (set == GF_NUMERIC && plain.len > LONGEST_DECIMAL_LITERAL)
		appendStringInfo(sql, "CAST('%s' AS DECIMAL(38, %d))", plain.data,
		                 gf_extent(gf_expr_value(type, value, false)).scale);
	else
		appendStringInfoString(sql, plain.data);
}

/* A JSON parser would round these as numbers. */
static const char *
read_as(Oid type)
{
	return gf_type_set(type) & (GF_NUMERIC | GF_FLOATS) ? AS_STRING("@1") : NULL;
}

const GfDialect gf_dialect_flink = {
	.write_name = write_name,
	.write_table = write_table,
	.write_literal = write_literal,
	.read_as = read_as,
	.null_literal = "NULL",

	.types = TYPES,
	.max_digits = 38,
	.max_scale = 6,
	.max_depth = 30,
	.counts_junctions = true,
	.rules = rules,

	.from_text = "@1",

	/* It orders by UTF-8 or by UTF-16, as a string happens to be held. These agree on Latin-1. */
	.text = GF_TEXT_BYTES,
	.as_ordered = "DECODE(ENCODE(@1, 'UTF-8'), 'ISO-8859-1')",

	.always = "TRUE",
	.never = "FALSE",
	.is_null = "@1 IS NULL",
	.is_not_null = "@1 IS NOT NULL",
	.is_true = "@1",
	.is_false = "NOT (@1)",
	.like = "@1 LIKE @2",
	.like_escape = '\\',

	.joins = ~0,
	.exists_only_in_where = true,
	.groupable = TYPES,
	.sortable = TYPES,
	.distinct_aggregates = true,
	.limit = " LIMIT @1",
	.limit_offset = " LIMIT @1 OFFSET @2",
};

/* The constant's text if it is ASCII, else NULL. */
static const char *
ascii_text(const GfExpr *value)
{
	const char *string =
		gf_expr_is_constant(value) && !value->isnull ? TextDatumGetCString(value->value) : NULL;

	return string != NULL && pg_is_ascii(string) ? string : NULL;
}

/* Its "_" skips line breaks, and a pattern is pasted into Java source as it stands. */
static const char *
object_to_like(const GfExpr *like)
{
	const char *pattern = ascii_text(llast(like->args));

	if (pattern == NULL || pattern[0] == '\0')
		return "Flink matches this pattern differently";
	for (; *pattern != '\0'; pattern++)
		if (*pattern < ' ' || strchr("_\\\"", *pattern) != NULL)
			return "Flink matches this pattern differently";
	return NULL;
}

static const char *
object_to_order(const GfExpr *comparison)
{
	const GfExpr *right = llast(comparison->args);

	if (gf_type_set(right->type) == GF_TEXT && right->op == GF_OP_VALUE && !ascii_text(right))
		return "Flink may order this text differently";
	return NULL;
}

/* Keys of a join are cast to one type, which may have room for neither. */
static const char *
object_to_equality(const GfExpr *comparison)
{
	const GfExpr *left = linitial(comparison->args);
	const GfExpr *right = llast(comparison->args);

	if (left->type == NUMERICOID && right->op != GF_OP_VALUE &&
	    gf_extent(left).scale != gf_extent(right).scale)
		return "Flink could round a number differently";
	return NULL;
}

/* If both sides simplify to one column, it takes "x >= x" for true even where x is NULL. */
static const char *
object_to_comparison(const GfExpr *comparison)
{
	List *left = gf_expr_collect(list_make1(linitial(comparison->args)), GF_OP_COLUMN, NIL);
	List *right = gf_expr_collect(list_make1(llast(comparison->args)), GF_OP_COLUMN, NIL);
	ListCell *first;
	ListCell *second;

	foreach (first, left)
		foreach (second, right)
			if (gf_expr_equal(lfirst(first), lfirst(second)))
				return "Flink may drop a comparison of a column with itself";
	return NULL;
}

static const char *
object_to_sum(const GfExpr *sum)
{
	return sum->distinct ? "Flink has no exact sum of distinct values" : NULL;
}

static bool
has_table(const GfRelation *relation, int id)
{
	return relation->table != NULL
			   ? relation->id == id
			   : has_table(relation->left, id) || has_table(relation->right, id);
}

static bool
uses_left_side(const GfRelation *join, GfExpr *expr)
{
	ListCell *cell;

	foreach (cell, gf_expr_collect(list_make1(expr), GF_OP_COLUMN, NIL))
		if (has_table(join->left, ((GfExpr *) lfirst(cell))->relation))
			return true;
	return false;
}

/* Flink makes a join of EXISTS only if it compares columns of the two sides, and nothing else. */
static bool
correlates_plainly(const GfRelation *join)
{
	bool has_key = false;
	ListCell *cell;

	foreach (cell, join->on)
	{
		GfExpr *test = lfirst(cell);

		if (!uses_left_side(join, test))
			continue;
		if (test->op < GF_OP_EQ || test->op > GF_OP_GE ||
		    gf_expr_argument(test, 0)->op != GF_OP_COLUMN ||
		    gf_expr_argument(test, 1)->op != GF_OP_COLUMN ||
		    uses_left_side(join, linitial(test->args)) == uses_left_side(join, llast(test->args)))
			return false;
		has_key |= test->op == GF_OP_EQ;
	}
	return has_key;
}

static bool
can_join(const GfRelation *relation)
{
	bool existence = relation->join == GF_JOIN_SEMI || relation->join == GF_JOIN_ANTI;

	return relation->table != NULL || (can_join(relation->left) && can_join(relation->right) &&
	                                   (!existence || correlates_plainly(relation)));
}

/* Its planner can fail on the test for NULL that goes before such a key. */
static bool
sorts_by_condition(const GfQuery *query)
{
	ListCell *cell;

	foreach (cell, query->order_by)
	{
		const GfExpr *key = ((const GfSortKey *) lfirst(cell))->expr;

		if (key->type == BOOLOID && key->op != GF_OP_COLUMN)
			return true;
	}
	return false;
}

static bool
is_small(const GfExpr *count)
{
	return count != NULL && gf_expr_is_constant(count) && DatumGetInt64(count->value) <= MAX_LIMIT;
}

const char *
gf_flink_objection(const GfQuery *query)
{
	static const struct
	{
		GfOp first;
		GfOp last;
		const char *(*object)(const GfExpr *expr);
	} checks[] = {
		{GF_OP_EQ, GF_OP_GE, object_to_comparison}, {GF_OP_EQ, GF_OP_NE, object_to_equality},
		{GF_OP_LT, GF_OP_GE, object_to_order},      {GF_OP_LIKE, GF_OP_LIKE, object_to_like},
		{GF_OP_SUM, GF_OP_SUM, object_to_sum},
	};
	const char *reason;
	ListCell *cell;

	for (size_t i = 0; i < lengthof(checks); i++)
		for (GfOp op = checks[i].first; op <= checks[i].last; op++)
			foreach (cell, gf_query_collect(query, op))
				if ((reason = checks[i].object(lfirst(cell))) != NULL)
					return reason;
	if ((query->limit != NULL || query->offset != NULL) &&
	    !(is_small(query->limit) && (query->offset == NULL || is_small(query->offset))))
		return "the limit may be too large";
	if (sorts_by_condition(query))
		return "Flink cannot sort by a condition";
	return can_join(query->from) ? NULL : "Flink cannot plan the subquery";
}
