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

static void
free_bitmap(void *bitmap)
{
	roaring_bitmap_free(bitmap);
}

static void
append_word(StringInfo out, uint32 word)
{
	appendBinaryStringInfo(out, (const char *) &word, sizeof(word));
}

/* Appends the positions that share the first one's upper half, and returns how many they are. */
static int64
append_bitmap(StringInfo out, const int64 *positions, int64 count)
{
	roaring_bitmap_t *bitmap = roaring_bitmap_create();
	uint32 upper = (uint32) (positions[0] >> 32);
	int64 taken = 0;

	if (bitmap == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("could not make a deletion vector"));
	gf_on_reset(CurrentMemoryContext, free_bitmap, bitmap);
	for (; taken < count && positions[taken] >> 32 == upper; taken++)
		roaring_bitmap_add(bitmap, (uint32) positions[taken]);
	roaring_bitmap_run_optimize(bitmap);

	append_word(out, upper);
	enlargeStringInfo(out, (int) roaring_bitmap_portable_size_in_bytes(bitmap));
	out->len += (int) roaring_bitmap_portable_serialize(bitmap, out->data + out->len);
	return taken;
}

static void
append_vector(StringInfo out, const int64 *positions, int64 count)
{
	StringInfo vector = makeStringInfo();
	uint64 bitmaps = 0;

	appendStringInfoString(vector, VECTOR_MAGIC);
	appendStringInfoSpaces(vector, sizeof(bitmaps));
	for (int64 done = 0; done < count; bitmaps++)
		done += append_bitmap(vector, positions + done, count - done);
	memcpy(vector->data + strlen(VECTOR_MAGIC), &bitmaps, sizeof(bitmaps));

	append_word(out, pg_hton32(vector->len));
	appendBinaryStringInfo(out, vector->data, vector->len);
	append_word(out, pg_hton32(crc32(0, (const Bytef *) vector->data, vector->len)));
}

static char *
footer_json(const char *data_path, int64 count, GfRange blob)
{
	json_t *properties = gf_json_own(json_pack("{ss,ss}", "referenced-data-file", data_path,
	                                           "cardinality", psprintf("%lld", (long long) count)));

	return gf_json_dump(gf_json_own(json_pack(
		"{s[{ss,s[i],si,si,sI,sI,sO}]}", "blobs", "type", "deletion-vector-v1", "fields",
		ROW_POSITION_ID, "snapshot-id", -1, "sequence-number", -1, "offset",
		(json_int_t) blob.offset, "length", (json_int_t) blob.length, "properties", properties)));
}

int64
gf_puffin_write(GfOutput *output, const char *data_path, const int64 *positions, int64 count,
                GfRange *blob)
{
	StringInfo file = makeStringInfo();
	const char *footer;

	appendStringInfoString(file, FILE_MAGIC);
	blob->offset = file->len;
	append_vector(file, positions, count);
	blob->length = file->len - blob->offset;

	footer = footer_json(data_path, count, *blob);
	appendStringInfo(file, "%s%s", FILE_MAGIC, footer);
	append_word(file, strlen(footer));
	append_word(file, 0); /* flags */
	appendStringInfoString(file, FILE_MAGIC);
	gf_output_write(output, file->data, file->len);
	return gf_output_finish(output);
}
