/*
 * What the planner asks about Flink, and the setting gravflink.flink_offload.
 */
#include "postgres.h"

#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/plancache.h"

#include "flink/flink.h"
#include "flink/table.h"
#include "source/option.h"

/*
 * In the planner's units, of which a local scan spends about 250,000 a second: a second to start a
 * job, 17 MB of files a second in each slot, and 125,000 rows of the result a second.
 */
#define JOB_COST 250000
#define BYTE_COST 0.015
#define RESULT_ROW_COST 2

/* Reading is priced by the bytes of files, in rows of this size. */
#define NOMINAL_ROW_BYTES 25

int gf_flink_offload;

static void
forget_plans(int mode, void *extra)
{
	if (mode != gf_flink_offload)
		ResetPlanCache();
}

void
gf_flink_init(void)
{
	static const struct config_enum_entry modes[] = {
		{"auto", GF_OFFLOAD_AUTO},     {"on", GF_OFFLOAD_ON},           {"off", GF_OFFLOAD_OFF},
		{"true", GF_OFFLOAD_ON, true}, {"false", GF_OFFLOAD_OFF, true}, {NULL}};

	DefineCustomEnumVariable("gravflink.flink_offload", "When queries of lake tables run on Flink.",
	                         "With auto, those that are estimated to be faster there.",
	                         &gf_flink_offload, GF_OFFLOAD_AUTO, modes, PGC_USERSET, GUC_EXPLAIN,
	                         NULL, forget_plans, NULL);
}

int
gf_flink_slots(const GfServer *server)
{
	GfView view = gf_view_acquire(InvalidCommandId);
	int **slots = (int **) gf_snapshot_pin(view.snapshot, psprintf("flink slots %u", server->id));

	if (*slots == NULL)
	{
		int found = gf_gateway_probe(server);

		*slots = MemoryContextAlloc(gf_snapshot_context(view.snapshot), sizeof(int));
		**slots = found;
	}
	return **slots;
}

/* Where Flink is a given, all that is left to weigh is the number of jobs and of rows sent. */
static GfCosts
costs_now(const GfTable *table)
{
	GfCosts costs = gf_flink_source.costs;

	if (gf_flink_offload == GF_OFFLOAD_AUTO && table->source != &gf_flink_source)
	{
		costs.request = JOB_COST;
		costs.row_read = BYTE_COST * NOMINAL_ROW_BYTES / Max(gf_flink_slots(table->server), 1);
	}
	return costs;
}

/* Brings what the dialect knows of the query's tables up to the statement's view. */
static const char *
examine(const GfQuery *query)
{
	gf_flink_measure(query, gf_view_acquire(InvalidCommandId));
	return gf_flink_objection(query);
}

static GfSupport
judge(GfTable *table, const GfExpr *condition, const char **reason)
{
	GfQuery *query = gf_query_of_table(table, 0);

	query->filters = list_make1((GfExpr *) condition);
	if ((*reason = examine(query)) != NULL)
		return GF_UNSUPPORTED;
	return gf_render_judge(&gf_dialect_flink, condition, reason) == GF_EXACT ? GF_EXACT
	                                                                         : GF_UNSUPPORTED;
}

/* Each batch of keys would be a job. */
static bool
can_look_up(GfTable *table, List *columns)
{
	return false;
}

/* A cached plan may name a table that can no longer be offloaded. */
static bool
knows_all(List *tables)
{
	ListCell *cell;

	foreach (cell, tables)
		if (gf_flink_table(lfirst(cell)) == NULL)
			return false;
	return gf_flink_catalogs(tables) != NIL;
}

static bool
accepts(const GfQuery *query)
{
	return knows_all(gf_flink_tables(query->from, NIL)) && examine(query) == NULL &&
	       gf_render_accepts(&gf_dialect_flink, query);
}

static double
rows_to_read(const GfQuery *query)
{
	const GfOffer *offer = gf_query_table(query)->source->offer;

	if (offer == NULL)
		return PG_INT32_MAX;
	return offer->bytes_to_read(query, gf_view_acquire(InvalidCommandId)) / NOMINAL_ROW_BYTES;
}

const GfSource gf_flink_source = {
	.name = "Flink",
	.costs = {.request = 10000, .row_read = 0, .row_sent = RESULT_ROW_COST},
	.costs_now = costs_now,
	.judge = judge,
	.can_look_up = can_look_up,
	.accepts = accepts,
	.rows_to_read = rows_to_read,
	.open_scan = gf_flink_open_scan,
};
