/*
 * The column cache's folder, which all sessions share without a lock. Nothing here raises: whatever
 * goes wrong with the folder only costs speed.
 */
#ifndef GF_LAKE_CACHE_FOLDER_H
#define GF_LAKE_CACHE_FOLDER_H

#include "common/sha2.h"

/* Names one column of one row group. */
typedef struct GfCacheKey
{
	uint8 file[PG_SHA256_DIGEST_LENGTH];
	int32 group;
	int32 column;
} GfCacheKey;

extern char *gf_cache_path(const GfCacheKey *key);

/* Notes a read of a column that is not cached. True if it is the second. */
extern bool gf_cache_is_read_again(const GfCacheKey *key);

/* Counts a new entry, and past the limit removes those used longest ago. */
extern void gf_cache_account(int64 bytes);

extern int64 gf_cache_limit(void);

#endif
