/*
 * Changes that the remote makes by itself, with no row coming here: TRUNCATE, and an UPDATE or
 * DELETE whose conditions and values it evaluates exactly.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "optimizer/appendinfo.h"
#include "optimizer/pathnode.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "fdw/modify.h"
#include "fdw/plan.h"
#include "fdw/scan.h"
#include "source/option.h"

/* The scan that feeds one of the statement's tables, if nothing stands between them. */
static ForeignScan *
feeding_scan(const ModifyTable *plan, Index index, int subplan)
{
	Plan *child = outerPlan(plan);

	if (IsA(child, Result) && ((Result *) child)->resconstantqual == NULL &&
	    outerPlan(child) != NULL && IsA(outerPlan(child), Append))
		child = outerPlan(child);
	if (IsA(child, Append) && subplan < list_length(((Append *) child)->appendplans))
		child = list_nth(((Append *) child)->appendplans, subplan);
	return IsA(child, ForeignScan) && ((Scan *) child)->scanrelid == index && child->qual == NIL
			   ? (ForeignScan *) child
			   : NULL;
}

/* The remote's column has the same limit on length or digits, and applies it itself. */
static Expr *
assigned_value(const TargetEntry *entry)
{
	const FuncExpr *call = (const FuncExpr *) entry->expr;

	if (IsA(call, FuncExpr) && call->funcformat == COERCE_IMPLICIT_CAST &&
	    (call->funcid == F_NUMERIC_NUMERIC_INT4 || call->funcid == F_VARCHAR_VARCHAR_INT4_BOOL))
		return linitial(call->args);
	return entry->expr;
}

static bool
add_assignments(PlannerInfo *root, const RelOptInfo *rel, GfQuery *query)
{
	GfTranslation translation = gf_translation(root, rel);
	GfTable *table = gf_query_table(query);
	List *entries;
	List *attnums;
	ListCell *entry;
	ListCell *attnum;

	/* A partition's bounds, SET (a, b) = (SELECT ...) and tracking need each row here. */
	if (get_rel_relispartition(table->relid) || root->multiexpr_params != NIL ||
	    gf_option(table->options, "trackable_field") != NULL)
		return false;

	get_translated_update_targetlist(root, rel->relid, &entries, &attnums);
	forboth (entry, entries, attnum, attnums)
	{
		GfColumn *column = &table->columns[lfirst_int(attnum) - 1];
		GfExpr *value = gf_translate(&translation, assigned_value(lfirst_node(TargetEntry, entry)));

		if (value == NULL || column->type != column->declared_type ||
		    column->typmod != column->declared_typmod)
			return false;
		query->assigned = lappend(query->assigned, gf_expr_column((int) rel->relid, column));
		query->outputs = lappend(query->outputs, value);
	}
	return true;
}

bool
gf_plan_direct_modify(PlannerInfo *root, ModifyTable *plan, Index index, int subplan)
{
	ForeignScan *scan = plan->operation != CMD_INSERT ? feeding_scan(plan, index, subplan) : NULL;
	const RelOptInfo *rel;
	const GfSource *source;
	GfQuery query;

	if (scan == NULL || plan->returningLists != NIL || !gf_enable_pushdown)
		return false;

	rel = find_base_rel(root, (int) index);
	source = gf_rel_plan(rel)->table->source;
	query = gf_rel_plan(rel)->query;
	query.command = plan->operation == CMD_UPDATE ? GF_UPDATE : GF_DELETE;
	query.for_update = false;
	if (source->change == NULL ||
	    (query.command == GF_UPDATE && !add_assignments(root, rel, &query)) ||
	    !source->accepts(&query))
		return false;

	gf_store_query(scan, &query, *gf_rel_plan(rel)->params, NIL);
	scan->fdw_private = lappend(scan->fdw_private, makeBoolean(plan->canSetTag));
	scan->operation = plan->operation;
	scan->resultRelation = index;
	scan->scan.plan.async_capable = false;
	return true;
}

void
gf_begin_direct_modify(ForeignScanState *node, int eflags)
{
	gf_begin_foreign_scan(node, eflags);
	if ((eflags & EXEC_FLAG_EXPLAIN_ONLY) == 0)
		gf_begin_write(gf_query_table(((GfScanState *) node->fdw_state)->query));
}

TupleTableSlot *
gf_iterate_direct_modify(ForeignScanState *node)
{
	GfScanState *state = node->fdw_state;
	EState *estate = node->ss.ps.state;

	if (!state->begun)
	{
		GfCounters *counters = gf_counters(gf_query_table(state->query));
		int64 rows;

		state->begun = true;
		gf_scan_bind(node);
		gf_charge_begin(counters);
		rows = gf_query_table(state->query)->source->change(state->query, state->view);
		gf_charge_end();
		gf_count_written(counters, rows, NULL);

		if (boolVal(list_nth(((ForeignScan *) node->ss.ps.plan)->fdw_private, GF_PRIVATE_SETS_TAG)))
			estate->es_processed += rows;
		if (node->ss.ps.instrument != NULL)
			InstrUpdateTupleCount(node->ss.ps.instrument, (double) rows);
	}
	return ExecClearTuple(node->ss.ss_ScanTupleSlot);
}

void
gf_exec_foreign_truncate(List *relations, DropBehavior behavior, bool restart_sequences)
{
	ListCell *cell;

	if (restart_sequences)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		        errmsg("RESTART IDENTITY cannot restart a remote table's counters"));
	foreach (cell, relations)
	{
		GfTable *table = gf_table_open(RelationGetRelid((Relation) lfirst(cell)), InvalidOid);

		gf_begin_write(table);
		if (table->source->truncate == NULL)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			        errmsg("cannot truncate foreign table \"%s\"", table->name),
			        errhint("Use DELETE."));
		table->source->truncate(table, gf_view_acquire(GetCurrentCommandId(true)));
	}
}
