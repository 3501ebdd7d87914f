/*
 * Goes through the live entries of some manifests, holding only one manifest at a time.
 */
#ifndef GF_LAKE_ICEBERG_WALK_H
#define GF_LAKE_ICEBERG_WALK_H

#include "lake/iceberg/manifest.h"

typedef struct GfIcebergWalk
{
	const GfLake *lake;
	const GfIcebergMetadata *metadata;
	List *manifests; /* of GfIcebergManifestRef */

	/* Runs in a memory context that ends with the entry's manifest. */
	void (*visit)(const GfIcebergEntry *entry, void *argument);
	void *argument;

	bool for_copying; /* gives deleted entries too, and all of their fields */
} GfIcebergWalk;

extern void gf_iceberg_walk(GfIcebergWalk walk);

/* Those of the manifests that have deletes, or data. */
extern List *gf_iceberg_manifests_with(List *manifests, bool deletes);

#endif
