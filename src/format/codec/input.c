/*
 * Reads a file in order, and decompresses it on the way if asked.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bswap.h"

#include "format/codec/input.h"

#define READ_SIZE (256 * 1024)

typedef struct FileInput
{
	GfInput input;
	GfFile *file;
	int64 offset;
} FileInput;

typedef struct CompressedInput
{
	GfInput input;
	GfInput *source;
	GfCodec codec;
	GfInflater *inflater;
	bool in_stream;    /* one has begun and not ended */
	size_t block_left; /* of a Hadoop block: the bytes yet to come from its pieces */
} CompressedInput;

static void
init_input(GfInput *input, const char *path, bool (*produce)(GfInput *))
{
	input->path = path;
	input->produce = produce;
	initStringInfo(&input->buffer);
	input->window = (GfBytes){input->buffer.data, input->buffer.data};
}

bool
gf_input_more(GfInput *input)
{
	StringInfo buffer = &input->buffer;
	bool produced;

	CHECK_FOR_INTERRUPTS();
	buffer->len = (int) gf_bytes_left(input->window);
	if (input->window.next != buffer->data)
		memmove(buffer->data, input->window.next, buffer->len);
	produced = input->produce(input);
	input->window = (GfBytes){buffer->data, buffer->data + buffer->len};
	return produced;
}

bool
gf_input_need(GfInput *input, size_t length)
{
	while (gf_bytes_left(input->window) < length)
		if (!gf_input_more(input))
			return false;
	return true;
}

static bool
produce_from_file(GfInput *input)
{
	FileInput *reader = (FileInput *) input;
	int length = (int) Min(READ_SIZE, reader->file->size - reader->offset);

	enlargeStringInfo(&input->buffer, length);
	gf_file_read(reader->file, reader->offset, length, input->buffer.data + input->buffer.len);
	input->buffer.len += length;
	reader->offset += length;
	return length > 0;
}

GfInput *
gf_input_of_file(GfFile *file)
{
	FileInput *reader = palloc0(sizeof(FileInput));

	init_input(&reader->input, file->path, produce_from_file);
	reader->file = file;
	gf_file_prefetch(file, &(GfRange){0, file->size}, 1);
	return &reader->input;
}

static void __attribute__((noreturn))
fail_early_end(const GfInput *input)
{
	gf_raise_corrupt(input->path, "It is truncated: its compressed data ends early.");
}

/* Streams may follow each other, as after "cat a.gz b.gz". */
static bool
produce_from_streams(GfInput *input)
{
	CompressedInput *reader = (CompressedInput *) input;
	int before = input->buffer.len;

	enlargeStringInfo(&input->buffer, READ_SIZE);
	while (input->buffer.len == before)
	{
		bool exhausted = !gf_input_need(reader->source, 1);

		if (exhausted && !reader->in_stream)
			return false;
		reader->in_stream =
			!gf_inflater_step(reader->inflater, &reader->source->window, &input->buffer);
		if (exhausted && reader->in_stream && input->buffer.len == before)
			fail_early_end(input);
	}
	return true;
}

static size_t
read_length(GfInput *source)
{
	uint32 length;

	if (!gf_input_need(source, sizeof(length)))
		fail_early_end(source);
	memcpy(&length, source->window.next, sizeof(length));
	source->window.next += sizeof(length);
	if (pg_ntoh32(length) > GF_MAX_BLOCK_SIZE)
		gf_raise_corrupt(source->path, "It is not compressed in blocks as Hadoop frames them.");
	return pg_ntoh32(length);
}

/* A block is its decompressed size and then pieces, each after its compressed size. */
static bool
produce_from_blocks(GfInput *input)
{
	CompressedInput *reader = (CompressedInput *) input;
	GfBytes *window = &reader->source->window;
	int before = input->buffer.len;
	size_t length;

	while (reader->block_left == 0)
	{
		if (!gf_input_need(reader->source, 1))
			return false;
		reader->block_left = read_length(reader->source);
	}
	length = read_length(reader->source);
	if (!gf_input_need(reader->source, length))
		fail_early_end(input);
	gf_decompress_block(reader->codec, (GfBytes){window->next, window->next + length},
	                    reader->block_left, &input->buffer, input->path);
	window->next += length;
	reader->block_left -= input->buffer.len - before;
	return true;
}

GfInput *
gf_input_decompress(GfInput *compressed, GfCodec codec)
{
	CompressedInput *reader;

	if (codec == GF_CODEC_NONE)
		return compressed;
	reader = palloc0(sizeof(CompressedInput));
	reader->source = compressed;
	reader->codec = codec;
	if (codec < GF_CODEC_SNAPPY)
		reader->inflater = gf_inflater_create(codec, compressed->path);
	init_input(&reader->input, compressed->path,
	           reader->inflater != NULL ? produce_from_streams : produce_from_blocks);
	return &reader->input;
}
