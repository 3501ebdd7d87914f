/*
 * Turns a snapshot's manifests into a scan's tasks.
 */
#ifndef GF_LAKE_ICEBERG_PLAN_H
#define GF_LAKE_ICEBERG_PLAN_H

#include "lake/iceberg/manifest.h"

/* As GfTableFormat.plan, for a List of GfIcebergManifestRef. */
extern void gf_iceberg_plan(const GfLake *lake, const GfIcebergMetadata *metadata, List *manifests,
                            const GfPredicate *predicate, GfPlan *plan);

#endif
