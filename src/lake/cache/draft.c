/*
 * Writes a cache entry batch by batch, under a name of its own until it is whole.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "storage/fd.h"

#include "io/peer.h"
#include "lake/byte_map.h"
#include "lake/cache/entry.h"
#include "lake/cache/layout.h"

/* Strings are coded if the first batch repeats them this often. Later ones are then mostly found.
 */
#define REPEATS_WORTH_CODING 8
#define MAX_REMEMBERED_BYTES (1024 * 1024)

/* No one entry may push out more than this share of the others. */
#define MAX_SHARE_OF_CACHE 4

struct GfCacheDraft
{
	GfCacheHeader header;
	const GfField *field;
	int32 rows;
	int32 appended;
	char *path;
	int file; /* -1 once it is published or given up */

	GfByteMap *codes; /* by string: its code and one; NULL if the strings are stored plainly */
	int32 strings;
	int64 string_bytes;
};

static void
close_draft(void *argument)
{
	GfCacheDraft *draft = argument;

	if (draft->file < 0)
		return;
	close(draft->file);
	ReleaseExternalFD();
	unlink(draft->path);
	draft->file = -1;
}

GfCacheDraft *
gf_cache_draft_begin(const GfCacheKey *key, const GfField *field, int32 rows)
{
	static uint32 drafts;
	GfCacheDraft *draft = palloc(sizeof(GfCacheDraft));

	*draft = (GfCacheDraft){{*key},
	                        field,
	                        rows,
	                        .file = -1,
	                        .path = psprintf("%s.%d.%u", gf_cache_path(key), MyProcPid, drafts++)};
	for (GfRegion region = 0; region < GF_REGIONS; region++)
		INIT_CRC32C(draft->header.checksums[region]);
	if (gf_kind_is_bytes(field->kind))
		draft->codes = gf_byte_map_create(CurrentMemoryContext);
	gf_on_reset(CurrentMemoryContext, close_draft, draft);

	if (!AcquireExternalFD())
		return NULL;
	draft->file = BasicOpenFile(draft->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC);
	if (draft->file < 0)
		ReleaseExternalFD();
	return draft->file < 0 ? NULL : draft;
}

static void
extend(GfCacheDraft *draft, GfRegion region, const void *bytes, int64 length)
{
	int64 offset =
		gf_region_start(region, draft->field, draft->rows) + draft->header.lengths[region];

	if (offset + length > Min(gf_cache_limit() / MAX_SHARE_OF_CACHE, PG_INT32_MAX) ||
	    pwrite(draft->file, bytes, length, offset) != length)
		close_draft(draft);
	draft->header.lengths[region] += length;
	COMP_CRC32C(draft->header.checksums[region], bytes, length);
}

/* A column without NULLs has no such region, so the first NULL brings the rows before it along. */
static void
append_nulls(GfCacheDraft *draft, const GfVector *vector)
{
	static const bool none[GF_BATCH_ROWS];
	const int64 *written = &draft->header.lengths[GF_REGION_NULLS];
	bool any = vector->nulls != NULL && memchr(vector->nulls, true, vector->length) != NULL;

	if (!any && *written == 0)
		return;
	while (*written < draft->appended)
		extend(draft, GF_REGION_NULLS, none, Min(GF_BATCH_ROWS, draft->appended - *written));
	extend(draft, GF_REGION_NULLS, any ? vector->nulls : none, vector->length);
}

static GfScalar
string_at(const GfVector *vector, int32 row)
{
	return gf_vector_is_null(vector, row) ? (GfScalar){.bytes = {""}} : gf_vector_get(vector, row);
}

static bool
is_worth_coding(const GfVector *vector)
{
	GfByteMap *seen = gf_byte_map_create(CurrentMemoryContext);
	int32 distinct = 0;

	for (int32 row = 0; row < vector->length && distinct * REPEATS_WORTH_CODING <= vector->length;
	     row++)
	{
		GfScalar string = string_at(vector, row);
		void **known = gf_byte_map_enter(seen, string.bytes.data, string.bytes.length);

		distinct += *known == NULL;
		*known = seen;
	}
	return distinct * REPEATS_WORTH_CODING <= vector->length;
}

static int32
code_of(GfCacheDraft *draft, GfScalar string, StringInfo offsets, StringInfo bytes)
{
	void *known = draft->codes
	                  ? gf_byte_map_find(draft->codes, string.bytes.data, string.bytes.length)
	                  : NULL;
	int32 end;

	if (known != NULL)
		return (int32) ((intptr_t) known - 1);
	appendBinaryStringInfo(bytes, string.bytes.data, string.bytes.length);
	draft->string_bytes += string.bytes.length;
	end = (int32) draft->string_bytes;
	appendBinaryStringInfo(offsets, (const char *) &end, sizeof(end));
	if (draft->codes != NULL && draft->string_bytes < MAX_REMEMBERED_BYTES)
		*gf_byte_map_enter(draft->codes, string.bytes.data, string.bytes.length) =
			(void *) ((intptr_t) draft->strings + 1);
	return draft->strings++;
}

static void
append_strings(GfCacheDraft *draft, const GfVector *vector)
{
	int32 *codes = palloc(vector->length * sizeof(int32));
	StringInfo offsets = makeStringInfo();
	StringInfo bytes = makeStringInfo();

	if (draft->appended == 0)
	{
		extend(draft, GF_REGION_OFFSETS, &(int32){0}, sizeof(int32));
		if (!is_worth_coding(vector))
			draft->codes = NULL;
	}
	for (int32 row = 0; row < vector->length; row++)
		codes[row] = code_of(draft, string_at(vector, row), offsets, bytes);
	if (draft->codes != NULL)
		extend(draft, GF_REGION_CODES, codes, vector->length * (int64) sizeof(int32));
	extend(draft, GF_REGION_OFFSETS, offsets->data, offsets->len);
	extend(draft, GF_REGION_VALUES, bytes->data, bytes->len);
}

static void
publish(GfCacheDraft *draft)
{
	int64 length = gf_region_start(GF_REGION_VALUES, draft->field, draft->rows) +
	               draft->header.lengths[GF_REGION_VALUES];
	struct stat status;
	bool published =
		pwrite(draft->file, &draft->header, sizeof(GfCacheHeader), 0) == sizeof(GfCacheHeader) &&
		ftruncate(draft->file, length) == 0 && fstat(draft->file, &status) == 0 &&
		rename(draft->path, gf_cache_path(&draft->header.key)) == 0;

	close_draft(draft);
	if (published)
		gf_cache_account(status.st_blocks * 512);
}

bool
gf_cache_draft_append(GfCacheDraft *draft, const GfVector *vector)
{
	append_nulls(draft, vector);
	if (gf_kind_is_bytes(draft->field->kind))
		append_strings(draft, vector);
	else
		extend(draft, GF_REGION_VALUES, vector->values,
		       (int64) vector->length * gf_field_width(draft->field));
	draft->appended += vector->length;
	if (draft->appended == draft->rows)
		publish(draft);
	return draft->file >= 0;
}
