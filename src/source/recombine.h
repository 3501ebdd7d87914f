/*
 * Asks a source for a query or, if it has no exact average or wide sum, for the parts of those.
 */
#ifndef GF_SOURCE_RECOMBINE_H
#define GF_SOURCE_RECOMBINE_H

#include "source/source.h"

/* In place of GfSource.accepts and open_scan. */
extern bool gf_source_accepts(const GfQuery *query);
extern GfScan *gf_source_open_scan(const GfQuery *query, GfView view);

#endif
