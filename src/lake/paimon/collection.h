/*
 * Combines lists, or maps, for Paimon's aggregate functions on them.
 */
#ifndef GF_LAKE_PAIMON_COLLECTION_H
#define GF_LAKE_PAIMON_COLLECTION_H

#include "format/vector.h"

/*
 * What makes two members of a list the same: these fields of theirs, or else all of them. Two
 * members of a map are the same if their keys are.
 */
typedef struct GfPaimonCollection
{
	const GfField *field;
	List *identity;
	bool distinct;     /* of members that are the same, only the last stays */
	bool retracts_all; /* a retracted member removes all that are the same, not just the first */
	bool drops_nulls;
} GfPaimonCollection;

/* The result lies in the current memory context. "total" may be NULL. */
extern GfScalar gf_paimon_collection_add(const GfPaimonCollection *collection, GfScalar total,
                                         GfScalar value);
extern GfScalar gf_paimon_collection_retract(const GfPaimonCollection *collection, GfScalar total,
                                             GfScalar value);

#endif
