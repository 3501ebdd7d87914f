/*
 * Converts text, bytes, JSON text, UUIDs, and YSON that is wanted as it is.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/uuid.h"

#include "compat.h"
#include "source/value.h"
#include "ytsaurus/codec.h"

static Datum
decode_text(const GfYtCodec *codec, GfYsonReader *reader)
{
	gf_yt_expect(codec, reader, GF_YSON_STRING);
	return gf_text_from_utf8(reader->string.bytes, reader->string.length);
}

static int
encode_text(const GfYtCodec *codec, Datum value, StringInfo out)
{
	size_t length;
	const char *bytes = gf_text_to_utf8(value, &length);

	gf_yson_put_string(out, bytes, length);
	return GF_YT_FITS;
}

static GfYsonText
bytes_of(Datum value)
{
	bytea *bytes = DatumGetByteaPP(value);

	return (GfYsonText){VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes)};
}

static Datum
decode_bytes(const GfYtCodec *codec, GfYsonReader *reader)
{
	gf_yt_expect(codec, reader, GF_YSON_STRING);
	return gf_bytea_from_bytes(reader->string.bytes, reader->string.length);
}

static int
encode_bytes(const GfYtCodec *codec, Datum value, StringInfo out)
{
	GfYsonText bytes = bytes_of(value);

	gf_yson_put_string(out, bytes.bytes, bytes.length);
	return GF_YT_FITS;
}

static Datum
decode_json(const GfYtCodec *codec, GfYsonReader *reader)
{
	Datum json = decode_text(codec, reader);

	return DirectFunctionCall1(codec->type == JSONBOID ? jsonb_in : json_in,
	                           CStringGetDatum(TextDatumGetCString(json)));
}

static int
encode_jsonb_as_text(const GfYtCodec *codec, Datum value, StringInfo out)
{
	const char *text = DatumGetCString(DirectFunctionCall1(jsonb_out, value));

	return encode_text(codec, CStringGetTextDatum(text), out);
}

static Datum
decode_uuid(const GfYtCodec *codec, GfYsonReader *reader)
{
	if (reader->token != GF_YSON_STRING || reader->string.length != UUID_LEN)
		gf_yt_mismatch(codec, reader);
	return PointerGetDatum(memcpy(palloc(UUID_LEN), reader->string.bytes, UUID_LEN));
}

static int
encode_uuid(const GfYtCodec *codec, Datum value, StringInfo out)
{
	gf_yson_put_string(out, (const char *) DatumGetUUIDP(value)->data, UUID_LEN);
	return GF_YT_FITS;
}

/* As bytea, the binary form. As text, the text form, but a string is itself. */
static Datum
decode_yson(const GfYtCodec *codec, GfYsonReader *reader)
{
	if (codec->type == TEXTOID && reader->token == GF_YSON_STRING)
		return decode_text(codec, reader);

	StringInfo yson = makeStringInfo();

	gf_yson_copy(reader, yson, codec->type == TEXTOID);
	return gf_bytea_from_bytes(yson->data, yson->len);
}

static int
encode_yson(const GfYtCodec *codec, Datum value, StringInfo out)
{
	GfYsonReader reader = gf_yson_reader(bytes_of(value), "a bytea value for type any");

	gf_yson_next_value(&reader);
	gf_yson_copy(&reader, out, false);
	if (gf_yson_next(&reader) != GF_YSON_END)
		gf_yson_unexpected(&reader, "the end of the input");
	return GF_YT_FITS;
}

static Datum
decode_nothing(const GfYtCodec *codec, GfYsonReader *reader)
{
	gf_yt_mismatch(codec, reader);
}

static int
encode_nothing(const GfYtCodec *codec, Datum value, StringInfo out)
{
	return ERRCODE_DATATYPE_MISMATCH;
}

const GfYtConversion gf_yt_string_conversions[] = {
	{GF_YT_KIND(STRING) | GF_YT_KIND(UTF8), TEXTOID, decode_text, encode_text},
	{GF_YT_KIND(STRING), BYTEAOID, decode_bytes, encode_bytes},
	{GF_YT_KIND(JSON), JSONOID, decode_json, encode_text},
	{GF_YT_KIND(JSON), JSONBOID, decode_json, encode_jsonb_as_text},
	{GF_YT_KIND(UUID), UUIDOID, decode_uuid, encode_uuid},
	{GF_YT_KIND(ANY), TEXTOID, decode_yson, encode_text},
	{GF_YT_KIND(ANY), BYTEAOID, decode_yson, encode_yson},
	{GF_YT_KIND(NULL), TEXTOID, decode_nothing, encode_nothing},
	{0},
};
