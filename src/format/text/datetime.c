/*
 * Parses dates and timestamps, in the spelling of Hive or by the patterns that a table gives.
 */
#include "postgres.h"

#include "common/int.h"
#include "utils/datetime.h"

#include "format/text/datetime.h"

#define EPOCH_MILLIS "millis"
#define LETTERS "yuMdHmsS"
#define MAX_FRACTION_DIGITS 9

typedef struct Moment
{
	int64 year;
	int64 month;
	int64 day;
	int64 hour;
	int64 minute;
	int64 second;
	int64 micros;
} Moment;

/* Reads up to "most" digits, and returns how many there were. */
static int
read_number(GfBytes *text, int most, int64 *number)
{
	int digits = 0;

	for (*number = 0; digits < most && text->next < text->end && isdigit((uint8) *text->next);
	     digits++)
		*number = *number * 10 + (*text->next++ - '0');
	return digits;
}

static bool
read_fraction(GfBytes *text, int most, int64 *micros)
{
	int digits = read_number(text, Min(most, MAX_FRACTION_DIGITS), micros);

	for (int i = digits; i < MAX_FRACTION_DIGITS; i++)
		*micros *= 10;
	*micros /= 1000;
	return digits > 0;
}

static bool
read_month_name(GfBytes *text, int64 *month)
{
	for (int i = 0; i < MONTHS_PER_YEAR && gf_bytes_left(*text) >= 3; i++)
	{
		if (pg_strncasecmp(text->next, months[i], 3) != 0)
			continue;
		text->next += 3;
		*month = i + 1;
		return true;
	}
	return false;
}

static bool
to_micros(const Moment *moment, int64 *micros)
{
	int64 days;

	if (moment->month < 1 || moment->month > MONTHS_PER_YEAR || moment->day < 1 ||
	    moment->day > day_tab[isleap(moment->year)][moment->month - 1] ||
	    moment->hour >= HOURS_PER_DAY || moment->minute >= MINS_PER_HOUR ||
	    moment->second >= SECS_PER_MINUTE)
		return false;
	days = date2j((int) moment->year, (int) moment->month, (int) moment->day) - UNIX_EPOCH_JDATE;
	*micros = days * USECS_PER_DAY + moment->hour * USECS_PER_HOUR +
	          moment->minute * USECS_PER_MINUTE + moment->second * USECS_PER_SEC + moment->micros;
	return true;
}

static bool
read_time(GfBytes *text, Moment *moment)
{
	return read_number(text, 2, &moment->hour) && gf_bytes_accept(text, ':') &&
	       read_number(text, 2, &moment->minute) && gf_bytes_accept(text, ':') &&
	       read_number(text, 2, &moment->second) &&
	       (!gf_bytes_accept(text, '.') ||
	        read_fraction(text, MAX_FRACTION_DIGITS, &moment->micros));
}

bool
gf_text_timestamp(GfBytes text, int64 *micros)
{
	Moment moment = {0};

	if (read_number(&text, 4, &moment.year) != 4 || !gf_bytes_accept(&text, '-') ||
	    !read_number(&text, 2, &moment.month) || !gf_bytes_accept(&text, '-') ||
	    !read_number(&text, 2, &moment.day))
		return false;
	if ((gf_bytes_accept(&text, ' ') || gf_bytes_accept(&text, 'T')) && !read_time(&text, &moment))
		return false;
	return text.next == text.end && to_micros(&moment, micros);
}

static bool
read_epoch_millis(GfBytes text, int64 *micros)
{
	bool negative = gf_bytes_accept(&text, '-');
	int64 ignored;
	int64 millis;

	if (!read_number(&text, 18, &millis) ||
	    (gf_bytes_accept(&text, '.') && !read_number(&text, 18, &ignored)))
		return false;
	return text.next == text.end && !pg_mul_s64_overflow(millis, negative ? -1000 : 1000, micros);
}

/* Reads what a run of one letter stands for. */
static bool
read_part(GfBytes *text, char letter, int count, Moment *moment)
{
	switch (letter)
	{
		case 'M':
			return count == 3 ? read_month_name(text, &moment->month)
			                  : read_number(text, 2, &moment->month) > 0;
		case 'd':
			return read_number(text, 2, &moment->day) > 0;
		case 'H':
			return read_number(text, 2, &moment->hour) > 0;
		case 'm':
			return read_number(text, 2, &moment->minute) > 0;
		case 's':
			return read_number(text, 2, &moment->second) > 0;
		case 'S':
			return read_fraction(text, count, &moment->micros);
		default:
			return read_number(text, 4, &moment->year) == 4;
	}
}

static int
run_length(const char *pattern)
{
	return (int) strspn(pattern, (char[]){*pattern, '\0'});
}

bool
gf_text_timestamp_as(const char *pattern, GfBytes text, int64 *micros)
{
	Moment moment = {.year = 1970, .month = 1, .day = 1};
	bool quoted = false;

	if (pg_strcasecmp(pattern, EPOCH_MILLIS) == 0)
		return read_epoch_millis(text, micros);
	while (*pattern != '\0')
	{
		bool is_part = !quoted && strchr(LETTERS, *pattern) != NULL;
		int count = is_part ? run_length(pattern) : 1;

		if (*pattern == '\'')
			quoted = !quoted;
		else if (is_part ? !read_part(&text, *pattern, count, &moment)
		                 : !gf_bytes_accept(&text, *pattern))
			return false;
		pattern += count;
	}
	return text.next == text.end && to_micros(&moment, micros);
}

/* Zones would need the zone of Hive's server, and a year of two digits its century. */
bool
gf_text_pattern_is_known(const char *pattern)
{
	bool quoted = false;

	if (pg_strcasecmp(pattern, EPOCH_MILLIS) == 0)
		return true;
	for (int count; *pattern != '\0'; pattern += count)
	{
		count = *pattern == '\'' ? 1 : run_length(pattern);
		quoted ^= *pattern == '\'';
		if (quoted || !(isalpha((uint8) *pattern) || *pattern == '['))
			continue;
		if (strchr(LETTERS, *pattern) == NULL || (*pattern == 'M' && count > 3) ||
		    (strchr("yu", *pattern) != NULL && count == 2))
			return false;
	}
	return true;
}
