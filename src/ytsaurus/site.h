/*
 * Where a snapshot reads a foreign table: on which cluster, in which tables, at what timestamp.
 */
#ifndef GF_YTSAURUS_SITE_H
#define GF_YTSAURUS_SITE_H

#include "ytsaurus/table.h"

#define GF_YT_NEED_TIMESTAMP (1 << 0)
#define GF_YT_NEED_FRESH (1 << 1) /* the layout as it is now, checked against the cached one */

/* It lasts as long as its snapshot, and all but "table" may change when a cluster fails. */
typedef struct GfYtSite
{
	GfTable *table;
	GfSnapshot *snapshot;
	List *failed; /* of GfYtPlace */
	int needs;

	const GfYtPlace *place;
	GfYtCluster *cluster;
	GfYtLayout *layout;
	bool fresh;
	int64 timestamp; /* 0 until needed */
} GfYtSite;

/* While a table is opened: sets its place and layout. */
extern void gf_yt_site_find(GfTable *table);

extern GfYtSite *gf_yt_site(GfTable *table, GfSnapshot *snapshot, int needs);

/* A call to the site's cluster. */
extern GfYtCall *gf_yt_site_call(const GfYtSite *site, const char *command, const char *path);

/* Moves to another cluster after a call has failed, and closes the call; or raises its error. */
extern void gf_yt_site_fail_over(GfYtSite *site, GfYtCall *failed);

/* The partition of that name, or the one table. NULL if there is none. */
extern GfYtNode *gf_yt_site_node(const GfYtSite *site, const char *name);

#endif
