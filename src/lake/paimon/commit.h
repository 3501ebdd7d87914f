/*
 * Makes one Paimon snapshot of a transaction's changes.
 */
#ifndef GF_LAKE_PAIMON_COMMIT_H
#define GF_LAKE_PAIMON_COMMIT_H

#include "lake/write_format.h"

/* As GfWriteFormat.commit. */
extern void gf_paimon_commit(GfWriteSpec *spec, GfChanges *changes);

#endif
