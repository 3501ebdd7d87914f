/*
 * Leaves grouping, DISTINCT, the final order and LIMIT to the remote.
 *
 * Each stage adds to the plan of the one before. A plan is handed on even where the source refuses
 * it as it stands, since some take an order only together with a limit.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/typcache.h"

#include "fdw/delegate.h"
#include "source/recombine.h"

#include "compat.h"

typedef struct Grouping
{
	GfRelPlan *plan;
	GfTranslation translation;
} Grouping;

static bool
add_output(Grouping *grouping, Expr *expr)
{
	GfRelPlan *plan = grouping->plan;
	GfExpr *output = gf_translate(&grouping->translation, expr);

	if (output == NULL || output->op == GF_OP_VALUE)
		return false;
	plan->output_exprs = lappend(plan->output_exprs, expr);
	plan->query.outputs = lappend(plan->query.outputs, output);
	return true;
}

static bool
add_group_keys(Grouping *grouping, List *clauses, List *tlist)
{
	ListCell *cell;

	foreach (cell, clauses)
	{
		SortGroupClause *clause = lfirst(cell);
		Node *expr = get_sortgroupclause_expr(clause, tlist);

		if (clause->eqop != lookup_type_cache(exprType(expr), TYPECACHE_EQ_OPR)->eq_opr ||
		    (OidIsValid(exprCollation(expr)) &&
		     !get_collation_isdeterministic(exprCollation(expr))) ||
		    !add_output(grouping, (Expr *) expr))
			return false;
	}
	grouping->plan->query.group_by = list_copy(grouping->plan->query.outputs);
	return true;
}

/* Fetches the aggregates of an expression that is computed here. True if that cannot be. */
static bool
lacks_input(Node *node, Grouping *grouping)
{
	if (node == NULL || list_member(grouping->plan->output_exprs, node))
		return false;
	if (IsA(node, Aggref))
		return !add_output(grouping, (Expr *) node);
	if (IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, GroupingFunc))
		return true;
	return expression_tree_walker(node, lacks_input, grouping);
}

static bool
add_having(Grouping *grouping, Expr *clause)
{
	GfRelPlan *plan = grouping->plan;
	GfExpr *condition = gf_translate(&grouping->translation, clause);
	GfLocalCondition *local;

	if (condition != NULL)
	{
		plan->query.having = lappend(plan->query.having, condition);
		if (gf_source_accepts(&plan->query))
			return true;
		plan->query.having = list_delete_last(plan->query.having);
	}
	local = palloc(sizeof(GfLocalCondition));
	local->clause = make_simple_restrictinfo(grouping->translation.root, clause);
	local->reason = condition ? "the remote has no such test" : grouping->translation.reason;
	plan->local = lappend(plan->local, local);
	return !lacks_input((Node *) clause, grouping);
}

static GfRelPlan *
plan_grouping(PlannerInfo *root, const GfRelPlan *input, List *keys, List *tlist,
              const PathTarget *target, List *having)
{
	GfRelPlan *plan = gf_copy_rel_plan(input);
	Grouping grouping = {plan, {.root = root, .relids = plan->relids, .params = plan->params}};
	ListCell *cell;

	if (input->local != NIL || input->query.grouped || !gf_may_replace_nodes(root))
		return NULL;
	plan->exact = plan->output_exprs = plan->query.outputs = NIL;
	plan->query.grouped = true;
	if (!add_group_keys(&grouping, keys, tlist))
		return NULL;
	plan->rows_sent =
		keys ? estimate_num_groups(root, plan->output_exprs, input->rows_sent, NULL, NULL) : 1;
	if (lacks_input((Node *) target->exprs, &grouping))
		return NULL;
	foreach (cell, having)
		if (!add_having(&grouping, lfirst(cell)))
			return NULL;
	return plan;
}

/* The path's parent decides what kind of scan it becomes; "stage" is whose path it is. */
static void
add_upper_path(PlannerInfo *root, RelOptInfo *stage, const GfRelPlan *plan, PathTarget *target,
               GfEstimate estimate, List *pathkeys)
{
	ForeignPath *path;

	if (!gf_source_accepts(&plan->query))
		return;
	path = create_foreign_upper_path(root, plan->rel, target, estimate.rows, 0, estimate.startup,
	                                 estimate.total, pathkeys, NULL, NIL,
	                                 list_make1(gf_path_plan(plan)));
	path->path.parallel_safe = false;
	add_path(stage, &path->path);
}

static void
add_grouping_path(PlannerInfo *root, const RelOptInfo *input, RelOptInfo *stage, GfRelPlan *plan,
                  PathTarget *target)
{
	if (plan == NULL)
		return;
	plan->rel = stage;
	stage->fdw_private = plan;
	add_upper_path(root, stage, plan, target, gf_estimate_query(root, plan, plan->rows_sent, 0),
	               NIL);
	gf_add_parallel_grouping_path(root, input, plan, target);
}

/* A table or a join has had its ordered path since it was planned. */
static void
add_ordered_path(PlannerInfo *root, RelOptInfo *stage, const GfRelPlan *input)
{
	GfRelPlan *plan = gf_copy_rel_plan(input);

	if (!gf_add_sort_clause(root, plan))
		return;
	stage->fdw_private = plan;
	if (plan->query.grouped)
		add_upper_path(root, stage, plan, root->upper_targets[UPPERREL_ORDERED],
		               gf_estimate_query(root, plan, plan->rows_sent, 0), root->sort_pathkeys);
}

/* A negative constant is left to PostgreSQL, which has the error for it. */
static bool
translate_count(PlannerInfo *root, const GfRelPlan *plan, Node *expr, GfExpr **count)
{
	GfTranslation translation = {.root = root, .relids = plan->relids, .params = plan->params};

	if (expr == NULL || (IsA(expr, Const) && ((Const *) expr)->constisnull))
		return true;
	*count = gf_translate(&translation, (Expr *) expr);
	return *count != NULL && !(gf_expr_is_constant(*count) && DatumGetInt64((*count)->value) < 0);
}

static void
add_limit_path(PlannerInfo *root, RelOptInfo *stage, const GfRelPlan *input,
               const FinalPathExtraData *extra)
{
	const Query *parse = root->parse;
	PathTarget *target = root->upper_targets[UPPERREL_FINAL];
	GfRelPlan *plan = gf_copy_rel_plan(input);
	GfEstimate estimate;

	/* The rows that an offset skips are computed too, which a volatile function could show. */
	if (!extra->limit_needed || parse->commandType != CMD_SELECT || plan->local != NIL ||
	    parse->limitOption == LIMIT_OPTION_WITH_TIES ||
	    (parse->limitOffset != NULL && contain_volatile_functions((Node *) target->exprs)) ||
	    !translate_count(root, plan, parse->limitCount, &plan->query.limit) ||
	    !translate_count(root, plan, parse->limitOffset, &plan->query.offset))
		return;

	estimate = gf_estimate_query(root, plan, plan->rows_sent, extra->limit_tuples);
	adjust_limit_rows_costs(&estimate.rows, &estimate.startup, &estimate.total, extra->offset_est,
	                        extra->count_est);
	estimate.startup *= GF_REDUCTION_DISCOUNT;
	estimate.total *= GF_REDUCTION_DISCOUNT;
	plan->query.rows_wanted = estimate.rows;
	add_upper_path(root, stage, plan, target, estimate, root->sort_pathkeys);
}

void
gf_get_foreign_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
                           RelOptInfo *output, void *extra)
{
	const GfRelPlan *plan = gf_rel_plan(input);
	const Query *parse = root->parse;
	const GroupPathExtraData *group = extra;
	PathTarget *distinct = root->upper_targets[UPPERREL_DISTINCT];

	if (output->fdw_private != NULL || !gf_may_delegate(plan) ||
	    !bms_is_empty(input->lateral_relids) || IS_DUMMY_REL(input))
		return;
	if (stage == UPPERREL_GROUP_AGG && parse->groupingSets == NIL)
		add_grouping_path(root, input, output,
		                  plan_grouping(root, plan, parse->groupClause, group->targetList,
		                                output->reltarget, (List *) group->havingQual),
		                  output->reltarget);

	/* From here on, a set-returning function would have changed the rows. */
	if (parse->hasTargetSRFs)
		return;
	if (stage == UPPERREL_DISTINCT && !parse->hasDistinctOn)
		add_grouping_path(
			root, input, output,
			plan_grouping(root, plan, parse->distinctClause, root->processed_tlist, distinct, NIL),
			distinct);
	else if (stage == UPPERREL_ORDERED)
		add_ordered_path(root, output, plan);
	else if (stage == UPPERREL_FINAL)
		add_limit_path(root, output, plan, extra);
}
