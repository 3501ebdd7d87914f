/*
 * A transaction's log of keyed entries, such as the row changes that it has yet to send.
 *
 * The log spills to a temporary file past work_mem, and loses the entries of a subtransaction
 * that aborts. It is indexed only once it is searched, which takes about 20 bytes for an entry.
 */
#ifndef GF_SOURCE_SPOOL_H
#define GF_SOURCE_SPOOL_H

typedef struct GfSpool GfSpool;

typedef struct GfSpoolEntry
{
	int32 target; /* what the key belongs to, in the owner's numbering */
	CommandId command;
	uint32 flags; /* the owner's */
	uint32 key_length;
	uint32 length;     /* of the key and what follows it */
	const char *bytes; /* from a spool: valid until the next call on it */
	int64 position;    /* set by a spool */
} GfSpoolEntry;

/* In TopTransactionContext. It must be closed by the transaction's end. */
extern GfSpool *gf_spool_create(void);
extern void gf_spool_close(GfSpool *spool);

extern void gf_spool_append(GfSpool *spool, const GfSpoolEntry *entry);

/* The position of the next entry to be appended. The first one's is 0. */
extern int64 gf_spool_end(const GfSpool *spool);

/* Reads the entry at *position and steps past it. False at the end. */
extern bool gf_spool_read(GfSpool *spool, int64 *position, GfSpoolEntry *entry);

/*
 * The last entry with the target and key of "wanted" by a command before that one, or by any if
 * it is InvalidCommandId. "wanted" must not lie in this spool.
 */
extern bool gf_spool_find(GfSpool *spool, const GfSpoolEntry *wanted, CommandId before,
                          GfSpoolEntry *found);

/* The first such entry by any command. */
extern bool gf_spool_find_first(GfSpool *spool, const GfSpoolEntry *wanted, GfSpoolEntry *found);

/* Whether gf_spool_find() gives this very entry, which it makes valid again. */
extern bool gf_spool_is_last(GfSpool *spool, GfSpoolEntry *entry, CommandId before);

/* To be called as each subtransaction ends. It does not raise. */
extern void gf_spool_end_subtransaction(GfSpool *spool, int level, bool committed);

#endif
