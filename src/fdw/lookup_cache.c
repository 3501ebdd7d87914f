/*
 * Steers key joins through a table's lookup cache. The user has asked for that, so it is not left
 * to estimates: such a join is priced as free, and the scan that it competes with as dear.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"

#include "fdw/plan.h"
#include "source/option_cache.h"

bool
gf_prefers_lookup_cache(const RelOptInfo *rel)
{
	const GfRelPlan *plan = gf_rel_plan(rel);

	return rel->reloptkind == RELOPT_BASEREL && (rel->has_eclass_joins || rel->joininfo != NIL) &&
	       !plan->query.for_update && gf_cache_kind(plan->table->options) != GF_CACHE_NONE;
}

/* More than any index could save on the local tables. A remote one may still be looked up in. */
Cost
gf_cost_of_passing_cache(const PlannerInfo *root)
{
	Cost cost = 0;

	for (int i = 1; i < root->simple_rel_array_size; i++)
	{
		const RelOptInfo *rel = root->simple_rel_array[i];

		if (rel != NULL && rel->fdwroutine == NULL)
			cost += rel->pages * seq_page_cost +
			        Max(rel->tuples, 0) * (cpu_tuple_cost + rel->baserestrictcost.per_tuple);
	}
	return 2 * cost;
}

GfRelPlan *
gf_rel_plan_for_cache(const RelOptInfo *rel)
{
	GfRelPlan *plan = memcpy(palloc(sizeof(GfRelPlan)), gf_rel_plan(rel), sizeof(GfRelPlan));
	ListCell *cell;

	plan->query.filters = plan->query.hints = plan->exact = plan->local = NIL;
	foreach (cell, rel->baserestrictinfo)
	{
		GfLocalCondition *local = palloc(sizeof(GfLocalCondition));

		*local = (GfLocalCondition){lfirst(cell), "the lookup cache holds unfiltered rows"};
		plan->local = lappend(plan->local, local);
	}
	return plan;
}
