/*
 * The start of any write, and the changes that are one remote statement.
 */
#include "postgres.h"

#include "access/xact.h"

#include "database/dml.h"
#include "database/source.h"
#include "database/stream.h"
#include "source/option.h"
#include "source/value.h"

#define MAX_CONFLICTS 100

static void
require_rollback(const GfTable *table)
{
	const char *problem = gf_remote_table(table)->rollback_problem;

	if (problem != NULL && !gf_option_bool(table->options, "allow_nontransactional", false))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		        errmsg("cannot write to foreign table \"%s\"", table->name),
		        errdetail("%s", gf_remote_text(problem, -1)),
		        errhint("Write to an InnoDB table, or accept that with the table option "
		                "allow_nontransactional 'true'."));
}

/*
 * An empty read shows the columns' types and locks them in, so that no value is stored by a stale
 * description. It also finds a dead connection while another can still take its place.
 */
GfConnection *
gf_database_begin_write(const GfTable *table, const GfView *view, List *columns)
{
	GfConnection *connection = gf_connection_of(table);
	GfRequest request = {.statement.sql = gf_dml_select(table, columns, false), .reusable = true};

	require_rollback(table);
	gf_remote_enter(connection, view);
	(void) gf_query_row(connection, &request, (GfOwed){.purpose = GF_FOR_READING, .table = table},
	                    columns, (GfRow){0});
	return connection;
}

void
gf_database_check_value(const GfColumn *column, Datum value)
{
	const GfProduct *product = gf_remote_table(column->table)->product;
	const char *problem = product->check_value != NULL ? product->check_value(column, value) : NULL;

	if (problem != NULL)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
		        errmsg("%s cannot store a value for column \"%s\" as it is", product->name,
		               column->local_name),
		        errdetail("%s", problem));
}

static GfStep
run(GfConnection *connection, const GfTable *table, GfStatement statement)
{
	GfRequest request = {.statement = statement, .reusable = statement.parameters != NIL};
	GfStep step = GF_STEP_DONE;

	gf_remote_write(connection, &request,
	                (GfOwed){.purpose = GF_FOR_WRITING,
	                         .table = table,
	                         .level = GetCurrentTransactionNestLevel()});
	while (connection->owed_count > 0 && step != GF_STEP_FAILED)
		step = gf_exchange_step(connection, true);
	return step;
}

void
gf_database_truncate(GfTable *table, GfView view)
{
	GfConnection *connection = gf_database_begin_write(table, &view, NIL);
	GfStep step = run(connection, table, (GfStatement){.sql = gf_dml_truncate(table)});

	if (step != GF_STEP_DONE)
		gf_exchange_raise(connection, step);
}

/* Under READ COMMITTED, a change that is all the remote transaction holds can simply run again. */
int64
gf_database_change(const GfQuery *query, GfView view)
{
	const GfTable *table = gf_query_table(query);
	List *columns = NIL;
	GfConnection *connection;
	GfStatement statement;
	bool repeatable;
	ListCell *cell;

	foreach (cell, query->assigned)
	{
		GfColumn *column = ((GfExpr *) lfirst(cell))->column;
		const GfExpr *value = list_nth(query->outputs, foreach_current_index(cell));

		if (value->op == GF_OP_VALUE && !value->isnull &&
		    (value->type == column->type || gf_type_is_text(column->type)))
			gf_database_check_value(column, value->value);
		columns = lappend(columns, column);
	}
	connection = gf_database_begin_write(table, &view, columns);
	gf_database_check_conflict(connection, query, NULL);
	repeatable = !IsolationUsesXactSnapshot() && !connection->participant.wrote &&
	             !connection->locked && !connection->observed;
	statement = gf_render(connection->product->dialect, query, NULL);

	for (int conflicts = 0;; conflicts++)
	{
		GfStep step = run(connection, table, statement);

		if (step == GF_STEP_DONE)
			return connection->link->affected;
		if (!repeatable || conflicts == MAX_CONFLICTS || step != GF_STEP_FAILED ||
		    connection->fault.sqlstate != ERRCODE_T_R_SERIALIZATION_FAILURE)
			gf_exchange_raise(connection, step);
		gf_usage.retries++;
		gf_remote_restart(connection);
	}
}
