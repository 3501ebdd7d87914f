/*
 * Which of a Paimon table's files a transaction removes.
 */
#ifndef GF_LAKE_PAIMON_REMOVAL_H
#define GF_LAKE_PAIMON_REMOVAL_H

#include "nodes/bitmapset.h"

#include "lake/paimon/writer.h"

typedef struct GfPaimonRemoval
{
	bool of_all;
	Bitmapset *partitions; /* by number */
	GfByteMap *files;      /* by name */
} GfPaimonRemoval;

/* For any loading of the table, in the current memory context. */
extern GfPaimonRemoval gf_paimon_removal(GfPaimon *table, const GfChanges *changes);

static inline bool
gf_paimon_removes_partition(const GfPaimonRemoval *removal, const GfPaimonPartition *partition)
{
	return removal->of_all || bms_is_member(partition->number, removal->partitions);
}

/* Whether a file is one of GfChanges.removed. */
static inline bool
gf_paimon_removes_by_name(const GfPaimonRemoval *removal, const GfPaimonEntry *entry)
{
	return gf_byte_map_find(removal->files, entry->name, strlen(entry->name)) != NULL;
}

static inline bool
gf_paimon_removes(const GfPaimonRemoval *removal, const GfPaimonEntry *entry)
{
	return gf_paimon_removes_partition(removal, entry->partition) ||
	       gf_paimon_removes_by_name(removal, entry);
}

#endif
