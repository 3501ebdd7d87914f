/*
 * Parses Hive's type names.
 */
#include "postgres.h"

#include "lake/hive/types.h"

#define SPACES " \t\r\n"
#define DEFAULT_DECIMAL_PRECISION 10

/* A name stands before any that begins it. */
static const struct
{
	const char *name;
	GfKind kind;
} names[] = {
	{"boolean", GF_KIND_BOOL},
	{"tinyint", GF_KIND_INT8},
	{"smallint", GF_KIND_INT16},
	{"integer", GF_KIND_INT32},
	{"int", GF_KIND_INT32},
	{"bigint", GF_KIND_INT64},
	{"float", GF_KIND_FLOAT},
	{"double precision", GF_KIND_DOUBLE},
	{"double", GF_KIND_DOUBLE},
	{"decimal", GF_KIND_DECIMAL},
	{"numeric", GF_KIND_DECIMAL},
	{"string", GF_KIND_STRING},
	{"varchar", GF_KIND_STRING},
	{"char", GF_KIND_STRING},
	{"binary", GF_KIND_BINARY},
	{"date", GF_KIND_DATE},
	{"timestamp with local time zone", GF_KIND_TIMESTAMPTZ},
	{"timestamp", GF_KIND_TIMESTAMP},
	{"void", GF_KIND_NULL},
	{"array", GF_KIND_LIST},
	{"map", GF_KIND_MAP},
	{"struct", GF_KIND_STRUCT},
};

static GfField *parse_type(const char **cursor, const char *name, int depth);

static bool
take(const char **cursor, const char *token)
{
	*cursor += strspn(*cursor, SPACES);
	if (pg_strncasecmp(*cursor, token, strlen(token)) != 0)
		return false;
	*cursor += strlen(token);
	return true;
}

static int
take_number(const char **cursor)
{
	char *end;
	long number = strtol(*cursor, &end, 10);

	if (end == *cursor || number > PG_INT32_MAX)
		number = -1;
	*cursor = end;
	return (int) Max(number, -1);
}

static bool
parse_sizes(const char **cursor, GfField *field)
{
	int precision = DEFAULT_DECIMAL_PRECISION;
	int scale = 0;

	if (take(cursor, "("))
	{
		field->precision = precision = take_number(cursor);
		scale = take(cursor, ",") ? take_number(cursor) : 0;
		if (!take(cursor, ")"))
			return false;
	}
	if (field->kind == GF_KIND_TIMESTAMP || field->kind == GF_KIND_TIMESTAMPTZ)
		field->precision = 6;
	if (field->kind != GF_KIND_DECIMAL)
		return true;
	field->precision = precision;
	field->scale = scale;
	return precision >= 1 && precision <= GF_MAX_PRECISION && scale >= 0 && scale <= precision;
}

static const char *
parse_member_name(const char **cursor)
{
	bool quoted = take(cursor, "`");
	size_t length = strcspn(*cursor, quoted ? "`" : ":<>,");
	const char *name = pnstrdup(*cursor, length);

	*cursor += length;
	return (!quoted || take(cursor, "`")) && take(cursor, ":") ? name : NULL;
}

static bool
parse_children(const char **cursor, GfField *field, int depth)
{
	if (depth >= GF_MAX_NESTING || !take(cursor, "<"))
		return false;
	do
	{
		const char *name = field->kind == GF_KIND_STRUCT ? parse_member_name(cursor)
		                   : field->kind == GF_KIND_LIST ? "element"
		                   : field->children == NIL      ? "key"
		                                                 : "value";
		GfField *child = name != NULL ? parse_type(cursor, name, depth + 1) : NULL;

		if (child == NULL)
			return false;
		field->children = lappend(field->children, child);
	} while (take(cursor, ","));

	return take(cursor, ">") &&
	       (field->kind == GF_KIND_STRUCT ||
	        list_length(field->children) == (field->kind == GF_KIND_MAP ? 2 : 1));
}

static GfField *
parse_type(const char **cursor, const char *name, int depth)
{
	for (size_t i = 0; i < lengthof(names); i++)
		if (take(cursor, names[i].name))
		{
			GfField *field = gf_field_make(GF_NO_FIELD_ID, name, names[i].kind);
			bool parsed = gf_kind_is_nested(field->kind) ? parse_children(cursor, field, depth)
			                                             : parse_sizes(cursor, field);

			return parsed ? field : NULL;
		}
	return NULL;
}

GfField *
gf_hive_field(int id, const char *name, const char *type)
{
	const char *cursor = type;
	GfField *field = parse_type(&cursor, name, 0);

	if (field == NULL || cursor[strspn(cursor, SPACES)] != '\0')
	{
		field = gf_field_make(id, name, GF_KIND_UNSUPPORTED);
		field->type_name = type;
	}
	field->id = id;
	return field;
}
