/*
 * Top-N. A heap holds the best values seen of the first sort key, and the worst of them bounds a
 * condition. The file scan applies that like any other: it skips row groups, and decodes the other
 * columns only for rows that pass. Ties all pass, and PostgreSQL sorts what is left.
 */
#include "postgres.h"

#include "lib/binaryheap.h"
#include "utils/memutils.h"

#include "lake/aggregate/top.h"
#include "lake/condition.h"
#include "lake/filter.h"
#include "source/value.h"

struct GfTop
{
	const GfSortKey *key;
	int column;
	int width;
	int wanted;
	MemoryContext context;
	MemoryContext batch_context;

	binaryheap *best; /* of GfScalar, the worst on top */
	GfPredicate within_bound;
	GfPredicate is_null;
	GfPredicate either;
};

/* Negative if the first comes first. */
static int
compare(Datum first, Datum second, void *argument)
{
	const GfTop *top = argument;
	const GfScalar *left = (const GfScalar *) DatumGetPointer(first);
	const GfScalar *right = (const GfScalar *) DatumGetPointer(second);
	GfKind kind = top->is_null.field->kind;

	return top->key->descending ? gf_scalar_compare(kind, right, left)
	                            : gf_scalar_compare(kind, left, right);
}

GfTop *
gf_top_create(const GfQuery *query, List *fields)
{
	const GfSortKey *key = query->top_by != NIL ? linitial(query->top_by) : NULL;
	int column = 0;
	GfTop *top;

	if (key == NULL || !gf_condition_can_compare(key->expr->type) ||
	    (gf_type_is_text(key->expr->type) && !gf_collation_is_bytewise(key->collation)))
		return NULL;
	while (column < list_length(fields) &&
	       !gf_expr_equal(list_nth(query->outputs, column), key->expr))
		column++;
	if (column == list_length(fields))
		return NULL;

	top = palloc(sizeof(GfTop));
	*top = (GfTop){key, column, list_length(fields), query->top_count, CurrentMemoryContext};
	top->batch_context =
		AllocSetContextCreate(CurrentMemoryContext, "gravflink top", ALLOCSET_DEFAULT_SIZES);
	top->best = binaryheap_allocate(top->wanted, compare, top);
	top->within_bound = (GfPredicate){.test = GF_TEST_NOT_NULL, .field = list_nth(fields, column)};
	top->is_null = (GfPredicate){.test = GF_TEST_IS_NULL, .field = list_nth(fields, column)};
	top->either = (GfPredicate){GF_TEST_OR, list_make2(&top->within_bound, &top->is_null)};
	return top;
}

const GfPredicate *
gf_top_restrict(GfTop *top, const GfPredicate *predicate)
{
	GfPredicate *both;

	if (predicate == NULL)
		return &top->either;
	both = palloc(sizeof(GfPredicate));
	*both = (GfPredicate){GF_TEST_AND, list_make2(&top->either, (void *) predicate)};
	return both;
}

static void
offer(GfTop *top, GfScalar value)
{
	GfKind kind = top->is_null.field->kind;
	bool full = top->best->bh_size == top->wanted;
	GfScalar *place;

	if (value.isnull ||
	    (full && compare(PointerGetDatum(&value), binaryheap_first(top->best), top) >= 0))
		return;
	place =
		full ? (GfScalar *) DatumGetPointer(binaryheap_first(top->best)) : palloc(sizeof(GfScalar));
	if (full && gf_kind_is_bytes(kind))
		pfree((void *) place->bytes.data);
	*place = gf_scalar_copy(kind, &value);
	if (full)
		binaryheap_replace_first(top->best, PointerGetDatum(place));
	else
		binaryheap_add(top->best, PointerGetDatum(place));
}

/* Starts from the better end, or else each row of a sorted batch could displace the one before. */
static void
offer_all(GfTop *top, const GfVector *vector, int32 rows)
{
	GfScalar first = gf_vector_get(vector, 0);
	GfScalar last = gf_vector_get(vector, rows - 1);
	bool backwards = !first.isnull && !last.isnull &&
	                 compare(PointerGetDatum(&last), PointerGetDatum(&first), top) < 0;

	for (int32 i = 0; i < rows; i++)
		offer(top, gf_vector_get(vector, backwards ? rows - 1 - i : i));
}

static void
tighten(GfTop *top)
{
	top->within_bound.test = top->key->descending ? GF_TEST_GE : GF_TEST_LE;
	top->within_bound.values = (GfScalar *) DatumGetPointer(binaryheap_first(top->best));
	top->within_bound.count = 1;
	if (!top->key->nulls_first)
		top->either.args = list_truncate(top->either.args, 1);
}

static const GfVector *
the_vector(const GfField *field, void *vector)
{
	return vector;
}

const GfBatch *
gf_top_narrow(GfTop *top, const GfBatch *batch)
{
	const GfVector *vector = batch->columns[top->column];
	MemoryContext caller = MemoryContextSwitchTo(top->context);

	offer_all(top, vector, batch->rows);
	if (top->best->bh_size == top->wanted)
	{
		tighten(top);
		MemoryContextReset(top->batch_context);
		MemoryContextSwitchTo(top->batch_context);
		batch = gf_filter_batch(batch, top->width,
		                        gf_filter(&top->either, batch->rows, the_vector, (void *) vector));
	}
	MemoryContextSwitchTo(caller);
	return batch;
}
