/*
 * Decodes the fields of the gateway's JSON rows.
 */
#include "postgres.h"

#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "flink/table.h"
#include "source/dialect.h"
#include "source/value.h"

static Datum
from_text(const char *text, Oid type)
{
	Oid input;
	Oid parameter;

	getTypeInputInfo(type, &input, &parameter);
	return OidInputFunctionCall(input, unconstify(char *, text), parameter, -1);
}

/*
 * Java signs a year outside 0 to 9999, and counts 1 BC as 0. Digits past the microsecond are
 * dropped, as the lake's scanner drops them.
 */
static Datum
from_iso(const char *text, Oid type)
{
	char *rest;
	long year = strtol(text, &rest, 10);
	const char *point = strchr(rest, '.');
	size_t length = strcspn(rest, "Z");

	if (point != NULL)
		length = Min(length, (size_t) (point - rest) + strlen(".999999"));
	year = Max(year, -PG_INT32_MAX);
	return from_text(psprintf("%04ld%.*s%s%s", year > 0 ? year : 1 - year, (int) length, rest,
	                          type == TIMESTAMPTZOID ? "+00" : "", year > 0 ? "" : " BC"),
	                 type);
}

static bool
decode_array(const json_t *field, Oid element_type, Datum *value)
{
	ArrayBuildState *array = initArrayResult(element_type, CurrentMemoryContext, false);
	const json_t *element;
	size_t i;

	json_array_foreach (field, i, element)
	{
		Datum item = 0;

		if (!json_is_null(element) && !gf_flink_decode(element, element_type, &item))
			return false;
		accumArrayResult(array, item, json_is_null(element), element_type, CurrentMemoryContext);
	}
	*value = makeArrayResult(array, CurrentMemoryContext);
	return true;
}

static Datum
decode_string(const json_t *field, Oid type)
{
	Datum string = gf_text_from_utf8(json_string_value(field), json_string_length(field));
	int set = gf_type_set(type);

	if (set & GF_STRINGS)
		return string;
	if (set == GF_BYTEA)
		return DirectFunctionCall2(binary_decode, string, CStringGetTextDatum("base64"));
	return (set & GF_MOMENTS ? from_iso : from_text)(TextDatumGetCString(string), type);
}

bool
gf_flink_decode(const json_t *field, Oid type, Datum *value)
{
	if (json_is_array(field) && OidIsValid(get_element_type(type)))
		return decode_array(field, get_element_type(type), value);
	if (json_is_string(field))
		*value = decode_string(field, type);
	else if (json_is_boolean(field) && type == BOOLOID)
		*value = BoolGetDatum(json_is_true(field));
	else if (json_is_integer(field) && gf_type_is_integer(type) &&
	         gf_integer_fits(json_integer_value(field), type))
		*value = Int64GetDatum(json_integer_value(field));
	else
		return false;
	return true;
}
