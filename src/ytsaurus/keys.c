/*
 * Turns conditions and a Lookup Join's keys into encoded keys. A value that the column cannot hold
 * finds nothing, so it is left out.
 */
#include "postgres.h"

#include "lib/qunique.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "source/value.h"
#include "ytsaurus/keys.h"
#include "ytsaurus/row.h"

#define MAX_COMBINATIONS 1000000

typedef struct Part
{
	const GfYtField *field;
	const GfYtCodec *codec;
	const GfExpr *condition; /* or else it is the join's key column at this position: */
	int position;

	/* While encoding: key number n has the value at n / period % count. */
	Datum *values;
	bool *nulls;
	int count;
	int stride;
	int64 period;
} Part;

bool
gf_yt_is_findable(const GfColumn *column)
{
	const GfYtSchema *schema = gf_yt_table(column->table)->model->schema;
	const GfYtField *field = gf_yt_field(column);

	if (field == NULL || !gf_yt_is_plain_key(schema, (int) (field - schema->fields)))
		return false;
	switch (field->type->kind)
	{
		case GF_YT_STRING:
		case GF_YT_UTF8:
			return column->type == TEXTOID || column->type == BYTEAOID || column->type == DATEOID;
		case GF_YT_FLOAT:
		case GF_YT_DOUBLE:
		case GF_YT_JSON:
			return false;
		default:
			return gf_yt_is_scalar(field->type) && column->type != INTERVALOID;
	}
}

bool
gf_yt_compares_key(const GfExpr *condition, GfOp first, GfOp last)
{
	if (condition->op < first || condition->op > last)
		return false;

	const GfExpr *left = linitial(condition->args);

	if (left->op != GF_OP_COLUMN || ((GfExpr *) lsecond(condition->args))->op != GF_OP_VALUE ||
	    !gf_yt_is_findable(left->column))
		return false;
	if (!OidIsValid(condition->collation))
		return true;
	return condition->op == GF_OP_EQ || condition->op == GF_OP_IN
			   ? get_collation_isdeterministic(condition->collation)
			   : gf_collation_is_bytewise(condition->collation);
}

static const GfColumn *
compared_column(const GfExpr *condition)
{
	return ((const GfExpr *) linitial(condition->args))->column;
}

/* A value compared with an integer column may be a wider integer. */
static GfYtCodec *
key_codec(const GfColumn *column, const GfYtField *field)
{
	return gf_yt_codec(column->table, field->type,
	                   gf_type_is_integer(column->type) ? INT8OID : column->type);
}

static Part *
new_part(const GfYtField *field, const GfColumn *column, const GfExpr *condition, int position)
{
	Part *part = palloc(sizeof(Part));

	*part = (Part){field, key_codec(column, field), condition, position};
	return part->codec != NULL ? part : NULL;
}

static Part *
find_part(const GfQuery *query, const GfYtField *field, bool joined)
{
	ListCell *cell;

	foreach (cell, joined ? query->lookup_by : NIL)
	{
		const GfColumn *column = ((GfExpr *) lfirst(cell))->column;

		if (strcmp(column->name, field->name) == 0 && gf_yt_is_findable(column))
			return new_part(field, column, NULL, foreach_current_index(cell));
	}
	foreach (cell, list_concat_copy(query->filters, query->hints))
	{
		const GfExpr *condition = lfirst(cell);

		if ((gf_yt_compares_key(condition, GF_OP_EQ, GF_OP_EQ) ||
		     gf_yt_compares_key(condition, GF_OP_IN, GF_OP_IN)) &&
		    strcmp(compared_column(condition)->name, field->name) == 0)
			return new_part(field, compared_column(condition), condition, 0);
	}
	return NULL;
}

GfYtKeyPlan
gf_yt_plan_keys(const GfQuery *query, const GfYtSchema *schema, bool joined)
{
	GfYtKeyPlan plan = {.whole = schema->key_count > 0};
	int filters = 0;

	for (int i = 0; plan.whole && i < schema->key_count; i++)
	{
		if (schema->fields[i].computed)
			continue;

		Part *part = find_part(query, &schema->fields[i], joined);

		plan.whole = part != NULL;
		if (part != NULL)
		{
			plan.parts = lappend(plan.parts, part);
			filters += list_member_ptr(query->filters, part->condition);
		}
	}
	plan.suffices = filters == list_length(query->filters);
	return plan;
}

static void
take_values(Part *part)
{
	GfExpr *value = lsecond(part->condition->args);

	part->stride = 1;
	part->count = 1;
	part->values = &value->value;
	part->nulls = &value->isnull;
	if (part->condition->op == GF_OP_IN && !value->isnull)
	{
		ArrayType *array = DatumGetArrayTypeP(value->value);
		int16 length;
		bool by_value;
		char alignment;

		get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
		deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &part->values,
		                  &part->nulls, &part->count);
	}
}

/* The number of combinations, in which the join's columns go together. -1 if too many. */
static int64
combine(List *parts, const GfKeys *joined, bool *distinct)
{
	int64 total = 1;
	int64 largest = 1;
	int joined_parts = 0;
	ListCell *cell;

	foreach (cell, parts)
		joined_parts += ((Part *) lfirst(cell))->condition == NULL;
	if (joined_parts > 0)
		total = largest = joined->count;
	*distinct = joined_parts == 0 || joined_parts == joined->width;

	foreach (cell, parts)
	{
		Part *part = lfirst(cell);

		if (part->condition == NULL)
		{
			part->values = joined->values + part->position;
			part->count = joined->count;
			part->stride = joined->width;
			part->period = 1;
			continue;
		}
		take_values(part);
		part->period = total;
		total *= part->count;
		largest = Max(largest, part->count);
		*distinct &= part->count <= 1;
		if (total > Max(largest, MAX_COMBINATIONS))
			return -1;
	}
	return total;
}

static bool
encode_key(List *parts, int64 number, StringInfo out)
{
	ListCell *cell;

	appendStringInfoCharMacro(out, GF_YSON_MAP);
	foreach (cell, parts)
	{
		const Part *part = lfirst(cell);
		int64 position = number / part->period % part->count * part->stride;

		gf_yson_put_bytes(out, part->field->label);
		if ((part->nulls != NULL && part->nulls[position]) ||
		    part->codec->encode(part->codec, part->values[position], out) != GF_YT_FITS)
			return false;
		appendStringInfoCharMacro(out, GF_YSON_SEPARATOR);
	}
	return true;
}

static int
compare_keys(const void *left, const void *right)
{
	const GfYsonText *a = left;
	const GfYsonText *b = right;

	CHECK_FOR_INTERRUPTS();
	if (a->length != b->length)
		return a->length < b->length ? -1 : 1;
	return memcmp(a->bytes, b->bytes, a->length);
}

GfYtKeys *
gf_yt_encode_keys(const GfYtKeyPlan *plan, const GfKeys *joined)
{
	bool distinct;
	int64 total = combine(plan->parts, joined, &distinct);

	if (total < 0)
		return NULL;

	GfYtKeys *keys = palloc0(sizeof(GfYtKeys));
	StringInfo bytes = makeStringInfo();

	keys->keys = palloc(total * sizeof(GfYsonText));
	for (int64 number = 0; number < total; number++)
	{
		int start = bytes->len;

		CHECK_FOR_INTERRUPTS();
		if (encode_key(plan->parts, number, bytes))
			keys->keys[keys->count++].length = bytes->len - start;
		else
			bytes->len = start;
	}

	/* The buffer has stopped moving. */
	for (int i = 0; i < keys->count; i++)
		keys->keys[i].bytes =
			i == 0 ? bytes->data : keys->keys[i - 1].bytes + keys->keys[i - 1].length;
	if (!distinct)
	{
		qsort(keys->keys, keys->count, sizeof(GfYsonText), compare_keys);
		keys->count = (int) qunique(keys->keys, keys->count, sizeof(GfYsonText), compare_keys);
	}
	return keys;
}

char *
gf_yt_key_bound(const GfExpr *comparison, const GfYtSchema *schema)
{
	const GfColumn *column = compared_column(comparison);
	const GfExpr *value = lsecond(comparison->args);
	const GfYtCodec *codec = key_codec(column, gf_yt_schema_field(schema, column->name));
	StringInfo bytes = makeStringInfo();

	if (codec == NULL || !value->known || value->isnull ||
	    codec->encode(codec, value->value, bytes) != GF_YT_FITS)
		return NULL;
	return gf_yson_print(gf_yson_text_of(bytes));
}
