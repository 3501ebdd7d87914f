/*
 * Chooses codecs, and converts lists to and from arrays.
 */
#include "postgres.h"

#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "source/option.h"
#include "source/value.h"
#include "ytsaurus/codec.h"
#include "ytsaurus/options.h"

void
gf_yt_mismatch(const GfYtCodec *codec, const GfYsonReader *reader)
{
	const char *found = gf_yson_token_name(reader->token);

	if (codec->remote != gf_yt_untyped(BYTEAOID) && codec->remote->kind != GF_YT_ANY)
		gf_table_changed(codec->table, psprintf("YTsaurus sent %s for a value of type %s.", found,
		                                        codec->remote->name));
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
	        errmsg("cannot read %s as type %s", found, format_type_be(codec->type)),
	        errhint("Declare the column as jsonb, which takes any value."));
}

int
gf_yt_encode_null(const GfYtCodec *codec, StringInfo out)
{
	appendStringInfoCharMacro(out, GF_YSON_ENTITY);
	return codec->remote->nullable ? GF_YT_FITS : ERRCODE_NOT_NULL_VIOLATION;
}

static Datum
decode_array(const GfYtCodec *codec, GfYsonReader *reader)
{
	const GfYtCodec *element = linitial(codec->items);
	int capacity = 16;
	int count = 0;
	int first = 1;
	Datum *values = palloc(capacity * sizeof(Datum));
	bool *nulls = palloc(capacity * sizeof(bool));

	gf_yt_expect(codec, reader, GF_YSON_LIST);
	for (; gf_yson_next_item(reader, GF_YSON_LIST_END); count++)
	{
		if (count == capacity)
		{
			capacity *= 2;
			values = repalloc(values, capacity * sizeof(Datum));
			nulls = repalloc(nulls, capacity * sizeof(bool));
		}
		nulls[count] = reader->token == GF_YSON_ENTITY;
		values[count] = nulls[count] ? (Datum) 0 : element->decode(element, reader);
	}
	return PointerGetDatum(construct_md_array(values, nulls, 1, &count, &first, element->type,
	                                          element->length, element->by_value,
	                                          element->alignment));
}

static int
encode_array(const GfYtCodec *codec, Datum value, StringInfo out)
{
	const GfYtCodec *element = linitial(codec->items);
	ArrayType *array = DatumGetArrayTypeP(value);
	Datum *values;
	bool *nulls;
	int count;

	if (ARR_NDIM(array) > 1)
		return ERRCODE_ARRAY_SUBSCRIPT_ERROR;
	deconstruct_array(array, element->type, element->length, element->by_value, element->alignment,
	                  &values, &nulls, &count);
	appendStringInfoChar(out, GF_YSON_LIST);
	for (int i = 0; i < count; i++)
	{
		int problem =
			nulls[i] ? gf_yt_encode_null(element, out) : element->encode(element, values[i], out);

		if (problem != GF_YT_FITS)
			return problem;
		appendStringInfoCharMacro(out, GF_YSON_SEPARATOR);
	}
	appendStringInfoChar(out, GF_YSON_LIST_END);
	return GF_YT_FITS;
}

static const GfYtConversion array_conversion = {0, ANYARRAYOID, decode_array, encode_array};
static const GfYtConversion jsonb_conversion = {0, JSONBOID, gf_yt_decode_jsonb,
                                                gf_yt_encode_jsonb};

/* What the elements of an array of that type would be made from, or NULL. */
static const GfYtType *
element_source(const GfYtType *remote, Oid element)
{
	if (!OidIsValid(element))
		return NULL;
	if (remote->kind == GF_YT_ANY)
		return gf_yt_untyped(element);
	return remote->kind == GF_YT_LIST ? linitial(remote->items) : NULL;
}

static const GfYtConversion *
find_conversion(const GfYtType *remote, Oid type)
{
	static const GfYtConversion *const families[] = {
		gf_yt_number_conversions, gf_yt_string_conversions, gf_yt_time_conversions};

	for (size_t i = 0; i < lengthof(families); i++)
		for (const GfYtConversion *each = families[i]; OidIsValid(each->type); each++)
			if (each->type == type && (each->kinds & (1U << remote->kind)) != 0)
				return each;
	if (gf_yt_is_scalar(remote))
		return NULL;
	if (type == JSONBOID)
		return &jsonb_conversion;

	Oid element = get_element_type(type);
	const GfYtType *source = element_source(remote, element);

	if (source == NULL || get_array_type(element) != type)
		return NULL;
	return find_conversion(source, element) != NULL ? &array_conversion : NULL;
}

Oid
gf_yt_delivered_type(const GfYtType *remote, Oid declared, int32 *typmod)
{
	Oid natural = gf_yt_natural_type(remote, TEXTOID, typmod);
	Oid wanted = getBaseType(declared);

	if (wanted == VARCHAROID || wanted == BPCHAROID)
		wanted = TEXTOID;
	if (wanted == VARCHARARRAYOID)
		wanted = TEXTARRAYOID;
	if (wanted == natural || find_conversion(remote, wanted) == NULL)
		return natural;
	*typmod = remote->kind == GF_YT_DATETIME ? 0 : -1;
	return wanted;
}

static List *
jsonb_item_codecs(const GfTable *table, const GfYtType *remote)
{
	List *codecs = NIL;
	ListCell *cell;

	foreach (cell, remote->items)
	{
		const GfYtType *item = lfirst(cell);
		int32 typmod;
		Oid type = gf_yt_is_scalar(item) ? gf_yt_natural_type(item, TEXTOID, &typmod) : JSONBOID;

		codecs = lappend(codecs, gf_yt_codec(table, item, type));
	}
	return codecs;
}

GfYtCodec *
gf_yt_codec(const GfTable *table, const GfYtType *remote, Oid type)
{
	const GfYtConversion *conversion =
		gf_yt_unknown_part(remote) == NULL ? find_conversion(remote, type) : NULL;

	if (conversion == NULL)
		return NULL;

	GfYtCodec *codec = palloc(sizeof(GfYtCodec));

	*codec = (GfYtCodec){conversion->decode, conversion->encode, table, remote, type};
	codec->time_separator = gf_yt_option_is(table->options, "timestamp_format", "sql") ? ' ' : 'T';
	get_typlenbyvalalign(type, &codec->length, &codec->by_value, &codec->alignment);
	if (conversion == &jsonb_conversion)
		codec->items = jsonb_item_codecs(table, remote);
	else if (conversion == &array_conversion)
	{
		Oid element = get_element_type(type);

		codec->items = list_make1(gf_yt_codec(table, element_source(remote, element), element));
	}
	return codec;
}
