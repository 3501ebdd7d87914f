/*
 * The executor's side of a ForeignScan.
 */
#ifndef GF_FDW_SCAN_H
#define GF_FDW_SCAN_H

#include "foreign/fdwapi.h"

#include "fdw/fetch.h"

typedef struct GfSharedParts GfSharedParts;
struct ExplainState;

/* ForeignScanState.fdw_state. */
typedef struct GfScanState
{
	GfQuery *query;
	GfView view;
	GfFetch *fetch;
	bool begun;   /* this run of the node has started a pass, or found that it needs none */
	bool recheck; /* the exact filters too are checked here */

	List *params;      /* the query's parameter nodes */
	List *param_exprs; /* the ExprState of each */
	MemoryContext param_context;

	const GfKeys *keys;    /* from a Lookup Join */
	List *parts;           /* in the leader, until there is shared memory for them */
	GfSharedParts *shared; /* of a parallel scan */
} GfScanState;

extern void gf_begin_foreign_scan(ForeignScanState *node, int eflags);
extern TupleTableSlot *gf_iterate_foreign_scan(ForeignScanState *node);
extern void gf_rescan_foreign_scan(ForeignScanState *node);
extern void gf_end_foreign_scan(ForeignScanState *node);

/* Evaluates the parameters, and binds them in the query. */
extern void gf_scan_bind(ForeignScanState *node);

/* Sends this run's request, unless that has been done. */
extern void gf_scan_begin_run(ForeignScanState *node);

/* scan_parallel.c */
extern Size gf_estimate_dsm_foreign_scan(ForeignScanState *node, ParallelContext *context);
extern void gf_initialize_dsm_foreign_scan(ForeignScanState *node, ParallelContext *context,
                                           void *memory);
extern void gf_reinitialize_dsm_foreign_scan(ForeignScanState *node, ParallelContext *context,
                                             void *memory);
extern void gf_initialize_worker_foreign_scan(ForeignScanState *node, shm_toc *toc, void *memory);
extern void gf_shutdown_foreign_scan(ForeignScanState *node);

/* A part that no process has taken yet, or NULL. */
extern const bytea *gf_claim_part(GfSharedParts *shared);

/* scan_async.c */
extern void gf_foreign_async_request(AsyncRequest *request);
extern void gf_foreign_async_configure_wait(AsyncRequest *request);

/* explain.c */
extern void gf_explain_foreign_scan(ForeignScanState *node, struct ExplainState *es);

/* Shows a source's labels and texts. */
extern void gf_explain_labels(List *labels, struct ExplainState *es);

/* An expression of a plan node, as SQL. */
extern char *gf_explain_expression(Node *expr, PlanState *node, List *ancestors,
                                   struct ExplainState *es);

#endif
