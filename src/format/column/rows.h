/*
 * The GfReader of any format that stores rows one after another: Avro, and text.
 */
#ifndef GF_FORMAT_COLUMN_ROWS_H
#define GF_FORMAT_COLUMN_ROWS_H

#include "format/reader.h"

/* A format embeds this at the start of its state. */
typedef struct GfRowReader
{
	GfReader reader;
	MemoryContext context;
	GfBuilder **builders; /* by column; NULL for one that is not wanted */

	/* Optional: called once the builders are there. */
	void (*begin)(struct GfRowReader *reader);

	/* Appends a value to each builder and returns the row's size in the file; -1 at the end. */
	int64 (*read_row)(struct GfRowReader *reader);
} GfRowReader;

/* Fills in all but the two methods. */
extern void gf_row_reader_init(GfRowReader *reader, GfFile *file, const GfField *schema);

#endif
