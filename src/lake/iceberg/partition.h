/*
 * A partition: a value for each field of a spec.
 */
#ifndef GF_LAKE_ICEBERG_PARTITION_H
#define GF_LAKE_ICEBERG_PARTITION_H

#include "lake/iceberg/metadata.h"

/* Such as day=2024-03-10/kind=a%2Fb, and different for each partition. NULL if there are none. */
extern char *gf_iceberg_partition_name(const GfIcebergSpec *spec, const GfScalar *values);

/* A List of GfConstant: the schema's columns whose values it gives. */
extern List *gf_iceberg_partition_constants(const GfField *schema, const GfIcebergSpec *spec,
                                            const GfScalar *values);

/* An integer List of those columns' ids. */
extern List *gf_iceberg_constant_ids(const GfField *schema, const GfIcebergSpec *spec);

extern GfScalar *gf_iceberg_partition_copy(const GfIcebergSpec *spec, const GfScalar *values);

/* As gf_iceberg_entry_key() gives for its files. */
extern void gf_iceberg_partition_key(const GfIcebergSpec *spec, const GfScalar *values,
                                     StringInfo key);

/* A phrase for what keeps this spec's values from being written exactly; or NULL. */
extern const char *gf_iceberg_spec_problem(const GfIcebergSpec *spec);

#endif
