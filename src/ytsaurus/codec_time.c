/*
 * Converts dates, times and intervals: YTsaurus's own, and the Flink connector's strings.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "source/value.h"
#include "ytsaurus/codec.h"
#include "ytsaurus/time_text.h"

#define OUT_OF_RANGE ERRCODE_DATETIME_VALUE_OUT_OF_RANGE

static int64
tick_of(const GfYtCodec *codec)
{
	return codec->remote->kind == GF_YT_DATETIME ? USECS_PER_SEC : 1;
}

static int64
take_ticks(const GfYtCodec *codec, const GfYsonReader *reader)
{
	int128 ticks = gf_yt_take_integer(codec, reader);

	if (unlikely(ticks < codec->remote->min || ticks > codec->remote->max || ticks > PG_INT64_MAX))
		ereport(ERROR, errcode(OUT_OF_RANGE),
		        errmsg("YTsaurus sent a value outside the range of type %s", codec->remote->name));
	return (int64) ticks;
}

static Datum
decode_date(const GfYtCodec *codec, GfYsonReader *reader)
{
	return gf_date_from_unix(take_ticks(codec, reader));
}

static int
encode_date(const GfYtCodec *codec, Datum value, StringInfo out)
{
	int64 days;

	return gf_date_to_unix(value, &days) && gf_yt_put_integer(codec, days, out) ? GF_YT_FITS
	                                                                            : OUT_OF_RANGE;
}

static Datum
decode_timestamp(const GfYtCodec *codec, GfYsonReader *reader)
{
	return gf_timestamp_from_unix(take_ticks(codec, reader) * tick_of(codec));
}

static int
encode_timestamp(const GfYtCodec *codec, Datum value, StringInfo out)
{
	int64 microseconds;

	if (!gf_timestamp_to_unix(value, &microseconds) || microseconds % tick_of(codec) != 0)
		return OUT_OF_RANGE;
	return gf_yt_put_integer(codec, microseconds / tick_of(codec), out) ? GF_YT_FITS : OUT_OF_RANGE;
}

static Datum
decode_interval(const GfYtCodec *codec, GfYsonReader *reader)
{
	int64 microseconds = take_ticks(codec, reader);
	Interval *interval = palloc0(sizeof(Interval));

	interval->day = (int32) (microseconds / USECS_PER_DAY);
	interval->time = microseconds % USECS_PER_DAY;
	return IntervalPGetDatum(interval);
}

/* Months have no fixed length. An infinite interval has months too. */
static int
encode_interval(const GfYtCodec *codec, Datum value, StringInfo out)
{
	const Interval *interval = DatumGetIntervalP(value);
	int128 microseconds = (int128) interval->day * USECS_PER_DAY + interval->time;

	return interval->month == 0 && gf_yt_put_integer(codec, microseconds, out) ? GF_YT_FITS
	                                                                           : OUT_OF_RANGE;
}

static Datum
decode_string(const GfYtCodec *codec, GfYsonReader *reader)
{
	int64 value = 0;

	gf_yt_expect(codec, reader, GF_YSON_STRING);
	if (codec->type == TIMEOID
			? !gf_yt_parse_time(reader->string, &value)
			: !gf_yt_parse_timestamp(reader->string, &value) ||
			      (codec->type == DATEOID && reader->string.length != GF_YT_DATE_LENGTH))
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
		        errmsg("cannot read \"%s\" as type %s",
		               gf_remote_text(reader->string.bytes, (int64) reader->string.length),
		               format_type_be(codec->type)),
		        errhint("Dates and times must be spelt as in 2024-05-16T13:45:00. "
		                "Declare the column as text to read other strings."));
	return codec->type == DATEOID ? DateADTGetDatum((DateADT) (value / USECS_PER_DAY))
	                              : Int64GetDatum(value);
}

static int
format_value(const GfYtCodec *codec, Datum value, char *text)
{
	if (codec->type == TIMEOID)
		return DatumGetTimeADT(value) < USECS_PER_DAY
				   ? gf_yt_format_time(text, DatumGetTimeADT(value))
				   : 0;
	if (codec->type == DATEOID)
	{
		int overflow;
		Timestamp midnight = date2timestamp_opt_overflow(DatumGetDateADT(value), &overflow);

		return gf_yt_format_timestamp(text, midnight, ' ') > 0 ? GF_YT_DATE_LENGTH : 0;
	}

	int length = gf_yt_format_timestamp(text, DatumGetTimestamp(value), codec->time_separator);

	if (length > 0 && codec->type == TIMESTAMPTZOID)
		text[length++] = 'Z';
	return length;
}

static int
encode_string(const GfYtCodec *codec, Datum value, StringInfo out)
{
	char text[GF_YT_MAX_TIME_TEXT];
	int length = format_value(codec, value, text);

	if (length == 0)
		return OUT_OF_RANGE;
	gf_yson_put_string(out, text, length);
	return GF_YT_FITS;
}

#define INSTANTS (GF_YT_KIND(DATETIME) | GF_YT_KIND(TIMESTAMP))
#define STRINGS (GF_YT_KIND(STRING) | GF_YT_KIND(UTF8) | GF_YT_KIND(ANY))

const GfYtConversion gf_yt_time_conversions[] = {
	{GF_YT_KIND(DATE), DATEOID, decode_date, encode_date},
	{INSTANTS, TIMESTAMPOID, decode_timestamp, encode_timestamp},
	{INSTANTS, TIMESTAMPTZOID, decode_timestamp, encode_timestamp},
	{GF_YT_KIND(INTERVAL) | GF_YT_KIND(INTEGER), INTERVALOID, decode_interval, encode_interval},
	{STRINGS, DATEOID, decode_string, encode_string},
	{STRINGS, TIMEOID, decode_string, encode_string},
	{STRINGS, TIMESTAMPOID, decode_string, encode_string},
	{STRINGS, TIMESTAMPTZOID, decode_string, encode_string},
	{0},
};
