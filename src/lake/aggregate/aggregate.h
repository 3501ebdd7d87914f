/*
 * Runs a grouped query on the scanner's batches.
 */
#ifndef GF_LAKE_AGGREGATE_AGGREGATE_H
#define GF_LAKE_AGGREGATE_AGGREGATE_H

#include "lake/table_format.h"
#include "source/source.h"

typedef struct GfAggregation GfAggregation;

/* Whether it computes the query's keys and aggregates exactly. */
extern bool gf_can_aggregate(const GfQuery *query);

/*
 * In the current memory context, with the parameters bound. Sets "fields", a List of GfField, to
 * the columns that each batch must have.
 */
extern GfAggregation *gf_aggregation_begin(const GfLake *lake, const GfQuery *query, List **fields);

/* Whether its batches may have masks, which is so if nothing that it computes can fail. */
extern bool gf_aggregation_allows_masks(const GfAggregation *aggregation);

/* Takes in rows, or an output of the same query run as a partial one. */
extern void gf_aggregation_add(GfAggregation *aggregation, const GfBatch *batch);
extern void gf_aggregation_merge(GfAggregation *aggregation, const bytea *partial);

/* Once all is in: as GfScanMethods.next. */
extern bool gf_aggregation_next(GfAggregation *aggregation, GfRow row);

/* Closes its files, and returns how many bytes went through them. */
extern int64 gf_aggregation_end(GfAggregation *aggregation);

#endif
