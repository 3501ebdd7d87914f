/*
 * Adds and drops the partitions of a Hive table.
 */
#ifndef GF_GRAVITINO_PARTITION_H
#define GF_GRAVITINO_PARTITION_H

#include "gravitino/rest.h"

typedef struct GfPartition GfPartition;

/* "values" is an object with a member for each partition column. Raises if it is anything else. */
extern GfPartition *gf_partition_named(const GfServer *server, GfObjectName table, json_t *values);

/* If "tolerant", having nothing to do is a notice rather than an error. */
extern void gf_partition_add(const GfPartition *partition, bool tolerant);
extern void gf_partition_drop(const GfPartition *partition, bool tolerant);

#endif
