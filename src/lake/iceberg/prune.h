/*
 * Tests a scan's predicate against what manifests and their list say of partitions and files.
 */
#ifndef GF_LAKE_ICEBERG_PRUNE_H
#define GF_LAKE_ICEBERG_PRUNE_H

#include "lake/iceberg/manifest.h"

typedef struct GfIcebergPruner
{
	const GfPredicate *predicate;
	MemoryContext context; /* lasts as long as the pruner */
	List *bucket_leaves;   /* its own; NIL at first */
} GfIcebergPruner;

extern bool gf_iceberg_manifest_may_match(GfIcebergPruner *pruner, const GfIcebergManifestRef *ref,
                                          const GfIcebergSpec *spec);

extern bool gf_iceberg_entry_may_match(GfIcebergPruner *pruner, const GfIcebergEntry *entry);

/* Whether a data file may hold rows that another spec would put into that partition. */
extern bool gf_iceberg_entry_may_overlap(const GfIcebergEntry *entry, const GfIcebergSpec *spec,
                                         const GfScalar *partition);

/* Whether two sets of values, without NaN, may have one in common. NULL counts as a value. */
extern bool gf_iceberg_stats_may_overlap(GfKind kind, const GfStats *left, const GfStats *right);

#endif
