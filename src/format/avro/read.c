/*
 * Reads Avro files: a manifest whole, or a data file in batches.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "format/avro.h"
#include "format/avro/container.h"
#include "format/column/rows.h"

typedef struct AvroReader
{
	GfRowReader rows;
	GfAvroContainer *container;
	GfAvroNode *root;
} AvroReader;

GfAvroFile *
gf_avro_read(GfFile *file, const char *const *skipped)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext buffers = AllocSetContextCreate(caller, "gravflink Avro", ALLOCSET_DEFAULT_SIZES);
	GfAvroFile *result = palloc0(sizeof(GfAvroFile));
	GfAvroContainer *container;
	GfAvroNode *root;

	MemoryContextSwitchTo(buffers);
	container = gf_avro_container_open(gf_input_of_file(file));
	MemoryContextSwitchTo(caller);

	result->metadata = copyObject(container->metadata);
	root = gf_avro_parse_schema(container->schema, skipped, file->path);
	gf_avro_attach(root, gf_builder_create(root->field));
	while (gf_avro_container_next(container))
		gf_avro_decode(&container->cursor, root);
	result->records = gf_builder_vector(root->builder);
	MemoryContextDelete(buffers);
	return result;
}

static void
attach_columns(GfRowReader *rows)
{
	GfAvroNode *root = ((AvroReader *) rows)->root;

	for (int i = 0; i < root->count; i++)
		gf_avro_attach(&root->children[i], rows->builders[i]);
}

/* Paimon and Flink may put the record in a union with null, which no row is. */
static int64
read_row(GfRowReader *rows)
{
	AvroReader *reader = (AvroReader *) rows;
	GfAvroCursor *cursor = &reader->container->cursor;
	const GfAvroNode *root = reader->root;
	const char *start;

	if (!gf_avro_container_next(reader->container))
		return -1;
	start = cursor->bytes.next;
	if (root->stored != root->type && gf_avro_decode_long(cursor) != root->value_branch)
		gf_raise_corrupt(cursor->path, "One of its Avro records is null.");
	gf_avro_decode_fields(cursor, root);
	return cursor->bytes.next - start;
}

GfReader *
gf_avro_open(GfFile *file)
{
	AvroReader *reader = palloc0(sizeof(AvroReader));

	reader->container = gf_avro_container_open(gf_input_of_file(file));
	reader->root = gf_avro_parse_schema(reader->container->schema, NULL, file->path);
	gf_row_reader_init(&reader->rows, file, reader->root->field);
	reader->rows.begin = attach_columns;
	reader->rows.read_row = read_row;
	return &reader->rows.reader;
}
