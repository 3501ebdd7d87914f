/*
 * Learns how large a table's values are, from the statistics of its files.
 *
 * Flink wraps integers and turns a decimal past 38 digits into NULL, so it may compute only what
 * cannot overflow. By their declared types, few sums of products would qualify. If pruning by
 * "x >= 1000 OR x <= -1000" leaves no file, though, x has three digits in this snapshot.
 */
#include "postgres.h"

#include "utils/date.h"
#include "utils/timestamp.h"

#include "flink/table.h"
#include "source/dialect.h"
#include "source/value.h"

/* 1600-01-01 and 10000-01-01, in days from 2000: where Java's calendars and SQL agree. */
#define FIRST_DAY (-146097)
#define END_DAY 2921940

static GfExpr *
compare(GfOp op, GfColumn *column, Oid type, Datum value)
{
	return gf_expr_call(op, BOOLOID,
	                    list_make2(gf_expr_column(0, column), gf_expr_value(type, value, false)));
}

/* Whether every value is certain to lie strictly between the two. */
static bool
lies_within(GfColumn *column, GfView view, Oid type, Datum below, Datum above)
{
	GfQuery *query = gf_query_of_table(column->table, 0);

	query->filters = list_make1(gf_expr_call(GF_OP_OR, BOOLOID,
	                                         list_make2(compare(GF_OP_LE, column, type, below),
	                                                    compare(GF_OP_GE, column, type, above))));
	return column->table->source->offer->bytes_to_read(query, view) == 0;
}

static bool
has_digits(GfColumn *column, GfView view, int digits)
{
	int128 limit = 1;

	while (digits-- > 0)
		limit *= 10;
	if (column->type == NUMERICOID)
		return lies_within(column, view, NUMERICOID, gf_numeric_from_scaled(-limit, 0),
		                   gf_numeric_from_scaled(limit, 0));
	return lies_within(column, view, INT8OID, Int64GetDatum((int64) -limit),
	                   Int64GetDatum((int64) limit));
}

static int
fewest_digits(GfColumn *column, GfView view)
{
	int too_few = 0;
	int enough = gf_extent(gf_expr_column(0, column)).digits;

	while (enough - too_few > 1)
	{
		int middle = (too_few + enough) / 2;

		if (has_digits(column, view, middle))
			enough = middle;
		else
			too_few = middle;
	}
	return enough;
}

static bool
has_common_moments(GfColumn *column, GfView view)
{
	if (column->type == DATEOID)
		return lies_within(column, view, DATEOID, DateADTGetDatum(FIRST_DAY),
		                   DateADTGetDatum(END_DAY));
	return lies_within(column, view, column->type, TimestampGetDatum(FIRST_DAY * USECS_PER_DAY),
	                   TimestampGetDatum(END_DAY * USECS_PER_DAY));
}

/* Numbers are measured only where it could matter, since each takes several looks at the files. */
static void
measure(GfColumn *column, GfView view, bool computed)
{
	GfFlinkColumn *remote = column->remote;
	int set = gf_type_set(column->type);

	if (remote->measured == gf_snapshot_id(view.snapshot) ||
	    remote->sql.storage == GF_STORED_OPAQUE || column->table->source->offer == NULL)
		return;
	remote->sql.digits = 0;
	remote->measured = 0;
	if (set & GF_MOMENTS)
		remote->sql.storage = has_common_moments(column, view) ? GF_STORED_PLAIN : GF_STORED_OTHER;
	else if (computed && (set & GF_EXACT_NUMBERS))
		remote->sql.digits = fewest_digits(column, view);
	else
		return;
	remote->measured = gf_snapshot_id(view.snapshot);
}

void
gf_flink_measure(const GfQuery *query, GfView view)
{
	static const GfOp computations[] = {GF_OP_ADD,    GF_OP_SUBTRACT, GF_OP_MULTIPLY,
	                                    GF_OP_NEGATE, GF_OP_ABS,      GF_OP_SUM};
	ListCell *cell;

	for (size_t i = 0; i < lengthof(computations); i++)
		foreach (cell, gf_expr_collect(gf_query_collect(query, computations[i]), GF_OP_COLUMN, NIL))
			measure(((GfExpr *) lfirst(cell))->column, view, true);
	foreach (cell, gf_query_collect(query, GF_OP_COLUMN))
		measure(((GfExpr *) lfirst(cell))->column, view, false);
}
