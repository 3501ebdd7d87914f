/*
 * Leaves to the remote a join of relations that it holds. PostgreSQL asks only when they share a
 * server and a user; whether they also share a database is for the source to say.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"

#include "fdw/delegate.h"

#include "compat.h"

/* What finding a row through an index costs, in rows of a scan. */
#define ROWS_PER_INDEX_PROBE 4

#define WORTHWHILE_IMPROVEMENT 0.9

typedef struct JoinAttempt
{
	PlannerInfo *root;
	RelOptInfo *rel;
	Relids hidden; /* the inner side of a semi or anti join, which only its conditions see */
	GfRelPlan *plan;
} JoinAttempt;

static bool
rechecks_rows(const Query *query)
{
	return query->rowMarks != NIL ||
	       (query->commandType != CMD_SELECT && query->commandType != CMD_INSERT);
}

/*
 * A condition without columns is tested by a node that would be replaced too.
 *
 * After a concurrent update, EvalPlanQual runs a level again on single rows of its tables, which
 * such a scan cannot do. The level's sub-selects run again as well, where older minor releases make
 * the scan return nothing. They are planned before its tables; a subquery in FROM is planned after,
 * and does not run again.
 */
bool
gf_may_replace_nodes(const PlannerInfo *root)
{
	if (root->hasPseudoConstantQuals || rechecks_rows(root->parse))
		return false;
	for (const PlannerInfo *level = root->parent_root; level != NULL; level = level->parent_root)
		if (rechecks_rows(level->parse) && level->simple_rel_array == NULL)
			return false;
	return true;
}

/* The remote tests in any order, so an error could tell of a row that row security hides. */
static bool
is_secure(const JoinAttempt *join, RestrictInfo *clause)
{
	int member = -1;

	while ((member = bms_next_member(join->rel->relids, member)) >= 0)
		if (join->root->simple_rel_array[member] != NULL &&
		    !restriction_is_securely_promotable(clause, join->root->simple_rel_array[member]))
			return false;
	return true;
}

static GfExpr *
push_clause(const JoinAttempt *join, RestrictInfo *clause, const char **reason)
{
	GfTable *table = join->plan->table;
	GfTranslation translation = {join->root, join->rel->relids, join->plan->params};
	GfExpr *condition = gf_translate(&translation, clause->clause);

	*reason = translation.reason;
	if (condition == NULL)
		return NULL;
	*reason = "it must follow a security condition";
	if (!is_secure(join, clause))
		return NULL;
	*reason = "the remote has no such test";
	return gf_query_source(&join->plan->query)->judge(table, condition, reason) == GF_EXACT
			   ? condition
			   : NULL;
}

/* Those that decide what matches must go. One that filters the result may stay here. */
static bool
divide_clauses(const JoinAttempt *join, JoinType type, List *clauses)
{
	GfRelPlan *plan = join->plan;
	ListCell *cell;

	foreach (cell, clauses)
	{
		GfLocalCondition local = {lfirst(cell)};
		GfExpr *condition = push_clause(join, local.clause, &local.reason);
		bool filters = IS_OUTER_JOIN(type) && RINFO_IS_PUSHED_DOWN(local.clause, join->rel->relids);

		if (filters && bms_overlap(local.clause->clause_relids, join->hidden))
			return false;
		if (condition != NULL && filters)
			plan->query.filters = lappend(plan->query.filters, condition);
		else if (condition != NULL)
			plan->query.from->on = lappend(plan->query.from->on, condition);
		else if (filters || type == JOIN_INNER)
			plan->local =
				lappend(plan->local, memcpy(palloc(sizeof(local)), &local, sizeof(local)));
		else
			return false;
	}
	return true;
}

static bool
add_outputs(const JoinAttempt *join, List *exprs)
{
	GfRelPlan *plan = join->plan;
	ListCell *cell;

	foreach (cell, pull_var_clause((Node *) exprs, PVC_INCLUDE_PLACEHOLDERS))
	{
		const Var *var = lfirst(cell);
		GfColumn *column;

		if (!IsA(var, Var) || var->varattno <= 0 || bms_is_member(var->varno, join->hidden))
			return false;
		column =
			&gf_rel_plan(find_base_rel(join->root, var->varno))->table->columns[var->varattno - 1];
		if (!OidIsValid(column->type))
			return false;
		if (list_member(plan->output_exprs, var))
			continue;
		plan->output_exprs = lappend(plan->output_exprs, lfirst(cell));
		plan->query.outputs = lappend(plan->query.outputs, gf_expr_column(var->varno, column));
	}
	return true;
}

/* False if the sides' filters have no place in one flat query. */
static bool
combine(GfRelPlan *plan, JoinType type, const GfQuery *outer, const GfQuery *inner)
{
	static const GfJoinKind kinds[] = {[JOIN_INNER] = GF_JOIN_INNER,
	                                   [JOIN_LEFT] = GF_JOIN_LEFT,
	                                   [JOIN_FULL] = GF_JOIN_FULL,
	                                   [JOIN_SEMI] = GF_JOIN_SEMI,
	                                   [JOIN_ANTI] = GF_JOIN_ANTI};
	GfRelation *from = palloc(sizeof(GfRelation));

	*from = (GfRelation){.join = kinds[type], .left = outer->from, .right = inner->from};
	plan->query.from = from;
	plan->query.offloaded = outer->offloaded;
	if (type == JOIN_INNER)
		plan->query.filters = list_concat_copy(outer->filters, inner->filters);
	else
	{
		plan->query.filters = list_copy(outer->filters);
		from->on = list_copy(inner->filters);
	}
	return type != JOIN_FULL || (outer->filters == NIL && inner->filters == NIL);
}

/* How many rows of one side the remote reads, if it may probe an index with the other's. */
static double
rows_read(const GfRelation *join, const GfRelPlan *side, const GfRelPlan *other)
{
	const GfRelation *relation = side->query.from;
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, gf_expr_collect(join->on, GF_OP_COLUMN, NIL))
		if (((GfExpr *) lfirst(cell))->relation == relation->id)
			columns = lappend(columns, ((GfExpr *) lfirst(cell))->column);
	if (relation->table == NULL || gf_best_index(relation->table, columns) == NULL)
		return side->rows_read;
	return Min(side->rows_read, other->rows_sent * ROWS_PER_INDEX_PROBE);
}

static void
estimate_join(const JoinAttempt *join, const GfRelPlan *outer, const GfRelPlan *inner, List *local)
{
	GfRelPlan *plan = join->plan;
	const GfRelation *from = plan->query.from;
	Selectivity kept = clauselist_selectivity(join->root, local, 0, JOIN_INNER, NULL);

	plan->rows_sent = clamp_row_est(join->rel->rows / Max(kept, 1e-10));
	plan->rows_read = outer->rows_read + rows_read(from, inner, outer);
	if (from->join == GF_JOIN_INNER)
		plan->rows_read = Min(plan->rows_read, inner->rows_read + rows_read(from, outer, inner));
	plan->rows_read = Max(plan->rows_read, plan->rows_sent);
}

static bool
plan_join(JoinAttempt *join, const GfRelPlan *outer, const GfRelPlan *inner, JoinType type,
          List *clauses)
{
	GfRelPlan *plan = join->plan;
	const GfRelPlan *known = join->rel->fdw_private;
	List *local = NIL;
	ListCell *cell;

	*plan = (GfRelPlan){.rel = join->rel,
	                    .table = outer->table,
	                    .relids = join->rel->relids,
	                    .params = outer->params};
	if (!combine(plan, type, &outer->query, &inner->query) || !divide_clauses(join, type, clauses))
		return false;
	foreach (cell, plan->local)
		local = lappend(local, ((GfLocalCondition *) lfirst(cell))->clause->clause);
	estimate_join(join, outer, inner, local);

	/* Each order of joining comes here. The remote picks its own, so we price the best. */
	if (known != NULL && plan->rows_read >= known->rows_read * WORTHWHILE_IMPROVEMENT)
		return false;
	return add_outputs(join, join->rel->reltarget->exprs) && add_outputs(join, local) &&
	       gf_query_source(&plan->query)->accepts(&plan->query);
}

static void
add_join_path(PlannerInfo *root, RelOptInfo *rel, const GfRelPlan *plan, List *pathkeys)
{
	GfEstimate estimate = gf_estimate_query(root, plan, rel->rows, 0);
	ForeignPath *path =
		create_foreign_join_path(root, rel, NULL, rel->rows, 0, estimate.startup, estimate.total,
		                         pathkeys, NULL, NULL, NIL, list_make1(gf_path_plan(plan)));

	path->path.parallel_safe = false;
	add_path(rel, &path->path);
}

static bool
can_be_joined(const GfRelPlan *side)
{
	return gf_may_delegate(side) && side->local == NIL && bms_is_empty(side->rel->lateral_relids) &&
	       !(IS_SIMPLE_REL(side->rel) && gf_prefers_lookup_cache(side->rel));
}

void
gf_get_foreign_join_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner,
                          JoinType type, JoinPathExtraData *extra)
{
	const GfRelPlan *left = gf_rel_plan(outer);
	const GfRelPlan *right = gf_rel_plan(inner);
	bool existence = type == JOIN_SEMI || type == JOIN_ANTI;
	JoinAttempt join = {root, rel, existence ? inner->relids : NULL};
	const GfRelPlan *ordered;

	if (!(type == JOIN_INNER || type == JOIN_LEFT || type == JOIN_FULL || existence) ||
	    !can_be_joined(left) || !can_be_joined(right) ||
	    gf_query_source(&left->query) != gf_query_source(&right->query) ||
	    !bms_is_empty(rel->lateral_relids) ||

	    !gf_may_replace_nodes(root))
		return;
	join.plan = palloc(sizeof(GfRelPlan));
	if (!plan_join(&join, left, right, type, extra->restrictlist))
		return;

	rel->fdw_private = join.plan;
	add_join_path(root, rel, join.plan, NIL);
	if ((ordered = gf_ordered_plan(root, rel)) != NULL)
		add_join_path(root, rel, ordered, root->query_pathkeys);
}
