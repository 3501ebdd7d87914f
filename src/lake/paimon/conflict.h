/*
 * Settles a transaction's rows with those that others wrote to the same keys meanwhile.
 */
#ifndef GF_LAKE_PAIMON_CONFLICT_H
#define GF_LAKE_PAIMON_CONFLICT_H

#include "lake/paimon/draft.h"

/* "deed" is a phrase that follows "Another writer has". */
extern void gf_paimon_raise_conflict(const GfPaimon *table, const char *deed)
	__attribute__((noreturn));

/* Raises if a snapshot after this one, up to the draft's base, wrote a key that we write. */
extern void gf_paimon_check_keys(const GfPaimonDraft *draft, int64 checked_id);

/*
 * Writes our files anew, with higher sequence numbers, where one of these entries would otherwise
 * win over a row of ours although it was committed first.
 */
extern void gf_paimon_renumber(const GfPaimonDraft *draft, List *entries);

#endif
