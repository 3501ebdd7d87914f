/*
 * Converters between YSON values and Datums, chosen once for a remote type and a local one.
 */
#ifndef GF_YTSAURUS_CODEC_H
#define GF_YTSAURUS_CODEC_H

#include "source/table.h"
#include "ytsaurus/schema.h"

typedef struct GfYtCodec GfYtCodec;

/* The reader has read the value's first token, which is not "#". */
typedef Datum (*GfYtDecode)(const GfYtCodec *codec, GfYsonReader *reader);

/* Appends the value and gives GF_YT_FITS, or else the SQLSTATE for why the remote cannot hold it.
 */
typedef int (*GfYtEncode)(const GfYtCodec *codec, Datum value, StringInfo out);

#define GF_YT_FITS ERRCODE_SUCCESSFUL_COMPLETION

struct GfYtCodec
{
	GfYtDecode decode;
	GfYtEncode encode;
	const GfTable *table;
	const GfYtType *remote;
	Oid type;
	List *items;         /* of GfYtCodec: an array's element, or what a jsonb value's items are */
	char time_separator; /* between a date and a time that are written as a string */

	int16 length; /* how the type is stored */
	bool by_value;
	char alignment;
};

/* A way to convert. An array of these ends with one that has no type. */
typedef struct GfYtConversion
{
	uint32 kinds; /* of GF_YT_KIND() */
	Oid type;
	GfYtDecode decode;
	GfYtEncode encode;
} GfYtConversion;

#define GF_YT_KIND(name) (1U << GF_YT_##name)

extern const GfYtConversion gf_yt_number_conversions[];
extern const GfYtConversion gf_yt_string_conversions[];
extern const GfYtConversion gf_yt_time_conversions[];

/* The declared type if there is a codec for it, else the natural one. */
extern Oid gf_yt_delivered_type(const GfYtType *remote, Oid declared, int32 *typmod);

/* NULL if there is no conversion between the two. */
extern GfYtCodec *gf_yt_codec(const GfTable *table, const GfYtType *remote, Oid type);

/* Raises the error for a value of another kind than the codec takes. */
extern void gf_yt_mismatch(const GfYtCodec *codec, const GfYsonReader *reader)
	__attribute__((noreturn));

static inline void
gf_yt_expect(const GfYtCodec *codec, const GfYsonReader *reader, GfYsonToken token)
{
	if (unlikely(reader->token != token))
		gf_yt_mismatch(codec, reader);
}

/* A value of a type that is an integer on the wire. */
static inline int128
gf_yt_take_integer(const GfYtCodec *codec, const GfYsonReader *reader)
{
	if (reader->token == GF_YSON_UINT64 &&
	    (codec->remote->is_unsigned || codec->remote->kind == GF_YT_ANY))
		return reader->natural;
	if (unlikely(reader->token != GF_YSON_INT64 || codec->remote->is_unsigned))
		gf_yt_mismatch(codec, reader);
	return reader->integer;
}

/* False if it is out of the type's range. */
extern bool gf_yt_put_integer(const GfYtCodec *codec, int128 value, StringInfo out);

extern int gf_yt_encode_null(const GfYtCodec *codec, StringInfo out);

/* Values that are not scalars, as jsonb. */
extern Datum gf_yt_decode_jsonb(const GfYtCodec *codec, GfYsonReader *reader);
extern int gf_yt_encode_jsonb(const GfYtCodec *codec, Datum value, StringInfo out);

/* A number of any kind, and a numeric as the kind that suits it. */
extern Datum gf_yt_decode_number(const GfYtCodec *codec, GfYsonReader *reader);
extern int gf_yt_encode_number(const GfYtCodec *codec, Datum value, StringInfo out);

#endif
