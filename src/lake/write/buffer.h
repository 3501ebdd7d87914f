/*
 * Rows on their way to becoming a batch.
 */
#ifndef GF_LAKE_WRITE_BUFFER_H
#define GF_LAKE_WRITE_BUFFER_H

#include "lake/table_format.h"

/* Whoever appends a row to the builders counts it. */
typedef struct GfRowBuffer
{
	int width;
	GfBuilder **builders;
	GfBatch batch;
	size_t bytes;
} GfRowBuffer;

/* For a List of GfField, in the current memory context. */
extern GfRowBuffer *gf_row_buffer_create(List *fields);

extern void gf_row_buffer_append(GfRowBuffer *buffer, GfRowBuffer *more);

/* Valid until the buffer next changes. */
extern const GfBatch *gf_row_buffer_batch(GfRowBuffer *buffer);

extern void gf_row_buffer_reset(GfRowBuffer *buffer);

static inline bool
gf_row_buffer_is_full(const GfRowBuffer *buffer)
{
	return buffer->batch.rows >= GF_BATCH_ROWS || buffer->bytes >= GF_BATCH_BYTES;
}

#endif
