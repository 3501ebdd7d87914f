/*
 * What can be written to a Paimon table so that every other reader sees it, and sees it right.
 */
#ifndef GF_LAKE_PAIMON_WRITABLE_H
#define GF_LAKE_PAIMON_WRITABLE_H

#include "lake/paimon/writer.h"

/* "feature" is a noun phrase in UTF-8. */
extern void gf_paimon_refuse_writing(const GfPaimon *table, const char *feature)
	__attribute__((noreturn));

extern void gf_paimon_check_writable(const GfPaimon *table, const GfPaimonSchema *schema);

/* As GfWriteFormat.check_change. */
extern void gf_paimon_check_change(GfWriteSpec *spec, bool deleting, List *assigned_ids);

/* Refuses times with more digits than the column keeps. */
extern void gf_paimon_check_values(const GfField *column, const GfVector *vector);

#endif
