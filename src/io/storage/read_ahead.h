/*
 * Reads ranges of a remote file, those that were announced ahead of time and concurrently.
 */
#ifndef GF_IO_STORAGE_READ_AHEAD_H
#define GF_IO_STORAGE_READ_AHEAD_H

#include "io/storage/store.h"

typedef struct GfReadAhead GfReadAhead;

/* It goes with the current memory context. All ranges must lie within the file's size. */
extern GfReadAhead *gf_read_ahead_create(GfFile *file, const GfLocation *location);

extern void gf_read_ahead_plan(GfReadAhead *reader, const GfRange *ranges, int count);
extern void gf_read_ahead_read(GfReadAhead *reader, GfRange range, char *buffer);

#endif
