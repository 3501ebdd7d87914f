/*
 * A backlog is a series of blocks, each of whole records. All but the last lie in its file.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/wait_event.h"

#include "database/backlog.h"
#include "io/peer.h"

#define MAX_BLOCK_KB (64 * 1024)

struct GfBacklog
{
	StringInfoData block; /* its cursor is where reading goes on */
	bool reading;
	File file; /* 0 until needed */
	off_t written;
	off_t read;
};

static void
close_file(void *argument)
{
	GfBacklog *backlog = argument;

	if (backlog->file > 0)
		FileClose(backlog->file);
}

GfBacklog *
gf_backlog_create(MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	GfBacklog *backlog = palloc0(sizeof(GfBacklog));

	initStringInfo(&backlog->block);
	gf_on_reset(context, close_file, backlog);
	MemoryContextSwitchTo(caller);
	return backlog;
}

static void
write_bytes(GfBacklog *backlog, void *bytes, int length)
{
	if (FileWrite(backlog->file, bytes, length, backlog->written, WAIT_EVENT_BUFFILE_WRITE) !=
	    length)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not write a temporary file: %m"));
	backlog->written += length;
}

static void
read_bytes(GfBacklog *backlog, void *bytes, int length)
{
	if (FileRead(backlog->file, bytes, length, backlog->read, WAIT_EVENT_BUFFILE_READ) != length)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not read a temporary file: %m"));
	backlog->read += length;
}

static void
write_block(GfBacklog *backlog)
{
	if (backlog->file == 0)
		backlog->file = OpenTemporaryFile(true);
	write_bytes(backlog, &backlog->block.len, sizeof(int));
	write_bytes(backlog, backlog->block.data, backlog->block.len);
	resetStringInfo(&backlog->block);
}

static void
read_block(GfBacklog *backlog)
{
	int length;

	read_bytes(backlog, &length, sizeof(int));
	resetStringInfo(&backlog->block);
	enlargeStringInfo(&backlog->block, length);
	read_bytes(backlog, backlog->block.data, length);
	backlog->block.len = length;
}

char *
gf_backlog_add(GfBacklog *backlog, size_t length)
{
	StringInfo block = &backlog->block;
	int size = (int) Min(length, PG_INT32_MAX);

	if (block->len / 1024 >= Min(work_mem, MAX_BLOCK_KB))
		write_block(backlog);
	appendBinaryStringInfo(block, (char *) &size, sizeof(size));
	enlargeStringInfo(block, size);
	block->len += size;
	return block->data + block->len - size;
}

char *
gf_backlog_next(GfBacklog *backlog)
{
	StringInfo block = &backlog->block;
	int size;

	if (!backlog->reading && backlog->written > 0 && block->len > 0)
		write_block(backlog);
	backlog->reading = true;
	if (block->cursor == block->len && backlog->read < backlog->written)
		read_block(backlog);
	if (block->cursor == block->len)
	{
		resetStringInfo(block);
		backlog->reading = false;
		backlog->read = backlog->written = 0;
		return NULL;
	}
	memcpy(&size, block->data + block->cursor, sizeof(size));
	block->cursor += (int) sizeof(size) + size;
	return block->data + block->cursor - size;
}
