/*
 * Rows on their way to becoming a batch.
 */
#include "postgres.h"

#include "lake/write/buffer.h"

GfRowBuffer *
gf_row_buffer_create(List *fields)
{
	GfRowBuffer *buffer = palloc0(sizeof(GfRowBuffer));

	buffer->width = list_length(fields);
	buffer->builders = palloc(buffer->width * sizeof(GfBuilder *));
	buffer->batch.columns = palloc(buffer->width * sizeof(GfVector *));
	for (int i = 0; i < buffer->width; i++)
		buffer->builders[i] = gf_builder_create(list_nth(fields, i));
	return buffer;
}

void
gf_row_buffer_append(GfRowBuffer *buffer, GfRowBuffer *more)
{
	for (int i = 0; i < buffer->width; i++)
		gf_builder_append_all(buffer->builders[i], gf_builder_vector(more->builders[i]));
	buffer->batch.rows += more->batch.rows;
	buffer->bytes += more->bytes;
}

const GfBatch *
gf_row_buffer_batch(GfRowBuffer *buffer)
{
	for (int i = 0; i < buffer->width; i++)
		buffer->batch.columns[i] = gf_builder_vector(buffer->builders[i]);
	return &buffer->batch;
}

void
gf_row_buffer_reset(GfRowBuffer *buffer)
{
	for (int i = 0; i < buffer->width; i++)
		gf_builder_reset(buffer->builders[i]);
	buffer->batch.rows = 0;
	buffer->bytes = 0;
}
