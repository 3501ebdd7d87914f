/*
 * What a manifest says of a new file's columns.
 */
#ifndef GF_LAKE_ICEBERG_METRICS_H
#define GF_LAKE_ICEBERG_METRICS_H

#include "format/writer.h"
#include "lake/iceberg/manifest.h"

typedef struct GfIcebergMeasures
{
	int id;
	GfScalar values[GF_ICEBERG_METRICS]; /* NULL where nothing is said */
} GfIcebergMeasures;

/* A List of GfIcebergMeasures: as much of the file's summary as the table's properties ask for. */
extern List *gf_iceberg_measure(const GfIcebergMetadata *metadata, const GfField *schema,
                                const GfColumnSummary *columns, int64 rows);

/* The same with full bounds, whatever the properties. */
extern List *gf_iceberg_measure_fully(const GfField *schema, const GfColumnSummary *columns,
                                      int64 rows);

/* A bound as bytes. Iceberg puts -0 below 0, so a zero takes the sign that covers both. */
extern GfScalar gf_iceberg_bound_bytes(const GfField *field, GfScalar bound, bool is_upper);

/* Whether all readers agree that these bounds hold. See allow_signed_uuids() in value.c. */
extern bool gf_iceberg_bounds_are_safe(const GfField *field, const GfScalar *min,
                                       const GfScalar *max);

#endif
