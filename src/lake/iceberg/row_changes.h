/*
 * Applies a transaction's deleted rows and files to the table as it is at commit.
 */
#ifndef GF_LAKE_ICEBERG_ROW_CHANGES_H
#define GF_LAKE_ICEBERG_ROW_CHANGES_H

#include "lake/iceberg/write.h"

typedef struct GfIcebergRowChanges
{
	GfByteMap *files; /* its own. NULL if no file is touched */
	List *deletes;    /* of GfIcebergNewFile, which have been written */
} GfIcebergRowChanges;

/*
 * Raises a serialization failure if another writer got to the same rows first. "manifests" are the
 * parent's, and "replaced" tells the entries that the draft drops in any case.
 */
extern GfIcebergRowChanges gf_iceberg_change_rows(GfIcebergDraft *draft, List *manifests,
                                                  bool (*replaced)(const GfIcebergEntry *, void *),
                                                  void *argument);

/* Whether it is a data file with no row left, or a delete file that is no longer needed. */
extern bool gf_iceberg_row_changes_remove(const GfIcebergRowChanges *changes,
                                          const GfIcebergEntry *entry);

#endif
