/*
 * Writes a data file in any format, and gathers its statistics.
 */
#ifndef GF_FORMAT_WRITER_H
#define GF_FORMAT_WRITER_H

#include "format/reader.h"

typedef struct GfFileOptions
{
	GfFileFormat format; /* not CSV or JSON */

	/*
	 * A struct. Ids are written where fields have them. A time or timestamp of precision 1 to 3 is
	 * stored in milliseconds, and any other in microseconds. Binary with a precision is fixed.
	 */
	const GfField *schema;

	/* In any case: none or uncompressed, snappy, gzip or zlib or deflate, zstd, lz4, brotli. */
	const char *compression;

	bool int96;              /* Parquet: all timestamps as INT96 */
	bool fixed_decimals;     /* Parquet: short decimals as bytes too, not as integers */
	const char *avro_schema; /* Avro: JSON whose names are those of "schema" */
	List *text_options;      /* delimited text: see gf_delimited_open() */
} GfFileOptions;

/* Of a top-level column. One that is nested, or has only NULL and NaN, has no bounds. */
typedef struct GfColumnSummary
{
	int64 nulls;
	int64 nans;
	bool has_bounds; /* exact ones; false too if one would be longer than GF_MAX_BOUND_BYTES */
	GfScalar min;
	GfScalar max;
} GfColumnSummary;

#define GF_MAX_BOUND_BYTES 4096

typedef struct GfFileSummary
{
	int64 rows;
	int64 size;
	GfColumnSummary *columns; /* by the schema's children */
} GfFileSummary;

/* Unless finished, the file is abandoned with the memory context that it was opened in. */
typedef struct GfFileWriter GfFileWriter;

extern GfFileWriter *gf_file_writer_open(GfStorage *storage, const char *path,
                                         const GfFileOptions *options);

/* A vector for each of the schema's children, of the same kind and width. */
extern void gf_file_writer_write(GfFileWriter *writer, const GfVector **columns, int32 rows);

/* About how large the file would be if it were finished now. */
extern int64 gf_file_writer_size(const GfFileWriter *writer);

/* Makes the file durable. The result is in the current memory context. */
extern GfFileSummary gf_file_writer_finish(GfFileWriter *writer);

#endif
