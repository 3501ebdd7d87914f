/*
 * A transaction's changes to one table, from its first write until they are committed or undone.
 */
#ifndef GF_LAKE_WRITE_PENDING_H
#define GF_LAKE_WRITE_PENDING_H

#include "lake/write/buffer.h"
#include "lake/write/change.h"
#include "source/source.h"

typedef struct GfPending GfPending;

/* Begins or continues writing to a table. */
extern GfPending *gf_pending_open(const GfTable *table);

extern GfWriteSpec *gf_pending_spec(const GfPending *pending);

/*
 * Adds a statement's effect, which must lie in the context of the spec's lake. Rows that are held
 * must have been flushed before it wrote any file.
 */
extern void gf_pending_record(GfPending *pending, CommandId command, const GfChanges *effect);

/* Keeps a copy of a few inserted rows, so that many small statements make one file. */
extern void gf_pending_hold(GfPending *pending, CommandId command, GfRowBuffer *rows);

extern void gf_pending_flush(GfPending *pending);

/*
 * The transaction's changes to the table that a view sees, in the current memory context; or NULL.
 * To be called as soon as the view is taken.
 */
extern const GfChanges *gf_pending_changes(const GfTable *table, GfView view);

/* Has the file removed unless it is among those that the transaction commits. */
extern void gf_pending_track_data_file(GfWriteSpec *spec, const char *path, int level);

#endif
