/*
 * A spool is a series of blocks, each of whole records. All but the last lie in its file.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/wait_event.h"

#include "database/spool.h"
#include "io/peer.h"

#define MAX_BLOCK_KB (64 * 1024)

struct GfSpool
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
	GfSpool *spool = argument;

	if (spool->file > 0)
		FileClose(spool->file);
}

GfSpool *
gf_spool_create(MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	GfSpool *spool = palloc0(sizeof(GfSpool));

	initStringInfo(&spool->block);
	gf_on_reset(context, close_file, spool);
	MemoryContextSwitchTo(caller);
	return spool;
}

static void
write_bytes(GfSpool *spool, void *bytes, int length)
{
	if (FileWrite(spool->file, bytes, length, spool->written, WAIT_EVENT_BUFFILE_WRITE) != length)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not write a temporary file: %m"));
	spool->written += length;
}

static void
read_bytes(GfSpool *spool, void *bytes, int length)
{
	if (FileRead(spool->file, bytes, length, spool->read, WAIT_EVENT_BUFFILE_READ) != length)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not read a temporary file: %m"));
	spool->read += length;
}

static void
write_block(GfSpool *spool)
{
	if (spool->file == 0)
		spool->file = OpenTemporaryFile(true);
	write_bytes(spool, &spool->block.len, sizeof(int));
	write_bytes(spool, spool->block.data, spool->block.len);
	resetStringInfo(&spool->block);
}

static void
read_block(GfSpool *spool)
{
	int length;

	read_bytes(spool, &length, sizeof(int));
	resetStringInfo(&spool->block);
	enlargeStringInfo(&spool->block, length);
	read_bytes(spool, spool->block.data, length);
	spool->block.len = length;
}

char *
gf_spool_add(GfSpool *spool, size_t length)
{
	StringInfo block = &spool->block;
	int size = (int) Min(length, PG_INT32_MAX);

	if (block->len / 1024 >= Min(work_mem, MAX_BLOCK_KB))
		write_block(spool);
	appendBinaryStringInfo(block, (char *) &size, sizeof(size));
	enlargeStringInfo(block, size);
	block->len += size;
	return block->data + block->len - size;
}

char *
gf_spool_next(GfSpool *spool)
{
	StringInfo block = &spool->block;
	int size;

	if (!spool->reading && spool->written > 0 && block->len > 0)
		write_block(spool);
	spool->reading = true;
	if (block->cursor == block->len && spool->read < spool->written)
		read_block(spool);
	if (block->cursor == block->len)
	{
		resetStringInfo(block);
		spool->reading = false;
		spool->read = spool->written = 0;
		return NULL;
	}
	memcpy(&size, block->data + block->cursor, sizeof(size));
	block->cursor += (int) sizeof(size) + size;
	return block->data + block->cursor - size;
}
