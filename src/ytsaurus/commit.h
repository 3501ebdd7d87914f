/*
 * Sends pending changes.
 */
#ifndef GF_YTSAURUS_COMMIT_H
#define GF_YTSAURUS_COMMIT_H

#include "ytsaurus/pending.h"

/* Creates the tables, and hands the rows to remote transactions that it leaves open. */
extern void gf_yt_prepare(GfYtPending *pending);

/* Commits those, and then whatever did not fit in them. */
extern void gf_yt_commit(GfYtPending *pending);

/* Both, for the changes so far, while the local transaction goes on. */
extern void gf_yt_commit_early(GfYtPending *pending);

/* Aborts what is open. It does not raise. */
extern void gf_yt_abandon(GfYtPending *pending);

#endif
