/*
 * A batch is the pending changes that one remote transaction can hold, but for their number: those
 * of one user mapping to static tables, or to dynamic tables of one atomicity.
 */
#ifndef GF_YTSAURUS_BATCH_H
#define GF_YTSAURUS_BATCH_H

#include "nodes/bitmapset.h"

#include "ytsaurus/pending.h"

typedef struct GfYtBatch
{
	GfYtPending *pending;
	const GfYtTarget *first;
	Bitmapset *target_ids;
	bool guarded; /* some of its changes rest on expected rows */

	/* The strictest of its tables' options. */
	int64 row_limit;
	int64 timeout;
	bool retries;

	/* The part that is being sent, and the attempt at it. */
	int64 from;
	int64 to;
	int64 rows;
	int64 *rows_by_target;
	bool is_last;
	TimestampTz deadline;
	MemoryContext context;
	const char *transaction;
	const char *proxy;
} GfYtBatch;

/* These give the call that failed, which lasts until the batch's context is reset; or NULL. */

/* Begins a remote transaction, checks the expected rows, and sends the next part's rows. */
extern GfYtCall *gf_yt_batch_stage(GfYtBatch *batch);
extern GfYtCall *gf_yt_batch_commit(GfYtBatch *batch);

/* Does not raise, and does not wait long. */
extern void gf_yt_batch_abort(GfYtBatch *batch);

#endif
