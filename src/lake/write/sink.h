/*
 * Splits rows by destination, and writes them to files that end at the target size.
 */
#ifndef GF_LAKE_WRITE_SINK_H
#define GF_LAKE_WRITE_SINK_H

#include "lake/write_format.h"

typedef struct GfSink GfSink;

/* The columns that a sink takes: the table's and, where rows change by key, one for deletions. */
extern List *gf_sink_fields(const GfLake *lake);

/* By row, in the current memory context. Raises for a row that the table cannot hold. */
extern const GfDestination **gf_sink_route(GfWriteSpec *spec, const GfBatch *batch);

/* Its memory is below the current context. "level" is the subtransaction that owns its files. */
extern GfSink *gf_sink_open(GfWriteSpec *spec, int level);

extern void gf_sink_write(GfSink *sink, const GfBatch *batch);

/* Frees the sink, and returns a List of GfWrittenFile in the lake's context. */
extern List *gf_sink_finish(GfSink *sink);

#endif
