/*
 * Names partitions as the Flink connector does, and prunes them.
 */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/date.h"
#include "utils/datetime.h"

#include "ytsaurus/partition.h"
#include "ytsaurus/time_text.h"

#define DAYS_IN_WEEK 7

const char *const gf_yt_scale_names[] = {"hour",        "hour_t", "day",        "week", "month",
                                         "short_month", "year",   "short_year", NULL};

/* A name is the start of its period's first timestamp, cut at this length. */
static const int name_lengths[] = {
	[GF_YT_HOUR] = GF_YT_SECONDS_LENGTH, [GF_YT_HOUR_T] = GF_YT_SECONDS_LENGTH,
	[GF_YT_DAY] = GF_YT_DATE_LENGTH,     [GF_YT_WEEK] = GF_YT_DATE_LENGTH,
	[GF_YT_MONTH] = GF_YT_DATE_LENGTH,   [GF_YT_SHORT_MONTH] = sizeof("2024-05") - 1,
	[GF_YT_YEAR] = GF_YT_DATE_LENGTH,    [GF_YT_SHORT_YEAR] = sizeof("2024") - 1,
};

Timestamp
gf_yt_instant(Oid type, Datum value)
{
	int overflow;

	return type == DATEOID ? date2timestamp_opt_overflow(DatumGetDateADT(value), &overflow)
	                       : DatumGetTimestamp(value);
}

/* A month of 13 is January of the next year. */
static Timestamp
first_of(int year, int month)
{
	int julian = month > MONTHS_PER_YEAR ? date2j(year + 1, 1, 1) : date2j(year, month, 1);

	return (julian - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY;
}

static GfYtPeriod
fixed_period(Timestamp instant, int64 length)
{
	Timestamp origin = first_of(1, 1); /* a Monday */
	Timestamp start = instant - (instant - origin) % length;

	return (GfYtPeriod){start, start + length};
}

bool
gf_yt_period_of(GfYtScale scale, Timestamp instant, GfYtPeriod *period)
{
	int year;
	int month;
	int day;

	if (instant < first_of(1, 1) || instant >= first_of(10000, 1))
		return false;
	*period = fixed_period(instant, scale <= GF_YT_HOUR_T ? USECS_PER_HOUR
	                                : scale == GF_YT_WEEK ? DAYS_IN_WEEK * USECS_PER_DAY
	                                                      : USECS_PER_DAY);
	j2date((int) (period->start / USECS_PER_DAY) + POSTGRES_EPOCH_JDATE, &year, &month, &day);
	if (scale >= GF_YT_YEAR)
		*period = (GfYtPeriod){first_of(year, 1), first_of(year + 1, 1)};
	else if (scale >= GF_YT_MONTH)
		*period = (GfYtPeriod){first_of(year, month), first_of(year, month + 1)};
	return true;
}

char *
gf_yt_partition_name(GfYtScale scale, Timestamp start)
{
	char text[GF_YT_MAX_TIME_TEXT];

	return pnstrdup(text, Min(gf_yt_format_timestamp(text, start, scale == GF_YT_HOUR ? ' ' : 'T'),
	                          name_lengths[scale]));
}

static bool
parse_name(GfYtScale scale, const char *name, Timestamp *start)
{
	char text[] = "0001-01-01 00:00:00";

	if (strlen(name) != (size_t) name_lengths[scale])
		return false;
	memcpy(text, name, name_lengths[scale]);
	return gf_yt_parse_timestamp(GF_YSON_LITERAL(text), start);
}

bool
gf_yt_is_partition_name(GfYtScale scale, const char *name)
{
	Timestamp start;

	if (scale != GF_YT_NO_SCALE)
		return parse_name(scale, name, &start);
	for (int each = 0; each < GF_YT_NO_SCALE; each++)
		if (parse_name(each, name, &start))
			return true;
	return false;
}

static bool
compares_key(const GfColumn *key, const GfExpr *condition)
{
	if (condition->op < GF_OP_EQ || condition->op > GF_OP_IN || condition->op == GF_OP_NE)
		return false;

	const GfExpr *left = linitial(condition->args);
	const GfExpr *right = lsecond(condition->args);

	return left->op == GF_OP_COLUMN && left->column->attnum == key->attnum &&
	       right->op == GF_OP_VALUE;
}

bool
gf_yt_can_prune(const GfColumn *key, const GfExpr *condition)
{
	ListCell *cell;

	check_stack_depth();
	if (condition->op != GF_OP_AND && condition->op != GF_OP_OR)
		return compares_key(key, condition);
	foreach (cell, condition->args)
		if (gf_yt_can_prune(key, lfirst(cell)))
			return true;
	return false;
}

static bool
may_compare(GfYtPeriod period, GfOp op, Timestamp value)
{
	if (op == GF_OP_LT || op == GF_OP_LE)
		return period.start + (op == GF_OP_LT) <= value;
	if (op == GF_OP_GT || op == GF_OP_GE)
		return period.end - (op == GF_OP_GT) > value;
	return period.start <= value && value < period.end;
}

static bool
may_be_among(GfYtPeriod period, Oid type, Datum array)
{
	ArrayIterator iterator = array_create_iterator(DatumGetArrayTypeP(array), 0, NULL);
	bool found = false;
	Datum value;
	bool isnull;

	while (!found && array_iterate(iterator, &value, &isnull))
		found = !isnull && may_compare(period, GF_OP_EQ, gf_yt_instant(type, value));
	array_free_iterator(iterator);
	return found;
}

static bool
may_match(GfYtPeriod period, const GfColumn *key, const GfExpr *condition)
{
	ListCell *cell;

	check_stack_depth();
	if (condition->op == GF_OP_AND || condition->op == GF_OP_OR)
	{
		bool decisive = condition->op == GF_OP_OR;

		foreach (cell, condition->args)
			if (may_match(period, key, lfirst(cell)) == decisive)
				return decisive;
		return !decisive;
	}
	if (!compares_key(key, condition))
		return true;

	const GfExpr *value = lsecond(condition->args);

	if (!value->known || value->isnull)
		return !value->known;
	if (condition->op == GF_OP_IN)
		return may_be_among(period, key->type, value->value);
	return may_compare(period, condition->op, gf_yt_instant(key->type, value->value));
}

/* A name that begins no period was not made with this scale, so what it holds is unknown. */
bool
gf_yt_partition_may_match(GfYtScale scale, const char *name, const GfColumn *key, List *conditions)
{
	GfExpr all = {.op = GF_OP_AND, .args = conditions};
	Timestamp start;
	GfYtPeriod period;

	return !parse_name(scale, name, &start) || !gf_yt_period_of(scale, start, &period) ||
	       period.start != start || may_match(period, key, &all);
}
