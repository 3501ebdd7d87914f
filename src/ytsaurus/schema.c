/*
 * Parses table schemas, as a cluster gives them and as users write them.
 */
#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "source/value.h"
#include "ytsaurus/schema.h"

#define MAX_COLUMNS 32768
#define MAX_PRECISION 76

/* The first days that the narrow and the wide date types cannot hold. */
#define NARROW_DAYS INT64CONST(49673)
#define WIDE_DAYS INT64CONST(53375808)
#define WIDE_INTERVAL INT64CONST(9223339708800000000)

#define SIGNED(width) .bits = (width), .min = PG_INT##width##_MIN, .max = PG_INT##width##_MAX
#define UNSIGNED(width) .bits = (width), .is_unsigned = true, .max = PG_UINT##width##_MAX
#define NARROW(per_day) .bits = 64, .is_unsigned = true, .max = NARROW_DAYS * (per_day) - 1
#define WIDE(per_day)                                                                              \
	.bits = 64, .min = -(WIDE_DAYS + 1) * (per_day), .max = WIDE_DAYS * (per_day) - 1
#define EITHER_WAY(limit) .bits = 64, .min = -(limit), .max = (limit)

static const GfYtType any_type = {GF_YT_ANY, "any", true, .min = PG_INT64_MIN,
                                  .max = PG_UINT64_MAX};
static const GfYtType string_type = {GF_YT_STRING, "string", true};

static const GfYtType named_types[] = {
	{GF_YT_INTEGER, "int8", SIGNED(8)},
	{GF_YT_INTEGER, "int16", SIGNED(16)},
	{GF_YT_INTEGER, "int32", SIGNED(32)},
	{GF_YT_INTEGER, "int64", SIGNED(64)},
	{GF_YT_INTEGER, "uint8", UNSIGNED(8)},
	{GF_YT_INTEGER, "uint16", UNSIGNED(16)},
	{GF_YT_INTEGER, "uint32", UNSIGNED(32)},
	{GF_YT_INTEGER, "uint64", UNSIGNED(64)},
	{GF_YT_FLOAT, "float"},
	{GF_YT_DOUBLE, "double"},
	{GF_YT_BOOLEAN, "boolean"},
	{GF_YT_STRING, "string"},
	{GF_YT_UTF8, "utf8"},
	{GF_YT_JSON, "json"},
	{GF_YT_DATE, "date", NARROW(1)},
	{GF_YT_DATETIME, "datetime", NARROW(SECS_PER_DAY)},
	{GF_YT_TIMESTAMP, "timestamp", NARROW(USECS_PER_DAY)},
	{GF_YT_INTERVAL, "interval", EITHER_WAY((NARROW_DAYS * USECS_PER_DAY) - 1)},
	{GF_YT_DATE, "date32", WIDE(1)},
	{GF_YT_DATETIME, "datetime64", WIDE(SECS_PER_DAY)},
	{GF_YT_TIMESTAMP, "timestamp64", WIDE(USECS_PER_DAY)},
	{GF_YT_INTERVAL, "interval64", EITHER_WAY(WIDE_INTERVAL)},
	{GF_YT_UUID, "uuid"},
	{GF_YT_NULL, "null", true},
	{GF_YT_NULL, "void", true},
	{GF_YT_DECIMAL, "decimal"},
	{GF_YT_OPTIONAL, "optional", true},
	{GF_YT_LIST, "list"},
	{GF_YT_STRUCT, "struct"},
	{GF_YT_TUPLE, "tuple"},
	{GF_YT_VARIANT, "variant"},
	{GF_YT_DICT, "dict"},
};

/* The column being parsed, for errors. */
typedef struct Place
{
	const char *what;
	int number;
	const char *name;
} Place;

static void refuse(const Place *place, const char *problem) __attribute__((noreturn));
static GfYtType *parse_type(const Place *place, const GfYson *node);

static void
refuse(const Place *place, const char *problem)
{
	ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
	        place->name != NULL
				? errmsg("column \"%s\" in %s %s", place->name, place->what, problem)
				: errmsg("column %d in %s %s", place->number, place->what, problem),
	        errhint("Write a column as {name=id; type=int64; sort_order=ascending}."));
}

static GfYtType *
named_type(const char *name)
{
	GfYtType *type = palloc(sizeof(GfYtType));

	*type = (GfYtType){GF_YT_UNKNOWN, name};
	if (strcmp(name, "yson") == 0 || strcmp(name, "any") == 0)
		*type = any_type;
	if (strcmp(name, "bool") == 0)
		name = "boolean";
	for (size_t i = 0; i < lengthof(named_types); i++)
		if (strcmp(named_types[i].name, name) == 0)
			*type = named_types[i];
	return type;
}

static List *
parse_members(const Place *place, const GfYson *node)
{
	GfYson *named = gf_yson_get(node, "members");
	List *members = NIL;
	ListCell *cell;

	foreach (cell, gf_yson_items(named != NULL ? named : gf_yson_get(node, "elements")))
	{
		GfYtType *member = parse_type(place, gf_yson_get(lfirst(cell), "type"));
		GfYson *name = gf_yson_get(lfirst(cell), "name");

		if (named != NULL && gf_yson_string(name) == NULL)
			refuse(place, "has a member without a name");
		if (named != NULL)
			member->member = pnstrdup(name->string.bytes, name->string.length);
		members = lappend(members, member);
	}
	return members;
}

static void
parse_decimal(const Place *place, const GfYson *node, GfYtType *type)
{
	int64 precision = gf_yson_int(gf_yson_get(node, "precision"), 0);
	int64 scale = gf_yson_int(gf_yson_get(node, "scale"), -1);

	if (precision < 1 || precision > MAX_PRECISION || scale < 0 || scale > precision)
		refuse(place, "needs type_v3={type_name=decimal; precision=1..76; scale=0..precision}");
	type->precision = (int) precision;
	type->scale = (int) scale;
}

static bool
is_optional(const GfYtType *type)
{
	return type->nullable && type->kind != GF_YT_ANY;
}

/* The tree's depth is bounded by its parser. */
static GfYtType *
parse_type(const Place *place, const GfYson *node)
{
	GfYson *type_name = gf_yson_get(node, "type_name");
	const char *name = gf_yson_string(type_name != NULL ? type_name : node);

	if (name == NULL)
		refuse(place, "lacks a type");
	if (strcmp(name, "tagged") == 0)
		return parse_type(place, gf_yson_get(node, "item"));

	GfYtType *type = named_type(name);

	if (type->kind == GF_YT_DECIMAL)
		parse_decimal(place, node, type);
	else if (type->kind == GF_YT_LIST || type->kind == GF_YT_OPTIONAL)
		type->items = list_make1(parse_type(place, gf_yson_get(node, "item")));
	else if (type->kind == GF_YT_DICT)
		type->items = list_make2(parse_type(place, gf_yson_get(node, "key")),
		                         parse_type(place, gf_yson_get(node, "value")));
	else if (type->kind == GF_YT_STRUCT && gf_yson_get(node, "members") == NULL)
		refuse(place, "has a struct without members");
	else if (!gf_yt_is_scalar(type))
		type->items = parse_members(place, node);

	if (type->kind == GF_YT_OPTIONAL && !is_optional(linitial(type->items)))
	{
		type = linitial(type->items);
		type->nullable = true;
	}
	return type;
}

static void
spell_type(StringInfo out, const GfYtType *type)
{
	ListCell *cell;

	appendStringInfo(out, "%s%s(%d,%d", type->name, type->nullable ? "?" : "", type->precision,
	                 type->scale);
	foreach (cell, type->items)
	{
		const GfYtType *item = lfirst(cell);

		appendStringInfo(out, ",%s:", item->member != NULL ? item->member : "");
		spell_type(out, item);
	}
	appendStringInfoChar(out, ')');
}

static GfYtField
parse_field(Place *place, const GfYson *column)
{
	GfYson *version3 = gf_yson_get(column, "type_v3");
	StringInfo signature = makeStringInfo();

	place->name = gf_yson_string(gf_yson_get(column, "name"));
	if (place->name == NULL)
		refuse(place, "has no name");

	GfYtType *type = parse_type(place, version3 != NULL ? version3 : gf_yson_get(column, "type"));

	if (version3 == NULL && !gf_yson_bool(gf_yson_get(column, "required"), false))
		type->nullable = true;
	spell_type(signature, type);
	return (GfYtField){.name = place->name,
	                   .label = gf_yt_label(place->name),
	                   .type = type,
	                   .signature = pstrdup(signature->data),
	                   .descending = gf_yson_is(gf_yson_get(column, "sort_order"), "descending"),
	                   .computed = gf_yson_string(gf_yson_get(column, "expression")) != NULL};
}

static bool
is_key(const Place *place, const GfYson *column)
{
	GfYson *order = gf_yson_get(column, "sort_order");

	if (order == NULL || order->kind == GF_YSON_ENTITY)
		return false;
	if (!gf_yson_is(order, "ascending") && !gf_yson_is(order, "descending"))
		refuse(place, "has a sort_order that is neither ascending nor descending");
	return true;
}

static char *
spell_fields(const GfYtField *fields, int count)
{
	StringInfo text = makeStringInfo();

	for (int i = 0; i < count; i++)
		appendStringInfo(text, "%zu:%s %s %d %d;", strlen(fields[i].name), fields[i].name,
		                 fields[i].signature, fields[i].descending, fields[i].computed);
	return text->data;
}

GfYtSchema *
gf_yt_schema_parse(const GfYson *columns, const char *what)
{
	GfYtSchema *schema = palloc0(sizeof(GfYtSchema));
	ListCell *cell;

	if (columns == NULL || columns->kind != GF_YSON_LIST ||
	    list_length(columns->items) > MAX_COLUMNS)
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
		        errmsg("%s is not a YSON list of at most %d columns", what, MAX_COLUMNS),
		        errhint("Write it as [{name=id; type=int64; sort_order=ascending}; ...]."));

	schema->strict = gf_yson_bool(gf_yson_get(columns->attributes, "strict"), true);
	schema->fields = palloc(list_length(columns->items) * sizeof(GfYtField));
	foreach (cell, columns->items)
	{
		Place place = {what, foreach_current_index(cell) + 1};

		if (gf_yson_bool(gf_yson_get(lfirst(cell), "deleted"), false))
			continue;

		GfYtField field = parse_field(&place, lfirst(cell));

		if (is_key(&place, lfirst(cell)) && schema->key_count++ != schema->count)
			refuse(&place, "is a key column, but follows one that is not");
		schema->has_computed |= field.computed;
		schema->fields[schema->count++] = field;
	}
	schema->key_signature = spell_fields(schema->fields, schema->key_count);
	schema->signature = psprintf("%d %d %s", schema->strict, schema->key_count,
	                             spell_fields(schema->fields, schema->count));
	return schema;
}

const GfYtField *
gf_yt_schema_field(const GfYtSchema *schema, const char *name)
{
	for (int i = 0; i < schema->count; i++)
		if (strcmp(schema->fields[i].name, name) == 0)
			return &schema->fields[i];
	return NULL;
}

GfYsonText
gf_yt_label(const char *name)
{
	GfYsonText utf8 = gf_yson_utf8(name);
	StringInfoData label;

	initStringInfo(&label);
	gf_yson_put_key(&label, utf8.bytes, utf8.length);
	return (GfYsonText){repalloc(label.data, label.len), label.len};
}

const GfYtType *
gf_yt_untyped(Oid type)
{
	return type == BYTEAOID ? &string_type : &any_type;
}

const GfYtType *
gf_yt_unknown_part(const GfYtType *type)
{
	const GfYtType *unknown = type->kind == GF_YT_UNKNOWN ? type : NULL;

	for (int i = 0; unknown == NULL && i < list_length(type->items); i++)
		unknown = gf_yt_unknown_part(list_nth(type->items, i));
	return unknown;
}

static Oid
integer_type(const GfYtType *type, int32 *typmod)
{
	if (type->max <= PG_INT16_MAX)
		return INT2OID;
	if (type->max <= PG_INT32_MAX)
		return INT4OID;
	if (type->max <= PG_INT64_MAX)
		return INT8OID;
	*typmod = gf_numeric_typmod(20, 0);
	return NUMERICOID;
}

Oid
gf_yt_natural_type(const GfYtType *type, Oid string, int32 *typmod)
{
	static const Oid plain[GF_YT_UNKNOWN] = {
		[GF_YT_FLOAT] = FLOAT4OID,      [GF_YT_DOUBLE] = FLOAT8OID,
		[GF_YT_BOOLEAN] = BOOLOID,      [GF_YT_UTF8] = TEXTOID,
		[GF_YT_DATE] = DATEOID,         [GF_YT_TIMESTAMP] = TIMESTAMPTZOID,
		[GF_YT_INTERVAL] = INTERVALOID, [GF_YT_UUID] = UUIDOID,
		[GF_YT_NULL] = TEXTOID,
	};

	*typmod = -1;
	switch (type->kind)
	{
		case GF_YT_INTEGER:
			return integer_type(type, typmod);
		case GF_YT_STRING:
			return string;
		case GF_YT_DATETIME:
			*typmod = 0;
			return TIMESTAMPTZOID;
		case GF_YT_DECIMAL:
			*typmod = gf_numeric_typmod(type->precision, type->scale);
			return NUMERICOID;
		case GF_YT_LIST:
			if (!gf_yt_is_scalar(linitial(type->items)))
				return JSONBOID;
			return get_array_type(gf_yt_natural_type(linitial(type->items), string, typmod));
		default:
			return OidIsValid(plain[type->kind]) ? plain[type->kind] : JSONBOID;
	}
}
