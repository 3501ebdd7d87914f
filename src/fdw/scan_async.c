/*
 * Async Append: every child sends its request at once, and is read when its reply has begun.
 */
#include "postgres.h"

#include "executor/execAsync.h"
#include "executor/executor.h"
#include "storage/latch.h"

#include "fdw/scan.h"

static pgsocket
socket_to_await(ForeignScanState *node)
{
	GfFetch *fetch = ((GfScanState *) node->fdw_state)->fetch;

	gf_scan_begin_run(node);
	return fetch->running ? fetch->scan->methods->pending(fetch->scan) : PGINVALID_SOCKET;
}

/* The caller does the instrumenting, so this bypasses ExecProcNode(). */
static void
produce_row(AsyncRequest *request)
{
	ExecAsyncRequestDone(request, request->requestee->ExecProcNodeReal(request->requestee));
}

void
gf_foreign_async_request(AsyncRequest *request)
{
	if (socket_to_await((ForeignScanState *) request->requestee) == PGINVALID_SOCKET)
		produce_row(request);
	else
		ExecAsyncRequestPending(request);
}

void
gf_foreign_async_configure_wait(AsyncRequest *request)
{
	pgsocket socket = socket_to_await((ForeignScanState *) request->requestee);

	if (socket != PGINVALID_SOCKET)
	{
		AddWaitEventToSet(castNode(AppendState, request->requestor)->as_eventset,
		                  WL_SOCKET_READABLE, socket, NULL, request);
		return;
	}

	/* Another user of the connection has read our reply in the meantime. */
	request->callback_pending = false;
	produce_row(request);
	ExecAsyncResponse(request);
	if (request->requestee->instrument != NULL && !TupIsNull(request->result))
		InstrUpdateTupleCount(request->requestee->instrument, 1);
}
