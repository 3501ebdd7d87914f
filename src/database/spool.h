/*
 * Records written once and then read once, in memory up to work_mem and past that in a file.
 *
 * Unlike a tuplestore it belongs to a memory context alone: a cursor's rows may be spooled inside
 * a subtransaction that then rolls back.
 */
#ifndef GF_DATABASE_SPOOL_H
#define GF_DATABASE_SPOOL_H

typedef struct GfSpool GfSpool;

extern GfSpool *gf_spool_create(MemoryContext context);

/* Room for the next record, to be filled before any other call. */
extern char *gf_spool_add(GfSpool *spool, size_t length);

/* The next record, valid until the next call. NULL at the end, where the spool is empty again. */
extern char *gf_spool_next(GfSpool *spool);

#endif
