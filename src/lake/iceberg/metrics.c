/*
 * Turns a written file's statistics into counts and bounds, as write.metadata.metrics.* asks.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "lake/iceberg/metrics.h"
#include "lake/iceberg/value.h"

/* A mode is one of these, or the length to which bounds are cut. */
#define MODE_NONE (-1)
#define MODE_COUNTS 0
#define MODE_FULL PG_INT32_MAX

#define DEFAULT_LENGTH 16
#define DEFAULT_MEASURED_COLUMNS 100

#define LAST_CHARACTER 0x10FFFF
#define FIRST_SURROGATE 0xD800
#define AFTER_SURROGATES 0xE000

static int32
parse_mode(const char *text, int32 absent)
{
	long length;

	if (text == NULL)
		return absent;
	if (pg_strcasecmp(text, "none") == 0)
		return MODE_NONE;
	if (pg_strcasecmp(text, "counts") == 0)
		return MODE_COUNTS;
	if (pg_strcasecmp(text, "full") == 0)
		return MODE_FULL;
	if (pg_strncasecmp(text, "truncate(", strlen("truncate(")) != 0)
		return absent;
	length = strtol(text + strlen("truncate("), NULL, 10);
	return length > 0 && length < MODE_FULL ? (int32) length : absent;
}

static int32
mode_of(const GfIcebergMetadata *metadata, const GfField *column, int position)
{
	int64 measured = gf_iceberg_number_property(
		metadata, "write.metadata.metrics.max-inferred-column-defaults", DEFAULT_MEASURED_COLUMNS);
	int32 usual = parse_mode(gf_iceberg_property(metadata, "write.metadata.metrics.default", NULL),
	                         position < measured ? DEFAULT_LENGTH : MODE_NONE);

	return parse_mode(
		gf_iceberg_property(metadata, psprintf("write.metadata.metrics.column.%s", column->name),
		                    NULL),
		usual);
}

/* The least text that is above all that start with this one, and no longer. False if none is. */
static bool
pass_text(GfScalar *bound)
{
	unsigned char *data = palloc0(bound->bytes.length + MAX_MULTIBYTE_CHAR_LEN);

	memcpy(data, bound->bytes.data, bound->bytes.length);
	for (int32 i = bound->bytes.length - 1; i >= 0; i--)
	{
		pg_wchar next = (data[i] & 0xC0) != 0x80 ? utf8_to_unicode(data + i) + 1 : PG_UINT32_MAX;

		if (next > LAST_CHARACTER)
			continue;
		unicode_to_utf8(next == FIRST_SURROGATE ? AFTER_SURROGATES : next, data + i);
		*bound = (GfScalar){.bytes = {(char *) data, i + pg_utf_mblen(data + i)}};
		return true;
	}
	return false;
}

static GfScalar
shortened(const GfField *field, GfScalar bound, int32 length, bool is_upper)
{
	GfTransform cut = {GF_TRANSFORM_TRUNCATE, .width = length, .source = field};
	GfScalar prefix;

	if (field->kind != GF_KIND_STRING && (field->kind != GF_KIND_BINARY || field->precision > 0))
		return gf_iceberg_bound_bytes(field, bound, is_upper);
	prefix = gf_transform_apply(&cut, &bound);
	if (is_upper && prefix.bytes.length < bound.bytes.length)
		prefix.isnull =
			!(field->kind == GF_KIND_STRING ? pass_text(&prefix) : gf_pass_extensions(&prefix));
	return prefix;
}

GfScalar
gf_iceberg_bound_bytes(const GfField *field, GfScalar bound, bool is_upper)
{
	if (gf_kind_is_real(field->kind) && bound.real == 0)
		bound.real = is_upper ? 0.0 : -0.0;
	return gf_iceberg_value_bytes(field, &bound);
}

bool
gf_iceberg_bounds_are_safe(const GfField *field, const GfScalar *min, const GfScalar *max)
{
	return field->kind != GF_KIND_UUID || gf_scalar_compare(field->kind, min, max) == 0;
}

static List *
add_measures(List *list, const GfField *field, const GfColumnSummary *column, int64 rows,
             int32 mode)
{
	GfIcebergMeasures *measures;

	if (mode == MODE_NONE || gf_kind_is_nested(field->kind))
		return list;

	measures = palloc(sizeof(GfIcebergMeasures));
	measures->id = field->id;
	for (int i = 0; i < GF_ICEBERG_METRICS; i++)
		measures->values[i].isnull = true;
	measures->values[GF_ICEBERG_VALUE_COUNTS] = (GfScalar){.integer = rows};
	measures->values[GF_ICEBERG_NULL_COUNTS] = (GfScalar){.integer = column->nulls};
	if (gf_kind_is_real(field->kind))
		measures->values[GF_ICEBERG_NAN_COUNTS] = (GfScalar){.integer = column->nans};
	if (mode != MODE_COUNTS && column->has_bounds &&
	    gf_iceberg_bounds_are_safe(field, &column->min, &column->max))
	{
		measures->values[GF_ICEBERG_LOWER_BOUNDS] = shortened(field, column->min, mode, false);
		measures->values[GF_ICEBERG_UPPER_BOUNDS] = shortened(field, column->max, mode, true);
	}
	return lappend(list, measures);
}

List *
gf_iceberg_measure(const GfIcebergMetadata *metadata, const GfField *schema,
                   const GfColumnSummary *columns, int64 rows)
{
	List *list = NIL;

	for (int i = 0; i < list_length(schema->children); i++)
		list = add_measures(list, gf_field_child(schema, i), &columns[i], rows,
		                    mode_of(metadata, gf_field_child(schema, i), i));
	return list;
}

List *
gf_iceberg_measure_fully(const GfField *schema, const GfColumnSummary *columns, int64 rows)
{
	List *list = NIL;

	for (int i = 0; i < list_length(schema->children); i++)
		list = add_measures(list, gf_field_child(schema, i), &columns[i], rows, MODE_FULL);
	return list;
}
