/*
 * Scans of YTsaurus tables.
 */
#ifndef GF_YTSAURUS_SCAN_H
#define GF_YTSAURUS_SCAN_H

#include "ytsaurus/feed.h"

extern GfScan *gf_yt_open_scan(const GfQuery *query, GfView view);

/* Slices, as the parts of GfScanMethods.divide. */
extern bool gf_yt_can_divide(GfTable *table);
extern List *gf_yt_divide(const GfQuery *query, const GfYtSite *site, int count);
extern GfYtSlice *gf_yt_slice(const bytea *part);

/* Labels for EXPLAIN. "partitions_read" is negative unless a pass has run. */
extern List *gf_yt_explain_scan(const GfYtFeed *common, const GfYtSite *site, int partitions_read);

#endif
