/*
 * Avro container files as table formats use them for manifests. Data files go through
 * gf_avro_open() in format/reader.h, and both type their values in the same way:
 *
 * A record is a struct, whose fields have their "field-id". A union with null is its other
 * branch. An array is a list, but a map if its logical type says so. Logical types become their
 * GfKind, an enum is a string, and a fixed is binary.
 */
#ifndef GF_FORMAT_AVRO_H
#define GF_FORMAT_AVRO_H

#include "format/reader.h"

typedef struct GfAvroFile
{
	List *metadata; /* the header's, as DefElem of strings */

	/* A struct with a row for each record. Neither it nor any vector below it has codes. */
	const GfVector *records;
} GfAvroFile;

/*
 * Reads a whole file into the current memory context. Fields at any depth that have a name in
 * "skipped", an array that ends with NULL, are left out of the result. "skipped" may be NULL.
 */
extern GfAvroFile *gf_avro_read(GfFile *file, const char *const *skipped);

#endif
