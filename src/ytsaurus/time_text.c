/*
 * Parses and formats ISO 8601 and SQL timestamps, whatever DateStyle and TimeZone are.
 */
#include "postgres.h"

#include "utils/datetime.h"

#include "ytsaurus/time_text.h"

#define FRACTION_DIGITS 6
#define LAST_YEAR 9999

static bool
take(GfYsonText *text, char expected)
{
	if (text->length == 0 || *text->bytes != expected)
		return false;
	text->bytes++;
	text->length--;
	return true;
}

/* Takes exactly that many digits, of a number up to "most". */
static bool
take_number(GfYsonText *text, size_t digits, int most, int *value)
{
	if (text->length < digits)
		return false;
	*value = 0;
	for (size_t i = 0; i < digits; i++)
	{
		if (text->bytes[i] < '0' || text->bytes[i] > '9')
			return false;
		*value = *value * 10 + (text->bytes[i] - '0');
	}
	text->bytes += digits;
	text->length -= digits;
	return *value <= most;
}

static bool
take_date(GfYsonText *text, Timestamp *midnight)
{
	int year;
	int month;
	int day;

	if (!take_number(text, 4, LAST_YEAR, &year) || !take(text, '-') ||
	    !take_number(text, 2, MONTHS_PER_YEAR, &month) || !take(text, '-') || month == 0 ||
	    !take_number(text, 2, day_tab[isleap(year)][month - 1], &day) || day == 0)
		return false;
	*midnight = (date2j(year, month, day) - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY;
	return true;
}

/* Digits past the microseconds are cut, so that a value stays within its partition. */
static int64
take_fraction(GfYsonText *text)
{
	int64 microseconds = 0;
	int digit;

	for (int64 unit = USECS_PER_SEC / 10; take_number(text, 1, 9, &digit); unit /= 10)
		microseconds += digit * unit;
	return microseconds;
}

static bool
take_time(GfYsonText *text, int64 *microseconds)
{
	int hour;
	int minute;
	int second = 0;

	if (!take_number(text, 2, HOURS_PER_DAY - 1, &hour) || !take(text, ':') ||
	    !take_number(text, 2, MINS_PER_HOUR - 1, &minute) ||
	    (take(text, ':') && !take_number(text, 2, SECS_PER_MINUTE - 1, &second)))
		return false;
	*microseconds = hour * USECS_PER_HOUR + minute * USECS_PER_MINUTE + second * USECS_PER_SEC;
	if (take(text, '.'))
		*microseconds += take_fraction(text);
	return true;
}

static bool
take_zone(GfYsonText *text, int64 *offset)
{
	int sign = take(text, '+') ? 1 : take(text, '-') ? -1 : 0;
	int hours;
	int minutes = 0;

	if (sign == 0)
		return text->length == 0 || take(text, 'Z');
	if (!take_number(text, 2, HOURS_PER_DAY - 1, &hours))
		return false;
	if ((take(text, ':') || text->length > 0) && !take_number(text, 2, MINS_PER_HOUR - 1, &minutes))
		return false;
	*offset = sign * (hours * USECS_PER_HOUR + minutes * USECS_PER_MINUTE);
	return true;
}

bool
gf_yt_parse_timestamp(GfYsonText text, Timestamp *result)
{
	int64 time = 0;
	int64 offset = 0;

	if (!take_date(&text, result))
		return false;
	if ((take(&text, 'T') || take(&text, ' ')) &&
	    !(take_time(&text, &time) && take_zone(&text, &offset)))
		return false;
	*result += time - offset;
	return text.length == 0;
}

bool
gf_yt_parse_time(GfYsonText text, int64 *microseconds)
{
	return take_time(&text, microseconds) && text.length == 0;
}

static char *
put_number(char *out, int value, int digits, char after)
{
	for (int i = digits - 1; i >= 0; i--, value /= 10)
		out[i] = (char) ('0' + value % 10);
	out[digits] = after;
	return out + digits + 1;
}

int
gf_yt_format_time(char *out, int64 microseconds)
{
	int seconds = (int) (microseconds / USECS_PER_SEC);
	char *end = put_number(out, seconds / SECS_PER_HOUR, 2, ':');

	end = put_number(end, seconds / SECS_PER_MINUTE % MINS_PER_HOUR, 2, ':');
	end = put_number(end, seconds % SECS_PER_MINUTE, 2, '.');
	end = put_number(end, (int) (microseconds % USECS_PER_SEC), FRACTION_DIGITS, '0');
	while (end[-1] == '0')
		end--;
	return (int) (end - out) - (end[-1] == '.');
}

int
gf_yt_format_timestamp(char *out, Timestamp value, char separator)
{
	int64 days = value / USECS_PER_DAY - (value % USECS_PER_DAY < 0);
	int64 julian = days + POSTGRES_EPOCH_JDATE;
	int year;
	int month;
	int day;

	if (julian < 0)
		return 0;
	j2date((int) julian, &year, &month, &day);
	if (year < 1 || year > LAST_YEAR)
		return 0;

	char *time =
		put_number(put_number(put_number(out, year, 4, '-'), month, 2, '-'), day, 2, separator);

	return (int) (time - out) + gf_yt_format_time(time, value - days * USECS_PER_DAY);
}
