/*
 * Reads Iceberg's and Paimon's deletion vectors (Puffin specification, "deletion-vector-v1").
 * Paimon's 32-bit form has another magic number, and one bitmap in place of a list of them.
 */
#include "postgres.h"

#include <roaring/roaring.h>
#include <zlib.h>

#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/memutils.h"

#include "lake/deletion_vector.h"

#define MAGIC_64 0xD1D33964
#define MAGIC_32 0x5E43F2D0

typedef struct Decoder
{
	const char *path;
	const char *next;
	const char *end;
	roaring_bitmap_t *bitmap;
	GfPositionVisitor visit;
	void *argument;
} Decoder;

static void corrupt(const Decoder *decoder) __attribute__((noreturn));

static void
corrupt(const Decoder *decoder)
{
	gf_raise_corrupt(decoder->path, "A deletion vector in it is damaged.");
}

static uint32
take_uint32(Decoder *decoder)
{
	uint32 value;

	if (decoder->end - decoder->next < (int64) sizeof(value))
		corrupt(decoder);
	memcpy(&value, decoder->next, sizeof(value));
	decoder->next += sizeof(value);
	return value;
}

static void
free_bitmap(void *argument)
{
	Decoder *decoder = argument;

	if (decoder->bitmap != NULL)
		roaring_bitmap_free(decoder->bitmap);
	decoder->bitmap = NULL;
}

static void
take_bitmap(Decoder *decoder, uint64 high_bits)
{
	size_t size =
		roaring_bitmap_portable_deserialize_size(decoder->next, decoder->end - decoder->next);
	roaring_uint32_iterator_t iterator;

	if (size > 0)
		decoder->bitmap = roaring_bitmap_portable_deserialize_safe(decoder->next, size);
	if (decoder->bitmap == NULL)
		corrupt(decoder);
	decoder->next += size;

	for (roaring_init_iterator(decoder->bitmap, &iterator); iterator.has_value;
	     roaring_advance_uint32_iterator(&iterator))
	{
		CHECK_FOR_INTERRUPTS();
		decoder->visit(high_bits << 32 | iterator.current_value, decoder->argument);
	}
	free_bitmap(decoder);
}

/* Points the decoder at what lies between the frame's length and its checksum. */
static char *
read_frame(Decoder *decoder, GfFile *file, int64 offset)
{
	uint32 length;
	uint32 checksum;
	char *frame;

	if (offset < 0 || offset > file->size - (int64) sizeof(length))
		corrupt(decoder);
	gf_file_read(file, offset, sizeof(length), &length);
	length = pg_ntoh32(length);
	offset += sizeof(length);
	if (length > MaxAllocSize / 2 || (int64) (length + sizeof(checksum)) > file->size - offset)
		corrupt(decoder);

	frame = palloc(length + sizeof(checksum));
	gf_file_read(file, offset, (int64) (length + sizeof(checksum)), frame);
	memcpy(&checksum, frame + length, sizeof(checksum));
	if (pg_ntoh32(checksum) != crc32(0, (const Bytef *) frame, length))
		corrupt(decoder);
	decoder->next = frame;
	decoder->end = frame + length;
	return frame;
}

void
gf_deletion_vector_read(GfReading *reading, const GfDeleteFile *vector, GfPositionVisitor visit,
                        void *argument)
{
	GfFile *file = gf_file_open(reading->lake->storage, vector->path, vector->size);
	Decoder *decoder = palloc(sizeof(Decoder));
	char *frame;
	uint32 magic;

	*decoder = (Decoder){.path = vector->path, .visit = visit, .argument = argument};
	gf_on_reset(CurrentMemoryContext, free_bitmap, decoder);
	frame = read_frame(decoder, file, vector->offset);
	reading->counts.bytes += file->bytes_read;
	gf_file_close(file);

	magic = pg_ntoh32(take_uint32(decoder));
	if (magic == MAGIC_32)
		take_bitmap(decoder, 0);
	else if (magic == MAGIC_64)
	{
		uint32 count = take_uint32(decoder);

		if (take_uint32(decoder) != 0)
			corrupt(decoder);
		while (count-- > 0)
			take_bitmap(decoder, take_uint32(decoder));
	}
	else
		corrupt(decoder);
	pfree(frame);
}
