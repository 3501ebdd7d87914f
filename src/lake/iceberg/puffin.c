/*
 * Writes deletion vectors. Each is a portable 64-bit Roaring bitmap: a count, and then for each
 * upper half of the positions that half and a 32-bit bitmap.
 */
#include "postgres.h"

#include <roaring/roaring.h>
#include <zlib.h>

#include "lib/stringinfo.h"
#include "port/pg_bswap.h"

#include "lake/iceberg/puffin.h"

#define FILE_MAGIC "PFA1"
#define VECTOR_MAGIC "\xD1\xD3\x39\x64"
#define ROW_POSITION_ID 2147483645

struct GfPuffinWriter
{
	GfOutput *output;
	int64 size;
	json_t *blobs;
	roaring_bitmap_t *bitmap;
	StringInfoData buffer;
};

static void
free_bitmap(void *argument)
{
	GfPuffinWriter *writer = argument;

	if (writer->bitmap != NULL)
		roaring_bitmap_free(writer->bitmap);
	writer->bitmap = NULL;
}

static void
emit(GfPuffinWriter *writer, const void *bytes, size_t length)
{
	gf_output_write(writer->output, bytes, length);
	writer->size += (int64) length;
}

GfPuffinWriter *
gf_puffin_create(GfOutput *output)
{
	GfPuffinWriter *writer = palloc0(sizeof(GfPuffinWriter));

	writer->output = output;
	writer->blobs = gf_json_own(json_array());
	initStringInfo(&writer->buffer);
	gf_on_reset(CurrentMemoryContext, free_bitmap, writer);
	emit(writer, FILE_MAGIC, strlen(FILE_MAGIC));
	return writer;
}

/* Appends the positions that share the first one's upper half, and returns how many they are. */
static int64
append_bitmap(GfPuffinWriter *writer, const int64 *positions, int64 count)
{
	StringInfo buffer = &writer->buffer;
	uint32 upper = (uint32) (positions[0] >> 32);
	int64 taken = 0;

	writer->bitmap = roaring_bitmap_create();
	if (writer->bitmap == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("could not make a deletion vector"));
	for (; taken < count && positions[taken] >> 32 == upper; taken++)
		roaring_bitmap_add(writer->bitmap, (uint32) positions[taken]);
	roaring_bitmap_run_optimize(writer->bitmap);

	appendBinaryStringInfo(buffer, (const char *) &upper, sizeof(upper));
	enlargeStringInfo(buffer, (int) roaring_bitmap_portable_size_in_bytes(writer->bitmap));
	buffer->len +=
		(int) roaring_bitmap_portable_serialize(writer->bitmap, buffer->data + buffer->len);
	free_bitmap(writer);
	return taken;
}

GfRange
gf_puffin_add_vector(GfPuffinWriter *writer, const char *data_path, const int64 *positions,
                     int64 count)
{
	StringInfo buffer = &writer->buffer;
	GfRange range = {writer->size};
	uint64 bitmaps = 0;

	resetStringInfo(buffer);
	appendStringInfoString(buffer, VECTOR_MAGIC);
	appendStringInfoSpaces(buffer, sizeof(bitmaps));
	for (int64 done = 0; done < count; bitmaps++)
		done += append_bitmap(writer, positions + done, count - done);
	memcpy(buffer->data + strlen(VECTOR_MAGIC), &bitmaps, sizeof(bitmaps));

	emit(writer, &(uint32){pg_hton32(buffer->len)}, sizeof(uint32));
	emit(writer, buffer->data, buffer->len);
	emit(writer, &(uint32){pg_hton32(crc32(0, (const Bytef *) buffer->data, buffer->len))},
	     sizeof(uint32));
	range.length = writer->size - range.offset;

	json_array_append_new(writer->blobs,
	                      json_pack("{ss,s[i],si,si,sI,sI,s{ss,ss}}", "type", "deletion-vector-v1",
	                                "fields", ROW_POSITION_ID, "snapshot-id", -1, "sequence-number",
	                                -1, "offset", (json_int_t) range.offset, "length",
	                                (json_int_t) range.length, "properties", "referenced-data-file",
	                                data_path, "cardinality", psprintf("%lld", (long long) count)));
	return range;
}

int64
gf_puffin_finish(GfPuffinWriter *writer)
{
	const char *footer = gf_json_dump(gf_json_own(
		json_pack("{sO,s{ss}}", "blobs", writer->blobs, "properties", "created-by", "gravflink")));
	uint32 length_and_flags[] = {(uint32) strlen(footer), 0};

	emit(writer, FILE_MAGIC, strlen(FILE_MAGIC));
	emit(writer, footer, strlen(footer));
	emit(writer, length_and_flags, sizeof(length_and_flags));
	emit(writer, FILE_MAGIC, strlen(FILE_MAGIC));
	return gf_output_finish(writer->output);
}
