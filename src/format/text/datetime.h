/*
 * Dates and timestamps in Hive's text: microseconds since 1970, in the Gregorian calendar.
 */
#ifndef GF_FORMAT_TEXT_DATETIME_H
#define GF_FORMAT_TEXT_DATETIME_H

#include "format/codec/codec.h"

/* 2024-03-10, maybe followed by a blank or "T" and 12:30:05.25. */
extern bool gf_text_timestamp(GfBytes text, int64 *micros);

/* By one of the Java patterns in timestamp.formats, or by "millis". */
extern bool gf_text_timestamp_as(const char *pattern, GfBytes text, int64 *micros);

/* Whether every letter of a pattern is understood. */
extern bool gf_text_pattern_is_known(const char *pattern);

#endif
