/*
 * Shows a scan's request in EXPLAIN.
 */
#include "postgres.h"

#include "ytsaurus/dialect.h"
#include "ytsaurus/plan.h"
#include "ytsaurus/scan.h"

static char *
key_columns(const GfYtSchema *schema, int count)
{
	StringInfo names = makeStringInfo();

	for (int i = 0; count > 0; i++)
		if (!schema->fields[i].computed)
			appendStringInfo(names, "%s%s", schema->fields[i].name, --count > 0 ? ", " : "");
	return names->data;
}

static char *
describe_request(const GfYtFeed *feed)
{
	const GfQuery *query = feed->query;
	const GfYtNode *node = feed->node;
	GfYtKeyPlan keys = gf_yt_plan_keys(query, node->schema, query->lookup_by != NIL);
	GfYtMethod method = gf_yt_method(query, node, &keys);
	GfAdditions additions = {.explaining = true, .table = node->path};

	if (method == GF_YT_QUERY)
		return psprintf("select_rows %s", gf_render(&gf_dialect_ytsaurus, query, &additions).sql);
	if (method == GF_YT_PAGES)
		return psprintf("select_rows %s", gf_yt_explain_select(feed));
	return psprintf("%s %s%s", method == GF_YT_LOOKUP ? "lookup_rows" : "read_table", node->path,
	                keys.parts != NIL
						? psprintf(" by (%s)", key_columns(node->schema, list_length(keys.parts)))
						: "");
}

List *
gf_yt_explain_scan(const GfYtFeed *common, const GfYtSite *site, int partitions_read)
{
	const GfYtTable *remote = gf_yt_table(gf_query_table(common->query));
	const GfYtLayout *layout = site != NULL ? site->layout : remote->layout;
	const GfYtPlace *place = site != NULL ? site->place : remote->place;
	GfYtNode node = *remote->model;
	GfYtFeed feed = *common;

	node.path = layout->partitioned ? psprintf("%s/*", layout->path) : layout->path;
	feed.node = &node;

	List *labels = gf_option_add(NIL, "Remote Request", describe_request(&feed));

	if (partitions_read < 0)
		partitions_read = list_length(gf_yt_nodes_to_read(common->query, layout));
	if (layout->partitioned)
		labels = gf_option_add(labels, "Partitions",
		                       psprintf("%d of %d", partitions_read, list_length(layout->nodes)));
	return place->server != NULL ? gf_option_add(labels, "Cluster", place->server) : labels;
}
