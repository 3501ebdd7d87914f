/*
 * Turns a Paimon snapshot into the tasks of a scan.
 */
#ifndef GF_LAKE_PAIMON_PLAN_H
#define GF_LAKE_PAIMON_PLAN_H

#include "lake/table_format.h"

/* As GfTableFormat.plan. */
extern void gf_paimon_plan(GfLake *lake, const GfPredicate *predicate, GfPlan *plan);

#endif
