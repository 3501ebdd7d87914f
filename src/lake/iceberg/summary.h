/*
 * A snapshot's summary (specification, appendix F).
 */
#ifndef GF_LAKE_ICEBERG_SUMMARY_H
#define GF_LAKE_ICEBERG_SUMMARY_H

#include "lake/iceberg/manifest_write.h"

extern void gf_iceberg_count_added(GfIcebergDraft *draft, const GfIcebergNewFile *file);
extern void gf_iceberg_count_removed(GfIcebergDraft *draft, const GfIcebergEntry *entry);

/* Adds the summary of what has been counted to the draft's snapshot. */
extern void gf_iceberg_summarize(GfIcebergDraft *draft);

#endif
