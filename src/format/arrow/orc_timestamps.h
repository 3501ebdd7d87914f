/*
 * Decodes a top-level timestamp column of an ORC stripe. Arrow would give nanoseconds, which end
 * in 2262, and so could not read the 9999-12-31 that stands for "until further notice".
 */
#ifndef GF_FORMAT_ARROW_ORC_TIMESTAMPS_H
#define GF_FORMAT_ARROW_ORC_TIMESTAMPS_H

#include "format/arrow/orc_tail.h"

typedef struct GfOrcTimestamps GfOrcTimestamps;

/* It goes with the current memory context. */
extern GfOrcTimestamps *gf_orc_timestamps_open(GfOrcTail *tail, const GfOrcStripe *stripe, int type,
                                               const GfField *field);

/* Some rows, which must lie after any that were read before. */
extern const GfVector *gf_orc_timestamps_read(GfOrcTimestamps *column, int64 first, int32 rows);

#endif
