/*
 * Writes LIKE, with the dialect's escape, or through its tests for a prefix and a substring.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "source/render_internal.h"

typedef struct Pattern
{
	StringInfoData escaped; /* with the dialect's escape character */
	StringInfoData prefix;  /* the text before the first wildcard */
	StringInfoData middle;  /* the text after that wildcard, up to the next */
	StringInfoData shape;   /* the wildcards, and "x" for each run of text */
} Pattern;

/* False if it ends in an escape character, which is an error for PostgreSQL to raise. */
static bool
parse_pattern(Pattern *pattern, const char *text, char escape)
{
	StringInfo shape = &pattern->shape;
	int wildcards = 0;

	initStringInfo(&pattern->escaped);
	initStringInfo(&pattern->prefix);
	initStringInfo(&pattern->middle);
	initStringInfo(shape);
	for (; *text; text++)
	{
		if (*text == '%' || *text == '_')
		{
			appendStringInfoChar(shape, *text);
			wildcards++;
		}
		else
		{
			text += *text == '\\';
			if (*text == '\0')
				return false;
			if (*text == '%' || *text == '_' || *text == escape)
				appendStringInfoChar(&pattern->escaped, escape);
			if (shape->len == 0 || shape->data[shape->len - 1] != 'x')
				appendStringInfoChar(shape, 'x');
			if (wildcards <= 1)
				appendStringInfoChar(wildcards ? &pattern->middle : &pattern->prefix, *text);
		}
		appendStringInfoChar(&pattern->escaped, *text);
	}
	return true;
}

static const char *
write_text(GfRenderer *renderer, const GfExpr *value, const char *text)
{
	return gf_write_bound(renderer, value, (GfBound){GF_AT, TEXTOID, CStringGetTextDatum(text)},
	                      !gf_expr_is_constant(value));
}

static const char *
write_without_like(GfRenderer *renderer, const GfExpr *value, const char *operand,
                   const Pattern *pattern)
{
	const GfDialect *dialect = renderer->dialect;
	const char *shape = pattern->shape.data;
	const char *prefix = write_text(renderer, value, pattern->prefix.data);
	const char *middle = write_text(renderer, value, pattern->middle.data);

	if (strcmp(shape, "x") == 0 || pattern->shape.len == 0)
		return gf_fill("@1 = @2", operand, prefix);
	if (strcmp(shape, "x%") == 0 || strcmp(shape, "%") == 0)
		return gf_fill(dialect->starts_with, operand, prefix);
	if (strcmp(shape, "%x%") == 0)
		return gf_fill(dialect->contains, operand, middle);
	if (pattern->prefix.len > 0)
		return gf_with_index_test(renderer, NULL, gf_fill(dialect->starts_with, operand, prefix));
	if (pattern->middle.len > 0)
		return gf_with_index_test(renderer, NULL, gf_fill(dialect->contains, operand, middle));
	return NULL;
}

static const char *
write_match(GfRenderer *renderer, const GfExpr *like)
{
	const GfDialect *dialect = renderer->dialect;
	const GfExpr *subject = gf_expr_argument(like, 0);
	const GfExpr *value = gf_expr_argument(like, 1);
	const char *operand = dialect->text == GF_TEXT_CONVERTS
	                          ? gf_write_value(renderer, subject)
	                          : gf_write_comparable(renderer, subject, GF_FOR_EQUALITY, InvalidOid);
	Pattern pattern;

	if (!operand)
		return NULL;
	renderer->reason = "the remote cannot match this pattern";
	if (value->op != GF_OP_VALUE)
		return NULL;
	if (dialect->holds_every_value)
		return gf_fill(dialect->like, operand, gf_write_value(renderer, value));
	if (!gf_expr_is_constant(value) && !renderer->may_loosen)
		return NULL;
	if (!value->known)
		return gf_fill(dialect->like ? dialect->like : "@1 LIKE @2", operand,
		               gf_slot_unknown(renderer, value));
	if (value->isnull ||
	    !parse_pattern(&pattern, TextDatumGetCString(value->value), dialect->like_escape))
		return NULL;
	if (!dialect->like)
		return write_without_like(renderer, value, operand, &pattern);
	return gf_fill(dialect->like, operand, write_text(renderer, value, pattern.escaped.data));
}

const char *
gf_write_like(GfRenderer *renderer, const GfExpr *like, bool negated)
{
	bool may_loosen = renderer->may_loosen;
	const char *match;

	if (!negated)
		return write_match(renderer, like);
	renderer->may_loosen = false;
	match = gf_fill("NOT (@1)", write_match(renderer, like), NULL);
	renderer->may_loosen = may_loosen;
	return gf_unless_null(renderer, gf_expr_argument(like, 0), match);
}
