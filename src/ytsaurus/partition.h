/*
 * Partitions: tables in one directory, each named after the period that it holds, in UTC.
 */
#ifndef GF_YTSAURUS_PARTITION_H
#define GF_YTSAURUS_PARTITION_H

#include "source/expr.h"

typedef enum GfYtScale
{
	GF_YT_HOUR,
	GF_YT_HOUR_T,
	GF_YT_DAY,
	GF_YT_WEEK,
	GF_YT_MONTH,
	GF_YT_SHORT_MONTH,
	GF_YT_YEAR,
	GF_YT_SHORT_YEAR,
	GF_YT_NO_SCALE
} GfYtScale;

extern const char *const gf_yt_scale_names[];

typedef struct GfYtPeriod
{
	Timestamp start;
	Timestamp end; /* exclusive */
} GfYtPeriod;

/* A date or a timestamp as the latter. */
extern Timestamp gf_yt_instant(Oid type, Datum value);

/* False for an instant outside the years 1 to 9999. */
extern bool gf_yt_period_of(GfYtScale scale, Timestamp instant, GfYtPeriod *period);

extern char *gf_yt_partition_name(GfYtScale scale, Timestamp start);

/* Whether a name is spelt like those of that scale, or with GF_YT_NO_SCALE, of any. */
extern bool gf_yt_is_partition_name(GfYtScale scale, const char *name);

/* Whether a row in the partition of that name could meet the conditions on "key". */
extern bool gf_yt_partition_may_match(GfYtScale scale, const char *name, const GfColumn *key,
                                      List *conditions);

/* Whether a condition could rule partitions out. */
extern bool gf_yt_can_prune(const GfColumn *key, const GfExpr *condition);

#endif
