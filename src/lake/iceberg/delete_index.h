/*
 * Finds the delete files that apply to a data file (specification, "Scan Planning").
 */
#ifndef GF_LAKE_ICEBERG_DELETE_INDEX_H
#define GF_LAKE_ICEBERG_DELETE_INDEX_H

#include "lake/iceberg/manifest.h"

/* The columns of a position delete file. */
#define GF_ICEBERG_FILE_PATH_ID 2147483546
#define GF_ICEBERG_POSITION_ID 2147483545

typedef struct GfDeleteIndex GfDeleteIndex;

/* It lies in the current memory context, and keeps no pointer into a manifest. */
extern GfDeleteIndex *gf_delete_index_create(const GfIcebergMetadata *metadata,
                                             const GfPredicate *predicate);

extern void gf_delete_index_add(GfDeleteIndex *index, const GfIcebergEntry *entry);

/* A List of GfDeleteFile, in the index's context. */
extern List *gf_delete_index_find(GfDeleteIndex *index, const GfIcebergEntry *data);

/* The sequence number of a file that it found. */
extern int64 gf_delete_index_sequence(const GfDeleteFile *file);

/* The one data file that all of a position delete file's rows are about; or NULL. */
extern GfScalar gf_iceberg_referenced_path(const GfIcebergEntry *entry);

#endif
