/*
 * Paimon's binary rows, in which manifests hold partitions, keys and bounds, and whose hash
 * chooses a bucket. Nothing here does I/O or raises on what it is given.
 */
#ifndef GF_LAKE_PAIMON_ROW_H
#define GF_LAKE_PAIMON_ROW_H

#include "lib/stringinfo.h"

#include "format/field.h"

typedef struct GfPaimonRow
{
	const uint8 *bytes;
	int32 length;
	int32 arity;
} GfPaimonRow;

/* From a manifest's value: a big-endian count of fields, then the row. False if it is no row. */
extern bool gf_paimon_row_open(const GfScalar *serialized, GfPaimonRow *row);

/* A field that is not nested. Bytes point into the row. False if the row is damaged. */
extern bool gf_paimon_row_get(const GfPaimonRow *row, int position, const GfField *field,
                              GfScalar *value);

/* A whole serialized row of these fields, a List of GfField; NULL if it is not one. */
extern GfScalar *gf_paimon_row_parse(const GfScalar *serialized, List *fields);

/* The serialized row of these values, in the current memory context. */
extern GfScalar gf_paimon_row_serialize(List *fields, const GfScalar *values);

/* The hash of the row of these values. The buffer is overwritten. */
extern int32 gf_paimon_row_hash(List *fields, const GfScalar *values, StringInfo buffer);

/* Orders rows of values as Paimon does: field by field, NULL first. */
extern int gf_paimon_compare(List *fields, const GfScalar *left, const GfScalar *right);

static inline int
gf_paimon_bucket_of(int32 hash, int buckets)
{
	return abs(hash % buckets);
}

#endif
