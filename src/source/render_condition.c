/*
 * Writes conditions. NOT is carried down to the comparisons, so that each is only ever asked to be
 * true in the right rows, and whether it is false or NULL in the others never matters.
 */
#include "postgres.h"

#include "common/string.h"
#include "port/pg_bitutils.h"
#include "utils/builtins.h"

#include "source/render_internal.h"

/* Longer strings are past what some drivers bind, and no index holds them. */
#define MAX_LOOSE_TEXT_BYTES 2000

typedef struct Comparison
{
	const char *sql;
	GfOp opposite;
	bool below; /* it holds when the left side is less */
	bool above;
} Comparison;

static const Comparison comparisons[] = {
	[GF_OP_EQ] = {"@1 = @2", GF_OP_NE, false, false},
	[GF_OP_NE] = {"@1 <> @2", GF_OP_EQ, true, true},
	[GF_OP_LT] = {"@1 < @2", GF_OP_GE, true, false},
	[GF_OP_LE] = {"@1 <= @2", GF_OP_GT, true, false},
	[GF_OP_GT] = {"@1 > @2", GF_OP_LE, false, true},
	[GF_OP_GE] = {"@1 >= @2", GF_OP_LT, false, true},
};

static GfUse
use_of(GfOp op)
{
	return op == GF_OP_EQ || op == GF_OP_NE ? GF_FOR_EQUALITY : GF_FOR_ORDER;
}

const char *
gf_write_null_test(GfRenderer *renderer, const GfExpr *expr, bool negated)
{
	const GfDialect *dialect = renderer->dialect;
	const GfSqlColumn *column = gf_sql_column(expr);
	const char *template = negated ? dialect->is_not_null : dialect->is_null;

	if (column && column->storage == GF_STORED_OPAQUE)
		return gf_refuse(renderer, "the remote's column has NULLs of its own");
	if (!negated && dialect->date_is_null && (gf_type_set(expr->type) & GF_MOMENTS))
		template = dialect->date_is_null;
	if (column && !column->zero_dates)
		return gf_fill(template, gf_write_column(renderer, expr), NULL);
	return gf_fill(template, gf_write_stored(renderer, expr), NULL);
}

const char *
gf_unless_null(GfRenderer *renderer, const GfExpr *operand, const char *test)
{
	if (!test || !renderer->dialect->null_is_least || gf_never_null(renderer, operand))
		return test;
	return gf_fill("(@1 AND @2)", gf_write_null_test(renderer, operand, true), test);
}

const char *
gf_with_index_test(GfRenderer *renderer, const char *exact, const char *wider)
{
	if (exact)
		return wider ? gf_fill("(@1 AND @2)", wider, exact) : exact;
	return renderer->may_loosen ? wider : NULL;
}

const char *
gf_write_indexed(GfRenderer *renderer, const GfExpr *expr)
{
	const GfDialect *dialect = renderer->dialect;
	const GfSqlColumn *column = gf_sql_column(expr);

	if (!column || column->storage != GF_STORED_PLAIN ||
	    !(gf_type_set(expr->type) & dialect->types))
		return NULL;
	if (column->zero_dates ||
	    ((gf_type_set(expr->type) & GF_STRINGS) && dialect->text != GF_TEXT_BYTES &&
	     !(dialect->text == GF_TEXT_COLLATES && column->collation &&
	       gf_stores_unicode(dialect, column))))
		return gf_write_column(renderer, expr);
	return NULL;
}

const char *
gf_write_indexed_bound(GfRenderer *renderer, const GfExpr *column, GfBound bound, bool parameter)
{
	const GfDialect *dialect = renderer->dialect;
	const GfSqlColumn *stored = gf_sql_column(column);
	const char *operands[3] = {gf_write_bound(renderer, column, bound, parameter)};

	if (!(gf_type_set(bound.type) & GF_STRINGS))
		return operands[0];
	if (dialect->text == GF_TEXT_LOOSE)
		return strlen(TextDatumGetCString(bound.value)) <= MAX_LOOSE_TEXT_BYTES ? operands[0]
		                                                                        : NULL;
	if (gf_stores_unicode(dialect, stored) || pg_is_ascii(TextDatumGetCString(bound.value)))
		return operands[0];

	/* Comparing with a character that the column's set lacks would be an error. */
	if (!stored->collation || renderer->changing)
		return NULL;
	operands[1] = gf_slot_name(renderer, stored->charset);
	operands[2] = gf_slot_name(renderer, stored->collation);
	return gf_fill_all(dialect->to_charset, operands, InvalidOid);
}

static const char *
compare_with_value(GfRenderer *renderer, const GfExpr *expr, GfOp op)
{
	const GfDialect *dialect = renderer->dialect;
	const GfExpr *operand = gf_expr_argument(expr, 0);
	const GfExpr *value = gf_expr_argument(expr, 1);
	bool parameter = !gf_expr_is_constant(value);
	const char *exact = gf_write_comparable(renderer, operand, use_of(op), expr->collation);
	const char *wider = op == GF_OP_EQ || !(gf_type_set(operand->type) & GF_STRINGS)
	                        ? gf_write_indexed(renderer, operand)
	                        : NULL;
	GfBound bound;

	if (!exact && !(wider && renderer->may_loosen))
		return NULL;
	if (!gf_can_bound(dialect, operand))
		return gf_refuse(renderer, "the remote could round a number differently");
	if (!value->known)
	{
		exact = gf_fill(comparisons[op].sql, exact, gf_slot_unknown(renderer, value));
		wider = gf_fill(comparisons[op].sql, wider, gf_slot_unknown(renderer, value));
	}
	else if (value->isnull)
		return dialect->never;
	else
	{
		bound = gf_bound(dialect, operand, value->type, value->value);
		if (bound.place == GF_JUST_ABOVE && use_of(op) == GF_FOR_ORDER)
			op = comparisons[op].below ? GF_OP_LE : GF_OP_GT;
		else if (bound.place != GF_AT)
			return (bound.place == GF_ABOVE_ALL ? comparisons[op].below : comparisons[op].above)
					   ? gf_write_null_test(renderer, operand, true)
					   : dialect->never;
		exact = gf_fill(comparisons[op].sql, exact,
		                gf_write_bound(renderer, operand, bound, parameter));
		if (wider)
			wider = gf_fill(comparisons[op].sql, wider,
			                gf_write_indexed_bound(renderer, operand, bound, parameter));
	}
	exact = gf_with_index_test(renderer, exact, wider);
	return comparisons[op].below ? gf_unless_null(renderer, operand, exact) : exact;
}

bool
gf_same_collation(const GfSqlColumn *first, const GfSqlColumn *second)
{
	return first->collation && second->collation &&
	       strcmp(first->collation, second->collation) == 0;
}

/* Whether the remote can compare the two in their stored forms. */
static bool
stored_alike(const GfDialect *dialect, const GfExpr *left, const GfExpr *right)
{
	static const GfSqlColumn computed = {.storage = GF_STORED_PLAIN};
	const GfSqlColumn *first = gf_render_origin(left) ? gf_render_origin(left)->remote : &computed;
	const GfSqlColumn *second =
		gf_render_origin(right) ? gf_render_origin(right)->remote : &computed;

	if (gf_type_set(left->type) & GF_STRINGS)
		return gf_same_collation(first, second);
	return first->tick == second->tick &&
	       (first->is_unsigned == second->is_unsigned || !dialect->unsigned_literal);
}

static const char *
compare_operands(GfRenderer *renderer, const GfExpr *expr, GfOp op)
{
	const GfDialect *dialect = renderer->dialect;
	const GfExpr *left = gf_expr_argument(expr, 0);
	const GfExpr *right = gf_expr_argument(expr, 1);
	bool alike = stored_alike(dialect, left, right);
	bool strings = gf_type_set(left->type) & GF_STRINGS;
	const char *first;
	const char *second;
	const char *wider = NULL;

	if (alike || strings)
	{
		first = gf_write_comparable(renderer, left, use_of(op), expr->collation);
		second = first ? gf_write_comparable(renderer, right, use_of(op), expr->collation) : NULL;
	}
	else
	{
		first = gf_write_value(renderer, left);
		second = first ? gf_write_value(renderer, right) : NULL;
	}
	if (!second)
		return NULL;

	/* Columns of different collations cannot be compared without naming one. */
	if (strings && !alike && dialect->text == GF_TEXT_COLLATES)
		first = gf_fill(dialect->as_bytes, first, NULL);
	else if (strings && alike && op == GF_OP_EQ)
		wider =
			gf_fill("@1 = @2", gf_write_indexed(renderer, left), gf_write_indexed(renderer, right));
	first = gf_with_index_test(renderer, gf_fill(comparisons[op].sql, first, second), wider);
	return gf_unless_null(renderer, left, gf_unless_null(renderer, right, first));
}

static const char *
write_junction(GfRenderer *renderer, const GfExpr *expr, bool negated)
{
	bool all = (expr->op == GF_OP_AND) != negated;
	List *parts = NIL;
	ListCell *cell;

	foreach (cell, expr->args)
	{
		const char *part = gf_write_condition(renderer, lfirst(cell), negated);

		if (part)
			parts = lappend(parts, (char *) part);
		else if (!all || !renderer->may_loosen)
			return NULL;
	}
	if (parts == NIL)
		return NULL;
	return all ? gf_all_of(renderer, parts) : gf_any_of(renderer, parts);
}

static const char *
write_condition(GfRenderer *renderer, const GfExpr *expr, bool negated)
{
	const GfDialect *dialect = renderer->dialect;

	switch (expr->op)
	{
		case GF_OP_AND:
		case GF_OP_OR:
			return write_junction(renderer, expr, negated);
		case GF_OP_NOT:
			return gf_write_condition(renderer, gf_expr_argument(expr, 0), !negated);
		case GF_OP_IS_NULL:
			return gf_write_null_test(renderer, gf_expr_argument(expr, 0), negated);
		case GF_OP_EQ:
		case GF_OP_NE:
		case GF_OP_LT:
		case GF_OP_LE:
		case GF_OP_GT:
		case GF_OP_GE:
			return (gf_expr_argument(expr, 1)->op == GF_OP_VALUE ? compare_with_value
			                                                     : compare_operands)(
				renderer, expr, negated ? comparisons[expr->op].opposite : expr->op);
		case GF_OP_UNKNOWN:
			return gf_refuse(renderer, "it depends on the session's time zone");
		case GF_OP_IN:
			return gf_write_in(renderer, expr, negated);
		case GF_OP_LIKE:
			return gf_write_like(renderer, expr, negated);
		default:
			if (expr->op == GF_OP_VALUE && expr->known)
				return !expr->isnull && DatumGetBool(expr->value) != negated ? dialect->always
				                                                             : dialect->never;
			if (expr->op == GF_OP_VALUE)
				return gf_fill(negated ? "NOT @1" : "@1", gf_slot_unknown(renderer, expr), NULL);
			return gf_fill(negated ? dialect->is_false : dialect->is_true,
			               gf_write_value(renderer, expr), NULL);
	}
}

const char *
gf_write_condition(GfRenderer *renderer, const GfExpr *expr, bool negated)
{
	bool junction = expr->op == GF_OP_AND || expr->op == GF_OP_OR;
	int levels = junction && renderer->dialect->counts_junctions
	                 ? (int) pg_ceil_log2_32(list_length(expr->args))
	                 : 1;

	return gf_nested(renderer, levels, write_condition, expr, negated);
}
