/*
 * What Arrow does not show of an ORC file. The field numbers are those of the Protocol Buffers
 * messages in the ORC specification, sections "File Tail" and "Stripes".
 */
#include "postgres.h"

#include <lz4.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include "common/int.h"
#include "datatype/timestamp.h"
#include "lib/stringinfo.h"

#include "format/arrow/orc_tail.h"

#define MAX_BLOCK_SIZE (1 << 23) /* all that a chunk's header can express */
#define DEFAULT_BLOCK_SIZE (256 * 1024)
#define CHUNK_HEADER_SIZE 3

enum
{
	COMPRESSION_NONE = 0,
	COMPRESSION_ZLIB = 1,
	COMPRESSION_SNAPPY = 2,
	COMPRESSION_LZ4 = 4,
	COMPRESSION_ZSTD = 5
};

enum
{
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_COUNTED = 2,
	WIRE_FIXED32 = 5
};

/* Field numbers, by message. */
enum
{
	POSTSCRIPT_FOOTER_LENGTH = 1,
	POSTSCRIPT_COMPRESSION = 2,
	POSTSCRIPT_BLOCK_SIZE = 3,
	POSTSCRIPT_METADATA_LENGTH = 5,
	POSTSCRIPT_WRITER_VERSION = 6,
	FOOTER_STRIPES = 3,
	STRIPE_FOOTER_LENGTH = 4,
	METADATA_STRIPES = 1,
	STRIPE_STATISTICS_COLUMNS = 1,
	STATISTICS_VALUES = 1,
	STATISTICS_INTEGER = 2,
	STATISTICS_DOUBLE = 3,
	STATISTICS_STRING = 4,
	STATISTICS_DATE = 7,
	STATISTICS_TIMESTAMP = 9,
	BOUNDS_MINIMUM = 1,
	BOUNDS_MAXIMUM = 2,
	STRIPE_STREAMS = 1,
	STRIPE_ENCODINGS = 2,
	STRIPE_TIME_ZONE = 3,
	STREAM_KIND = 1,
	STREAM_COLUMN = 2,
	STREAM_LENGTH = 3,
	ENCODING_KIND = 1
};

/* In TimestampStatistics, the bounds in UTC follow the local ones. */
#define UTC_BOUNDS_SHIFT 2

/* A message is an input that is all in memory. */
typedef GfOrcInput Message;

typedef struct Field
{
	uint64 number;
	uint64 value;
	Message content; /* unless it is a varint */
} Field;

struct GfOrcTail
{
	GfArrowReader *reader;
	uint64 compression;
	int64 block_size;
	List *stripes;      /* of Field: StripeInformation */
	GfRange metadata;   /* empty once it has been read, or if it is not to be believed */
	List *stripe_stats; /* of Field: StripeStatistics */
};

void
gf_orc_corrupt(const GfOrcTail *tail)
{
	gf_raise_corrupt(tail->reader->reader.file->path, "An ORC stream or footer in it is damaged.");
}

static bool
inflate_raw(const char *input, size_t input_size, char *output, size_t *size)
{
	z_stream stream = {.next_in = (Bytef *) input,
	                   .avail_in = input_size,
	                   .next_out = (Bytef *) output,
	                   .avail_out = *size};
	bool whole =
		inflateInit2(&stream, -MAX_WBITS) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;

	*size = stream.total_out;
	inflateEnd(&stream);
	return whole;
}

/* *size is the room at first, and then how much of it was used. */
static bool
decompress(uint64 compression, const char *input, size_t input_size, char *output, size_t *size)
{
	switch (compression)
	{
		case COMPRESSION_ZLIB:
			return inflate_raw(input, input_size, output, size);
		case COMPRESSION_SNAPPY:
			return snappy_uncompress(input, input_size, output, size) == SNAPPY_OK;
		case COMPRESSION_LZ4:
			*size = LZ4_decompress_safe(input, output, (int) input_size, (int) *size);
			return *size <= MAX_BLOCK_SIZE;
		default:
			*size = ZSTD_decompress(output, *size, input, input_size);
			return !ZSTD_isError(*size);
	}
}

GfOrcInput
gf_orc_input(GfOrcTail *tail, GfRange range)
{
	if (range.offset < 0 || range.length < 0 ||
	    range.length > tail->reader->reader.file->size - range.offset)
		gf_orc_corrupt(tail);
	return (GfOrcInput){tail, range, palloc(tail->block_size)};
}

static void
take_stored(GfOrcInput *input, int64 length, void *buffer)
{
	if (length == 0 || length > input->unread.length)
		gf_orc_corrupt(input->tail);
	gf_arrow_reader_read(input->tail->reader, input->unread.offset, length, buffer);
	input->unread.offset += length;
	input->unread.length -= length;
}

static size_t
read_chunk(GfOrcInput *input)
{
	size_t size = input->tail->block_size;
	uint32 header = 0;
	char *stored;

	take_stored(input, CHUNK_HEADER_SIZE, &header);
	if (header >> 1 > size)
		gf_orc_corrupt(input->tail);
	if (header & 1)
	{
		take_stored(input, header >> 1, input->buffer);
		return header >> 1;
	}

	stored = palloc(header >> 1);
	take_stored(input, header >> 1, stored);
	if (!decompress(input->tail->compression, stored, header >> 1, input->buffer, &size))
		gf_orc_corrupt(input->tail);
	pfree(stored);
	return size;
}

static void
refill(GfOrcInput *input)
{
	int64 size = Min(input->unread.length, input->tail->block_size);

	if (input->tail->compression == COMPRESSION_NONE)
		take_stored(input, size, input->buffer);
	else
		size = (int64) read_chunk(input);
	input->next = (const uint8 *) input->buffer;
	input->end = input->next + size;
}

uint8
gf_orc_byte(GfOrcInput *input)
{
	while (input->next == input->end)
		refill(input);
	return *input->next++;
}

uint64
gf_orc_varint(GfOrcInput *input)
{
	uint64 value = 0;

	for (int shift = 0; shift < 64; shift += 7)
	{
		uint8 byte = gf_orc_byte(input);

		value |= (uint64) (byte & 0x7F) << shift;
		if (byte < 0x80)
			return value;
	}
	gf_orc_corrupt(input->tail);
}

static Message
message_of(GfOrcTail *tail, const void *bytes, size_t length)
{
	return (Message){.tail = tail, .next = bytes, .end = (const uint8 *) bytes + length};
}

static Message
read_message(GfOrcTail *tail, GfRange range)
{
	GfOrcInput input = gf_orc_input(tail, range);
	StringInfo whole = makeStringInfo();

	while (input.unread.length > 0)
	{
		refill(&input);
		appendBinaryStringInfo(whole, input.buffer, (int) (input.end - input.next));
	}
	pfree(input.buffer);
	return message_of(tail, whole->data, whole->len);
}

static bool
next_field(Message *message, Field *field)
{
	uint64 key;
	uint64 length = 0;

	if (message->next == message->end)
		return false;
	key = gf_orc_varint(message);
	*field = (Field){.number = key >> 3};
	if ((key & 7) == WIRE_VARINT)
		field->value = gf_orc_varint(message);
	else if ((key & 7) == WIRE_COUNTED)
		length = gf_orc_varint(message);
	else
		length = (key & 7) == WIRE_FIXED32 ? sizeof(uint32) : sizeof(uint64);

	if (length > (uint64) (message->end - message->next))
		gf_orc_corrupt(message->tail);
	field->content = message_of(message->tail, message->next, length);
	message->next += length;
	return true;
}

/* Finds a repeated field's element with that index. */
static bool
find_field(Message message, uint64 number, int index, Field *field)
{
	while (next_field(&message, field))
		if (field->number == number && index-- == 0)
			return true;
	return false;
}

static int64
number_in(Message message, uint64 number)
{
	Field field;

	if (!find_field(message, number, 0, &field))
		return 0;
	if (field.value > PG_INT64_MAX / 4)
		gf_orc_corrupt(message.tail);
	return (int64) field.value;
}

static List *
all_fields(Message message, uint64 number)
{
	List *fields = NIL;
	Field field;

	while (next_field(&message, &field))
		if (field.number == number)
			fields = lappend(fields, memcpy(palloc(sizeof(Field)), &field, sizeof(Field)));
	return fields;
}

GfOrcTail *
gf_orc_tail_read(GfArrowReader *reader)
{
	GfOrcTail *tail = palloc0(sizeof(GfOrcTail));
	int64 size = reader->reader.file->size;
	const char *last = reader->tail + (size - reader->tail_offset - 1);
	uint8 length = *last;
	Message postscript;
	GfRange footer;

	tail->reader = reader;
	if (length > last - reader->tail)
		gf_orc_corrupt(tail);
	postscript = message_of(tail, last - length, length);
	tail->compression = number_in(postscript, POSTSCRIPT_COMPRESSION);
	tail->block_size = Max(number_in(postscript, POSTSCRIPT_BLOCK_SIZE), DEFAULT_BLOCK_SIZE);
	if (tail->block_size > MAX_BLOCK_SIZE ||
	    (tail->compression > COMPRESSION_SNAPPY && tail->compression != COMPRESSION_LZ4 &&
	     tail->compression != COMPRESSION_ZSTD))
		return NULL;

	footer.length = number_in(postscript, POSTSCRIPT_FOOTER_LENGTH);
	footer.offset = size - 1 - length - footer.length;
	tail->stripes = all_fields(read_message(tail, footer), FOOTER_STRIPES);
	if (list_length(tail->stripes) != reader->reader.group_count)
		gf_orc_corrupt(tail);

	/* The first writers merged statistics wrongly. */
	if (number_in(postscript, POSTSCRIPT_WRITER_VERSION) > 0)
		tail->metadata.length = number_in(postscript, POSTSCRIPT_METADATA_LENGTH);
	tail->metadata.offset = footer.offset - tail->metadata.length;
	return tail;
}

GfOrcStripe
gf_orc_stripe_read(GfOrcTail *tail, int index)
{
	const GfArrowGroup *group = &tail->reader->groups[index];
	int64 length =
		number_in(((Field *) list_nth(tail->stripes, index))->content, STRIPE_FOOTER_LENGTH);
	Message footer = read_message(tail, (GfRange){group->offset + group->length - length, length});
	GfOrcStripe stripe = {0};
	int64 offset = group->offset;
	Field field;

	while (next_field(&footer, &field))
		if (field.number == STRIPE_STREAMS)
		{
			GfOrcStream *stream = palloc(sizeof(GfOrcStream));

			*stream = (GfOrcStream){(int) number_in(field.content, STREAM_COLUMN),
			                        (int) number_in(field.content, STREAM_KIND),
			                        {offset, number_in(field.content, STREAM_LENGTH)}};
			offset += stream->range.length;
			if (offset > group->offset + group->length)
				gf_orc_corrupt(tail);
			stripe.streams = lappend(stripe.streams, stream);
		}
		else if (field.number == STRIPE_ENCODINGS)
			stripe.encodings =
				lappend_int(stripe.encodings, (int) number_in(field.content, ENCODING_KIND));
		else if (field.number == STRIPE_TIME_ZONE)
			stripe.time_zone =
				pnstrdup((const char *) field.content.next, field.content.end - field.content.next);
	return stripe;
}

static uint64
statistics_number(GfKind kind)
{
	if (kind >= GF_KIND_INT8 && kind <= GF_KIND_INT64)
		return STATISTICS_INTEGER;
	if (kind == GF_KIND_TIMESTAMP || kind == GF_KIND_TIMESTAMPTZ)
		return STATISTICS_TIMESTAMP;
	if (gf_kind_is_real(kind))
		return STATISTICS_DOUBLE;
	return kind == GF_KIND_STRING ? STATISTICS_STRING : kind == GF_KIND_DATE ? STATISTICS_DATE : 0;
}

/* Writers disagree on the zone and the rounding of a timestamp's bounds, so a day is added. */
static bool
read_bound(Field bounds, uint64 number, GfScalar *bound)
{
	bool is_timestamp = bounds.number == STATISTICS_TIMESTAMP;
	Field field;
	int32 length;

	if (!find_field(bounds.content, number + (is_timestamp ? UTC_BOUNDS_SHIFT : 0), 0, &field))
		return false;
	length = (int32) (field.content.end - field.content.next);
	if (bounds.number == STATISTICS_STRING)
		*bound = (GfScalar){.bytes = {(const char *) field.content.next, length}};
	else if (bounds.number == STATISTICS_DOUBLE)
		return length == sizeof(double) && memcpy(&bound->real, field.content.next, length);
	else
		bound->integer = gf_orc_unzigzag(field.value);

	return !is_timestamp ||
	       (!pg_mul_s64_overflow(bound->integer, 1000, &bound->integer) &&
	        !pg_add_s64_overflow(bound->integer,
	                             number == BOUNDS_MINIMUM ? -USECS_PER_DAY : USECS_PER_DAY,
	                             &bound->integer));
}

void
gf_orc_stats(GfOrcTail *tail, int stripe, int type, GfKind kind, GfStats *stats)
{
	Field column;
	Field field;

	if (tail->metadata.length > 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(tail->reader->context);

		tail->stripe_stats = all_fields(read_message(tail, tail->metadata), METADATA_STRIPES);
		tail->metadata.length = 0;
		MemoryContextSwitchTo(caller);
	}
	if (list_length(tail->stripe_stats) != list_length(tail->stripes) ||
	    !find_field(((Field *) list_nth(tail->stripe_stats, stripe))->content,
	                STRIPE_STATISTICS_COLUMNS, type, &column))
		return;

	stats->no_nulls =
		number_in(column.content, STATISTICS_VALUES) == tail->reader->groups[stripe].rows;
	if (find_field(column.content, statistics_number(kind), 0, &field))
	{
		stats->has_min = read_bound(field, BOUNDS_MINIMUM, &stats->min);
		stats->has_max = read_bound(field, BOUNDS_MAXIMUM, &stats->max);
	}
}
