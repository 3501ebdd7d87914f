/*
 * Snapshots of remotes. A cursor can outlive its statement, so they are reference-counted.
 */
#include "postgres.h"

#include "access/xact.h"
#include "nodes/pg_list.h"
#include "utils/memutils.h"

#include "io/peer.h"
#include "source/snapshot.h"

struct GfSnapshot
{
	MemoryContext context;
	uint64 id;
	TimestampTz statement;
	int references;
	List *pins;
};

typedef struct Pin
{
	const char *name;
	void *value;
} Pin;

static GfSnapshot *current;
static uint64 last_id;

static void
release(void *argument)
{
	GfSnapshot *snapshot = argument;

	if (--snapshot->references == 0)
		MemoryContextDelete(snapshot->context);
}

static void
release_current(void *unused)
{
	if (current != NULL)
		release(current);
	current = NULL;
}

static void
take_snapshot(void)
{
	MemoryContext context =
		AllocSetContextCreate(TopMemoryContext, "gravflink snapshot", ALLOCSET_START_SMALL_SIZES);

	if (current == NULL)
		gf_on_reset(TopTransactionContext, release_current, NULL);
	release_current(NULL);
	current = MemoryContextAlloc(context, sizeof(GfSnapshot));
	*current = (GfSnapshot){.context = context,
	                        .id = ++last_id,
	                        .statement = GetCurrentStatementStartTimestamp(),
	                        .references = 1};
}

GfView
gf_view_acquire(CommandId command)
{
	if (current == NULL ||
	    (!IsolationUsesXactSnapshot() && current->statement != GetCurrentStatementStartTimestamp()))
		take_snapshot();
	gf_on_reset(CurrentMemoryContext, release, current);
	current->references++;
	return (GfView){current, command};
}

uint64
gf_snapshot_id(const GfSnapshot *snapshot)
{
	return snapshot->id;
}

MemoryContext
gf_snapshot_context(const GfSnapshot *snapshot)
{
	return snapshot->context;
}

void **
gf_snapshot_pin(GfSnapshot *snapshot, const char *name)
{
	MemoryContext caller;
	ListCell *cell;
	Pin *pin;

	foreach (cell, snapshot->pins)
	{
		pin = lfirst(cell);
		if (strcmp(pin->name, name) == 0)
			return &pin->value;
	}

	caller = MemoryContextSwitchTo(snapshot->context);
	pin = palloc0(sizeof(Pin));
	pin->name = pstrdup(name);
	snapshot->pins = lappend(snapshot->pins, pin);
	MemoryContextSwitchTo(caller);
	return &pin->value;
}
