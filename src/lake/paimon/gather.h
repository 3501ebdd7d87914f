/*
 * Copies rows that lie in many batches into one.
 */
#ifndef GF_LAKE_PAIMON_GATHER_H
#define GF_LAKE_PAIMON_GATHER_H

#include "lake/paimon/engine.h"

typedef struct GfPaimonGatherer GfPaimonGatherer;

/* For the first columns of the reducer's versions, which are these fields. */
extern GfPaimonGatherer *gf_paimon_gatherer_create(GfPaimonReducer *reducer, List *fields);

/* The columns of the reducer's results, valid until the next call. It forgets the rows it made. */
extern const GfVector **gf_paimon_gather(GfPaimonGatherer *gatherer, const GfPaimonVersion *picks,
                                         int32 count);

#endif
