/*
 * ORC files. Arrow decodes the wanted columns of a stripe together, and shows no statistics.
 */
#include "postgres.h"

#include "format/arrow/file.h"

/* A stripe tells only its compressed size. */
#define ASSUMED_COMPRESSION 4

typedef struct OrcReader
{
	GfArrowReader base;
	GfArrowStream stream;
	int *indexes; /* by column: its place in the stream */
} OrcReader;

static void
begin_group(GfReader *reader, int group, const bool *wanted)
{
	OrcReader *orc = (OrcReader *) reader;
	int width = list_length(reader->schema->children);
	GfRange stripe = {orc->base.groups[group].offset, orc->base.groups[group].length};

	orc->stream = (GfArrowStream){.columns = orc->stream.columns};
	for (int column = 0; column < width; column++)
		if (wanted[column])
		{
			orc->indexes[column] = orc->stream.count;
			orc->stream.columns[orc->stream.count++] = column;
		}

	/* Where each column lies is not known here, so it is the whole stripe or nothing. */
	gf_arrow_reader_begin(&orc->base, group, (double) stripe.length * ASSUMED_COMPRESSION, &stripe,
	                      orc->stream.count * 2 > width ? 1 : 0);
}

static const GfVector *
read_column(GfReader *reader, int column, GfSelection selection)
{
	OrcReader *orc = (OrcReader *) reader;

	return gf_arrow_stream_read(&orc->base, &orc->stream, orc->indexes[column], selection);
}

static const GfReaderMethods orc_methods = {
	.group_rows = gf_arrow_group_rows,
	.begin_group = begin_group,
	.next_batch = gf_arrow_reader_next,
	.read = read_column,
};

GfReader *
gf_orc_open(GfFile *file)
{
	OrcReader *orc = palloc0(sizeof(OrcReader));
	GfReader *reader = &orc->base.reader;

	reader->methods = &orc_methods;
	gf_arrow_reader_open(&orc->base, file, true);
	orc->indexes = palloc(list_length(reader->schema->children) * sizeof(int));
	orc->stream.columns = palloc(list_length(reader->schema->children) * sizeof(int));
	return reader;
}
