/*
 * ANALYZE: the source thins the rows out where it can, and a reservoir takes the sample from them.
 */
#include "postgres.h"

#include <math.h>

#include "access/xact.h"
#include "commands/vacuum.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/sampling.h"

#include "fdw/analyze.h"
#include "fdw/fetch.h"
#include "fdw/plan.h"

#include "compat.h"

/* Only weighs a partition against its siblings. */
#define ROWS_PER_PAGE 50

/* The remote's estimate may be too high, and its sample is of no exact size. */
#define OVERSAMPLING 1.25

static GfTable *
open_as_owner(Relation relation)
{
	return gf_table_open(RelationGetRelid(relation), relation->rd_rel->relowner);
}

static GfQuery *
sample_query(GfTable *table, int wanted)
{
	GfQuery *query = gf_query_of_table(table, 1);

	for (int i = 0; i < table->column_count; i++)
		if (table->columns[i].local_name != NULL)
		{
			gf_column_require(&table->columns[i]);
			query->outputs = lappend(query->outputs, gf_expr_column(1, &table->columns[i]));
		}

	query->sample = table->rows > 2.0 * wanted ? OVERSAMPLING * wanted / table->rows : 0;
	if (query->sample > 0 && (table->source->accepts == NULL || !table->source->accepts(query)))
		query->sample = 0;
	return query;
}

/* Where in a full reservoir the next row goes, or -1 if it is passed over. */
static int
place_in_reservoir(ReservoirState reservoir, double *to_skip, double seen, int size)
{
	if (*to_skip < 0)
		*to_skip = reservoir_get_next_S(reservoir, seen, size);
	return (*to_skip)-- > 0 ? -1 : (int) (size * sampler_random_fract(&reservoir->randstate));
}

static int
acquire_sample_rows(Relation relation, int level, HeapTuple *rows, int wanted, double *total,
                    double *dead)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext scan_context =
		AllocSetContextCreate(caller, "gravflink sample", ALLOCSET_DEFAULT_SIZES);
	MemoryContext row_context = AllocSetContextCreate(scan_context, "row", ALLOCSET_DEFAULT_SIZES);
	ReservoirStateData reservoir;
	double to_skip = -1;
	int64 seen = 0;
	int kept = 0;
	GfFetch *fetch;

	MemoryContextSwitchTo(scan_context);
	reservoir_init_selection_state(&reservoir, wanted);
	fetch = gf_fetch_open(
		sample_query(open_as_owner(relation), wanted), gf_view_acquire(GetCurrentCommandId(false)),
		MakeSingleTupleTableSlot(CreateTupleDescCopyConstr(RelationGetDescr(relation)),
		                         &TTSOpsVirtual),
		true);
	gf_fetch_start(fetch, (GfPass){0});

	for (MemoryContextSwitchTo(row_context); gf_fetch_next(fetch); seen++)
	{
		int place = kept < wanted ? kept++
		                          : place_in_reservoir(&reservoir, &to_skip, (double) seen, wanted);

		if (place >= 0)
		{
			if (seen >= wanted)
				heap_freetuple(rows[place]);
			MemoryContextSwitchTo(caller);
			rows[place] = ExecCopySlotHeapTuple(fetch->slot);
			MemoryContextSwitchTo(row_context);
		}
		MemoryContextReset(row_context);
		vacuum_delay_point(true);
	}

	*total = fetch->query->sample > 0 ? rint((double) seen / fetch->query->sample) : (double) seen;
	*dead = 0;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scan_context);
	ereport(level, errmsg("\"%s\": about %.0f rows, %d in the sample",
	                      RelationGetRelationName(relation), *total, kept));
	return kept;
}

bool
gf_analyze_foreign_table(Relation relation, AcquireSampleRowsFunc *acquire, BlockNumber *pages)
{
	double rows = gf_table_rows(open_as_owner(relation), relation->rd_rel->reltuples);

	*acquire = acquire_sample_rows;
	*pages = (BlockNumber) Min(rows / ROWS_PER_PAGE + 1, INT_MAX);
	return true;
}
