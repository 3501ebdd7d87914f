/*
 * The state of the remotes that a statement reads.
 *
 * All scans under one client statement share a GfSnapshot, and under REPEATABLE READ all of the
 * transaction's do. A source pins in it whatever fixes a remote's state, such as a timestamp.
 */
#ifndef GF_SOURCE_SNAPSHOT_H
#define GF_SOURCE_SNAPSHOT_H

typedef struct GfSnapshot GfSnapshot;

/* What one scan or write sees. */
typedef struct GfView
{
	GfSnapshot *snapshot;
	CommandId command; /* this transaction's changes by earlier commands are visible */
} GfView;

/* The current statement's view, valid until the current memory context or transaction ends. */
extern GfView gf_view_acquire(CommandId command);

/* Never the same for two snapshots of one backend, and greater for the later. */
extern uint64 gf_snapshot_id(const GfSnapshot *snapshot);

/* Where a pin's value is to be allocated. */
extern MemoryContext gf_snapshot_context(const GfSnapshot *snapshot);

/* The place of the pin with that name. It holds NULL at first. */
extern void **gf_snapshot_pin(GfSnapshot *snapshot, const char *name);

#endif
