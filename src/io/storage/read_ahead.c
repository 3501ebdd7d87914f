/*
 * Fetches the announced ranges of a remote file ahead of its reader.
 *
 * The ranges, such as the columns of a row group, are read side by side, each at its own pace. So
 * each is cut into chunks, of which only the few at its reader's position are held. The first
 * chunks of all are needed at once, and near ones are joined into one request.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "io/storage/read_ahead.h"
#include "io/storage/transfer.h"

#define KB ((int64) 1024)
#define BUDGET (32 * KB * KB) /* for a file's chunks, unless it has very many ranges */
#define MIN_CHUNK (64 * KB)
#define MAX_CHUNK (4 * KB * KB)
#define MAX_GAP (64 * KB) /* reading this much is quicker than another request */
#define MAX_DEPTH 4       /* chunks held of one range */
#define MAX_REQUESTS 16

typedef struct Chunk
{
	GfRange range;
	bool follows; /* it continues the range of the chunk before it */
	bool shared;  /* it holds parts of several ranges */
	bool queued;
	GfTransfer *transfer;
	const char *bytes; /* once they have come */
} Chunk;

struct GfReadAhead
{
	GfFile *file;
	const GfLocation *location;
	MemoryContext context;
	const char *etag; /* of the first reply */

	/* The present plan. */
	MemoryContext plan_context;
	Chunk *chunks; /* by offset */
	int count;
	int depth;
	List *waiting; /* of Chunk: due, but not yet asked for */
	List *flying;
};

static int64
end_of(GfRange range)
{
	return range.offset + range.length;
}

GfReadAhead *
gf_read_ahead_create(GfFile *file, const GfLocation *location)
{
	GfReadAhead *reader = palloc0(sizeof(GfReadAhead));

	reader->file = file;
	reader->location = location;
	reader->context = CurrentMemoryContext;
	reader->plan_context = gf_storage_scratch();
	return reader;
}

static void
request(GfReadAhead *reader, Chunk *chunk)
{
	chunk->transfer = reader->location->store->begin_read(reader->location, &chunk->range);
	reader->flying = lappend(reader->flying, chunk);
}

static void
drop(GfReadAhead *reader, Chunk *chunk)
{
	reader->waiting = list_delete_ptr(reader->waiting, chunk);
	reader->flying = list_delete_ptr(reader->flying, chunk);
	if (chunk->transfer != NULL)
		gf_transfer_close(chunk->transfer);
	chunk->transfer = NULL;
	chunk->bytes = NULL;
	chunk->queued = false;
}

/* Keeps as many requests under way as are allowed. */
static void
pump(GfReadAhead *reader)
{
	ListCell *cell;

	foreach (cell, reader->flying)
		if (!gf_transfer_poll(((Chunk *) lfirst(cell))->transfer))
			reader->flying = foreach_delete_current(reader->flying, cell);

	while (reader->waiting != NIL && list_length(reader->flying) < MAX_REQUESTS)
	{
		Chunk *chunk = linitial(reader->waiting);

		reader->waiting = list_delete_first(reader->waiting);
		if (chunk->transfer == NULL)
			request(reader, chunk);
	}
}

static void
enqueue(GfReadAhead *reader, Chunk *chunk)
{
	if (!chunk->queued)
		reader->waiting = lappend(reader->waiting, chunk);
	chunk->queued = true;
}

static void
enqueue_following(GfReadAhead *reader, int index)
{
	int end = Min(reader->count, index + reader->depth);

	for (int i = index + 1; i < end && reader->chunks[i].follows; i++)
		enqueue(reader, &reader->chunks[i]);
}

/* Parts of two versions of a file would make rows that neither has. */
static void
check_unchanged(GfReadAhead *reader, GfHttp *http)
{
	const char *etag = gf_http_header(http, "ETag");

	if (etag == NULL)
		return;
	if (reader->etag == NULL)
		reader->etag = MemoryContextStrdup(reader->context, etag);
	if (strcmp(reader->etag, etag) != 0)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
		        errmsg("file \"%s\" was replaced while it was being read",
		               gf_remote_text(reader->file->path, -1)),
		        errhint("Run the query again."));
}

static void
receive(GfReadAhead *reader, Chunk *chunk)
{
	GfFile *file = reader->file;
	int64 size = file->size;
	GfHttp *http;

	if (!reader->location->store->end_read(chunk->transfer, &size))
		gf_raise_missing(file->path);
	http = chunk->transfer->http;
	check_unchanged(reader, http);
	if (size < file->size || (int64) http->length < chunk->range.length)
		gf_raise_truncated(file->path, file->size);
	if ((int64) http->length > chunk->range.length)
		gf_transfer_fail(chunk->transfer);
	chunk->bytes = http->body;
	file->bytes_read += chunk->range.length;
}

static void
await(GfReadAhead *reader, Chunk *chunk)
{
	if (chunk->transfer == NULL)
		request(reader, chunk);
	for (pump(reader); list_member_ptr(reader->flying, chunk); pump(reader))
	{
		List *requests = NIL;
		ListCell *cell;

		foreach (cell, reader->flying)
			requests = lappend(requests, ((Chunk *) lfirst(cell))->transfer->http);
		gf_http_wait_any(requests);
		list_free(requests);
	}
	receive(reader, chunk);
}

static int
compare_offsets(const void *left, const void *right)
{
	int64 a = ((const GfRange *) left)->offset;
	int64 b = ((const GfRange *) right)->offset;

	return (a > b) - (a < b);
}

static void
add_chunk(GfReadAhead *reader, GfRange range, bool follows)
{
	Chunk *last = reader->count > 0 ? &reader->chunks[reader->count - 1] : NULL;

	if (!follows && last != NULL && !last->follows &&
	    range.offset - end_of(last->range) <= MAX_GAP &&
	    end_of(range) - last->range.offset <= MAX_CHUNK)
	{
		last->range.length = end_of(range) - last->range.offset;
		last->shared = true;
	}
	else
		reader->chunks[reader->count++] = (Chunk){.range = range, .follows = follows};
}

static void
cut_into_chunks(GfReadAhead *reader, const GfRange *sorted, int count)
{
	int64 size = Max(MIN_CHUNK, Min(MAX_CHUNK, BUDGET / 2 / count));
	int64 span = 0;
	int64 covered = 0;

	for (int i = 0; i < count; i++)
		span = Max(span, end_of(sorted[i]) - sorted[0].offset);
	reader->depth = (int) Max(2, Min(MAX_DEPTH, BUDGET / size / count));
	reader->chunks = palloc((span / size + count) * sizeof(Chunk));

	for (int i = 0; i < count; i++)
	{
		int64 start = Max(sorted[i].offset, covered);

		covered = Max(covered, end_of(sorted[i]));
		for (int64 offset = start; offset < covered; offset += size)
			add_chunk(reader, (GfRange){offset, Min(size, covered - offset)}, offset > start);
	}
}

void
gf_read_ahead_plan(GfReadAhead *reader, const GfRange *ranges, int count)
{
	MemoryContext caller;
	GfRange *sorted;

	MemoryContextReset(reader->plan_context);
	reader->count = 0;
	reader->waiting = reader->flying = NIL;
	if (count == 0)
		return;

	caller = MemoryContextSwitchTo(reader->plan_context);
	sorted = memcpy(palloc(count * sizeof(GfRange)), ranges, count * sizeof(GfRange));
	qsort(sorted, count, sizeof(GfRange), compare_offsets);
	cut_into_chunks(reader, sorted, count);

	for (int i = 0; i < reader->count; i++)
		if (!reader->chunks[i].follows)
			enqueue(reader, &reader->chunks[i]);
	for (int i = 0; i < reader->count; i++)
		if (!reader->chunks[i].follows)
			enqueue_following(reader, i);
	pump(reader);
	MemoryContextSwitchTo(caller);
}

/* The first chunk that ends after the offset; or their number. */
static int
find_chunk(const GfReadAhead *reader, int64 offset)
{
	int low = 0;
	int high = reader->count;

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (end_of(reader->chunks[middle].range) <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The reader of a range has come to this chunk, and is done with those before it. */
static void
move_to(GfReadAhead *reader, int index)
{
	Chunk *chunks = reader->chunks;

	for (int i = index; chunks[i].follows && !chunks[i - 1].shared; i--)
		drop(reader, &chunks[i - 1]);
	enqueue_following(reader, index);
	await(reader, &chunks[index]);
}

/* Each of these reads as much of the range as one chunk gives, and returns how much that was. */
static int64
read_announced(GfReadAhead *reader, int index, GfRange range, char *buffer)
{
	Chunk *chunk = &reader->chunks[index];
	int64 length = Min(range.length, end_of(chunk->range) - range.offset);

	if (chunk->bytes == NULL)
		move_to(reader, index);
	memcpy(buffer, chunk->bytes + (range.offset - chunk->range.offset), length);
	return length;
}

static int64
read_unannounced(GfReadAhead *reader, GfRange range, char *buffer)
{
	Chunk *chunk = palloc0(sizeof(Chunk));
	int64 length = Min(range.length, BUDGET);

	chunk->range = (GfRange){range.offset, length};
	await(reader, chunk);
	memcpy(buffer, chunk->bytes, length);
	drop(reader, chunk);
	pfree(chunk);
	return length;
}

void
gf_read_ahead_read(GfReadAhead *reader, GfRange range, char *buffer)
{
	MemoryContext caller = MemoryContextSwitchTo(reader->plan_context);

	while (range.length > 0)
	{
		int index = find_chunk(reader, range.offset);
		int64 gap = index < reader->count ? reader->chunks[index].range.offset - range.offset
		                                  : range.length;
		int64 length =
			gap > 0
		        ? read_unannounced(reader, (GfRange){range.offset, Min(gap, range.length)}, buffer)
		        : read_announced(reader, index, range, buffer);

		range = (GfRange){range.offset + length, range.length - length};
		buffer += length;
	}
	MemoryContextSwitchTo(caller);
}
