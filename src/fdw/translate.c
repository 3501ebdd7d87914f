/*
 * Translates the planner's expressions into the neutral tree.
 *
 * Only built-in operators and functions are known, by their names and the types of their operands.
 * Whatever uses no remote column becomes a value that is computed here, whatever it calls.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "fdw/plan.h"
#include "fdw/translate.h"
#include "source/dialect.h"
#include "source/value.h"

/* Past what any remote takes. It bounds the work here, which is quadratic in the depth. */
#define MAX_DEPTH 200

/* Some forms repeat an operand, and so multiply the tree's size with each level of nesting. */
#define MAX_NODES 20000

/* Zones have skipped a whole day, and no more. */
#define MAX_CLOCK_CHANGE (USECS_PER_DAY + USECS_PER_HOUR)

#define UNKNOWN_CALL "it uses an operator or function that is not pushed down"

typedef struct Translator
{
	GfTranslation *translation;
	int depth;
	int nodes;
	Expr *case_subject; /* of the innermost CASE x WHEN */
} Translator;

typedef struct NamedOp
{
	const char *name;
	GfOp op;
	int arity;
	int operands; /* a set of types */
} NamedOp;

static const NamedOp comparison_names[] = {
	{"=", GF_OP_EQ}, {"<>", GF_OP_NE}, {"<", GF_OP_LT}, {"<=", GF_OP_LE},
	{">", GF_OP_GT}, {">=", GF_OP_GE}, {NULL},
};

static const NamedOp call_names[] = {
	{"+", GF_OP_ADD, 2, GF_NUMBERS},
	{"-", GF_OP_SUBTRACT, 2, GF_NUMBERS},
	{"*", GF_OP_MULTIPLY, 2, GF_NUMBERS},
	{"/", GF_OP_DIVIDE, 2, GF_NUMBERS},
	{"%", GF_OP_MODULO, 2, GF_NUMBERS},
	{"mod", GF_OP_MODULO, 2, GF_NUMBERS},
	{"-", GF_OP_NEGATE, 1, GF_NUMBERS},
	{"abs", GF_OP_ABS, 1, GF_NUMBERS},
	{"floor", GF_OP_FLOOR, 1, GF_NUMBERS},
	{"ceil", GF_OP_CEILING, 1, GF_NUMBERS},
	{"ceiling", GF_OP_CEILING, 1, GF_NUMBERS},
	{"int2", GF_OP_CAST, 1, GF_NUMBERS},
	{"int4", GF_OP_CAST, 1, GF_NUMBERS},
	{"int8", GF_OP_CAST, 1, GF_NUMBERS},
	{"float4", GF_OP_CAST, 1, GF_NUMBERS},
	{"float8", GF_OP_CAST, 1, GF_NUMBERS},
	{"numeric", GF_OP_CAST, 1, GF_NUMBERS},
	{"text", GF_OP_CAST, 1, GF_BPCHAR},
	{"date", GF_OP_CAST, 1, GF_TIMESTAMP},
	{"||", GF_OP_CONCAT, 2, GF_TEXT},
	{"length", GF_OP_LENGTH, 1, GF_TEXT},
	{"char_length", GF_OP_LENGTH, 1, GF_TEXT},
	{"character_length", GF_OP_LENGTH, 1, GF_TEXT},
	{"lower", GF_OP_LOWER, 1, GF_TEXT},
	{"upper", GF_OP_UPPER, 1, GF_TEXT},
	{NULL},
};

static const NamedOp aggregate_names[] = {
	{"count", GF_OP_COUNT},
	{"sum", GF_OP_SUM, 1, GF_NUMBERS},
	{"avg", GF_OP_AVG, 1, GF_NUMBERS},
	{"min", GF_OP_MIN, 1, GF_ALL_TYPES},
	{"max", GF_OP_MAX, 1, GF_ALL_TYPES},
	{NULL},
};

static const NamedOp field_names[] = {
	{"year", GF_OP_YEAR},
	{"month", GF_OP_MONTH},
	{"day", GF_OP_DAY},
	{NULL},
};

static GfExpr *translate_any(Translator *translator, Expr *expr);

static GfExpr *
refuse(Translator *translator, const char *reason)
{
	translator->translation->reason = reason;
	return NULL;
}

static Oid
type_of(const void *expr)
{
	return getBaseType(exprType(expr));
}

/* NULL if an argument is. */
static GfExpr *
call(GfOp op, Oid type, Oid collation, List *args)
{
	GfExpr *result;

	if (list_member_ptr(args, NULL))
		return NULL;
	result = gf_expr_call(op, type, args);
	result->collation = collation;
	return result;
}

static GfExpr *
condition(GfOp op, List *args)
{
	return call(op, BOOLOID, InvalidOid, args);
}

static GfExpr *
negate_if(bool negated, GfExpr *expr)
{
	return negated ? condition(GF_OP_NOT, list_make1(expr)) : expr;
}

static GfExpr *
choose(Oid type, GfExpr *test, GfExpr *then, GfExpr *otherwise)
{
	return call(GF_OP_IF, type, InvalidOid, list_make3(test, then, otherwise));
}

static const NamedOp *
find_name(const NamedOp *names, const char *name, List *args)
{
	for (; names->name; names++)
	{
		bool matches = strcmp(names->name, name) == 0 &&
		               (names->arity == 0 || names->arity == list_length(args));
		ListCell *cell;

		foreach (cell, args)
			if (names->operands && !(names->operands & gf_type_set(type_of(lfirst(cell)))))
				matches = false;
		if (matches)
			return names;
	}
	return NULL;
}

static bool
is_built_in(Oid object)
{
	return object < FirstGenbkiObjectId;
}

/* Values */

static bool
needs_row(Node *node, Translator *translator)
{
	if (!node)
		return false;
	if (IsA(node, Var))
		return bms_is_member(((Var *) node)->varno, translator->translation->relids);
	if (IsA(node, PlaceHolderVar) || IsA(node, Aggref) || IsA(node, GroupingFunc) ||
	    IsA(node, WindowFunc) || IsA(node, SubPlan) || IsA(node, AlternativeSubPlan) ||
	    IsA(node, CurrentOfExpr) || (IsA(node, CaseTestExpr) && translator->case_subject))
		return true;
	return expression_tree_walker(node, needs_row, translator);
}

static bool
is_value(Translator *translator, Expr *expr)
{
	return !needs_row((Node *) expr, translator) && !contain_volatile_functions((Node *) expr) &&
	       !expression_returns_set((Node *) expr);
}

static GfExpr *
translate_value(Translator *translator, Expr *expr)
{
	List **params = translator->translation->params;
	Oid type = type_of(expr);
	ListCell *cell;

	if (!gf_type_set(type) && !gf_type_set(get_element_type(type)))
		return refuse(translator, "it uses a type that is not pushed down");
	if (IsA(expr, Const))
	{
		const Const *constant = (Const *) expr;
		Datum value = constant->constvalue;

		if (!constant->constisnull && constant->constlen == -1)
			value = PointerGetDatum(PG_DETOAST_DATUM(value));
		return gf_expr_value(type, value, constant->constisnull);
	}
	foreach (cell, *params)
		if (equal(lfirst(cell), expr))
			return gf_expr_param(type, foreach_current_index(cell));
	*params = lappend(*params, expr);
	return gf_expr_param(type, list_length(*params) - 1);
}

/* Columns */

static GfExpr *
find_column(Translator *translator, const Var *var)
{
	const GfRelPlan *plan =
		translator->translation->root->simple_rel_array[var->varno]->fdw_private;

	if (var->varattno <= 0)
		return refuse(translator, "it uses a whole row or a system column");
	if (!OidIsValid(plan->table->columns[var->varattno - 1].type))
		return refuse(translator, "it uses a column that cannot be read");
	return gf_expr_column(var->varno, &plan->table->columns[var->varattno - 1]);
}

/* Whether each value that the column accepts from its source stays as it was. */
static bool
keeps_values(const GfColumn *column)
{
	int32 typmod = column->declared_typmod;
	Oid type = getBaseTypeAndTypmod(column->declared_type, &typmod);

	if (gf_type_is_integer(type))
		return gf_type_is_integer(column->type);
	if (gf_type_is_text(type))
		return gf_type_is_text(column->type) &&
		       (typmod < 0 || (column->typmod >= 0 && column->typmod <= typmod));
	return type == column->type && (typmod < 0 || typmod == column->typmod);
}

static GfExpr *
translate_var(Translator *translator, const Var *var)
{
	GfExpr *column = find_column(translator, var);

	if (column && !keeps_values(column->column))
		return refuse(translator, "a column is declared with another type than the remote's");
	return column;
}

/* For a use that asks only whether it is NULL. */
static GfExpr *
translate_presence(Translator *translator, Expr *expr)
{
	if (IsA(expr, Var) && !is_value(translator, expr))
		return find_column(translator, (Var *) expr);
	return translate_any(translator, expr);
}

/* For a use where an integer's width matters. */
static GfExpr *
translate_typed(Translator *translator, Expr *expr)
{
	GfExpr *result = translate_any(translator, expr);

	if (result && gf_type_is_integer(result->type) && result->type != type_of(expr))
		return call(GF_OP_CAST, type_of(expr), InvalidOid, list_make1(result));
	return result;
}

/* For a use where it does not. */
static GfExpr *
translate_compared(Translator *translator, Expr *expr)
{
	GfExpr *result = translate_any(translator, expr);

	while (result && result->op == GF_OP_CAST && gf_type_is_integer(result->type) &&
	       gf_type_is_integer(gf_expr_argument(result, 0)->type) &&
	       get_typlen(gf_expr_argument(result, 0)->type) <= get_typlen(result->type))
		result = gf_expr_argument(result, 0);
	return result;
}

static List *
translate_each(Translator *translator, List *exprs)
{
	List *results = NIL;
	ListCell *cell;

	foreach (cell, exprs)
	{
		results = lappend(results, translate_typed(translator, lfirst(cell)));
		if (!llast(results))
			break;
	}
	return results;
}

/* Comparisons */

static bool
are_comparable(Oid left, Oid right)
{
	int both = gf_type_set(left) | gf_type_set(right);

	if (!gf_type_set(left) || !gf_type_set(right))
		return false;
	return gf_type_set(left) == gf_type_set(right) || !(both & ~GF_INTEGERS) ||
	       !(both & ~GF_FLOATS);
}

/* Under any other collation, equal strings are equal bytes. */
static bool
is_deterministic(Translator *translator, Oid collation)
{
	if (!OidIsValid(collation) || get_collation_isdeterministic(collation))
		return true;
	refuse(translator, "its collation is not deterministic");
	return false;
}

static Expr *
apply(Translator *translator, Oid function, Oid type, List *args)
{
	return (Expr *) eval_const_expressions(
		translator->translation->root,
		(Node *) makeFuncExpr(function, type, args, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
}

static GfExpr *compare(Translator *translator, GfOp op, Oid collation, Expr *left, Expr *right);

static Expr *
shift(Translator *translator, Expr *timestamp, int64 microseconds)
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
compare_with_instant(Translator *translator, GfOp op, Expr *local, Expr *instant)
{
	Expr *time = apply(translator, F_TIMESTAMP_TIMESTAMPTZ, TIMESTAMPOID, list_make1(instant));
	List *tests = list_make1(condition(GF_OP_UNKNOWN, NIL));

	if (op == GF_OP_EQ || op == GF_OP_GT || op == GF_OP_GE)
		tests = lappend(tests, compare(translator, GF_OP_GT, InvalidOid, local,
		                               shift(translator, time, -MAX_CLOCK_CHANGE)));
	if (op == GF_OP_EQ || op == GF_OP_LT || op == GF_OP_LE)
		tests = lappend(tests, compare(translator, GF_OP_LE, InvalidOid, local,
		                               shift(translator, time, MAX_CLOCK_CHANGE)));
	return condition(GF_OP_AND, tests);
}

/* Compares with the day that a timestamp is in, or the first that is not before it. */
static GfExpr *
compare_date_with_timestamp(Translator *translator, GfOp op, Expr *date, Expr *timestamp)
{
	if (op == GF_OP_EQ || op == GF_OP_NE)
		return negate_if(
			op == GF_OP_NE,
			condition(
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
compare_moments(Translator *translator, GfOp op, Expr *left, Expr *value)
{
	Oid type = type_of(left);
	Oid value_type = type_of(value);
	Oid conversion = value_type == DATEOID ? F_TIMESTAMPTZ_DATE : F_TIMESTAMPTZ_TIMESTAMP;

	if (is_near_end_of_time(value))
		return refuse(translator, "it compares moments of different types");
	if (value_type == TIMESTAMPTZOID)
		return compare_with_instant(translator, op, left, value);
	if (type == DATEOID)
		return compare_date_with_timestamp(translator, op, left, value);
	return compare(translator, op, InvalidOid, left,
	               apply(translator, type == TIMESTAMPOID ? F_TIMESTAMP_DATE : conversion, type,
	                     list_make1(value)));
}

static GfExpr *
compare(Translator *translator, GfOp op, Oid collation, Expr *left, Expr *right)
{
	static const GfOp mirrored[] = {
		[GF_OP_EQ] = GF_OP_EQ, [GF_OP_NE] = GF_OP_NE, [GF_OP_LT] = GF_OP_GT,
		[GF_OP_LE] = GF_OP_GE, [GF_OP_GT] = GF_OP_LT, [GF_OP_GE] = GF_OP_LE,
	};
	bool with_value = is_value(translator, right);
	GfExpr *first;

	if (!with_value && is_value(translator, left))
		return compare(translator, mirrored[op], collation, right, left);
	if (!is_deterministic(translator, collation))
		return NULL;
	if (are_comparable(type_of(left), type_of(right)))
	{
		first = translate_compared(translator, left);
		return call(op, BOOLOID, collation,
		            list_make2(first, first ? translate_compared(translator, right) : NULL));
	}
	if (with_value && (gf_type_set(type_of(left)) & GF_MOMENTS) &&
	    (gf_type_set(type_of(right)) & GF_MOMENTS))
		return compare_moments(translator, op, left, right);
	return refuse(translator, "it compares types that are not pushed down");
}

static const NamedOp *
find_comparison(Oid opno)
{
	return is_built_in(opno) ? find_name(comparison_names, get_opname(opno), NIL) : NULL;
}

static GfExpr *
translate_array_comparison(Translator *translator, const ScalarArrayOpExpr *expr)
{
	const NamedOp *named = find_comparison(expr->opno);
	Expr *operand = linitial(expr->args);
	Expr *array = lsecond(expr->args);

	if (!named || named->op != (expr->useOr ? GF_OP_EQ : GF_OP_NE) ||
	    !is_value(translator, array) ||
	    !are_comparable(type_of(operand), get_element_type(type_of(array))))
		return refuse(translator, UNKNOWN_CALL);
	if (!is_deterministic(translator, expr->inputcollid))
		return NULL;
	return negate_if(!expr->useOr, call(GF_OP_IN, BOOLOID, expr->inputcollid,
	                                    list_make2(translate_compared(translator, operand),
	                                               translate_any(translator, array))));
}

static GfExpr *
is_null(Translator *translator, Expr *expr)
{
	if (is_value(translator, expr))
	{
		NullTest *test = makeNode(NullTest);

		test->arg = expr;
		test->nulltesttype = IS_NULL;
		test->location = -1;
		return translate_value(translator, (Expr *) eval_const_expressions(NULL, (Node *) test));
	}
	return condition(GF_OP_IS_NULL, list_make1(translate_presence(translator, expr)));
}

static GfExpr *
is_not_null(Translator *translator, Expr *expr)
{
	return negate_if(true, is_null(translator, expr));
}

/* NOT DISTINCT: both are NULL, or neither is and they are equal. That is never NULL itself. */
static GfExpr *
translate_distinct(Translator *translator, const DistinctExpr *expr)
{
	Expr *left = linitial(expr->args);
	Expr *right = lsecond(expr->args);
	GfExpr *neither;
	GfExpr *equal;

	if (!find_comparison(expr->opno))
		return refuse(translator, UNKNOWN_CALL);
	neither =
		condition(GF_OP_AND, list_make2(is_null(translator, left), is_null(translator, right)));
	equal = condition(GF_OP_AND,
	                  list_make3(is_not_null(translator, left), is_not_null(translator, right),
	                             compare(translator, GF_OP_EQ, expr->inputcollid, left, right)));
	return negate_if(true, condition(GF_OP_OR, list_make2(neither, equal)));
}

static GfExpr *
translate_boolean_test(Translator *translator, const BooleanTest *test)
{
	BoolTestType kind = test->booltesttype;
	GfExpr *known = is_not_null(translator, test->arg);
	GfExpr *holds;

	if (kind == IS_UNKNOWN || kind == IS_NOT_UNKNOWN)
		return negate_if(kind == IS_UNKNOWN, known);
	holds =
		negate_if(kind == IS_FALSE || kind == IS_NOT_FALSE, translate_any(translator, test->arg));
	return negate_if(kind == IS_NOT_TRUE || kind == IS_NOT_FALSE,
	                 condition(GF_OP_AND, list_make2(known, holds)));
}

/* Functions */

static bool
is_constant(const void *expr)
{
	return IsA(expr, Const) && !((const Const *) expr)->constisnull;
}

static bool
is_at_least(const void *expr, int least)
{
	return is_constant(expr) && DatumGetInt32(((const Const *) expr)->constvalue) >= least &&
	       DatumGetInt32(((const Const *) expr)->constvalue) <= PG_INT32_MAX / 2;
}

static GfExpr *
integer(int value)
{
	return gf_expr_value(INT4OID, Int32GetDatum(value), false);
}

static GfExpr *
translate_starts_with(Translator *translator, Oid collation, List *args)
{
	StringInfoData pattern;

	if (!is_constant(lsecond(args)))
		return refuse(translator, UNKNOWN_CALL);
	initStringInfo(&pattern);
	for (char *next = TextDatumGetCString(lsecond_node(Const, args)->constvalue); *next; next++)
		appendStringInfo(&pattern, strchr("%_\\", *next) ? "\\%c" : "%c", *next);
	appendStringInfoChar(&pattern, '%');
	return call(GF_OP_LIKE, BOOLOID, collation,
	            list_make2(translate_any(translator, linitial(args)),
	                       gf_expr_value(TEXTOID, CStringGetTextDatum(pattern.data), false)));
}

/* Functions that take more than a change of name. */
static GfExpr *
translate_special(Translator *translator, Oid function, Oid collation, List *args)
{
	const NamedOp *field;

	switch (function)
	{
		case F_TEXTLIKE:
		case F_TEXTNLIKE:
			return negate_if(function == F_TEXTNLIKE, call(GF_OP_LIKE, BOOLOID, collation,
			                                               translate_each(translator, args)));
		case F_STARTS_WITH:
			return translate_starts_with(translator, collation, args);
		case F_SUBSTR_TEXT_INT4_INT4:
		case F_SUBSTRING_TEXT_INT4_INT4:
			if (!is_at_least(lsecond(args), 1) || !is_at_least(lthird(args), 0))
				break;
			return call(GF_OP_SUBSTRING, TEXTOID, collation, translate_each(translator, args));
		case F_LEFT:
			if (!is_at_least(lsecond(args), 0))
				break;
			return call(GF_OP_SUBSTRING, TEXTOID, collation,
			            list_insert_nth(translate_each(translator, args), 1, integer(1)));
		case F_ROUND_NUMERIC:
			return call(GF_OP_ROUND, NUMERICOID, InvalidOid,
			            lappend(translate_each(translator, args), integer(0)));
		case F_ROUND_NUMERIC_INT4:
			if (!is_at_least(lsecond(args), 0))
				break;
			return call(GF_OP_ROUND, NUMERICOID, InvalidOid, translate_each(translator, args));
		case F_EXTRACT_TEXT_DATE:
		case F_EXTRACT_TEXT_TIMESTAMP:
			if (!is_constant(linitial(args)))
				break;
			field = find_name(field_names,
			                  TextDatumGetCString(linitial_node(Const, args)->constvalue), NIL);
			if (!field)
				break;
			return call(field->op, NUMERICOID, InvalidOid,
			            list_make1(translate_any(translator, lsecond(args))));
		default:
			break;
	}
	return refuse(translator, UNKNOWN_CALL);
}

static GfExpr *
translate_call(Translator *translator, const char *name, Oid function, Oid type, Oid collation,
               List *args)
{
	const NamedOp *named = find_name(call_names, name, args);

	if (!is_built_in(function))
		return refuse(translator, UNKNOWN_CALL);
	if (!is_deterministic(translator, collation))
		return NULL;
	if (!named)
		return translate_special(translator, function, collation, args);
	return call(named->op, type, collation, translate_each(translator, args));
}

static GfExpr *
translate_operator(Translator *translator, const OpExpr *expr)
{
	const NamedOp *named = find_comparison(expr->opno);

	if (named && list_length(expr->args) == 2)
		return compare(translator, named->op, expr->inputcollid, linitial(expr->args),
		               lsecond(expr->args));
	if (!is_built_in(expr->opno))
		return refuse(translator, UNKNOWN_CALL);
	return translate_call(translator, get_opname(expr->opno), get_opcode(expr->opno),
	                      expr->opresulttype, expr->inputcollid, expr->args);
}

static GfExpr *
translate_case(Translator *translator, const CaseExpr *expr)
{
	Expr *outer_subject = translator->case_subject;
	GfExpr *result = translate_typed(translator, expr->defresult);

	/* A subject that is itself the outer one's would have to be looked up a level higher. */
	if (list_length(expr->args) > MAX_DEPTH || (expr->arg && outer_subject))
		return refuse(translator, "it nests too deeply");
	for (int i = list_length(expr->args) - 1; result && i >= 0; i--)
	{
		const CaseWhen *branch = list_nth_node(CaseWhen, expr->args, i);
		GfExpr *test;

		translator->case_subject = expr->arg ? expr->arg : outer_subject;
		test = translate_any(translator, branch->expr);
		translator->case_subject = outer_subject;
		result = choose(type_of(expr), test, translate_typed(translator, branch->result), result);
	}
	return result;
}

static GfExpr *
translate_case_subject(Translator *translator)
{
	Expr *subject = translator->case_subject;
	GfExpr *result;

	translator->case_subject = NULL;
	result = translate_any(translator, subject);
	translator->case_subject = subject;
	return result;
}

static GfExpr *
translate_coalesce(Translator *translator, const CoalesceExpr *expr)
{
	List *args = translate_each(translator, expr->args);
	GfExpr *result = llast(args);

	if (list_length(args) > MAX_DEPTH)
		return refuse(translator, "it nests too deeply");
	for (int i = list_length(args) - 2; i >= 0; i--)
		result =
			call(GF_OP_COALESCE, type_of(expr), InvalidOid, list_make2(list_nth(args, i), result));
	return result;
}

static GfExpr *
translate_nullif(Translator *translator, const NullIfExpr *expr)
{
	return choose(type_of(expr), translate_operator(translator, expr),
	              gf_expr_value(type_of(expr), 0, true),
	              translate_typed(translator, linitial(expr->args)));
}

static GfExpr *
translate_aggregate(Translator *translator, const Aggref *aggregate)
{
	List *args =
		aggregate->args ? list_make1(linitial_node(TargetEntry, aggregate->args)->expr) : NIL;
	const NamedOp *named = find_name(aggregate_names, get_func_name(aggregate->aggfnoid), args);
	GfExpr *operand = integer(1);
	GfExpr *result;

	if (!named || !is_built_in(aggregate->aggfnoid) || aggregate->aggorder ||
	    aggregate->aggsplit != AGGSPLIT_SIMPLE || aggregate->agglevelsup != 0)
		return refuse(translator, "it uses an aggregate that is not pushed down");
	if (!is_deterministic(translator, aggregate->inputcollid))
		return NULL;
	if (args && named->op == GF_OP_COUNT && !aggregate->aggdistinct && !aggregate->aggfilter)
		operand = translate_presence(translator, linitial(args));
	else if (args)
		operand = translate_typed(translator, linitial(args));
	if (operand && !gf_type_set(operand->type) && (aggregate->aggfilter || aggregate->aggdistinct))
		return refuse(translator, "it uses a type that is not pushed down");
	if (operand && aggregate->aggfilter)
		operand = choose(operand->type, translate_any(translator, aggregate->aggfilter), operand,
		                 gf_expr_value(operand->type, 0, true));
	result = call(named->op, aggregate->aggtype, aggregate->inputcollid,
	              args || aggregate->aggfilter ? list_make1(operand) : NIL);
	if (result)
		result->distinct = aggregate->aggdistinct != NIL;
	return result;
}

static GfExpr *
translate_relabeling(Translator *translator, const RelabelType *expr)
{
	if (gf_type_set(type_of(expr)) == 0 ||
	    gf_type_set(type_of(expr)) != gf_type_set(type_of(expr->arg)))
		return refuse(translator, "it uses a conversion that is not pushed down");
	return translate_any(translator, expr->arg);
}

static GfExpr *
translate_node(Translator *translator, Expr *expr)
{
	static const GfOp logic[] = {
		[AND_EXPR] = GF_OP_AND, [OR_EXPR] = GF_OP_OR, [NOT_EXPR] = GF_OP_NOT};
	const FuncExpr *function = (FuncExpr *) expr;
	const NullTest *null_test = (NullTest *) expr;

	switch (nodeTag(expr))
	{
		case T_Var:
			return translate_var(translator, (Var *) expr);
		case T_RelabelType:
			return translate_relabeling(translator, (RelabelType *) expr);
		case T_BoolExpr:
			return condition(logic[((BoolExpr *) expr)->boolop],
			                 translate_each(translator, ((BoolExpr *) expr)->args));
		case T_NullTest:
			if (null_test->argisrow)
				break;
			return negate_if(null_test->nulltesttype == IS_NOT_NULL,
			                 is_null(translator, null_test->arg));
		case T_BooleanTest:
			return translate_boolean_test(translator, (BooleanTest *) expr);
		case T_OpExpr:
			return translate_operator(translator, (OpExpr *) expr);
		case T_DistinctExpr:
			return translate_distinct(translator, (DistinctExpr *) expr);
		case T_ScalarArrayOpExpr:
			return translate_array_comparison(translator, (ScalarArrayOpExpr *) expr);
		case T_FuncExpr:
			return translate_call(translator, get_func_name(function->funcid), function->funcid,
			                      function->funcresulttype, function->inputcollid, function->args);
		case T_CaseExpr:
			return translate_case(translator, (CaseExpr *) expr);
		case T_CaseTestExpr:
			return translate_case_subject(translator);
		case T_CoalesceExpr:
			return translate_coalesce(translator, (CoalesceExpr *) expr);
		case T_NullIfExpr:
			return translate_nullif(translator, (NullIfExpr *) expr);
		case T_Aggref:
			return translate_aggregate(translator, (Aggref *) expr);
		default:
			break;
	}
	return refuse(translator, "it uses a kind of expression that is not pushed down");
}

static GfExpr *
translate_any(Translator *translator, Expr *expr)
{
	GfExpr *result;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (translator->depth >= MAX_DEPTH)
		return refuse(translator, "it nests too deeply");
	if (++translator->nodes > MAX_NODES)
		return refuse(translator, "it is too long");
	if (is_value(translator, expr))
		return translate_value(translator, expr);
	translator->depth++;
	result = translate_node(translator, expr);
	translator->depth--;
	return result;
}

GfExpr *
gf_translate(GfTranslation *translation, Expr *expr)
{
	Translator translator = {.translation = translation};

	return translate_any(&translator, expr);
}
