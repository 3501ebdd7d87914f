/*
 * Tests a scan's predicate against what a Paimon table's manifests say.
 */
#ifndef GF_LAKE_PAIMON_PRUNE_H
#define GF_LAKE_PAIMON_PRUNE_H

#include "lake/paimon/manifest.h"

typedef struct GfPaimonPruner GfPaimonPruner;

extern GfPaimonPruner *gf_paimon_pruner_create(GfPaimon *table, const GfPredicate *predicate);

extern bool gf_paimon_manifest_may_match(GfPaimonPruner *pruner, const GfPaimonManifest *manifest);
extern bool gf_paimon_partition_may_match(GfPaimonPruner *pruner,
                                          const GfPaimonPartition *partition);

/* By the file's bucket and keys. No version of a row that passes is in a file that fails. */
extern bool gf_paimon_keys_may_match(GfPaimonPruner *pruner, const GfPaimonEntry *entry);

/* By all of its columns. A file that fails may still hide or change the rows of others. */
extern bool gf_paimon_values_may_match(GfPaimonPruner *pruner, const GfPaimonEntry *entry);

#endif
