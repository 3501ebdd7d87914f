/*
 * What EXPLAIN shows of a ForeignScan.
 */
#include "postgres.h"

#include "commands/explain.h"
#include "executor/executor.h"
#include "utils/ruleutils.h"

#include "fdw/plan.h"
#include "fdw/scan.h"

#include "compat.h"

#include GF_EXPLAIN_FORMAT_H
#include GF_EXPLAIN_STATE_H

void
gf_explain_labels(List *labels, ExplainState *es)
{
	ListCell *cell;

	foreach (cell, labels)
		ExplainPropertyText(lfirst_node(DefElem, cell)->defname,
		                    strVal(lfirst_node(DefElem, cell)->arg), es);
}

char *
gf_explain_expression(Node *expr, PlanState *node, List *ancestors, ExplainState *es)
{
	return deparse_expression(
		expr, set_deparse_context_plan(es->deparse_cxt, node->plan, ancestors), true, false);
}

/* The reasons stand in the order of the conditions in the node's Filter. */
static void
explain_reasons(const ForeignScan *plan, ExplainState *es)
{
	List *reasons = list_nth(plan->fdw_private, GF_PRIVATE_REASONS);
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach (cell, reasons)
	{
		if (list_length(reasons) > 1)
			appendStringInfo(&text, "%s(%d) ", text.len > 0 ? "; " : "",
			                 foreach_current_index(cell) + 1);
		appendStringInfoString(&text, strVal(lfirst(cell)));
	}
	if (reasons != NIL)
		ExplainPropertyText("Filter Kept Local", text.data, es);
}

static void
explain_usage(const GfUsage *usage, ExplainState *es)
{
	ExplainPropertyInteger("Remote Requests", NULL, usage->requests, es);
	if (usage->retries > 0 || es->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyInteger("Remote Retries", NULL, usage->retries, es);
	ExplainPropertyInteger("Remote Bytes", NULL, usage->bytes, es);
	if (es->timing)
		ExplainPropertyFloat("Remote Wait", "ms", (double) usage->wait_us / 1000, 3, es);
}

void
gf_explain_foreign_scan(ForeignScanState *node, ExplainState *es)
{
	const GfScanState *state = node->fdw_state;
	GfScan *scan = state->fetch
	                   ? state->fetch->scan
	                   : gf_query_table(state->query)->source->open_scan(state->query, state->view);

	if (es->verbose)
		explain_reasons((const ForeignScan *) node->ss.ps.plan, es);
	gf_explain_labels(scan->methods->explain(scan, es->analyze), es);
	if (es->analyze && state->fetch != NULL)
		explain_usage(&state->fetch->usage, es);
}
