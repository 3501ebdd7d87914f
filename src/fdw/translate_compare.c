/*
 * Translates comparisons and tests for NULL, restating those that no remote has in terms of others.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/date.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "fdw/translator.h"
#include "source/value.h"

/* Zones have skipped a whole day, and no more. */
#define MAX_CLOCK_CHANGE (USECS_PER_DAY + USECS_PER_HOUR)

static const GfNamedOp comparison_names[] = {
	{"=", GF_OP_EQ}, {"<>", GF_OP_NE}, {"<", GF_OP_LT}, {"<=", GF_OP_LE},
	{">", GF_OP_GT}, {">=", GF_OP_GE}, {NULL},
};

/* For a use where an integer's width does not matter. */
static GfExpr *
translate_compared(GfTranslator *translator, Expr *expr)
{
	GfExpr *result = gf_translate_any(translator, expr);

	while (result && result->op == GF_OP_CAST && gf_type_is_integer(result->type) &&
	       gf_type_is_integer(gf_expr_argument(result, 0)->type) &&
	       get_typlen(gf_expr_argument(result, 0)->type) <= get_typlen(result->type))
		result = gf_expr_argument(result, 0);
	return result;
}

static bool
are_comparable(Oid left, Oid right)
{
	int both = gf_type_set(left) | gf_type_set(right);

	if (!gf_type_set(left) || !gf_type_set(right))
		return false;
	return gf_type_set(left) == gf_type_set(right) || !(both & ~GF_INTEGERS) ||
	       !(both & ~GF_FLOATS);
}

static Expr *
apply(GfTranslator *translator, Oid function, Oid type, List *args)
{
	return (Expr *) eval_const_expressions(
		translator->translation->root,
		(Node *) makeFuncExpr(function, type, args, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
}

static GfExpr *compare(GfTranslator *translator, GfOp op, Oid collation, Expr *left, Expr *right);

static Expr *
shift(GfTranslator *translator, Expr *timestamp, int64 microseconds)
{
	Interval *span = palloc0(sizeof(Interval));

	span->time = microseconds;
	return apply(translator, F_TIMESTAMP_PL_INTERVAL, TIMESTAMPOID,
	             list_make2(timestamp, makeConst(INTERVALOID, -1, InvalidOid, sizeof(Interval),
	                                             IntervalPGetDatum(span), false, false)));
}

/*
 * Which instant a local time is depends on the session's zone, and is not even monotonic. But it is
 * near the instant's own local time, which gives the remote a range to keep to.
 */
static GfExpr *
compare_with_instant(GfTranslator *translator, GfOp op, Expr *local, Expr *instant)
{
	Expr *time = apply(translator, F_TIMESTAMP_TIMESTAMPTZ, TIMESTAMPOID, list_make1(instant));
	List *tests = list_make1(gf_translated_test(GF_OP_UNKNOWN, NIL));

	if (op == GF_OP_EQ || op == GF_OP_GT || op == GF_OP_GE)
		tests = lappend(tests, compare(translator, GF_OP_GE, InvalidOid, local,
		                               shift(translator, time, -MAX_CLOCK_CHANGE)));
	if (op == GF_OP_EQ || op == GF_OP_LT || op == GF_OP_LE)
		tests = lappend(tests, compare(translator, GF_OP_LE, InvalidOid, local,
		                               shift(translator, time, MAX_CLOCK_CHANGE)));
	return gf_translated_test(GF_OP_AND, tests);
}

/* Compares with the day that a timestamp is in, or the first that is not before it. */
static GfExpr *
compare_date_with_timestamp(GfTranslator *translator, GfOp op, Expr *date, Expr *timestamp)
{
	if (op == GF_OP_EQ || op == GF_OP_NE)
		return gf_negate_if(
			op == GF_OP_NE,
			gf_translated_test(
				GF_OP_AND,
				list_make2(compare_date_with_timestamp(translator, GF_OP_GE, date, timestamp),
				           compare_date_with_timestamp(translator, GF_OP_LE, date, timestamp))));
	if (op == GF_OP_GE || op == GF_OP_LT)
		timestamp = shift(translator, timestamp, USECS_PER_DAY - 1);
	return compare(translator, op, InvalidOid, date,
	               apply(translator, F_DATE_TIMESTAMP, DATEOID, list_make1(timestamp)));
}

/* Converting a constant at either very end of time would fail, where comparing it does not. */
static bool
is_near_end_of_time(const Expr *expr)
{
	const Const *constant = (const Const *) expr;
	Datum value;
	int64 day;

	if (!IsA(expr, Const) || constant->constisnull)
		return false;
	value = constant->constvalue;
	day = constant->consttype == DATEOID ? DatumGetDateADT(value)
	                                     : DatumGetTimestamp(value) / USECS_PER_DAY;
	return day < MIN_TIMESTAMP / USECS_PER_DAY + 7 || day > END_TIMESTAMP / USECS_PER_DAY - 7;
}

/* The value takes the type of the other side, as the operator would give it. */
static GfExpr *
compare_moments(GfTranslator *translator, GfOp op, Expr *left, Expr *value)
{
	Oid type = gf_base_type(left);
	Oid value_type = gf_base_type(value);
	Oid conversion = value_type == DATEOID ? F_TIMESTAMPTZ_DATE : F_TIMESTAMPTZ_TIMESTAMP;

	if (is_near_end_of_time(value))
		return gf_untranslatable(translator, "it compares moments of different types");
	if (value_type == TIMESTAMPTZOID)
		return compare_with_instant(translator, op, left, value);
	if (type == DATEOID)
		return compare_date_with_timestamp(translator, op, left, value);
	return compare(translator, op, InvalidOid, left,
	               apply(translator, type == TIMESTAMPOID ? F_TIMESTAMP_DATE : conversion, type,
	                     list_make1(value)));
}

static GfExpr *
compare(GfTranslator *translator, GfOp op, Oid collation, Expr *left, Expr *right)
{
	static const GfOp mirrored[] = {
		[GF_OP_EQ] = GF_OP_EQ, [GF_OP_NE] = GF_OP_NE, [GF_OP_LT] = GF_OP_GT,
		[GF_OP_LE] = GF_OP_GE, [GF_OP_GT] = GF_OP_LT, [GF_OP_GE] = GF_OP_LE,
	};
	bool with_value = gf_is_value(translator, right);
	GfExpr *first;

	if (!with_value && gf_is_value(translator, left))
		return compare(translator, mirrored[op], collation, right, left);
	if (!gf_require_deterministic(translator, collation))
		return NULL;
	if (are_comparable(gf_base_type(left), gf_base_type(right)))
	{
		first = translate_compared(translator, left);
		return gf_translated_call(
			op, BOOLOID, collation,
			list_make2(first, first ? translate_compared(translator, right) : NULL));
	}
	if (with_value && (gf_type_set(gf_base_type(left)) & GF_MOMENTS) &&
	    (gf_type_set(gf_base_type(right)) & GF_MOMENTS))
		return compare_moments(translator, op, left, right);
	return gf_untranslatable(translator, "it compares types that are not pushed down");
}

static const GfNamedOp *
find_comparison(Oid opno)
{
	return gf_is_built_in(opno) ? gf_find_named_op(comparison_names, get_opname(opno), NIL) : NULL;
}

GfExpr *
gf_translate_array_comparison(GfTranslator *translator, const ScalarArrayOpExpr *expr)
{
	const GfNamedOp *named = find_comparison(expr->opno);
	Expr *operand = linitial(expr->args);
	Expr *array = lsecond(expr->args);

	if (!named || named->op != (expr->useOr ? GF_OP_EQ : GF_OP_NE) ||
	    !gf_is_value(translator, array) ||
	    !are_comparable(gf_base_type(operand), get_element_type(gf_base_type(array))))
		return gf_untranslatable(translator, GF_UNKNOWN_CALL);
	if (!gf_require_deterministic(translator, expr->inputcollid))
		return NULL;
	return gf_negate_if(!expr->useOr,
	                    gf_translated_call(GF_OP_IN, BOOLOID, expr->inputcollid,
	                                       list_make2(translate_compared(translator, operand),
	                                                  gf_translate_any(translator, array))));
}

/* A comparison is NULL just where an operand is, which needs no boolean value of the remote. */
static GfExpr *
either_is_null(GfTranslator *translator, List *operands)
{
	check_stack_depth();
	return gf_translated_test(GF_OP_OR,
	                          list_make2(gf_translate_null_test(translator, linitial(operands)),
	                                     gf_translate_null_test(translator, llast(operands))));
}

GfExpr *
gf_translate_null_test(GfTranslator *translator, Expr *expr)
{
	if (gf_is_value(translator, expr))
	{
		NullTest *test = makeNode(NullTest);

		test->arg = expr;
		test->nulltesttype = IS_NULL;
		test->location = -1;
		return gf_translate_any(translator, (Expr *) eval_const_expressions(NULL, (Node *) test));
	}
	if (IsA(expr, OpExpr) && find_comparison(((OpExpr *) expr)->opno))
		return either_is_null(translator, ((OpExpr *) expr)->args);
	return gf_translated_test(GF_OP_IS_NULL, list_make1(gf_translate_presence(translator, expr)));
}

static GfExpr *
is_not_null(GfTranslator *translator, Expr *expr)
{
	return gf_negate_if(true, gf_translate_null_test(translator, expr));
}

/* NOT DISTINCT: both are NULL, or neither is and they are equal. That is never NULL itself. */
GfExpr *
gf_translate_distinct(GfTranslator *translator, const DistinctExpr *expr)
{
	Expr *left = linitial(expr->args);
	Expr *right = lsecond(expr->args);
	GfExpr *neither;
	GfExpr *equal;

	if (!find_comparison(expr->opno))
		return gf_untranslatable(translator, GF_UNKNOWN_CALL);
	neither = gf_translated_test(GF_OP_AND, list_make2(gf_translate_null_test(translator, left),
	                                                   gf_translate_null_test(translator, right)));
	equal = gf_translated_test(
		GF_OP_AND, list_make3(is_not_null(translator, left), is_not_null(translator, right),
		                      compare(translator, GF_OP_EQ, expr->inputcollid, left, right)));
	return gf_negate_if(true, gf_translated_test(GF_OP_OR, list_make2(neither, equal)));
}

GfExpr *
gf_translate_boolean_test(GfTranslator *translator, const BooleanTest *test)
{
	BoolTestType kind = test->booltesttype;
	GfExpr *known = is_not_null(translator, test->arg);
	GfExpr *holds;

	if (kind == IS_UNKNOWN || kind == IS_NOT_UNKNOWN)
		return gf_negate_if(kind == IS_UNKNOWN, known);
	holds = gf_negate_if(kind == IS_FALSE || kind == IS_NOT_FALSE,
	                     gf_translate_any(translator, test->arg));
	return gf_negate_if(kind == IS_NOT_TRUE || kind == IS_NOT_FALSE,
	                    gf_translated_test(GF_OP_AND, list_make2(known, holds)));
}

GfExpr *
gf_translate_operator(GfTranslator *translator, const OpExpr *expr)
{
	const GfNamedOp *named = find_comparison(expr->opno);

	if (named && list_length(expr->args) == 2)
		return compare(translator, named->op, expr->inputcollid, linitial(expr->args),
		               lsecond(expr->args));
	if (!gf_is_built_in(expr->opno))
		return gf_untranslatable(translator, GF_UNKNOWN_CALL);
	return gf_translate_call(translator, get_opname(expr->opno), get_opcode(expr->opno),
	                         expr->opresulttype, expr->inputcollid, expr->args);
}
