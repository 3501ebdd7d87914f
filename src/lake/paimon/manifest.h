/*
 * Reads what a Paimon snapshot consists of: manifests, their entries, and index files.
 *
 * Each of these keeps its place in the Avro records it came from, so that bounds are decoded only
 * if a query tests them, and so that a writer can copy it whole.
 */
#ifndef GF_LAKE_PAIMON_MANIFEST_H
#define GF_LAKE_PAIMON_MANIFEST_H

#include "lake/file_cache.h"
#include "lake/paimon/partition.h"
#include "lake/paimon/snapshot.h"

/* Values of a record's _KIND. */
#define GF_PAIMON_ADDED 0
#define GF_PAIMON_REMOVED 1

#define GF_PAIMON_HASH_INDEX "HASH"
#define GF_PAIMON_VECTOR_INDEX "DELETION_VECTORS"

typedef struct GfPaimonRecord
{
	const char *path; /* of the file that holds it */
	const GfVector *vector;
	int32 row;
} GfPaimonRecord;

/* A member, which is NULL if an older writer did not know it. */
extern GfScalar gf_paimon_member(GfPaimonRecord record, const char *name, GfKind kind);

/* Members that every writer gives. */
extern GfScalar gf_paimon_required(GfPaimonRecord record, const char *name, GfKind kind);
extern GfPaimonRecord gf_paimon_child(GfPaimonRecord record, const char *name);

/* The elements of a list: *vector's rows from *first on. Returns how many there are. */
extern int32 gf_paimon_elements(GfPaimonRecord record, const char *name, GfKind kind,
                                const GfVector **vector, int32 *first);

/* The addition or removal of a data file. */
typedef struct GfPaimonEntry
{
	GfPaimonRecord record;
	GfPaimonRecord file; /* its _FILE */
	bool removed;
	const GfPaimonPartition *partition;
	int bucket;
	int buckets; /* how many its partition had */
	int level;
	const char *name;
	int64 size;
	int64 rows;
	int64 schema_id;
} GfPaimonEntry;

typedef struct GfPaimonManifest
{
	GfFileRef file;
	GfPaimonRecord record; /* in a manifest list */
	int64 added;
	int64 removed;
} GfPaimonManifest;

typedef struct GfPaimonIndex
{
	GfPaimonRecord record;
	const GfPaimonPartition *partition;
	int bucket;
	const char *type;
	const char *path;
	int64 size;
} GfPaimonIndex;

/* Lists of GfPaimonManifest, oldest first: one of a snapshot's manifest lists, and both. */
extern List *gf_paimon_manifest_list(GfPaimon *table, const GfPaimonSnapshot *snapshot,
                                     const char *member);
extern List *gf_paimon_manifests(GfPaimon *table, const GfPaimonSnapshot *snapshot);

/* The GfPaimonEntry of a List of manifests, in order. They are kept with the table. */
extern List *gf_paimon_entries(GfPaimon *table, List *manifests);

/* The entries of a file's records. */
extern List *gf_paimon_entries_of(GfPaimon *table, const char *path, const GfVector *records);

/* Entries in order of commit, without those additions and removals that cancel each other. */
extern List *gf_paimon_net_entries(List *entries);

/* A List of GfPaimonIndex. */
extern List *gf_paimon_indexes(GfPaimon *table, const GfPaimonSnapshot *snapshot);

/* An entry's file, without its deletion vector. */
extern GfDataFile *gf_paimon_data_file(GfPaimon *table, const GfPaimonEntry *entry);

/* The values of its _MIN_KEY or _MAX_KEY. */
extern const GfScalar *gf_paimon_key(const GfPaimonEntry *entry, const char *name, List *key);

extern int64 gf_paimon_last_sequence(const GfPaimonEntry *entry);

extern char *gf_paimon_index_path(const GfPaimon *table, const GfPaimonPartition *partition,
                                  int bucket, const char *name);

#endif
