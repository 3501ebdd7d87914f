/*
 * What the source takes on, and by which request.
 */
#ifndef GF_YTSAURUS_PLAN_H
#define GF_YTSAURUS_PLAN_H

#include "ytsaurus/keys.h"

typedef enum GfYtMethod
{
	GF_YT_LOOKUP, /* lookup_rows */
	GF_YT_PAGES,  /* select_rows in key order */
	GF_YT_QUERY,  /* one select_rows, which groups, sorts and limits by itself */
	GF_YT_READ    /* read_table */
} GfYtMethod;

/* For the GfSource members of these names. */
extern GfSupport gf_yt_judge(GfTable *table, const GfExpr *condition, const char **reason);
extern bool gf_yt_can_look_up(GfTable *table, List *columns);
extern bool gf_yt_accepts(const GfQuery *query);

/* Whether the query is one for GF_YT_QUERY. Otherwise the scan applies its limit and offset. */
extern bool gf_yt_is_one_query(const GfQuery *query);

extern GfYtMethod gf_yt_method(const GfQuery *query, const GfYtNode *node, const GfYtKeyPlan *keys);

/* The layout's tables, without the partitions that can hold no row of the query. */
extern List *gf_yt_nodes_to_read(const GfQuery *query, const GfYtLayout *layout);

#endif
