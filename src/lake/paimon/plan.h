/*
 * Turns a Paimon snapshot into the tasks of a scan.
 */
#ifndef GF_LAKE_PAIMON_PLAN_H
#define GF_LAKE_PAIMON_PLAN_H

#include "lake/write_format.h"

/* As GfTableFormat.plan. */
extern void gf_paimon_plan(GfLake *lake, const GfPredicate *predicate, GfPlan *plan);

/* As GfWriteFormat.plan_changed. The changes may be NULL. */
extern void gf_paimon_plan_changed(GfLake *lake, const GfPredicate *predicate,
                                   const GfChanges *changes, GfPlan *plan);

#endif
