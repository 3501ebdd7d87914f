/*
 * A zero date that is not read as NULL is an error when it is fetched. Where the remote uses a
 * date in our stead, it is given a condition that raises the error there, and otherwise holds.
 */
#include "postgres.h"

#include "source/render_internal.h"

static List *
join_conditions(const GfRelation *relation)
{
	if (relation->table)
		return NIL;
	return list_concat(list_concat_copy(relation->on, join_conditions(relation->left)),
	                   join_conditions(relation->right));
}

List *
gf_columns_used_remotely(const GfQuery *query)
{
	List *const clauses[] = {query->filters, query->hints, query->lookup_by, query->group_by,
	                         query->having};
	List *used = join_conditions(query->from);
	ListCell *cell;

	for (size_t i = 0; i < lengthof(clauses); i++)
		used = list_concat(used, clauses[i]);
	foreach (cell, query->order_by)
		used = lappend(used, ((GfSortKey *) lfirst(cell))->expr);
	foreach (cell, query->outputs)
		if (query->command != GF_SELECT || ((GfExpr *) lfirst(cell))->op != GF_OP_COLUMN)
			used = lappend(used, lfirst(cell));
	return gf_expr_collect(used, GF_OP_COLUMN, NIL);
}

List *
gf_write_date_checks(GfRenderer *renderer, const GfRelation *table)
{
	List *checked = NIL;
	List *checks = NIL;
	ListCell *cell;

	foreach (cell, renderer->used_columns)
	{
		const GfExpr *used = lfirst(cell);
		const GfSqlColumn *column = gf_sql_column(used);

		if (used->relation != table->id || !column || !column->has_zero_dates ||
		    column->zero_dates || list_member_ptr(checked, used->column))
			continue;
		checked = lappend(checked, used->column);
		checks = lappend(checks, (char *) gf_fill(renderer->dialect->date_check,
		                                          gf_write_column(renderer, used), NULL));
	}
	return checks;
}
