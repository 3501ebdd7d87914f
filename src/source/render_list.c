/*
 * Writes the conditions that hold a list of values: IN, and the keys of a lookup.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "source/render_internal.h"

/* A longer list is better checked here than parsed there. Arrays go whole, and have no limit. */
#define MAX_LISTED_VALUES 30000

#define KEYS_IN_EXPLAIN "..."

/* Items are fragments, and there is at least one. */
static const char *
write_membership(GfRenderer *renderer, const char *operand, List *items)
{
	int most = renderer->dialect->max_list;
	List *lists = NIL;
	List *chunk = NIL;
	ListCell *cell;

	foreach (cell, items)
	{
		chunk = lappend(chunk, lfirst(cell));
		if (list_length(chunk) == most || lnext(items, cell) == NULL)
		{
			const char *template = list_length(items) == 1 ? "@1 = @2" : "@1 IN (@2)";

			lists = lappend(lists, (char *) gf_fill(template, operand, gf_separated(chunk, ", ")));
			chunk = NIL;
		}
	}
	return gf_any_of(renderer, lists);
}

static const char *
write_in_array(GfRenderer *renderer, const GfExpr *array, const char *operand)
{
	const char *value;

	if (!array->known)
		value = gf_slot_unknown(renderer, array);
	else
		value = gf_write_bound(renderer, array, (GfBound){GF_AT, array->type, array->value},
		                       !gf_expr_is_constant(array));
	return gf_fill(renderer->dialect->holds_every_value ? "@1 = ANY (@2)" : "@1 IN (@2)", operand,
	               value);
}

static const char *
write_in_list(GfRenderer *renderer, const GfExpr *in, bool negated, const char *exact,
              const char *wider)
{
	const GfDialect *dialect = renderer->dialect;
	const GfExpr *operand = gf_expr_argument(in, 0);
	ArrayType *array = DatumGetArrayTypeP(gf_expr_argument(in, 1)->value);
	int count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	ArrayIterator elements = array_create_iterator(array, 0, NULL);
	List *items = NIL;
	List *indexed_items = NIL;
	Datum value;
	bool isnull;

	if (count > MAX_LISTED_VALUES)
		return gf_refuse(renderer, "the list is too long");
	if (negated && (count == 0 || array_contains_nulls(array)))
		return count == 0 ? dialect->always : dialect->never;
	while (array_iterate(elements, &value, &isnull))
	{
		GfBound bound = {.place = GF_BELOW_ALL};

		if (!isnull)
			bound = gf_bound(dialect, operand, ARR_ELEMTYPE(array), value);
		if (bound.place != GF_AT)
			continue;
		items = lappend(items, (char *) gf_write_bound(renderer, operand, bound, false));
		if (wider)
			indexed_items = lappend(
				indexed_items, (char *) gf_write_indexed_bound(renderer, operand, bound, false));
	}
	if (items == NIL)
		return negated ? gf_write_null_test(renderer, operand, true) : dialect->never;
	exact = write_membership(renderer, exact, items);
	if (negated)
		return gf_unless_null(renderer, operand, gf_fill("NOT (@1)", exact, NULL));
	return gf_with_index_test(renderer, exact,
	                          wider ? write_membership(renderer, wider, indexed_items) : NULL);
}

const char *
gf_write_in(GfRenderer *renderer, const GfExpr *in, bool negated)
{
	const GfDialect *dialect = renderer->dialect;
	const GfExpr *operand = gf_expr_argument(in, 0);
	const GfExpr *array = gf_expr_argument(in, 1);
	const char *exact = gf_write_comparable(renderer, operand, GF_FOR_EQUALITY, in->collation);
	const char *wider = negated ? NULL : gf_write_indexed(renderer, operand);

	if (!exact && !(wider && renderer->may_loosen))
		return NULL;
	if (!gf_can_bound(dialect, operand))
		return gf_refuse(renderer, "the remote could round a number differently");
	if (!dialect->holds_every_value && !gf_expr_is_constant(array) && !renderer->may_loosen)
		return gf_refuse(renderer, "the list may be too long for the remote");
	if (array->known && array->isnull)
		return dialect->never;
	if (array->known && !(dialect->holds_every_value && exact))
		return write_in_list(renderer, in, negated, exact, wider);
	exact = write_in_array(renderer, array, exact);
	if (negated)
		return gf_fill("NOT (@1)", exact, NULL);
	return gf_with_index_test(renderer, exact,
	                          wider ? write_in_array(renderer, array, wider) : NULL);
}

/* A column's side of a lookup: as an index holds it, unless "exact" or it has no such form. */
static const char *
write_lookup_column(GfRenderer *renderer, const GfExpr *column, bool exact)
{
	const GfDialect *dialect = renderer->dialect;
	const char *indexed = exact ? NULL : gf_write_indexed(renderer, column);

	/* An array of keys is converted whole, and one that the encoding lacks would fail it. */
	if (!gf_can_bound(dialect, column) ||
	    (dialect->holds_every_value && !gf_stores_unicode(dialect, gf_sql_column(column)) &&
	     (gf_type_set(column->type) & GF_STRINGS)))
		return NULL;
	return indexed ? indexed : gf_write_comparable(renderer, column, GF_FOR_EQUALITY, InvalidOid);
}

static const char *
write_row(List *fragments)
{
	return gf_fill(list_length(fragments) == 1 ? "@1" : "(@1)", gf_separated(fragments, ", "),
	               NULL);
}

static const char *
write_key_array(GfRenderer *renderer, const GfKeys *keys, int position, Oid type)
{
	Datum *values = palloc(sizeof(Datum) * keys->count);
	int16 length;
	bool by_value;
	char alignment;

	for (int i = 0; i < keys->count; i++)
		values[i] = keys->values[(size_t) i * keys->width + position];
	get_typlenbyvalalign(type, &length, &by_value, &alignment);
	return gf_slot_parameter(
		renderer, get_array_type(type),
		PointerGetDatum(construct_array(values, keys->count, type, length, by_value, alignment)));
}

static const char *
look_up_in_arrays(GfRenderer *renderer, List *columns, List *names, const GfKeys *keys)
{
	List *arrays = NIL;
	ListCell *cell;

	foreach (cell, columns)
		arrays =
			lappend(arrays, (char *) write_key_array(renderer, keys, foreach_current_index(cell),
			                                         ((GfExpr *) lfirst(cell))->type));
	return gf_fill(keys->width == 1 ? "@1 = ANY (@2)" : "@1 IN (SELECT * FROM unnest(@2))",
	               write_row(names), gf_separated(arrays, ", "));
}

/* A fragment for each of a key's values, or NIL if no row can have that key. */
static List *
write_key_values(GfRenderer *renderer, List *columns, const Datum *key, bool exact)
{
	List *values = NIL;
	ListCell *cell;

	foreach (cell, columns)
	{
		const GfExpr *column = lfirst(cell);
		GfBound bound =
			gf_bound(renderer->dialect, column, column->type, key[foreach_current_index(cell)]);
		bool indexed = !exact && bound.type == TEXTOID &&
		               gf_sql_column(column)->storage == GF_STORED_PLAIN &&
		               renderer->dialect->text != GF_TEXT_BYTES;

		if (bound.place != GF_AT)
			return NIL;
		values = lappend(values, (char *) (indexed ? gf_write_indexed_bound : gf_write_bound)(
									 renderer, column, bound, true));
	}
	return values;
}

static const char *
write_equalities(GfRenderer *renderer, List *names, List *values)
{
	List *equalities = NIL;
	ListCell *name;
	ListCell *value;

	forboth (name, names, value, values)
		equalities = lappend(equalities, (char *) gf_fill("@1 = @2", lfirst(name), lfirst(value)));
	return gf_all_of(renderer, equalities);
}

static const char *
look_up_in_list(GfRenderer *renderer, List *columns, List *names, const GfKeys *keys, bool exact)
{
	const GfDialect *dialect = renderer->dialect;
	bool as_rows = keys->width == 1 || (dialect->row_lists && keys->count > 1);
	List *items = NIL;

	for (int i = 0; i < keys->count; i++)
	{
		List *values =
			write_key_values(renderer, columns, &keys->values[(size_t) i * keys->width], exact);

		CHECK_FOR_INTERRUPTS();
		if (values != NIL)
			items = lappend(items, (char *) (as_rows ? write_row(values)
			                                         : write_equalities(renderer, names, values)));
	}
	if (!as_rows || items == NIL)
		return gf_any_of(renderer, items);

	/* Repeating the last key leaves few distinct statements to prepare: four for each doubling. */
	if (dialect->placeholders == GF_QUESTION_MARKS && !renderer->literals)
	{
		int step = Max(1, (int) pg_prevpower2_32(list_length(items)) / 4);

		while (list_length(items) % step != 0)
			items = lappend(items, llast(items));
	}
	if (keys->width > 1 && list_length(items) == 1)
		items = lappend(items, llast(items));
	return write_membership(renderer, write_row(names), items);
}

static const char *
write_lookup(GfRenderer *renderer, List *columns, const GfKeys *keys, bool exact)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, columns)
		names = lappend(names, (char *) write_lookup_column(renderer, lfirst(cell), exact));
	if (!write_row(names))
		return NULL;
	if (!keys)
		return gf_fill("@1 IN (" KEYS_IN_EXPLAIN ")", write_row(names), NULL);
	if (renderer->dialect->holds_every_value && keys->count > 1)
		return look_up_in_arrays(renderer, columns, names, keys);
	return look_up_in_list(renderer, columns, names, keys, exact);
}

const char *
gf_write_lookup(GfRenderer *renderer, List *columns, const GfKeys *keys)
{
	const char *lookup = write_lookup(renderer, columns, keys, false);

	if (lookup || !keys)
		return lookup;

	/* Some key cannot be put to the index. More rows than were asked for are allowed. */
	lookup = write_lookup(renderer, columns, keys, true);
	return lookup ? lookup : renderer->dialect->always;
}
