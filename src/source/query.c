/*
 * Makes and searches queries.
 */
#include "postgres.h"

#include "source/query.h"

GfQuery *
gf_query_of_table(GfTable *table, int id)
{
	GfQuery *query = palloc0(sizeof(GfQuery));

	query->from = palloc0(sizeof(GfRelation));
	query->from->table = table;
	query->from->id = id;
	return query;
}

GfTable *
gf_query_table(const GfQuery *query)
{
	const GfRelation *relation = query->from;

	while (relation->table == NULL)
		relation = relation->left;
	return relation->table;
}

const GfSource *
gf_query_source(const GfQuery *query)
{
	const GfTable *table = gf_query_table(query);

	if (query->offloaded && table->offload_source == NULL)
		gf_table_changed(table, "It can no longer be offloaded.");
	return query->offloaded ? table->offload_source : table->source;
}

bool
gf_query_only_filters(const GfQuery *query)
{
	return query->command == GF_SELECT && query->from->table != NULL && !query->grouped &&
	       query->order_by == NIL && query->limit == NULL && query->offset == NULL &&
	       query->sample == 0;
}

static List *
collect_in_joins(const GfRelation *relation, GfOp op, List *found)
{
	if (relation->table != NULL)
		return found;
	found = collect_in_joins(relation->left, op, found);
	found = collect_in_joins(relation->right, op, found);
	return gf_expr_collect(relation->on, op, found);
}

List *
gf_query_collect(const GfQuery *query, GfOp op)
{
	List *const lists[] = {query->outputs,   query->assigned, query->filters, query->hints,
	                       query->lookup_by, query->group_by, query->having};
	List *found = collect_in_joins(query->from, op, NIL);
	List *singles = NIL;
	ListCell *cell;

	for (size_t i = 0; i < lengthof(lists); i++)
		found = gf_expr_collect(lists[i], op, found);
	foreach (cell, query->order_by)
		singles = lappend(singles, ((GfSortKey *) lfirst(cell))->expr);
	if (query->limit != NULL)
		singles = lappend(singles, query->limit);
	if (query->offset != NULL)
		singles = lappend(singles, query->offset);
	return gf_expr_collect(singles, op, found);
}
