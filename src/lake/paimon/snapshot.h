/*
 * A Paimon table's snapshots: the files snapshot/snapshot-N, numbered without gaps.
 */
#ifndef GF_LAKE_PAIMON_SNAPSHOT_H
#define GF_LAKE_PAIMON_SNAPSHOT_H

#include "lake/paimon/table.h"

#define GF_PAIMON_SNAPSHOT_VERSION 3

typedef struct GfPaimonSnapshot
{
	int64 id;
	int64 unix_ms;
	int64 rows; /* in its files, before merging; or GF_UNKNOWN_ROWS */
	const char *kind;
	const char *path;
	json_t *json;

	/* Kept by manifest.c once read, in the snapshot's memory context. */
	bool has_manifests;
	List *manifests;
	bool has_indexes;
	List *indexes;
} GfPaimonSnapshot;

extern char *gf_paimon_snapshot_path(const GfPaimon *table, int64 id);

/* These return NULL if there is no such snapshot. */
extern GfPaimonSnapshot *gf_paimon_snapshot(const GfPaimon *table, int64 id);
extern GfPaimonSnapshot *gf_paimon_latest_snapshot(const GfPaimon *table);

/* The one that the lake's "travel" asks for. Only the latest may be absent. */
extern GfPaimonSnapshot *gf_paimon_wanted_snapshot(const GfPaimon *table);

/* As GfTableFormat.snapshots. */
extern List *gf_paimon_snapshot_infos(GfLake *lake);

#endif
