/*
 * Routes rows to targets, and refuses the writes that a target could not take safely.
 */
#include "postgres.h"

#include "ytsaurus/path.h"
#include "ytsaurus/route.h"

struct GfYtRouter
{
	MemoryContext context;
	const GfWriteRequest *request;
	const GfYtTable *remote;
	GfYtPending *pending;
	HTAB *routes; /* by period */
	const GfYtRoute *last;
};

static void
refuse(const GfWriteRequest *request, const char *detail, const char *hint)
{
	const char *action = request->command == GF_UPDATE   ? "update"
	                     : request->command == GF_DELETE ? "delete from"
	                     : request->do_nothing           ? "use ON CONFLICT DO NOTHING on"
	                                                     : "insert into";

	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
	        errmsg("cannot %s foreign table \"%s\"", action, request->table->name),
	        errdetail("%s", detail), hint != NULL ? errhint("%s", hint) : 0);
}

static void
check_table(const GfWriteRequest *request, const GfYtNode *node)
{
	List *options = request->table->options;
	bool changes = request->command != GF_INSERT;

	if (changes && node->form != GF_YT_SORTED)
		refuse(request, "Ordered and static tables only take appends.", NULL);
	if ((changes || request->do_nothing) && node->form == GF_YT_SORTED && !node->atomic)
		refuse(request, "Its atomicity is none, so a concurrent change would be lost.", NULL);
	if (changes && request->table->key == NIL)
		refuse(request, "It does not declare every column of the key.", "Declare the whole key.");
	if (node->form != GF_YT_STATIC && gf_option(options, "transaction_atomicity") != NULL &&
	    gf_yt_option_is(options, "transaction_atomicity", "full") != node->atomic)
		refuse(request,
		       psprintf("The remote table's atomicity is %s.", node->atomic ? "full" : "none"),
		       "Drop the option transaction_atomicity, or make the two agree.");
}

GfYtRouter *
gf_yt_router(const GfWriteRequest *request, GfYtPending *pending)
{
	const GfYtTable *remote = gf_yt_table(request->table);
	GfYtRouter *router = palloc(sizeof(GfYtRouter));
	HASHCTL control = {.keysize = sizeof(GfYtPeriod),
	                   .entrysize = sizeof(GfYtRoute),
	                   .hcxt = CurrentMemoryContext};

	if (remote->place->server != NULL)
		refuse(request, "A table with option \"path_map\" can only be read.",
		       "Write through a foreign table that has option \"path\".");
	if (remote->layout->partitioned && remote->partition_key == NULL)
		refuse(request, "It is a directory of partitions, and has no partition key.",
		       "Add the options partition_key and partition_scale.");
	check_table(request, remote->model);
	*router = (GfYtRouter){
		CurrentMemoryContext, request, remote, pending,
		hash_create("YTsaurus routes", 8, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT)};
	return router;
}

static GfYtPeriod
period_of(const GfYtRouter *router, GfRow row)
{
	const GfColumn *key = router->remote->partition_key;
	GfYtPeriod period;

	if (row.nulls[key->attnum - 1])
		ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
		        errmsg("null value in partition key \"%s\"", key->local_name));

	Timestamp instant = gf_yt_instant(key->type, row.values[key->attnum - 1]);

	if (router->last != NULL && instant >= router->last->period.start &&
	    instant < router->last->period.end)
		return router->last->period;
	if (!gf_yt_period_of(router->remote->scale, instant, &period))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
		        errmsg("partition key \"%s\" is outside the years 1 to 9999", key->local_name));
	return period;
}

static void
claim(GfYtTarget *target, const GfYtSite *site, GfYtPeriod period)
{
	if (target->table == NULL)
	{
		target->table = site->table;
		target->cluster = site->cluster;
		target->period_end = period.end;
	}
	if (target->table->server->mapping_id != site->table->server->mapping_id)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		        errmsg("cannot write to \"%s\" through two user mappings in one transaction",
		               target->node.path));
}

static GfYtRoute
make_route(const GfYtRouter *router, GfYtPeriod period)
{
	const GfWriteRequest *request = router->request;
	const GfYtSite *site = gf_yt_site(request->table, request->view.snapshot, GF_YT_NEED_FRESH);
	bool partitioned = router->remote->partition_key != NULL;
	const char *name =
		partitioned ? gf_yt_partition_name(router->remote->scale, period.start) : NULL;
	const char *path =
		partitioned ? gf_yt_path_child(site->layout->path, name) : site->layout->path;
	const GfYtNode *node = gf_yt_site_node(site, name);
	const GfYtNode *like = node != NULL ? node : router->remote->planned;

	if (like == NULL)
		gf_yt_raise_absent(request->table, path);
	check_table(request, like);

	GfYtTarget *target = gf_yt_target(router->pending, request->table, path, like, node == NULL);
	const GfYtRoute *last = router->last;

	claim(target, site, period);
	return (GfYtRoute){period, target,
	                   last != NULL && last->target->node.schema == target->node.schema
						   ? last->encoder
						   : gf_yt_encoder(request->table, target->node.schema)};
}

const GfYtRoute *
gf_yt_route(GfYtRouter *router, GfRow row)
{
	GfYtPeriod period = {0};

	if (router->remote->partition_key != NULL)
		period = period_of(router, row);
	if (router->last != NULL && router->last->period.start == period.start)
		return router->last;

	GfYtRoute *route = hash_search(router->routes, &period, HASH_FIND, NULL);

	if (route == NULL)
	{
		MemoryContext outer = MemoryContextSwitchTo(router->context);
		GfYtRoute made = make_route(router, period);

		route = hash_search(router->routes, &period, HASH_ENTER, NULL);
		*route = made;
		MemoryContextSwitchTo(outer);
	}
	return router->last = route;
}
