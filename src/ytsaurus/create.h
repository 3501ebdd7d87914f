/*
 * Creates tables and partitions for their first write.
 */
#ifndef GF_YTSAURUS_CREATE_H
#define GF_YTSAURUS_CREATE_H

#include "ytsaurus/pending.h"

/* The table that the option "schema", or else the columns and primary_key, describe. */
extern GfYtNode *gf_yt_plan_table(const GfTable *table);

/* Creates and mounts those of a List of GfYtTarget that need it. */
extern void gf_yt_make_ready(GfYtPending *pending, List *targets);

#endif
