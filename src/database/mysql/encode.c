/*
 * Parameters in MySQL's binary form.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "database/mysql/family.h"
#include "source/value.h"

#include "compat.h"

#define UNSIGNED_PARAMETER 0x8000

static inline void
put(StringInfo out, uint64 value, int length)
{
	char *bytes;

	if (out->len + length >= out->maxlen)
		enlargeStringInfo(out, length);
	bytes = out->data + out->len;
	out->len += length;
	for (int i = 0; i < length; i++)
		bytes[i] = (char) (value >> (8 * i));
}

static void
put_string(StringInfo out, const char *bytes, size_t length)
{
	if (length < 0xfb)
		put(out, length, 1);
	else
	{
		put(out, 0xfe, 1);
		put(out, length, 8);
	}
	appendBinaryStringInfoNT(out, bytes, (int) length);
}

static void
put_text(StringInfo out, Datum text)
{
	size_t length;
	const char *bytes = gf_text_to_utf8(text, &length);

	put_string(out, bytes, length);
}

static void
put_date(StringInfo out, int64 days, int length)
{
	int year;
	int month;
	int day;

	j2date((int) (days + POSTGRES_EPOCH_JDATE), &year, &month, &day);
	put(out, length, 1);
	put(out, year, 2);
	put(out, month, 1);
	put(out, day, 1);
}

static void
put_timestamp(StringInfo out, Timestamp timestamp)
{
	int64 days = timestamp / USECS_PER_DAY - (timestamp % USECS_PER_DAY < 0);
	int64 time = timestamp - days * USECS_PER_DAY;

	put_date(out, days, 11);
	put(out, time / USECS_PER_HOUR, 1);
	put(out, time / USECS_PER_MINUTE % MINS_PER_HOUR, 1);
	put(out, time / USECS_PER_SEC % SECS_PER_MINUTE, 1);
	put(out, time % USECS_PER_SEC, 4);
}

static void
put_duration(StringInfo out, int64 microseconds)
{
	int64 length = microseconds < 0 ? -microseconds : microseconds;
	char *text =
		psprintf("%s%d:%02d:%02d.%06d", microseconds < 0 ? "-" : "",
		         (int) (length / USECS_PER_HOUR), (int) (length / USECS_PER_MINUTE % MINS_PER_HOUR),
		         (int) (length / USECS_PER_SEC % SECS_PER_MINUTE), (int) (length % USECS_PER_SEC));

	put_string(out, text, strlen(text));
}

static int
code_of(Oid type)
{
	switch (type)
	{
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return GF_MYSQL_LONGLONG;
		case BITOID:
			return GF_MYSQL_LONGLONG | UNSIGNED_PARAMETER;
		case FLOAT4OID:
		case FLOAT8OID:
			return GF_MYSQL_DOUBLE;
		case NUMERICOID:
			return GF_MYSQL_DECIMAL;
		case BYTEAOID:
			return GF_MYSQL_BLOB;
		case DATEOID:
			return GF_MYSQL_DATE;
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return GF_MYSQL_DATETIME;
		default:
			return GF_MYSQL_STRING;
	}
}

static void
put_value(StringInfo out, const GfParameter *parameter)
{
	Datum value = parameter->value;
	const char *digits;
	bytea *bytes;

	switch (parameter->type)
	{
		case BOOLOID:
			put(out, DatumGetBool(value), 8);
			break;
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case FLOAT8OID:
			put(out, DatumGetInt64(value), 8);
			break;
		case FLOAT4OID:
			put(out, DatumGetInt64(Float8GetDatum(DatumGetFloat4(value))), 8);
			break;
		case BITOID:
			put(out, DatumGetInt64(DirectFunctionCall1(bittoint8, value)), 8);
			break;
		case NUMERICOID:
			digits = DatumGetCString(DirectFunctionCall1(numeric_out, value));
			put_string(out, digits, strlen(digits));
			break;
		case TEXTOID:
		case VARCHAROID:
			put_text(out, value);
			break;
		case BPCHAROID:
			put_text(out, DirectFunctionCall1(rtrim1, value));
			break;
		case BYTEAOID:
			bytes = DatumGetByteaPP(value);
			put_string(out, VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
			break;
		case DATEOID:
			put_date(out, DatumGetDateADT(value), 4);
			break;
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			put_timestamp(out, DatumGetTimestamp(value));
			break;
		case TIMEOID:
			put_duration(out, DatumGetTimeADT(value));
			break;
		case INTERVALOID:
			put_duration(out, DatumGetIntervalP(value)->time +
			                      DatumGetIntervalP(value)->day * USECS_PER_DAY);
			break;
		default:
			put_text(out, CStringGetTextDatum(gf_text_form(parameter->type, value)));
	}
}

void
gf_mysql_encode_parameters(StringInfo out, List *parameters)
{
	int nulls = out->len;
	ListCell *cell;

	if (parameters == NIL)
		return;
	for (int i = 0; i < list_length(parameters); i += 8)
		put(out, 0, 1);
	put(out, true, 1); /* the types follow */
	foreach (cell, parameters)
		put(out, code_of(((GfParameter *) lfirst(cell))->type), 2);
	foreach (cell, parameters)
	{
		const GfParameter *parameter = lfirst(cell);
		int i = foreach_current_index(cell);

		if (parameter->isnull)
			((uint8 *) out->data)[nulls + i / 8] |= 1 << (i % 8);
		else
			put_value(out, parameter);
	}
}
