/*
 * Makes the records of Paimon's manifests, manifest lists and index manifests.
 */
#ifndef GF_LAKE_PAIMON_RECORDS_H
#define GF_LAKE_PAIMON_RECORDS_H

#include "lake/paimon/writer.h"

/* Their types. Like all that is returned here, they lie in the current memory context. */
extern const GfField *gf_paimon_entry_type(void);
extern const GfField *gf_paimon_manifest_type(void);
extern const GfField *gf_paimon_index_type(void);

/* The GfPaimonEntry that add a List of GfWrittenFile, for any loading of their table. */
extern List *gf_paimon_added_entries(GfPaimon *table, List *files);

extern GfPaimonEntry *gf_paimon_removal_of(const GfPaimonEntry *entry);

/* For a manifest that has been written with these entries. */
extern GfPaimonManifest *gf_paimon_describe_manifest(const GfPaimon *table, GfFileRef file,
                                                     List *entries);

extern GfPaimonRecord gf_paimon_describe_hash_index(const GfPaimonPartition *partition, int bucket,
                                                    GfFileRef file);

#endif
