/*
 * One attempt at a Paimon commit: the snapshot that it builds on, and the files written for it.
 */
#ifndef GF_LAKE_PAIMON_DRAFT_H
#define GF_LAKE_PAIMON_DRAFT_H

#include "lake/paimon/writer.h"

typedef struct GfPaimonDraft
{
	GfPaimonWriter *writer;
	GfPaimon *table;
	GfChanges *changes;
	const GfPaimonSnapshot *base; /* NULL for the table's first */
	List *paths;
} GfPaimonDraft;

/* Begins a file that goes if the attempt or the transaction fails. */
extern GfOutput *gf_paimon_draft_output(GfPaimonDraft *draft, const char *path);

/* Removes those files, after another writer came first. */
extern void gf_paimon_draft_discard(GfPaimonDraft *draft);

/* Writes a List of GfPaimonEntry, and returns the GfPaimonManifest that hold them. */
extern List *gf_paimon_write_manifests(GfPaimonDraft *draft, List *entries);

/* The base snapshot's manifests, merged as the table's options ask. */
extern List *gf_paimon_merged_manifests(GfPaimonDraft *draft);

extern GfFileRef gf_paimon_write_manifest_list(GfPaimonDraft *draft, List *manifests);
extern GfFileRef gf_paimon_write_index_manifest(GfPaimonDraft *draft, List *indexes);

#endif
