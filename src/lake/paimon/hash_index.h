/*
 * Dynamic buckets: an index file for each bucket lists the hashes of the keys that belong in it.
 */
#ifndef GF_LAKE_PAIMON_HASH_INDEX_H
#define GF_LAKE_PAIMON_HASH_INDEX_H

#include "lake/paimon/draft.h"

static inline bool
gf_paimon_has_dynamic_buckets(const GfPaimonSchema *schema)
{
	return schema->key != NIL && schema->buckets == GF_PAIMON_DYNAMIC_BUCKETS;
}

/* The bucket that a key's hash has, or is now given. */
extern int gf_paimon_assign_bucket(GfPaimonWriter *writer, const GfPaimonPartition *partition,
                                   int32 hash);

/*
 * A List of GfPaimonIndex, with the transaction's hashes added. It is a serialization failure if
 * another writer has put one of those in another bucket.
 */
extern List *gf_paimon_extend_hash_indexes(GfPaimonDraft *draft, List *indexes);

#endif
