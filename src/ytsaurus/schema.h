/*
 * YTsaurus's types and table schemas, and the PostgreSQL types nearest to them.
 */
#ifndef GF_YTSAURUS_SCHEMA_H
#define GF_YTSAURUS_SCHEMA_H

#include "format/yson_tree.h"

typedef enum GfYtKind
{
	GF_YT_INTEGER,
	GF_YT_FLOAT,
	GF_YT_DOUBLE,
	GF_YT_BOOLEAN,
	GF_YT_STRING, /* any bytes */
	GF_YT_UTF8,
	GF_YT_JSON,
	GF_YT_DATE,      /* days since 1970 */
	GF_YT_DATETIME,  /* seconds */
	GF_YT_TIMESTAMP, /* microseconds */
	GF_YT_INTERVAL,  /* microseconds */
	GF_YT_UUID,      /* 16 bytes, taken in PostgreSQL's order */
	GF_YT_DECIMAL,
	GF_YT_NULL,

	/* The rest are not scalars. */
	GF_YT_ANY,
	GF_YT_OPTIONAL, /* around another optional: the value is wrapped in a list */
	GF_YT_LIST,
	GF_YT_STRUCT,
	GF_YT_TUPLE,
	GF_YT_VARIANT,
	GF_YT_DICT,
	GF_YT_UNKNOWN
} GfYtKind;

typedef struct GfYtType
{
	GfYtKind kind;
	const char *name; /* such as uint32 */
	bool nullable;

	/* Of the kinds that are integers on the wire, dates and times included. */
	bool is_unsigned;
	int bits;
	int64 min;
	uint64 max;

	int precision; /* of a decimal */
	int scale;

	List *items;        /* of GfYtType: a list's item, a dict's key and value, or the members */
	const char *member; /* this type's name within a struct or a named variant, in UTF-8 */
} GfYtType;

/* A remote column. */
typedef struct GfYtField
{
	const char *name;
	GfYsonText label; /* the name as a map's key, with its "=" */
	const GfYtType *type;
	const char *signature; /* the type, spelt so that equal types give equal text */
	bool descending;
	bool computed;
} GfYtField;

typedef struct GfYtSchema
{
	int count;
	int key_count; /* the first fields, by which the table is sorted */
	GfYtField *fields;
	bool strict;
	bool has_computed;
	const char *key_signature; /* likewise, of the key */
	const char *signature;     /* and of all the fields */
} GfYtSchema;

/* From the value of @schema or of the schema option. "what" names it in errors. */
extern GfYtSchema *gf_yt_schema_parse(const GfYson *columns, const char *what);

/* The field of that name, or NULL. */
extern const GfYtField *gf_yt_schema_field(const GfYtSchema *schema, const char *name);

/* A name in the server's encoding as a map's key, with its "=". */
extern GfYsonText gf_yt_label(const char *name);

/* The type to assume for untyped values, such as those inside "any", wanted as that type. */
extern const GfYtType *gf_yt_untyped(Oid type);

/* The first type within this one that is unknown, or NULL. */
extern const GfYtType *gf_yt_unknown_part(const GfYtType *type);

static inline bool
gf_yt_is_scalar(const GfYtType *type)
{
	return type->kind < GF_YT_ANY;
}

/* The nearest exact type to one with no unknown part. "string" is text or bytea. */
extern Oid gf_yt_natural_type(const GfYtType *type, Oid string, int32 *typmod);

#endif
