/*
 * A chained hash table whose chains may lead into a file.
 *
 * Rows in memory stay on one list until the table is first searched or overflows, when their
 * number is known. Rows in the file cannot be relinked, so the buckets never change after that.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "lib/stringinfo.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "fdw/row_table.h"

#define MAX_BUCKETS (1 << 26)

/* An Entry's address, or with the low bit set a place in the file; 0 ends a chain. */
typedef uint64 Link;

#define IN_FILE 1
#define SEGMENT_SHIFT 40

typedef struct Entry
{
	Link next;
	uint32 hash;
	MinimalTuple tuple;
} Entry;

struct GfRowTable
{
	MemoryContext context;
	Size limit;
	Size used;
	int64 expected;
	int64 count;

	Entry *unplaced;
	Link *buckets;
	uint32 mask;
	BufFile *file;
	StringInfoData buffer;

	uint32 sought;
	Link cursor;
};

static void
read_exactly(BufFile *file, void *bytes, size_t length)
{
	if (BufFileRead(file, bytes, length) != length)
		ereport(ERROR, errcode(ERRCODE_IO_ERROR),
		        errmsg("temporary file of a Lookup Join is cut short"));
}

void
gf_row_file_write(BufFile *file, uint32 hash, MinimalTuple tuple)
{
	BufFileWrite(file, &hash, sizeof(hash));
	BufFileWrite(file, tuple, tuple->t_len);
}

MinimalTuple
gf_row_file_read(BufFile *file, uint32 *hash, StringInfo buffer)
{
	uint32 length;

	if (BufFileRead(file, hash, sizeof(*hash)) == 0)
		return NULL;
	read_exactly(file, &length, sizeof(length));
	enlargeStringInfo(buffer, (int) length);
	((MinimalTuple) buffer->data)->t_len = length;
	read_exactly(file, buffer->data + sizeof(length), length - sizeof(length));
	return (MinimalTuple) buffer->data;
}

void
gf_row_file_seek(BufFile *file, int segment, off_t offset)
{
	if (BufFileSeek(file, segment, offset, SEEK_SET) != 0)
		ereport(ERROR, errcode(ERRCODE_IO_ERROR),
		        errmsg("could not seek in temporary file of a Lookup Join"));
}

GfRowTable *
gf_row_table_create(Size memory_limit)
{
	GfRowTable *table = palloc0(sizeof(GfRowTable));

	table->context =
		GenerationContextCreate(CurrentMemoryContext, "gravflink rows", ALLOCSET_DEFAULT_SIZES);
	table->limit = memory_limit;
	initStringInfo(&table->buffer);
	return table;
}

void
gf_row_table_reset(GfRowTable *table, int64 expected)
{
	if (table->file != NULL)
		BufFileClose(table->file);
	MemoryContextReset(table->context);
	*table = (GfRowTable){.context = table->context,
	                      .limit = table->limit,
	                      .buffer = table->buffer,
	                      .expected = expected};
}

bool
gf_row_table_is_full(const GfRowTable *table)
{
	return table->used >= table->limit;
}

static void
make_buckets(GfRowTable *table, int64 rows)
{
	uint32 count = pg_nextpower2_32((uint32) Max(Min(rows, MAX_BUCKETS), 2));

	table->buckets = MemoryContextAllocZero(table->context, count * sizeof(Link));
	table->mask = count - 1;
	while (table->unplaced != NULL)
	{
		Entry *entry = table->unplaced;

		table->unplaced = (Entry *) entry->next;
		entry->next = table->buckets[entry->hash & table->mask];
		table->buckets[entry->hash & table->mask] = (Link) entry;
	}
}

static void
add_to_file(GfRowTable *table, uint32 hash, TupleTableSlot *slot)
{
	MinimalTuple tuple = ExecCopySlotMinimalTuple(slot);
	Link *bucket;
	int segment;
	off_t offset;

	if (table->file == NULL)
	{
		make_buckets(table, Max(table->expected, 8 * table->count));
		table->file = BufFileCreateTemp(false);
	}
	bucket = &table->buckets[hash & table->mask];
	BufFileTell(table->file, &segment, &offset);
	BufFileWrite(table->file, bucket, sizeof(Link));
	gf_row_file_write(table->file, hash, tuple);
	*bucket = (Link) segment << SEGMENT_SHIFT | (Link) offset << 1 | IN_FILE;
	pfree(tuple);
}

void
gf_row_table_add(GfRowTable *table, uint32 hash, TupleTableSlot *slot)
{
	MemoryContext caller = MemoryContextSwitchTo(table->context);

	if (gf_row_table_is_full(table))
		add_to_file(table, hash, slot);
	else
	{
		Entry *entry = palloc(sizeof(Entry));

		*entry = (Entry){(Link) table->unplaced, hash, ExecCopySlotMinimalTuple(slot)};
		table->unplaced = entry;
		table->used += GetMemoryChunkSpace(entry->tuple) + 2 * sizeof(Entry) + sizeof(Link);
	}
	table->count++;
	MemoryContextSwitchTo(caller);
}

void
gf_row_table_drain(GfRowTable *table, void (*take)(void *, uint32, MinimalTuple), void *argument)
{
	for (Entry *entry = table->unplaced; entry != NULL; entry = (Entry *) entry->next)
		take(argument, entry->hash, entry->tuple);
	gf_row_table_reset(table, 0);
}

void
gf_row_table_seek(GfRowTable *table, uint32 hash)
{
	if (table->buckets == NULL)
		make_buckets(table, table->count);
	table->sought = hash;
	table->cursor = table->buckets[hash & table->mask];
}

static Entry
read_entry(GfRowTable *table, Link link)
{
	Entry entry;

	gf_row_file_seek(table->file, (int) (link >> SEGMENT_SHIFT),
	                 (off_t) ((link & (((Link) 1 << SEGMENT_SHIFT) - 1)) >> 1));
	read_exactly(table->file, &entry.next, sizeof(Link));
	entry.tuple = gf_row_file_read(table->file, &entry.hash, &table->buffer);
	return entry;
}

MinimalTuple
gf_row_table_next(GfRowTable *table)
{
	while (table->cursor != 0)
	{
		Entry entry =
			table->cursor & IN_FILE ? read_entry(table, table->cursor) : *(Entry *) table->cursor;

		table->cursor = entry.next;
		if (entry.hash == table->sought)
			return entry.tuple;
	}
	return NULL;
}
