/*
 * Paths that leave more than a filter to the remote: joins, grouping, order and limits.
 */
#ifndef GF_FDW_DELEGATE_H
#define GF_FDW_DELEGATE_H

#include "fdw/plan.h"

/*
 * Grouping and limits bound what comes over however wrong the estimates are, so they are to win
 * wherever the planner would see a tie.
 */
#define GF_REDUCTION_DISCOUNT 0.95

/* A path's costs and rows. */
typedef struct GfEstimate
{
	double rows;
	Cost startup;
	Cost total;
} GfEstimate;

/* plan_order.c */

/* Whether the relation's source may be asked for more than filters. NULL is not. */
extern bool gf_may_delegate(const GfRelPlan *plan);

/* Of running the plan's query, whose local conditions leave that many rows. */
extern GfEstimate gf_estimate_query(PlannerInfo *root, const GfRelPlan *plan, double rows,
                                    double rows_wanted);

/* Adds to "plan" the order of a query level's ORDER BY. False if it has no translation. */
extern bool gf_add_sort_clause(PlannerInfo *root, GfRelPlan *plan);

/* A copy of the relation's plan in the order that its query level wants, or NULL. */
extern GfRelPlan *gf_ordered_plan(PlannerInfo *root, RelOptInfo *rel);

extern void gf_add_ordered_table_path(PlannerInfo *root, RelOptInfo *rel);

/* Tells a table's query if all that is done with its rows is to sort them and keep a few. */
extern void gf_hint_top_rows(PlannerInfo *root, const GfRelPlan *plan, GfQuery *query);

/* plan_parallel.c */

/* "plan" is that of the grouping of a table, "input". */
extern void gf_add_parallel_grouping_path(PlannerInfo *root, const RelOptInfo *input,
                                          const GfRelPlan *plan, PathTarget *target);

/* plan_join.c */

/* Whether a scan that stands for no one table, as of a join or a grouping, is safe here. */
extern bool gf_may_replace_nodes(const PlannerInfo *root);

extern void gf_get_foreign_join_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer,
                                      RelOptInfo *inner, JoinType type, JoinPathExtraData *extra);

/* plan_upper.c */

extern void gf_get_foreign_upper_paths(PlannerInfo *root, UpperRelationKind stage,
                                       RelOptInfo *input, RelOptInfo *output, void *extra);

#endif
