/*
 * Parses and writes the type text of Flink SQL. The parser makes new references, and NULL for
 * failure, which jansson's json_pack() passes on while it releases the other parts.
 */
#include "postgres.h"

#include <ctype.h>

#include "lib/stringinfo.h"
#include "parser/scansup.h"

#include "gravitino/flink_type.h"
#include "source/option.h"

#define MAX_DEPTH 100
#define UNLIMITED PG_INT32_MAX
#define UNSIZED (-1)

/* Writing takes the first of a Gravitino name. */
static const struct Scalar
{
	const char *flink;
	const char *gravitino;
	int default_size;
} scalars[] = {
	{"BOOLEAN", "boolean", UNSIZED},
	{"TINYINT", "byte", UNSIZED},
	{"SMALLINT", "short", UNSIZED},
	{"INT", "integer", UNSIZED},
	{"INTEGER", "integer", UNSIZED},
	{"BIGINT", "long", UNSIZED},
	{"FLOAT", "float", UNSIZED},
	{"DOUBLE", "double", UNSIZED},
	{"DECIMAL", "decimal", 10},
	{"DEC", "decimal", 10},
	{"NUMERIC", "decimal", 10},
	{"VARCHAR", "varchar", 1},
	{"CHAR", "char", 1},
	{"STRING", "string", UNSIZED},
	{"BYTES", "binary", UNSIZED},
	{"VARBINARY", "binary", 1},
	{"BINARY", "fixed", 1},
	{"DATE", "date", UNSIZED},
	{"TIME", "time", 0},
	{"TIMESTAMP", "timestamp", 6},
	{"TIMESTAMP_LTZ", "timestamp_tz", 6},
	{"NULL", "null", UNSIZED},
};

typedef struct Parser
{
	const char *next;
	int depth;
} Parser;

static json_t *parse_type(Parser *parser, bool *nullable);

static bool
is_word_character(char c)
{
	return isalnum((unsigned char) c) || c == '_' || c == '$' || IS_HIGHBIT_SET(c);
}

static char
peek(Parser *parser)
{
	while (scanner_isspace(*parser->next))
		parser->next++;
	return *parser->next;
}

/* Takes all of the tokens, which single spaces separate, or none. */
static bool
accept_tokens(Parser *parser, const char *tokens)
{
	Parser ahead = *parser;

	while (*tokens != '\0')
	{
		size_t length = strcspn(tokens, " ");

		peek(&ahead);
		if (pg_strncasecmp(ahead.next, tokens, length) != 0 ||
		    (is_word_character(*tokens) && is_word_character(ahead.next[length])))
			return false;
		ahead.next += length;
		tokens += length + (tokens[length] == ' ');
	}
	*parser = ahead;
	return true;
}

static bool
parse_number(Parser *parser, int *number)
{
	char *end;

	if (!isdigit((unsigned char) peek(parser)))
		return false;

	long value = strtol(parser->next, &end, 10);

	parser->next = end;
	*number = (int) Min(value, UNLIMITED);
	return value <= UNLIMITED;
}

/* An optional (size), or with "scale" also (size, scale). */
static bool
parse_sizes(Parser *parser, int *size, int *scale)
{
	if (!accept_tokens(parser, "("))
		return true;
	return parse_number(parser, size) &&
	       (scale == NULL || !accept_tokens(parser, ",") || parse_number(parser, scale)) &&
	       accept_tokens(parser, ")");
}

static char *
parse_name(Parser *parser)
{
	if (peek(parser) == '`')
		return gf_read_quoted(&parser->next);

	const char *start = parser->next;

	while (is_word_character(*parser->next))
		parser->next++;
	return parser->next > start ? pnstrdup(start, parser->next - start) : NULL;
}

static json_t *
parse_scalar(Parser *parser, const struct Scalar *scalar)
{
	const char *name = scalar->gravitino;
	bool is_decimal = strcmp(name, "decimal") == 0;
	int size = scalar->default_size;
	int scale = 0;

	if (strcmp(name, "double") == 0)
		accept_tokens(parser, "PRECISION");
	if (size == UNSIZED)
		return json_string(name);
	if (!parse_sizes(parser, &size, is_decimal ? &scale : NULL))
		return NULL;

	if (strncmp(name, "time", strlen("time")) == 0)
		accept_tokens(parser, "WITHOUT TIME ZONE");
	if (strcmp(name, "timestamp") == 0 &&
	    (accept_tokens(parser, "WITH LOCAL TIME ZONE") || accept_tokens(parser, "WITH TIME ZONE")))
		name = "timestamp_tz";
	if (is_decimal)
		return json_sprintf("decimal(%d,%d)", size, scale);
	if (strcmp(name, "varchar") == 0 && size == UNLIMITED)
		return json_string("string");
	return strcmp(name, "binary") == 0 ? json_string(name) : json_sprintf("%s(%d)", name, size);
}

/* One unit with its precision, as the type that it belongs to. */
static const char *
parse_unit(Parser *parser)
{
	static const char *const units[] = {"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"};
	int precision;

	for (size_t i = 0; i < lengthof(units); i++)
		if (accept_tokens(parser, units[i]) && parse_sizes(parser, &precision, NULL))
			return i < 2 ? "interval_year" : "interval_day";
	return NULL;
}

static json_t *
parse_interval(Parser *parser)
{
	const char *first = parse_unit(parser);
	const char *last = accept_tokens(parser, "TO") ? parse_unit(parser) : first;

	return first != NULL && last != NULL && strcmp(first, last) == 0 ? json_string(first) : NULL;
}

static json_t *
list_of(json_t *element, bool nullable)
{
	return json_pack("{sssbso}", "type", "list", "containsNull", nullable, "elementType", element);
}

static json_t *
map_of(json_t *key, json_t *value, bool nullable)
{
	return json_pack("{sssbsoso}", "type", "map", "valueContainsNull", nullable, "keyType", key,
	                 "valueType", value);
}

/* A multiset maps each element to its count. */
static json_t *
multiset_of(json_t *element)
{
	return map_of(element, json_string("integer"), false);
}

static json_t *
require_token(Parser *parser, const char *token, json_t *type)
{
	if (accept_tokens(parser, token))
		return type;
	json_decref(type);
	return NULL;
}

static json_t *
parse_field(Parser *parser)
{
	bool nullable = true;
	const char *name = parse_name(parser);
	json_t *type = name != NULL ? parse_type(parser, &nullable) : NULL;
	const char *comment = peek(parser) == '\'' ? gf_read_quoted(&parser->next) : NULL;

	return json_pack("{sosssbss*}", "type", type, "name", name, "nullable", nullable, "comment",
	                 comment);
}

static json_t *
parse_row(Parser *parser, const char *closing)
{
	json_t *fields = json_array();

	for (bool more = peek(parser) != *closing; more; more = accept_tokens(parser, ","))
		if (json_array_append_new(fields, parse_field(parser)) != 0)
		{
			json_decref(fields);
			return NULL;
		}
	return require_token(parser, closing, json_pack("{ssso}", "type", "struct", "fields", fields));
}

static json_t *
parse_member(Parser *parser, const char *ending, bool *nullable)
{
	return require_token(parser, ending, parse_type(parser, nullable));
}

static json_t *
parse_base(Parser *parser)
{
	bool nullable = true;

	if (accept_tokens(parser, "ARRAY <"))
	{
		json_t *element = parse_member(parser, ">", &nullable);

		return list_of(element, nullable);
	}
	if (accept_tokens(parser, "MAP <"))
	{
		json_t *key = parse_member(parser, ",", &nullable);
		json_t *value = key != NULL ? parse_member(parser, ">", &nullable) : NULL;

		return map_of(key, value, nullable);
	}
	if (accept_tokens(parser, "MULTISET <"))
		return multiset_of(parse_member(parser, ">", &nullable));
	if (accept_tokens(parser, "ROW <"))
		return parse_row(parser, ">");
	if (accept_tokens(parser, "ROW ("))
		return parse_row(parser, ")");
	if (accept_tokens(parser, "INTERVAL"))
		return parse_interval(parser);
	for (size_t i = 0; i < lengthof(scalars); i++)
		if (accept_tokens(parser, scalars[i].flink))
			return parse_scalar(parser, &scalars[i]);
	return NULL;
}

static bool
parse_nullability(Parser *parser)
{
	return accept_tokens(parser, "NULL") || !accept_tokens(parser, "NOT NULL");
}

static json_t *
parse_type(Parser *parser, bool *nullable)
{
	json_t *type = ++parser->depth <= MAX_DEPTH ? parse_base(parser) : NULL;
	bool is_array;

	*nullable = parse_nullability(parser);
	if ((is_array = accept_tokens(parser, "ARRAY")) || accept_tokens(parser, "MULTISET"))
	{
		type = is_array ? list_of(type, *nullable) : multiset_of(type);
		*nullable = parse_nullability(parser);
	}
	parser->depth--;
	return type;
}

json_t *
gf_flink_type_parse(const char *text, bool *nullable)
{
	Parser parser = {text};
	json_t *type = parse_type(&parser, nullable);

	if (type != NULL && peek(&parser) == '\0')
		return gf_json_own(type);
	json_decref(type);
	*nullable = true;
	return gf_json_own(json_pack("{ssss}", "type", "unparsed", "unparsedType", text));
}

/* In the form that Flink itself stores. */
char *
gf_flink_type_text(const json_t *type)
{
	const char *spelling = json_string_value(type);

	if (spelling == NULL)
		return psprintf("ARRAY<%s>", gf_flink_type_text(json_object_get(type, "elementType")));

	char *name = pnstrdup(spelling, strcspn(spelling, "("));
	const char *sizes = spelling + strlen(name);
	int precision = (int) strcspn(sizes, ",");

	if (strcmp(name, "string") == 0 || strcmp(name, "binary") == 0)
		return psprintf("%s(%d)", name[0] == 's' ? "VARCHAR" : "VARBINARY", UNLIMITED);
	if (strcmp(name, "decimal") == 0)
		return psprintf("DECIMAL%.*s, %s", precision, sizes, sizes + precision + 1);
	if (strcmp(name, "timestamp_tz") == 0)
		return psprintf("TIMESTAMP%s WITH LOCAL TIME ZONE", sizes);
	for (size_t i = 0; i < lengthof(scalars); i++)
		if (strcmp(name, scalars[i].gravitino) == 0)
			return psprintf("%s%s", scalars[i].flink, sizes);
	elog(ERROR, "Flink has no type for %s", spelling);
}
