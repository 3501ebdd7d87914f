/*
 * Makes remote transactions follow the local one.
 *
 * At pre-commit all participants prepare, and then those that wrote commit one by one. Two remotes
 * cannot commit atomically, so a failure after the first says what has already landed.
 */
#ifndef GF_SOURCE_TRANSACTION_H
#define GF_SOURCE_TRANSACTION_H

#include "source/table.h"

typedef struct GfParticipant GfParticipant;

/* All are optional. At pre-commit no snapshot is active, so none may run SQL. */
typedef struct GfParticipantMethods
{
	/* Does all that can fail without making anything permanent. */
	void (*prepare)(GfParticipant *participant);

	/* Only if "wrote". If the outcome is unknown, it raises gf_raise_unknown_outcome(). */
	void (*commit)(GfParticipant *participant);

	/* The subtransaction at that nesting level ends. It may raise only if "committed". */
	void (*end_subtransaction)(GfParticipant *participant, int level, bool committed);

	/* The last call, on any outcome. It must not raise. */
	void (*end)(GfParticipant *participant, bool committed);
} GfParticipantMethods;

/* A source embeds this at the start of state that lasts until end(). */
struct GfParticipant
{
	const GfParticipantMethods *methods;
	const char *name; /* for messages, such as: server "yt" */
	bool wrote;
};

/* Adds a participant to the current transaction, unless it is one already. */
extern void gf_transaction_join(GfParticipant *participant);

/* Says that the table's changes are permanent once that participant has committed. */
extern void gf_transaction_route(const GfParticipant *participant, const GfTable *table);

/* Records that the table's next rows are permanent, ahead of the rest. */
extern void gf_transaction_rows_landed(const GfTable *table, int64 rows);

/* How many have become permanent since the last call; PG_INT64_MAX if all have. */
extern int64 gf_transaction_take_landed_rows(Oid relid);

/* Records, in a phrase, changes that are permanent already. Any later failure repeats it. */
extern void gf_transaction_landed(const char *what);

extern void gf_raise_unknown_outcome(const GfParticipant *participant, const char *cause)
	__attribute__((noreturn));

/* Called by the FDW before any write. Refuses one that the transaction could not honour. */
extern void gf_transaction_begin_write(const GfTable *table);

/* Whether this transaction has begun a write through the table's server. */
extern bool gf_transaction_wrote(const GfTable *table);

/*
 * The same, asked by the planner on behalf of a plan that depends on the answer: cached plans are
 * discarded when it changes.
 */
extern bool gf_transaction_wrote_for_plan(const GfTable *table);

#endif
