/*
 * Iceberg's partition transforms (specification, "Partition Transforms" and appendix B).
 */
#ifndef GF_LAKE_ICEBERG_TRANSFORM_H
#define GF_LAKE_ICEBERG_TRANSFORM_H

#include "lib/stringinfo.h"

#include "format/reader.h"

typedef enum GfTransformKind
{
	GF_TRANSFORM_IDENTITY,
	GF_TRANSFORM_BUCKET,
	GF_TRANSFORM_TRUNCATE,
	GF_TRANSFORM_YEAR,
	GF_TRANSFORM_MONTH,
	GF_TRANSFORM_DAY,
	GF_TRANSFORM_HOUR,
	GF_TRANSFORM_VOID,
	GF_TRANSFORM_UNKNOWN /* or not defined for its source. It can be read, but prunes nothing */
} GfTransformKind;

typedef struct GfTransform
{
	GfTransformKind kind;
	const char *spelling;
	int32 width;           /* or the number of buckets */
	const GfField *source; /* may be NULL if the transform is unknown or void */
	const GfField *result; /* the partition field: its id, its name and its type */
} GfTransform;

extern GfTransform gf_transform_make(const char *spelling, const GfField *source, int id,
                                     const char *name);

/* The result may point into the value. */
extern GfScalar gf_transform_apply(const GfTransform *transform, const GfScalar *value);

/* Turns what is known of some results into what follows for the values that gave them. */
extern void gf_transform_invert(const GfTransform *transform, GfStats *stats);

/* Raises a bound to the least that is above all bytes that start with it. False if none is. */
extern bool gf_pass_extensions(GfScalar *bound);

/* Appends a result for people to read. */
extern void gf_transform_append(StringInfo text, const GfTransform *transform,
                                const GfScalar *result);

#endif
