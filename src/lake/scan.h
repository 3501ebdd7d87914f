/*
 * The one scanner of lake tables.
 */
#ifndef GF_LAKE_SCAN_H
#define GF_LAKE_SCAN_H

#include "source/source.h"

/* As GfSource.open_scan. */
extern GfScan *gf_lake_open_scan(const GfQuery *query, GfView view);

#endif
