/*
 * Finds the values that MySQL would alter without an error even in its strict mode.
 */
#include "postgres.h"

#include <math.h>

#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/jsonb.h"
#include "utils/timestamp.h"

#include "database/mysql/family.h"
#include "source/value.h"

#include "compat.h"

#define MAX_TIME ((838 * SECS_PER_HOUR + 59 * SECS_PER_MINUTE + 59) * USECS_PER_SEC)

static const char *
check_float(const GfMysqlColumn *column, double value, bool is_real)
{
	double power;
	double rounded;

	if (column->scale < 0)
		return NULL;
	power = pow(10, column->scale);
	rounded = rint(value * power) / power;
	if (is_real ? (float) rounded != (float) value : rounded != value)
		return psprintf("It would be rounded to %d digits after the point.", column->scale);
	return NULL;
}

static int
label_position(const GfMysqlColumn *column, const char *label, size_t length)
{
	ListCell *cell;

	foreach (cell, column->labels)
		if (strlen(lfirst(cell)) == length && memcmp(lfirst(cell), label, length) == 0)
			return foreach_current_index(cell);
	return -1;
}

/* MySQL would take another case, a position or another order, and store its own spelling. */
static const char *
check_labels(const GfMysqlColumn *column, const char *text)
{
	int previous = -1;

	if (column->kind == GF_MYSQL_KIND_ENUM)
		return label_position(column, text, strlen(text)) < 0 ? "It is not a label of the ENUM."
		                                                      : NULL;
	for (bool more = *text != '\0'; more;)
	{
		size_t length = strcspn(text, ",");
		int position = label_position(column, text, length);

		if (position <= previous)
			return "It is not a list of the SET's labels in their declared order.";
		previous = position;
		more = text[length] == ',';
		text += length + 1;
	}
	return NULL;
}

static const char *
check_interval(const GfColumn *column, const Interval *interval)
{
	int128 length = interval->time + (int128) interval->day * USECS_PER_DAY;
	int64 unit = (int64) pow(10, MAX_INTERVAL_PRECISION - gf_remote_column(column)->typmod);

	if (interval->month != 0 || length > MAX_TIME || length < -MAX_TIME)
		return "A TIME holds up to 838:59:59.";
	return length % unit != 0 ? "Its fraction of a second would be lost." : NULL;
}

/* MySQL's JSON holds 64-bit integers and doubles. */
static bool
fits_json_number(Datum value)
{
	int128 whole;
	char *shortest;

	if (strchr(gf_text_form(NUMERICOID, value), '.') == NULL &&
	    gf_numeric_to_scaled(value, 0, &whole) && whole >= PG_INT64_MIN && whole <= PG_UINT64_MAX)
		return true;
	shortest = float8out_internal(DatumGetFloat8(DirectFunctionCall1(numeric_float8, value)));
	return DatumGetBool(DirectFunctionCall2(
		numeric_eq, value,
		DirectFunctionCall3(numeric_in, CStringGetDatum(shortest), InvalidOid, Int32GetDatum(-1))));
}

static const char *
check_json(Jsonb *json)
{
	JsonbIterator *iterator = JsonbIteratorInit(&json->root);
	JsonbIteratorToken token;
	JsonbValue value;

	while ((token = JsonbIteratorNext(&iterator, &value, false)) != WJB_DONE)
		if ((token == WJB_VALUE || token == WJB_ELEM) && value.type == jbvNumeric &&
		    !fits_json_number(PointerGetDatum(value.val.numeric)))
			return "One of its numbers would be rounded to a double.";
	return NULL;
}

static const char *
check_padding(const GfColumn *column, const GfMysqlColumn *remote, Datum value)
{
	const bytea *bytes = DatumGetByteaPP(value);
	int64 length = (int64) VARSIZE_ANY_EXHDR(bytes);

	if (remote->kind == GF_MYSQL_KIND_BINARY)
		return length < remote->length ? "It would be padded with zero bytes." : NULL;
	if (column->type == BPCHAROID || length == 0 || VARDATA_ANY(bytes)[length - 1] != ' ')
		return NULL;
	return remote->kind == GF_MYSQL_KIND_CHAR || length > remote->length
			   ? "Its spaces at the end would be cut off."
			   : NULL;
}

static const char *
problem_with(const GfColumn *column, Datum value)
{
	const GfMysqlColumn *remote = column->remote;

	switch (remote->kind)
	{
		case GF_MYSQL_KIND_FLOAT:
			return column->type == FLOAT4OID ? check_float(remote, DatumGetFloat4(value), true)
			                                 : check_float(remote, DatumGetFloat8(value), false);
		case GF_MYSQL_KIND_CHAR:
		case GF_MYSQL_KIND_TEXT:
		case GF_MYSQL_KIND_BINARY:
			return check_padding(column, remote, value);
		case GF_MYSQL_KIND_ENUM:
		case GF_MYSQL_KIND_SET:
			return check_labels(remote, TextDatumGetCString(value));
		case GF_MYSQL_KIND_TIME:
			return column->type == INTERVALOID ? check_interval(column, DatumGetIntervalP(value))
			                                   : NULL;
		case GF_MYSQL_KIND_YEAR:
			return DatumGetInt16(value) != 0 && DatumGetInt16(value) < 1901
					   ? "A YEAR is 0 or from 1901 to 2155."
					   : NULL;
		case GF_MYSQL_KIND_BIT:
			return gf_type_is_integer(column->type) && DatumGetInt64(value) < 0
					   ? "A BIT holds no negative number."
					   : NULL;
		case GF_MYSQL_KIND_JSON:
			return check_json(DatumGetJsonbP(value));
		default:
			return NULL;
	}
}

const char *
gf_mysql_check_value(const GfColumn *column, Datum value)
{
	const char *problem = gf_check_standard_value(column, value);

	return problem ? problem : problem_with(column, value);
}
