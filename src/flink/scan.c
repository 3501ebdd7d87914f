/*
 * Runs a query as a Flink job, a job for each pass.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "flink/table.h"
#include "source/dialect.h"
#include "source/option.h"

typedef struct FlinkScan
{
	GfScan scan;
	const GfQuery *query;
	GfView view;
	List *tables;
	int *scales; /* of each output that is a decimal of a known scale; else -1 */

	MemoryContext context;
	GfGateway *gateway; /* during a pass */
	char *job;          /* the latest pass's */
} FlinkScan;

/* Other scans share the tables' descriptions, and may have another view. */
static char *
write_query(const FlinkScan *state, bool explaining)
{
	ListCell *cell;
	char *sql;

	gf_flink_measure(state->query, state->view);
	foreach (cell, state->tables)
		gf_flink_pin(lfirst(cell), state->view);
	sql = gf_render(&gf_dialect_flink, state->query, &(GfAdditions){.explaining = explaining}).sql;
	foreach (cell, state->tables)
		gf_flink_table(lfirst(cell))->from = NULL;
	return sql;
}

static void
start(GfScan *scan, const GfPass *pass)
{
	FlinkScan *state = (FlinkScan *) scan;
	const char *sql = write_query(state, false);
	ListCell *cell;

	foreach (cell, state->tables)
		gf_flink_check_rights(lfirst(cell), state->view);
	state->gateway = gf_flink_connect(state->tables);
	gf_gateway_submit(state->gateway, sql);
}

static bool
next(GfScan *scan, GfRow row)
{
	const FlinkScan *state = (FlinkScan *) scan;
	const json_t *fields = gf_gateway_next(state->gateway);
	ListCell *cell;

	if (fields == NULL)
		return false;
	foreach (cell, state->query->outputs)
	{
		int i = scan->decoding = foreach_current_index(cell);
		const json_t *field = json_array_get(fields, i);

		row.nulls[i] = json_is_null(field);
		if (row.nulls[i])
			continue;
		if (!gf_flink_decode(field, ((const GfExpr *) lfirst(cell))->type, &row.values[i]))
			gf_gateway_refuse_reply(state->gateway);

		/* Flink's planner may put a constant, with a scale of its own, in a column's place. */
		if (state->scales[i] >= 0)
			row.values[i] =
				DirectFunctionCall2(numeric_round, row.values[i], Int32GetDatum(state->scales[i]));
	}
	return true;
}

static void
note_job(FlinkScan *state)
{
	if (state->gateway == NULL || gf_gateway_job(state->gateway) == NULL)
		return;
	if (state->job != NULL)
		pfree(state->job);
	state->job = MemoryContextStrdup(state->context, gf_gateway_job(state->gateway));
}

static void
stop(GfScan *scan)
{
	FlinkScan *state = (FlinkScan *) scan;

	note_job(state);
	gf_gateway_close(state->gateway);
	state->gateway = NULL;
}

static List *
explain(GfScan *scan, bool analyzing)
{
	FlinkScan *state = (FlinkScan *) scan;
	List *labels = gf_option_add(NIL, "Flink SQL", write_query(state, true));

	note_job(state);
	return state->job != NULL ? gf_option_add(labels, "Flink Job", state->job) : labels;
}

GfScan *
gf_flink_open_scan(const GfQuery *query, GfView view)
{
	static const GfScanMethods methods = {
		.start = start, .next = next, .stop = stop, .explain = explain};
	FlinkScan *state = palloc0(sizeof(FlinkScan));
	ListCell *cell;

	state->scan.methods = &methods;
	state->query = query;
	state->view = view;
	state->tables = gf_flink_tables(query->from, NIL);
	state->context = CurrentMemoryContext;
	state->scales = palloc(sizeof(int) * list_length(query->outputs));
	foreach (cell, query->outputs)
	{
		const GfExpr *output = lfirst(cell);

		state->scales[foreach_current_index(cell)] =
			output->type == NUMERICOID && gf_extent(output).known ? gf_extent(output).scale : -1;
	}
	return &state->scan;
}
