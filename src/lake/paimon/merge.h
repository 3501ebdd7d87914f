/*
 * Merges sorted runs of a Paimon bucket's files into one row for each key.
 */
#ifndef GF_LAKE_PAIMON_MERGE_H
#define GF_LAKE_PAIMON_MERGE_H

#include "lake/table_format.h"

/* As GfTableFormat.open_merge. */
extern GfStream *gf_paimon_open_merge(GfReading *reading, const GfTask *task, List *fields,
                                      const GfPredicate *predicate);

#endif
