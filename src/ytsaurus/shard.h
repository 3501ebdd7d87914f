/*
 * Chooses the tablets of new tables, by reshard_strategy.
 */
#ifndef GF_YTSAURUS_SHARD_H
#define GF_YTSAURUS_SHARD_H

#include "ytsaurus/pending.h"

/* For each of a List of GfYtTarget, its creation attributes: options whose values are YSON. */
extern List *gf_yt_plan_shards(GfYtPending *pending, List *targets);

#endif
