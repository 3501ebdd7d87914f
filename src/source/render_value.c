/*
 * Writes the expressions that have a value: columns, constants, functions and aggregates.
 */
#include "postgres.h"

#include "source/render_internal.h"
#include "source/value.h"

#define NO_SUCH_TYPE "the remote does not compare values of this type as PostgreSQL does"
#define NO_SUCH_ORDER "the remote does not order text under this collation"

bool
gf_never_null(const GfRenderer *renderer, const GfExpr *expr)
{
	const GfSqlColumn *column = gf_sql_column(expr);

	return expr->op == GF_OP_COUNT ||
	       (column && column->not_null && !column->zero_dates && !renderer->outer_joins);
}

bool
gf_stores_unicode(const GfDialect *dialect, const GfSqlColumn *column)
{
	return !column->charset || !dialect->unicode || strcmp(column->charset, dialect->unicode) == 0;
}

const char *
gf_write_column(GfRenderer *renderer, const GfExpr *column)
{
	const char *name;

	if (renderer->aggregates_only)
		return gf_refuse(renderer, "it mixes aggregates with columns");
	name = gf_slot_name(renderer, column->column->name);
	return renderer->qualify ? psprintf("t%d.%s", column->relation, name) : name;
}

static const char *
write_stored_column(GfRenderer *renderer, const GfExpr *expr)
{
	const GfDialect *dialect = renderer->dialect;
	const GfSqlColumn *column = gf_sql_column(expr);
	int set = gf_type_set(expr->type);
	const char *template = "@1";

	if (column->storage == GF_STORED_LABEL)
		template = dialect->from_label;
	else if (column->zero_dates && (set & GF_MOMENTS))
		template = dialect->from_zero_date;
	if (column->storage < GF_STORED_PLAIN || !template || !(column->bits || (set & dialect->types)))
		return gf_refuse(renderer, NO_SUCH_TYPE);
	if ((set & GF_STRINGS) && !gf_stores_unicode(dialect, column))
	{
		if (dialect->text == GF_TEXT_COLLATES)
			return gf_refuse(renderer, "the remote database is not in UTF-8");
		template = column->storage == GF_STORED_LABEL ? template : dialect->from_text;
	}
	return gf_fill(template, gf_write_column(renderer, expr), NULL);
}

static const GfRule *
find_rule(GfRenderer *renderer, const GfExpr *expr)
{
	const GfExpr *first = expr->args ? linitial(expr->args) : NULL;
	const GfExpr *last = expr->args ? llast(expr->args) : NULL;
	const GfSqlColumn *column = first ? gf_sql_column(first) : NULL;

	renderer->reason = "the remote has no exact equivalent of a function or operator";
	for (const GfRule *rule = renderer->dialect->rules; rule->sql; rule++)
	{
		if (rule->op != expr->op || !(rule->result & gf_type_set(expr->type)) ||
		    (first ? rule->operand != GF_ALL_TYPES && !(rule->operand & gf_type_set(first->type))
		           : rule->operand != 0))
			continue;
		switch (rule->proviso)
		{
			case GF_ALWAYS:
				return rule;
			case GF_IF_ROOM:
				if (gf_extent_fits(renderer->dialect, expr))
					return rule;
				renderer->reason = "the remote could overflow or round differently";
				break;
			case GF_IF_SAFE_DIVISOR:
				if (last && gf_expr_is_constant(last) && !last->isnull &&
				    DatumGetInt64(last->value) != 0 && DatumGetInt64(last->value) != -1)
					return rule;
				break;
			case GF_IF_SMALL_ADDENDS:
				if (first && gf_extent(first).known && gf_extent(first).digits <= 10)
					return rule;
				break;
			case GF_IF_SAME_LOCALE:
				if (column && column->storage == GF_STORED_PLAIN &&
				    gf_same_locale(expr->collation, column))
					return rule;
				break;
		}
	}
	return NULL;
}

static const char *
write_aggregate_operand(GfRenderer *renderer, const GfExpr *aggregate)
{
	const GfExpr *operand = gf_expr_argument(aggregate, 0);

	if (aggregate->op == GF_OP_MIN || aggregate->op == GF_OP_MAX)
	{
		if (!(gf_type_set(operand->type) & renderer->dialect->sortable))
			return gf_refuse(renderer, NO_SUCH_TYPE);
		return gf_write_comparable(renderer, operand, GF_FOR_ORDER, aggregate->collation);
	}
	if (aggregate->distinct && !renderer->dialect->distinct_aggregates)
		return gf_refuse(renderer, "the remote has no exact DISTINCT in aggregates");
	if (aggregate->distinct)
		return gf_fill("DISTINCT @1", gf_write_key(renderer, operand, GF_FOR_EQUALITY, InvalidOid),
		               NULL);
	if (aggregate->op != GF_OP_COUNT)
		return gf_write_value(renderer, operand);
	if (gf_sql_column(operand) && gf_sql_column(operand)->storage == GF_STORED_OTHER)
		return gf_write_column(renderer, operand);
	return gf_write_stored(renderer, operand);
}

static const char *
write_call(GfRenderer *renderer, const GfExpr *expr)
{
	const GfRule *rule = find_rule(renderer, expr);
	const char *operands[4] = {NULL};
	bool aggregates_only = renderer->aggregates_only;
	ListCell *cell;

	if (!rule)
		return NULL;
	if (rule->proviso == GF_IF_ROOM)
		operands[3] = psprintf("%d", gf_extent(expr).scale);
	if (gf_op_is_aggregate(expr->op))
		renderer->aggregates_only = false;
	foreach (cell, expr->args)
	{
		int position = foreach_current_index(cell);

		if (gf_op_is_aggregate(expr->op))
			operands[position] = write_aggregate_operand(renderer, expr);
		else if (expr->op == GF_OP_IF && position == 0)
			operands[position] = gf_write_condition(renderer, lfirst(cell), false);
		else if (position > 0 && (expr->op == GF_OP_ROUND || expr->op == GF_OP_SUBSTRING))
			operands[position] = psprintf("%d", DatumGetInt32(((GfExpr *) lfirst(cell))->value));
		else
			operands[position] = gf_write_value(renderer, lfirst(cell));
		if (!operands[position])
			break;
	}
	renderer->aggregates_only = aggregates_only;
	return gf_fill_all(rule->sql, operands, expr->type);
}

/* A condition's three values: true if it is, false if it is, and otherwise NULL. */
static const char *
write_truth_value(GfRenderer *renderer, const GfExpr *condition)
{
	GfExpr *when_false = gf_expr_call(GF_OP_NOT, BOOLOID, list_make1((GfExpr *) condition));
	GfExpr *otherwise = gf_expr_call(GF_OP_IF, BOOLOID,
	                                 list_make3(when_false, gf_expr_value(BOOLOID, false, false),
	                                            gf_expr_value(BOOLOID, 0, true)));

	return write_call(renderer,
	                  gf_expr_call(GF_OP_IF, BOOLOID,
	                               list_make3((GfExpr *) condition,
	                                          gf_expr_value(BOOLOID, true, false), otherwise)));
}

const char *
gf_write_bound(GfRenderer *renderer, const GfExpr *operand, GfBound bound, bool parameter)
{
	const GfColumn *origin = gf_render_origin(operand);

	if (renderer->dialect->unsigned_literal && origin &&
	    ((const GfSqlColumn *) origin->remote)->is_unsigned)
		return gf_fill(renderer->dialect->unsigned_literal,
		               gf_slot_literal(renderer, bound.type, bound.value), NULL);
	if (renderer->inline_constants && !parameter)
		return gf_slot_literal(renderer, bound.type, bound.value);
	return gf_slot_parameter(renderer, bound.type, bound.value);
}

/* A value that is computed with, not just compared, must be one that the remote holds. */
static const char *
write_given_value(GfRenderer *renderer, const GfExpr *expr)
{
	const GfDialect *dialect = renderer->dialect;
	bool constant = gf_expr_is_constant(expr);
	GfBound bound;

	if (!constant && !dialect->holds_every_value &&
	    !(gf_type_set(expr->type) & (GF_BOOL | GF_INTEGERS | GF_TEXT | GF_BYTEA)))
		return gf_refuse(renderer, "the remote cannot hold every value of a parameter");
	if (!expr->known)
		return gf_slot_unknown(renderer, expr);
	if (expr->isnull)
		return gf_fill_all(dialect->null_literal, NULL, expr->type);
	if (gf_can_bound(dialect, expr))
	{
		bound = gf_bound(dialect, expr, expr->type, expr->value);
		if (bound.place == GF_AT)
			return gf_write_bound(renderer, expr, bound, !constant);
	}
	return gf_refuse(renderer, "the remote cannot hold a constant");
}

static const char *
write_any(GfRenderer *renderer, const GfExpr *expr, bool negated)
{
	if (expr->op == GF_OP_COLUMN)
		return write_stored_column(renderer, expr);
	if (!gf_op_is_aggregate(expr->op) && !(gf_type_set(expr->type) & renderer->dialect->types))
		return gf_refuse(renderer, NO_SUCH_TYPE);
	if (expr->op == GF_OP_VALUE)
		return write_given_value(renderer, expr);
	if (expr->op <= GF_OP_LIKE)
		return write_truth_value(renderer, expr);
	return write_call(renderer, expr);
}

const char *
gf_write_stored(GfRenderer *renderer, const GfExpr *expr)
{
	bool may_loosen = renderer->may_loosen;
	const char *fragment;

	renderer->may_loosen = false;
	fragment = gf_nested(renderer, 1, write_any, expr, false);
	renderer->may_loosen = may_loosen;
	return fragment;
}

const char *
gf_write_value(GfRenderer *renderer, const GfExpr *expr)
{
	const GfDialect *dialect = renderer->dialect;
	const GfColumn *origin = gf_render_origin(expr);
	const GfSqlColumn *column = origin ? origin->remote : NULL;
	const char *template = "@1";

	if (column && column->is_unsigned)
		template = column->bits == 64 ? dialect->from_unsigned_64 : dialect->from_unsigned;
	else if (column && column->storage == GF_STORED_PLAIN && (gf_type_set(expr->type) & GF_STRINGS))
		template = gf_stores_unicode(dialect, column) ? dialect->from_text : "@1";
	if (!template || !(gf_type_set(expr->type) & dialect->types))
		return gf_refuse(renderer, NO_SUCH_TYPE);
	return gf_fill(template, gf_write_stored(renderer, expr), NULL);
}

const char *
gf_write_comparable(GfRenderer *renderer, const GfExpr *expr, GfUse use, Oid collation)
{
	const GfDialect *dialect = renderer->dialect;
	const GfSqlColumn *column = gf_sql_column(expr);
	const char *stored = gf_write_stored(renderer, expr);

	if (!stored || !(gf_type_set(expr->type) & GF_STRINGS))
		return stored;
	if (dialect->text == GF_TEXT_LOOSE)
		return gf_refuse(renderer, "the remote compares text under its own collation");
	if (dialect->text == GF_TEXT_COLLATES && column && column->storage == GF_STORED_PLAIN &&
	    (use == GF_FOR_EQUALITY ? column->collation != NULL : gf_sorts_alike(collation, column)))
		return stored;
	if (use == GF_FOR_ORDER && !gf_collation_is_bytewise(collation))
		return gf_refuse(renderer, NO_SUCH_ORDER);
	if (use == GF_FOR_ORDER && dialect->as_ordered)
		return gf_fill(dialect->as_ordered, stored, NULL);
	return dialect->text == GF_TEXT_BYTES ? stored : gf_fill(dialect->as_bytes, stored, NULL);
}

const char *
gf_write_key(GfRenderer *renderer, const GfExpr *expr, GfUse use, Oid collation)
{
	const GfDialect *dialect = renderer->dialect;
	int set = gf_type_set(expr->type);

	if (!(set & (use == GF_FOR_ORDER ? dialect->sortable : dialect->groupable)))
		return gf_refuse(renderer, NO_SUCH_TYPE);
	if (dialect->max_sorted_length > 0 && (set & (GF_STRINGS | GF_BYTEA)))
	{
		GfExtent extent = gf_extent(expr);

		if (!extent.known || extent.digits > dialect->max_sorted_length)
			return gf_refuse(renderer, "the remote sorts by the start of a long string only");
	}
	return gf_write_comparable(renderer, expr, use, collation);
}
