/*
 * A Paimon table's partitions. Each exists once for its table, so pointers tell them apart.
 */
#ifndef GF_LAKE_PAIMON_PARTITION_H
#define GF_LAKE_PAIMON_PARTITION_H

#include "lake/paimon/table.h"

typedef struct GfPaimonPartition
{
	int number;             /* in the order in which they were first met */
	GfScalar row;           /* serialized */
	const GfScalar *values; /* of the schema's partition columns */
	List *constants;        /* the same, as GfConstant */
	List *texts;            /* the same, as they are spelt in a name before escaping */
	const char *name;       /* such as day=10/kind=a; NULL if the table is not partitioned */
} GfPaimonPartition;

extern const GfPaimonPartition *gf_paimon_partition_of(GfPaimon *table, const GfScalar *values);

/* From a serialized row in the file at "path". */
extern const GfPaimonPartition *gf_paimon_partition(GfPaimon *table, const GfScalar *row,
                                                    const char *path);

extern const char *gf_paimon_partition_path(const GfPaimon *table,
                                            const GfPaimonPartition *partition);

/* The path of a file in a bucket's folder. */
extern char *gf_paimon_bucket_path(const GfPaimon *table, const GfPaimonPartition *partition,
                                   int bucket, const char *name);

#endif
