/*
 * Joins small manifests, so that many small commits do not slow reading without bound.
 */
#ifndef GF_LAKE_ICEBERG_MANIFEST_MERGE_H
#define GF_LAKE_ICEBERG_MANIFEST_MERGE_H

#include "lake/iceberg/write.h"

/* Takes and gives a List of GfIcebergManifestRef, newest first. */
extern List *gf_iceberg_merge_manifests(GfIcebergDraft *draft, List *manifests);

#endif
