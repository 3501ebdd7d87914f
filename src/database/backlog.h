/*
 * Records written once and then read once, in memory up to work_mem and past that in a file.
 *
 * Unlike a tuplestore it belongs to a memory context alone: a cursor's rows may be spooled inside
 * a subtransaction that then rolls back.
 */
#ifndef GF_DATABASE_BACKLOG_H
#define GF_DATABASE_BACKLOG_H

typedef struct GfBacklog GfBacklog;

extern GfBacklog *gf_backlog_create(MemoryContext context);

/* Room for the next record, to be filled before any other call. */
extern char *gf_backlog_add(GfBacklog *backlog, size_t length);

/* The next record, valid until the next call. NULL at the end, where the backlog is empty again. */
extern char *gf_backlog_next(GfBacklog *backlog);

#endif
