/*
 * Drops rows that cannot be among the first of an ORDER BY with a LIMIT.
 */
#ifndef GF_LAKE_AGGREGATE_TOP_H
#define GF_LAKE_AGGREGATE_TOP_H

#include "lake/table_format.h"
#include "source/query.h"

typedef struct GfTop GfTop;

/* For batches with the query's outputs, whose fields are given. NULL if it cannot help. */
extern GfTop *gf_top_create(const GfQuery *query, List *fields);

/* The given predicate, which may be NULL, and one more that tightens as batches are seen. */
extern const GfPredicate *gf_top_restrict(GfTop *top, const GfPredicate *predicate);

/* Those of the batch's rows that may still be wanted. They last until the next call. */
extern const GfBatch *gf_top_narrow(GfTop *top, const GfBatch *batch);

#endif
