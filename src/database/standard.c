/*
 * The values of PostgreSQL that standard SQL, and so every other database, lacks.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type_d.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/numeric.h"

#include "database/product.h"

#define NOT_FINITE "It has no infinity and no NaN."

static const char *
check_day(int64 day)
{
	day += POSTGRES_EPOCH_JDATE;
	return day < date2j(1, 1, 1) || day > date2j(9999, 12, 31) ? "Its years run from 1 to 9999."
	                                                           : NULL;
}

const char *
gf_check_standard_value(const GfColumn *column, Datum value)
{
	switch (column->type)
	{
		case FLOAT4OID:
			return isfinite(DatumGetFloat4(value)) ? NULL : NOT_FINITE;
		case FLOAT8OID:
			return isfinite(DatumGetFloat8(value)) ? NULL : NOT_FINITE;
		case NUMERICOID:
			return numeric_is_nan(DatumGetNumeric(value)) || numeric_is_inf(DatumGetNumeric(value))
					   ? NOT_FINITE
					   : NULL;
		case DATEOID:
			return check_day(DatumGetDateADT(value));
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return check_day(DatumGetTimestamp(value) / USECS_PER_DAY -
			                 (DatumGetTimestamp(value) % USECS_PER_DAY < 0));
		default:
			return NULL;
	}
}
