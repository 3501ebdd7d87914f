/*
 * ANALYZE of a foreign table.
 */
#ifndef GF_FDW_ANALYZE_H
#define GF_FDW_ANALYZE_H

#include "foreign/fdwapi.h"

extern bool gf_analyze_foreign_table(Relation relation, AcquireSampleRowsFunc *acquire,
                                     BlockNumber *pages);

#endif
