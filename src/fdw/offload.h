/*
 * The planner's callbacks for paths, which try a table's own source and then Flink.
 */
#ifndef GF_FDW_OFFLOAD_H
#define GF_FDW_OFFLOAD_H

#include "fdw/delegate.h"

extern void gf_get_table_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid);
extern void gf_get_join_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer,
                              RelOptInfo *inner, JoinType type, JoinPathExtraData *extra);
extern void gf_get_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
                               RelOptInfo *output, void *extra);

#endif
