/*
 * Gathers rows into batches of columns.
 */
#include "postgres.h"

#include "format/column/rows.h"

static void
begin_group(GfReader *base, int group, const bool *wanted)
{
	GfRowReader *reader = (GfRowReader *) base;
	MemoryContext caller = MemoryContextSwitchTo(reader->context);

	for (int i = 0; i < list_length(base->schema->children); i++)
		reader->builders[i] = wanted[i] ? gf_builder_create(gf_field_child(base->schema, i)) : NULL;
	if (reader->begin != NULL)
		reader->begin(reader);
	MemoryContextSwitchTo(caller);
}

static int32
next_batch(GfReader *base)
{
	GfRowReader *reader = (GfRowReader *) base;
	int64 bytes = 0;
	int32 rows = 0;

	for (int i = 0; i < list_length(base->schema->children); i++)
		if (reader->builders[i] != NULL)
			gf_builder_reset(reader->builders[i]);
	for (; rows < GF_BATCH_ROWS && bytes < GF_BATCH_BYTES; rows++)
	{
		int64 size = reader->read_row(reader);

		if (size < 0)
			break;
		bytes += size;
	}
	return rows;
}

static const GfVector *
read_column(GfReader *base, int column, GfSelection selection)
{
	return gf_vector_take(gf_builder_vector(((GfRowReader *) base)->builders[column]), selection);
}

static const GfReaderMethods methods = {
	.begin_group = begin_group,
	.next_batch = next_batch,
	.read = read_column,
};

void
gf_row_reader_init(GfRowReader *reader, GfFile *file, const GfField *schema)
{
	reader->reader = (GfReader){&methods, file, schema, .group_count = 1};
	reader->context = CurrentMemoryContext;
	reader->builders = palloc0(list_length(schema->children) * sizeof(GfBuilder *));
}
