/*
 * Dates and times as the Flink connector spells them, in values and in the names of partitions.
 */
#ifndef GF_YTSAURUS_TIME_TEXT_H
#define GF_YTSAURUS_TIME_TEXT_H

#include "datatype/timestamp.h"

#include "format/yson.h"

#define GF_YT_DATE_LENGTH 10    /* 2024-05-16 */
#define GF_YT_SECONDS_LENGTH 19 /* 2024-05-16T13:45:00 */
#define GF_YT_MAX_TIME_TEXT 32

/*
 * Takes a date, then optionally "T" or a space, a time, and "Z" or an offset. Without a zone, the
 * time is in UTC.
 */
extern bool gf_yt_parse_timestamp(GfYsonText text, Timestamp *result);
extern bool gf_yt_parse_time(GfYsonText text, int64 *microseconds);

/*
 * These write no zone, no trailing zeros in a fraction and no terminator, and give the length.
 * It is 0 for a year outside 1 to 9999.
 */
extern int gf_yt_format_timestamp(char *out, Timestamp value, char separator);
extern int gf_yt_format_time(char *out, int64 microseconds);

#endif
