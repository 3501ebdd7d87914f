/*
 * The spool: a file that holds the older entries, a buffer that holds the rest, and a hash index
 * whose chains run from newer entries to older, so that a rollback only has to unlink heads.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/tablespace.h"
#include "common/hashfn.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/wait_event.h"

#include "source/spool.h"

#define HEADER_SIZE (offsetof(GfSpoolEntry, length) + sizeof(uint32))
#define MAX_BUFFER (64 * 1024 * 1024)
#define WINDOW_SIZE 8192
#define NO_FILE (-1)
#define NO_LINK (-1)

typedef struct Link
{
	int64 position;
	uint32 hash;
	int32 older; /* in the same bucket */
} Link;

/* Where a subtransaction's entries begin. */
typedef struct Mark
{
	int level;
	int64 position;
	struct Mark *outer;
} Mark;

struct GfSpool
{
	MemoryContext context;
	Mark *mark;

	File file;
	int64 file_length;
	StringInfoData buffer;
	StringInfoData window; /* a copy of part of the file */
	int64 window_start;

	Link *links;
	int32 *buckets;
	int32 link_count;
	int32 capacity; /* of both arrays: a power of two */
	int64 indexed;  /* entries before this position have links */
	StringInfoData key;
};

GfSpool *
gf_spool_create(void)
{
	MemoryContext outer = MemoryContextSwitchTo(TopTransactionContext);
	GfSpool *spool = palloc0(sizeof(GfSpool));

	spool->context = TopTransactionContext;
	spool->file = NO_FILE;
	initStringInfo(&spool->buffer);
	initStringInfo(&spool->window);
	initStringInfo(&spool->key);
	MemoryContextSwitchTo(outer);
	return spool;
}

void
gf_spool_close(GfSpool *spool)
{
	if (spool->file != NO_FILE)
		FileClose(spool->file);
	spool->file = NO_FILE;
}

int64
gf_spool_end(const GfSpool *spool)
{
	return spool->file_length + spool->buffer.len;
}

static File
open_file(void)
{
	ResourceOwner outer = CurrentResourceOwner;

	PrepareTempTablespaces();
	CurrentResourceOwner = TopTransactionResourceOwner;

	File file = OpenTemporaryFile(false);

	CurrentResourceOwner = outer;
	return file;
}

static void
spill(GfSpool *spool)
{
	if (spool->file == NO_FILE)
		spool->file = open_file();
	if (FileWrite(spool->file, spool->buffer.data, spool->buffer.len, spool->file_length,
	              WAIT_EVENT_BUFFILE_WRITE) != spool->buffer.len)
		ereport(ERROR, errcode_for_file_access(),
		        errmsg("could not write pending changes to a temporary file: %m"));
	spool->file_length += spool->buffer.len;
	resetStringInfo(&spool->buffer);
}

static void
mark_subtransaction(GfSpool *spool)
{
	int level = GetCurrentTransactionNestLevel();

	if (spool->mark != NULL && spool->mark->level >= level)
		return;

	Mark *mark = MemoryContextAlloc(spool->context, sizeof(Mark));

	*mark = (Mark){level, gf_spool_end(spool), spool->mark};
	spool->mark = mark;
}

void
gf_spool_append(GfSpool *spool, const GfSpoolEntry *entry)
{
	StringInfo buffer = &spool->buffer;
	int size = (int) (HEADER_SIZE + entry->length);

	mark_subtransaction(spool);
	if (buffer->len > 0 && (int64) buffer->len + size >= Min((int64) work_mem * 1024, MAX_BUFFER))
		spill(spool);
	enlargeStringInfo(buffer, size);
	memcpy(buffer->data + buffer->len, entry, HEADER_SIZE);
	memcpy(buffer->data + buffer->len + HEADER_SIZE, entry->bytes, entry->length);
	buffer->len += size;
}

/* No entry lies partly in the file and partly in the buffer. */
static const char *
bytes_at(GfSpool *spool, int64 position, int length)
{
	StringInfo window = &spool->window;

	if (position >= spool->file_length)
		return spool->buffer.data + (position - spool->file_length);

	if (position < spool->window_start || position + length > spool->window_start + window->len)
	{
		int size = (int) Min(Max(length, WINDOW_SIZE), spool->file_length - position);

		resetStringInfo(window);
		enlargeStringInfo(window, size);
		if (FileRead(spool->file, window->data, size, position, WAIT_EVENT_BUFFILE_READ) != size)
			ereport(ERROR, errcode_for_file_access(),
			        errmsg("could not read pending changes from a temporary file: %m"));
		window->len = size;
		spool->window_start = position;
	}
	return window->data + (position - spool->window_start);
}

bool
gf_spool_read(GfSpool *spool, int64 *position, GfSpoolEntry *entry)
{
	CHECK_FOR_INTERRUPTS();
	if (*position >= gf_spool_end(spool))
		return false;
	memcpy(entry, bytes_at(spool, *position, HEADER_SIZE), HEADER_SIZE);
	entry->bytes = bytes_at(spool, *position, (int) (HEADER_SIZE + entry->length)) + HEADER_SIZE;
	entry->position = *position;
	*position += (int64) (HEADER_SIZE + entry->length);
	return true;
}

static uint32
hash_key(const GfSpoolEntry *entry)
{
	return hash_combine(hash_bytes((const uint8 *) entry->bytes, (int) entry->key_length),
	                    murmurhash32(entry->target));
}

static int32 *
bucket_of(const GfSpool *spool, uint32 hash)
{
	return &spool->buckets[hash & (spool->capacity - 1)];
}

static void
chain(GfSpool *spool, int32 link)
{
	int32 *bucket = bucket_of(spool, spool->links[link].hash);

	spool->links[link].older = *bucket;
	*bucket = link;
}

static void *
resize(const GfSpool *spool, void *array, size_t size)
{
	return array != NULL ? repalloc_huge(array, size)
	                     : MemoryContextAllocHuge(spool->context, size);
}

static void
grow_index(GfSpool *spool)
{
	if (spool->capacity > PG_INT32_MAX / 2)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
		        errmsg("too many pending changes to read them back"),
		        errhint("Commit the changes first."));

	int32 capacity = Max(64, spool->capacity * 2);

	spool->links = resize(spool, spool->links, capacity * sizeof(Link));
	spool->buckets = resize(spool, spool->buckets, capacity * sizeof(int32));
	spool->capacity = capacity;
	memset(spool->buckets, NO_LINK, capacity * sizeof(int32));
	for (int32 link = 0; link < spool->link_count; link++)
		chain(spool, link);
}

static void
update_index(GfSpool *spool)
{
	GfSpoolEntry entry;

	for (int64 next = spool->indexed; gf_spool_read(spool, &next, &entry); spool->indexed = next)
	{
		if (spool->link_count == spool->capacity)
			grow_index(spool);
		spool->links[spool->link_count] = (Link){entry.position, hash_key(&entry), NO_LINK};
		chain(spool, spool->link_count++);
	}
}

static bool
search(GfSpool *spool, const GfSpoolEntry *wanted, CommandId before, bool first,
       GfSpoolEntry *found)
{
	uint32 hash = hash_key(wanted);
	int64 match = -1;

	update_index(spool);
	if (spool->link_count == 0)
		return false;
	for (int32 link = *bucket_of(spool, hash); link != NO_LINK; link = spool->links[link].older)
	{
		int64 position = spool->links[link].position;

		if (spool->links[link].hash != hash || !gf_spool_read(spool, &position, found) ||
		    found->target != wanted->target || found->command >= before ||
		    found->key_length != wanted->key_length ||
		    memcmp(found->bytes, wanted->bytes, wanted->key_length) != 0)
			continue;
		if (!first)
			return true;
		match = found->position;
	}
	return match >= 0 && gf_spool_read(spool, &match, found);
}

bool
gf_spool_find(GfSpool *spool, const GfSpoolEntry *wanted, CommandId before, GfSpoolEntry *found)
{
	return search(spool, wanted, before, false, found);
}

bool
gf_spool_find_first(GfSpool *spool, const GfSpoolEntry *wanted, GfSpoolEntry *found)
{
	return search(spool, wanted, InvalidCommandId, true, found);
}

bool
gf_spool_is_last(GfSpool *spool, GfSpoolEntry *entry, CommandId before)
{
	GfSpoolEntry wanted = *entry;

	resetStringInfo(&spool->key);
	appendBinaryStringInfo(&spool->key, entry->bytes, (int) entry->key_length);
	wanted.bytes = spool->key.data;
	return gf_spool_find(spool, &wanted, before, entry) && entry->position == wanted.position;
}

static void
truncate_at(GfSpool *spool, int64 position)
{
	while (spool->link_count > 0 && spool->links[spool->link_count - 1].position >= position)
	{
		const Link *link = &spool->links[--spool->link_count];

		*bucket_of(spool, link->hash) = link->older;
	}
	spool->indexed = Min(spool->indexed, position);
	spool->file_length = Min(spool->file_length, position);
	spool->buffer.len = (int) (position - spool->file_length);
	spool->window.len = 0;
}

void
gf_spool_end_subtransaction(GfSpool *spool, int level, bool committed)
{
	Mark *mark = spool->mark;

	if (mark == NULL || mark->level < level)
		return;
	if (!committed)
		truncate_at(spool, mark->position);
	else if (mark->outer == NULL || mark->outer->level < level - 1)
	{
		mark->level = level - 1;
		return;
	}
	spool->mark = mark->outer;
	pfree(mark);
}
