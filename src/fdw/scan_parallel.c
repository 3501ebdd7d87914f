/*
 * A parallel scan: the leader has the source divide it into parts, which all processes then claim
 * from shared memory one by one.
 */
#include "postgres.h"

#include "port/atomics.h"

#include "fdw/plan.h"
#include "fdw/scan.h"

#include "compat.h"

/* The parts follow the offsets. */
struct GfSharedParts
{
	pg_atomic_uint64 claimed;
	int count;
	Size offsets[FLEXIBLE_ARRAY_MEMBER];
};

static Size
header_size(int count)
{
	return offsetof(GfSharedParts, offsets) + count * sizeof(Size);
}

Size
gf_estimate_dsm_foreign_scan(ForeignScanState *node, ParallelContext *context)
{
	GfScanState *state = node->fdw_state;
	GfScan *scan = state->fetch->scan;
	GfUsage before = gf_usage;
	Size size;
	ListCell *cell;

	gf_scan_bind(node);
	state->parts = scan->methods->divide(scan, (context->nworkers + 1) * GF_PARTS_PER_PROCESS);
	gf_usage_add_since(&state->fetch->usage, &before);

	size = header_size(list_length(state->parts));
	foreach (cell, state->parts)
		size = add_size(size, MAXALIGN(VARSIZE(lfirst(cell))));
	return size;
}

void
gf_initialize_dsm_foreign_scan(ForeignScanState *node, ParallelContext *context, void *memory)
{
	GfScanState *state = node->fdw_state;
	GfSharedParts *shared = memory;
	Size offset = header_size(list_length(state->parts));
	ListCell *cell;

	pg_atomic_init_u64(&shared->claimed, 0);
	shared->count = list_length(state->parts);
	foreach (cell, state->parts)
	{
		shared->offsets[foreach_current_index(cell)] = offset;
		memcpy((char *) memory + offset, lfirst(cell), VARSIZE(lfirst(cell)));
		offset += MAXALIGN(VARSIZE(lfirst(cell)));
	}
	state->parts = NIL;
	state->shared = shared;
}

void
gf_reinitialize_dsm_foreign_scan(ForeignScanState *node, ParallelContext *context, void *memory)
{
	pg_atomic_write_u64(&((GfSharedParts *) memory)->claimed, 0);
	gf_initialize_worker_foreign_scan(node, NULL, memory);
}

void
gf_initialize_worker_foreign_scan(ForeignScanState *node, shm_toc *toc, void *memory)
{
	((GfScanState *) node->fdw_state)->shared = memory;
}

/* The shared memory is about to go, and a running pass points into it. */
void
gf_shutdown_foreign_scan(ForeignScanState *node)
{
	GfScanState *state = node->fdw_state;

	if (state != NULL && state->shared != NULL)
	{
		gf_fetch_stop(state->fetch);
		state->shared = NULL;
	}
}

const bytea *
gf_claim_part(GfSharedParts *shared)
{
	uint64 part = pg_atomic_fetch_add_u64(&shared->claimed, 1);

	return part < (uint64) shared->count ? (const bytea *) ((char *) shared + shared->offsets[part])
	                                     : NULL;
}
