/*
 * Reads the Lookup Join's children, and hashes the keys of their rows alike.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "fdw/lookup.h"
#include "fdw/scan.h"
#include "source/value.h"

void
gf_lookup_prepare_keys(GfLookupJoin *join)
{
	const CustomScan *plan = (const CustomScan *) join->node.ss.ps.plan;
	List *exprs = list_nth(plan->custom_exprs, GF_LOOKUP_OUTER_KEYS);
	List *columns = ((GfScanState *) join->scan->fdw_state)->query->lookup_by;

	for (int i = 0; i < join->settings.key_count; i++)
	{
		GfLookupKey *key = &join->keys[i];

		key->outer = ExecInitExpr(list_nth(exprs, i), &join->node.ss.ps);
		key->outer_type = getBaseType(exprType(list_nth(exprs, i)));
		key->type = ((GfExpr *) list_nth(columns, i))->type;
		if (!gf_type_is_integer(key->type))
			key->hash =
				lookup_type_cache(key->type, TYPECACHE_HASH_PROC_FINFO | TYPECACHE_EQ_OPR_FINFO);
	}
}

static inline uint32
add_to_hash(const GfLookupJoin *join, int part, Datum value, uint32 hash)
{
	const GfLookupKey *key = &join->keys[part];
	uint32 own = key->hash == NULL
	                 ? (uint32) value ^ murmurhash32((uint32) (value >> 32))
	                 : DatumGetUInt32(FunctionCall1Coll(&key->hash->hash_proc_finfo,
	                                                    join->settings.collations[part], value));

	return murmurhash32(own + 31 * hash);
}

bool
gf_lookup_keys_equal(const GfLookupJoin *join, const Datum *a, const Datum *b)
{
	for (int i = 0; i < join->settings.key_count; i++)
		if (a[i] != b[i] &&
		    (join->keys[i].hash == NULL ||
		     !DatumGetBool(FunctionCall2Coll(&join->keys[i].hash->eq_opr_finfo,
		                                     join->settings.collations[i], a[i], b[i]))))
			return false;
	return true;
}

TupleTableSlot *
gf_lookup_read_outer(GfLookupJoin *join, Datum *key, GfOuterRow *row)
{
	ExprContext *context = join->node.ss.ps.ps_ExprContext;
	TupleTableSlot *slot = join->outer_ended ? NULL : ExecProcNode(join->outer);
	MemoryContext caller;

	join->outer_ended = TupIsNull(slot);
	if (join->outer_ended)
		return NULL;
	gf_lookup_set_outer(join, slot);

	ResetExprContext(context);
	caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	*row = (GfOuterRow){.has_key = true};
	for (int i = 0; row->has_key && i < join->settings.key_count; i++)
	{
		const GfLookupKey *part = &join->keys[i];
		bool isnull;

		key[i] = gf_sign_extended(ExecEvalExpr(part->outer, context, &isnull), part->outer_type);
		row->has_key =
			!isnull && (part->hash != NULL || gf_integer_fits(DatumGetInt64(key[i]), part->type));
		if (row->has_key)
			row->hash = add_to_hash(join, i, key[i], row->hash);
	}
	MemoryContextSwitchTo(caller);
	return slot;
}

static bool
hash_inner(GfLookupJoin *join, TupleTableSlot *slot, uint32 *hash)
{
	ExprContext *context = join->node.ss.ps.ps_ExprContext;
	MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	bool isnull = false;

	ResetExprContext(context);
	*hash = 0;
	for (int i = 0; !isnull && i < join->settings.key_count; i++)
	{
		Datum value = slot_getattr(slot, join->settings.inner_keys[i], &isnull);

		if (!isnull)
			*hash = add_to_hash(join, i, value, *hash);
	}
	MemoryContextSwitchTo(caller);
	return !isnull;
}

TupleTableSlot *
gf_lookup_read_inner(GfLookupJoin *join, uint32 *hash)
{
	for (;;)
	{
		TupleTableSlot *slot = ExecProcNode(join->inner);

		if (TupIsNull(slot))
			return NULL;
		if (hash_inner(join, slot, hash))
			return slot;
	}
}

void
gf_lookup_send(GfLookupJoin *join, const GfKeys *keys)
{
	ExecReScan(join->inner);
	((GfScanState *) join->scan->fdw_state)->keys = keys;

	/* A one-time filter may never run the scan, and a recheck gives it its one row itself. */
	if (join->inner == &join->scan->ss.ps && join->node.ss.ps.state->es_epq_active == NULL)
		gf_scan_begin_run(join->scan);
}
