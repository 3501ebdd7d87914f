/*
 * Picks one of the clusters in path_map, by what this backend has seen of their health.
 */
#ifndef GF_YTSAURUS_PICK_H
#define GF_YTSAURUS_PICK_H

#include "ytsaurus/table.h"

/* Raises unless the table's role may use every server that path_map names. */
extern void gf_yt_check_places(const GfTable *table);

/* One of a list of GfYtPlace. If none is available, the first, to get its error. */
extern const GfYtPlace *gf_yt_pick(const GfTable *table, List *places, GfYtCluster **cluster);

/* The cluster is passed over until it answers a ping again. */
extern void gf_yt_mark_down(const GfTable *table, const GfYtCluster *cluster);

#endif
