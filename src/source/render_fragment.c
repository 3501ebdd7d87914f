/*
 * Fragments of SQL: their slots, how they are put together, and the pass that makes a statement.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "source/render_internal.h"

/* A reference is this byte, the slot's number, and this byte again. No template holds it. */
#define SLOT_MARK '\001'

/* Templates that repeat an operand double the text at each level of nesting. */
#define MAX_FRAGMENT_LENGTH (1024 * 1024)

typedef struct Slot
{
	const char *sql; /* NULL for a value */
	GfParameter value;
	int number; /* of its numbered placeholder, once it has one */
} Slot;

const char *
gf_refuse(GfRenderer *renderer, const char *reason)
{
	renderer->reason = reason;
	return NULL;
}

static const char *
add_slot(GfRenderer *renderer, Slot slot)
{
	char *reference = palloc(MAXINT8LEN + 3);
	int digits = pg_ltoa(list_length(renderer->slots), reference + 1);

	reference[0] = reference[digits + 1] = SLOT_MARK;
	reference[digits + 2] = '\0';
	renderer->slots = lappend(renderer->slots, memcpy(palloc(sizeof slot), &slot, sizeof slot));
	return reference;
}

const char *
gf_slot_text(GfRenderer *renderer, const char *sql)
{
	return add_slot(renderer, (Slot){.sql = sql});
}

/* A buffer for a name or a literal, of which a statement may have many thousands. */
static StringInfoData
small_buffer(void)
{
	StringInfoData buffer = {.data = palloc0(32), .maxlen = 32};

	return buffer;
}

const char *
gf_slot_name(GfRenderer *renderer, const char *name)
{
	StringInfoData sql = small_buffer();

	renderer->dialect->write_name(&sql, name);
	return gf_slot_text(renderer, sql.data);
}

const char *
gf_slot_literal(GfRenderer *renderer, Oid type, Datum value)
{
	StringInfoData sql = small_buffer();

	if (!renderer->judging)
		renderer->dialect->write_literal(&sql, type, value);
	return gf_slot_text(renderer, sql.data);
}

const char *
gf_slot_parameter(GfRenderer *renderer, Oid type, Datum value)
{
	const GfDialect *dialect = renderer->dialect;

	/* Drivers would send a decimal as text, which some remotes then compare as a float. */
	if (renderer->literals || dialect->placeholders == GF_NO_PLACEHOLDERS ||
	    (!dialect->holds_every_value && (type == NUMERICOID || type == BOOLOID)))
		return gf_slot_literal(renderer, type, value);
	return add_slot(renderer, (Slot){.value = {.type = type, .value = value}});
}

const char *
gf_slot_unknown(GfRenderer *renderer, const GfExpr *parameter)
{
	if (!renderer->judging && !renderer->literals)
		elog(ERROR, "parameter %d is not bound", parameter->param);
	return psprintf("$%d", parameter->param + 1);
}

const char *
gf_fill_all(const char *template, const char *const *operands, Oid type)
{
	StringInfoData sql = small_buffer();

	if (!template)
		return NULL;
	for (const char *next = template; *next; next++)
	{
		const char *part;

		if (*next != '@')
		{
			appendStringInfoCharMacro(&sql, *next);
			continue;
		}
		next++;
		part = *next == 'T' ? gf_type_name(type) : operands[*next - '1'];
		if (!part)
			return NULL;
		appendStringInfoString(&sql, part);
	}
	return sql.data;
}

const char *
gf_fill(const char *template, const char *first, const char *second)
{
	const char *operands[] = {first, second, NULL};

	return gf_fill_all(template, operands, InvalidOid);
}

const char *
gf_separated(List *fragments, const char *separator)
{
	StringInfoData sql = small_buffer();
	ListCell *cell;

	foreach (cell, fragments)
	{
		if (!lfirst(cell))
			return NULL;
		if (foreach_current_index(cell) > 0)
			appendStringInfoString(&sql, separator);
		appendStringInfoString(&sql, lfirst(cell));
	}
	return sql.data;
}

/* Nests as a balanced tree, whose depth is the logarithm of the count. */
static const char *
balanced(List *conditions, int first, int count, const char *junction)
{
	const char *halves[3];

	if (count == 1)
		return list_nth(conditions, first);
	halves[0] = balanced(conditions, first, count / 2, junction);
	halves[1] = junction;
	halves[2] = balanced(conditions, first + count / 2, count - count / 2, junction);
	return gf_fill_all("(@1@2@3)", halves, InvalidOid);
}

static const char *
join_conditions(GfRenderer *renderer, List *conditions, const char *junction, const char *neutral)
{
	List *needed = NIL;
	ListCell *cell;

	foreach (cell, conditions)
		if (lfirst(cell) != neutral)
			needed = lappend(needed, lfirst(cell));
	if (needed == NIL)
		return neutral;
	if (list_length(needed) == 1 || renderer->dialect->counts_junctions)
		return balanced(needed, 0, list_length(needed), junction);
	return gf_fill("(@1)", gf_separated(needed, junction), NULL);
}

const char *
gf_all_of(GfRenderer *renderer, List *conditions)
{
	return join_conditions(renderer, conditions, " AND ", renderer->dialect->always);
}

const char *
gf_any_of(GfRenderer *renderer, List *conditions)
{
	return join_conditions(renderer, conditions, " OR ", renderer->dialect->never);
}

const char *
gf_nested(GfRenderer *renderer, int levels, GfNestedWriter write, const GfExpr *expr, bool negated)
{
	const char *fragment;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (renderer->depth + levels > renderer->dialect->max_depth)
		return gf_refuse(renderer, "it nests too deeply for the remote");
	renderer->depth += levels;
	fragment = write(renderer, expr, negated);
	renderer->depth -= levels;
	if (fragment && (renderer->judging || renderer->may_loosen) &&
	    strlen(fragment) > MAX_FRAGMENT_LENGTH)
		return gf_refuse(renderer, "it is too long");
	return fragment;
}

static void
write_placeholder(const GfDialect *dialect, StringInfo sql, Slot *slot, List **parameters)
{
	if (slot->number == 0 && list_length(*parameters) >= dialect->max_parameters)
		dialect->write_literal(sql, slot->value.type, slot->value.value);
	else if (dialect->placeholders == GF_QUESTION_MARKS)
	{
		*parameters = lappend(*parameters, &slot->value);
		appendStringInfoChar(sql, '?');
	}
	else
	{
		if (slot->number == 0)
		{
			*parameters = lappend(*parameters, &slot->value);
			slot->number = list_length(*parameters);
		}
		appendStringInfo(sql, "$%d::%s", slot->number, gf_type_name(slot->value.type));
	}
}

GfStatement
gf_resolve_slots(GfRenderer *renderer, const char *fragment)
{
	List *parameters = NIL;
	StringInfoData sql;
	const char *mark;

	initStringInfo(&sql);
	while ((mark = strchr(fragment, SLOT_MARK)) != NULL)
	{
		char *end;
		Slot *slot = list_nth(renderer->slots, (int) strtol(mark + 1, &end, 10));

		appendBinaryStringInfo(&sql, fragment, (int) (mark - fragment));
		if (slot->sql)
			appendStringInfoString(&sql, slot->sql);
		else
			write_placeholder(renderer->dialect, &sql, slot, &parameters);
		fragment = end + 1;
	}
	appendStringInfoString(&sql, fragment);
	return (GfStatement){sql.data, parameters};
}
