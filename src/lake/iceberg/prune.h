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

/* "partition" holds the entry's values. */
extern bool gf_iceberg_entry_may_match(GfIcebergPruner *pruner, const GfIcebergEntry *entry,
                                       const GfScalar *partition);

#endif
