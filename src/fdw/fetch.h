/*
 * A source's scan as the executor and ANALYZE use it: rows land in a slot, in their declared types
 * and checked against NOT NULL, and errors say where they happened.
 */
#ifndef GF_FDW_FETCH_H
#define GF_FDW_FETCH_H

#include "executor/tuptable.h"

#include "fdw/coerce.h"
#include "shared/counters.h"
#include "source/source.h"

/* Where one of the query's outputs goes. */
typedef struct GfFetchTarget
{
	int attribute; /* of the slot, from 0 */
	bool not_null;
	GfCoercion *coercion;
} GfFetchTarget;

typedef struct GfFetch
{
	const GfQuery *query;
	GfTable *table;
	GfView view;
	GfScan *scan;
	TupleTableSlot *slot;
	int width;
	GfRow row;
	GfFetchTarget *targets;

	MemoryContext pass_context;
	bool running; /* between the scan's start() and stop() */
	GfPass pass;
	int64 passes;
	bool tried_keyed; /* to replace the scan by a keyed one */
	bool is_keyed;

	GfUsage usage;
	int64 rows;
	GfCounters *counters;
} GfFetch;

/*
 * The slot is virtual. With "by_attnum" it has the table's row type, and the outputs are columns;
 * otherwise it has an attribute for each output.
 */
extern GfFetch *gf_fetch_open(const GfQuery *query, GfView view, TupleTableSlot *slot,
                              bool by_attnum);

extern void gf_fetch_start(GfFetch *fetch, GfPass pass);

extern void gf_fetch_merge(GfFetch *fetch, const bytea *groups);

/* Fills the slot, using the current memory context. At the end it empties the slot and stops. */
extern bool gf_fetch_next(GfFetch *fetch);

/* Ends the pass, if one is running. */
extern void gf_fetch_stop(GfFetch *fetch);

/* The same, when no pass will follow. Needed if the query has parameters. */
extern void gf_fetch_close(GfFetch *fetch);

#endif
