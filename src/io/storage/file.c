/*
 * Files open for reading: local ones through a descriptor, remote ones through read-ahead.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "io/storage/local.h"
#include "io/storage/read_ahead.h"
#include "io/storage/transfer.h"

#define MAX_FILE_SIZE ((int64) 1 << 42)

typedef struct OpenFile
{
	GfFile file;
	MemoryContext context;
	GfLocation location;
	int descriptor;      /* of a local file; else -1 */
	GfReadAhead *remote; /* NULL for a local file, and once closed */
} OpenFile;

static void
close_descriptor(void *argument)
{
	OpenFile *open = argument;

	if (open->descriptor >= 0)
		gf_local_close(open->descriptor);
	open->descriptor = -1;
}

static bool
open_local(OpenFile *open)
{
	int64 size;

	gf_on_reset(open->context, close_descriptor, open);
	open->descriptor = gf_local_open(&open->location, &size);
	if (open->descriptor < 0)
		return false;
	if (size < open->file.size)
		gf_raise_truncated(open->file.path, open->file.size);
	if (open->file.size < 0)
		open->file.size = size;
	return true;
}

static bool
open_remote(OpenFile *open)
{
	GfFileInfo info = {0};

	open->remote = gf_read_ahead_create(&open->file, &open->location);
	if (open->file.size >= 0)
		return true;
	if (!open->location.store->stat(&open->location, &info) || info.is_directory)
		return false;
	open->file.size = info.size;
	return true;
}

/* NULL if it is found to be absent. The GfFile itself outlives gf_file_close(), for its counts. */
static GfFile *
open_if_present(const GfLocation *location, int64 size)
{
	OpenFile *open = palloc(sizeof(OpenFile));
	MemoryContext caller;
	bool present;

	*open = (OpenFile){{location->path, size}, gf_storage_scratch(), *location, .descriptor = -1};
	caller = MemoryContextSwitchTo(open->context);
	present = location->store == &gf_local_store ? open_local(open) : open_remote(open);
	MemoryContextSwitchTo(caller);

	if (open->file.size > MAX_FILE_SIZE)
		gf_raise_corrupt(location->path, "It is said to have more than 4 TB.");
	if (!present)
		gf_file_close(&open->file);
	return present ? &open->file : NULL;
}

GfFile *
gf_file_open(GfStorage *storage, const char *path, int64 size)
{
	GfLocation location = gf_locate(storage, path);
	GfFile *file = open_if_present(&location, size);

	if (file == NULL)
		gf_raise_missing(path);
	return file;
}

static void
check_range(const GfFile *file, GfRange range)
{
	if (range.offset < 0 || range.length < 0 || range.length > file->size - range.offset)
		gf_raise_corrupt(file->path, "It has %lld bytes, but %lld are expected at offset %lld.",
		                 (long long) file->size, (long long) range.length,
		                 (long long) range.offset);
}

void
gf_file_prefetch(GfFile *file, const GfRange *ranges, int count)
{
	OpenFile *open = (OpenFile *) file;

	for (int i = 0; i < count; i++)
		check_range(file, ranges[i]);
	if (open->remote != NULL)
		gf_read_ahead_plan(open->remote, ranges, count);
}

void
gf_file_read(GfFile *file, int64 offset, int64 length, void *buffer)
{
	OpenFile *open = (OpenFile *) file;
	GfRange range = {offset, length};

	check_range(file, range);
	if (open->remote != NULL)
		gf_read_ahead_read(open->remote, range, buffer);
	else
	{
		gf_local_read(open->descriptor, file->path, range, buffer);
		file->bytes_read += length;
	}
}

void
gf_file_close(GfFile *file)
{
	OpenFile *open = (OpenFile *) file;

	if (open->context != NULL)
		MemoryContextDelete(open->context);
	open->context = NULL;
	open->remote = NULL;
}

static char *
read_whole_local(const GfLocation *location, size_t *length)
{
	GfFile *file = open_if_present(location, GF_UNKNOWN_SIZE);
	char *bytes;

	if (file == NULL)
		return NULL;
	if (file->size > (int64) GF_HTTP_MAX_REPLY)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("metadata file \"%s\" is larger than 1000 MB", gf_remote_text(file->path, -1)));
	*length = file->size;
	bytes = palloc(*length + 1);
	gf_file_read(file, 0, file->size, bytes);
	bytes[*length] = '\0';
	gf_file_close(file);
	return bytes;
}

static char *
read_whole_remote(const GfLocation *location, size_t *length)
{
	GfTransfer *transfer = location->store->begin_read(location, NULL);
	char *bytes = NULL;
	int64 size;

	if (location->store->end_read(transfer, &size))
	{
		*length = transfer->http->length;
		bytes = memcpy(palloc(*length + 1), transfer->http->body, *length + 1);
	}
	gf_transfer_close(transfer);
	return bytes;
}

char *
gf_storage_read(GfStorage *storage, const char *path, bool missing_ok, size_t *length)
{
	GfLocation location = gf_locate(storage, path);
	size_t size = 0;
	char *bytes = location.store == &gf_local_store ? read_whole_local(&location, &size)
	                                                : read_whole_remote(&location, &size);

	if (bytes == NULL && !missing_ok)
		gf_raise_missing(path);
	if (length != NULL)
		*length = size;
	return bytes;
}
