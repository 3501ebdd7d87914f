/*
 * The options of a table's lookup cache. Their names are those of Flink's lookup options.
 */
#ifndef GF_SOURCE_OPTION_CACHE_H
#define GF_SOURCE_OPTION_CACHE_H

#include "datatype/timestamp.h"

#include "source/option.h"

typedef enum GfCacheKind
{
	GF_CACHE_NONE,
	GF_CACHE_PARTIAL,
	GF_CACHE_FULL
} GfCacheKind;

/* What a partial cache keeps. Times are in microseconds. A limit that is not set is huge. */
typedef struct GfRetention
{
	int64 max_rows;
	int64 after_write;
	int64 after_access;
	bool missing_keys;
} GfRetention;

extern const char *const gf_cache_kinds[];
extern const GfOptionDef gf_cache_options[];

/* Checks the options of one server or table against each other. */
extern void gf_cache_options_validate(List *options);

extern GfCacheKind gf_cache_kind(List *options);
extern GfRetention gf_cache_retention(List *options);

/* When a full cache that has just been loaded is next due. "previous" is 0 the first time. */
extern TimestampTz gf_cache_next_reload(List *options, TimestampTz previous, TimestampTz now);

#endif
