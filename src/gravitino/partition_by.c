/*
 * The option partition_by: columns and Iceberg's transforms, as in: region, day(at), bucket(8, id).
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "gravitino/definition.h"
#include "source/option.h"

#define OPTION "partition_by"
#define SPACES " \t\r\n"

static const struct
{
	const char *name;
	bool sized;
} transforms[] = {{"identity"}, {"year"},         {"month"},         {"day"},
                  {"hour"},     {"bucket", true}, {"truncate", true}};

typedef struct Parser
{
	const char *text;
	const char *next;
} Parser;

static void __attribute__((noreturn))
refuse(const Parser *parser)
{
	gf_option_refuse(OPTION, parser->text,
	                 "List columns, or for Iceberg also year(c), month(c), day(c), hour(c), "
	                 "bucket(n, c) and truncate(n, c).");
}

static bool
accept_mark(Parser *parser, char mark)
{
	parser->next += strspn(parser->next, SPACES);
	if (*parser->next != mark)
		return false;
	parser->next++;
	return true;
}

static char *
read_word(Parser *parser)
{
	const char *start = parser->next += strspn(parser->next, SPACES);
	char *word;

	if (*start == '"')
		word = gf_read_quoted(&parser->next);
	else
	{
		parser->next += strcspn(start, SPACES ",()\"");
		word = pnstrdup(start, parser->next - start);
	}
	if (word == NULL || word[0] == '\0')
		refuse(parser);
	return word;
}

/* Spark puts the size first and Trino last. */
static void
read_sized(Parser *parser, GfPartitionField *field)
{
	const char *size = read_word(parser);
	char *end;

	if (!accept_mark(parser, ','))
		refuse(parser);
	field->column = read_word(parser);
	if (size[strspn(size, "0123456789")] != '\0')
	{
		const char *column = size;

		size = field->column;
		field->column = column;
	}

	long value = strtol(size, &end, 10);

	if (*end != '\0' || value < 1 || value > PG_INT32_MAX)
		refuse(parser);
	field->size = (int) value;
}

/* Spark's plurals, such as days(at), are taken too. */
static GfPartitionField *
read_field(Parser *parser)
{
	GfPartitionField *field = palloc0(sizeof(GfPartitionField));
	const char *word = read_word(parser);

	*field = (GfPartitionField){"identity", .column = word};
	if (!accept_mark(parser, '('))
		return field;
	for (size_t i = 0; i < lengthof(transforms); i++)
	{
		if (pg_strcasecmp(word, transforms[i].name) != 0 &&
		    pg_strcasecmp(word, psprintf("%ss", transforms[i].name)) != 0)
			continue;
		field->transform = transforms[i].name;
		if (transforms[i].sized)
			read_sized(parser, field);
		else
			field->column = read_word(parser);
		if (accept_mark(parser, ')'))
			return field;
	}
	refuse(parser);
}

List *
gf_partition_by_parse(const char *text)
{
	Parser parser = {text, text};
	List *fields = NIL;

	if (text == NULL)
		return NIL;
	do
		fields = lappend(fields, read_field(&parser));
	while (accept_mark(&parser, ','));
	if (*parser.next != '\0')
		refuse(&parser);
	return fields;
}

char *
gf_partition_by_text(List *fields)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach (cell, fields)
	{
		const GfPartitionField *field = lfirst(cell);
		const char *item = quote_identifier(field->column);

		if (field->size > 0)
			item = psprintf("%d, %s", field->size, item);
		if (strcmp(field->transform, "identity") != 0)
			item = psprintf("%s(%s)", field->transform, item);
		appendStringInfo(&text, "%s%s", text.len > 0 ? ", " : "", item);
	}
	return text.data;
}

void
gf_check_partition_by(const char *name, const char *value)
{
	gf_partition_by_parse(value);
}
