/*
 * The strategies of cluster_pick_strategy, and the record of which clusters are down.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type_d.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "ytsaurus/function.h"
#include "ytsaurus/pick.h"
#include "ytsaurus/ytsaurus.h"

/* By default a cluster is pinged again after a second, or so that pings take 1/30 of the time. */
#define MIN_PERIOD_MS 1000
#define PERIOD_PER_PING 30

typedef struct Outage
{
	Oid server_id;
	TimestampTz next_ping;
} Outage;

static List *outages; /* in TopMemoryContext */

static GfServer *
open_server(const GfTable *table, const GfYtPlace *place)
{
	if (place->server == NULL)
		return table->server;

	GfServer *server = gf_server_open_by_name(place->server, table->server->user_id);

	if (server->wrapper != &gf_ytsaurus_wrapper)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
		        errmsg("server \"%s\" in option \"path_map\" does not use ytsaurus_fdw",
		               place->server));
	return server;
}

void
gf_yt_check_places(const GfTable *table)
{
	ListCell *cell;

	foreach (cell, gf_yt_table(table)->places)
		open_server(table, lfirst(cell));
}

static Outage *
outage_of(const GfYtCluster *cluster)
{
	ListCell *cell;

	foreach (cell, outages)
		if (((Outage *) lfirst(cell))->server_id == cluster->server->id)
			return lfirst(cell);
	return NULL;
}

static void
postpone(Outage *outage, const GfTable *table, int64 ping_time)
{
	int64 period = gf_option_duration(table->options, "cluster_pick_strategy_firstavailable_period",
	                                  Max(MIN_PERIOD_MS, PERIOD_PER_PING * ping_time));

	outage->next_ping = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), period);
}

void
gf_yt_mark_down(const GfTable *table, const GfYtCluster *cluster)
{
	if (outage_of(cluster) == NULL)
	{
		MemoryContext outer = MemoryContextSwitchTo(TopMemoryContext);
		Outage *outage = palloc(sizeof(Outage));

		outage->server_id = cluster->server->id;
		outages = lappend(outages, outage);
		MemoryContextSwitchTo(outer);
	}
	postpone(outage_of(cluster), table, 0);
}

static bool
is_available(const GfTable *table, GfYtCluster *cluster)
{
	Outage *outage = outage_of(cluster);
	TimestampTz now = GetCurrentTimestamp();

	if (outage == NULL || now < outage->next_ping)
		return outage == NULL;
	if (!gf_yt_cluster_answers(cluster, cluster->address))
	{
		postpone(outage, table, TimestampDifferenceMilliseconds(now, GetCurrentTimestamp()));
		return false;
	}
	outages = list_delete_ptr(outages, outage);
	pfree(outage);
	return true;
}

static Oid
owner_of(const GfTable *table)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(table->relid));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", table->relid);

	Oid owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;

	ReleaseSysCache(tuple);
	return owner;
}

/* The function runs as the table's owner, who chose it. */
static const GfYtPlace *
ask_function(const GfTable *table, List *places)
{
	const char *function = gf_option(table->options, "cluster_pick_strategy");
	Datum *names = palloc(list_length(places) * sizeof(Datum));
	ListCell *cell;

	foreach (cell, places)
		names[foreach_current_index(cell)] =
			CStringGetTextDatum(((GfYtPlace *) lfirst(cell))->server);

	ArrayType *array =
		construct_array(names, list_length(places), TEXTOID, -1, false, TYPALIGN_INT);
	const char *chosen = gf_yt_function_call(&gf_yt_pick_function, function, owner_of(table),
	                                         PointerGetDatum(array));

	foreach (cell, places)
		if (chosen != NULL && strcmp(((GfYtPlace *) lfirst(cell))->server, chosen) == 0)
			return lfirst(cell);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
	        errmsg("function %s picked %s, which is not among the available servers", function,
	               chosen != NULL ? quote_identifier(chosen) : "NULL"),
	        errhint("Return an element of the array that the function is given."));
}

const GfYtPlace *
gf_yt_pick(const GfTable *table, List *places, GfYtCluster **cluster)
{
	bool by_function = gf_yt_picks_by_function(table->options);
	List *available = NIL;
	ListCell *cell;

	foreach (cell, places)
		if (list_length(places) > 1 && (available == NIL || by_function) &&
		    is_available(table, gf_yt_cluster(open_server(table, lfirst(cell)))))
			available = lappend(available, lfirst(cell));

	const GfYtPlace *place = available == NIL ? linitial(places)
	                         : by_function    ? ask_function(table, available)
	                                          : linitial(available);

	*cluster = gf_yt_cluster(open_server(table, place));
	return place;
}
