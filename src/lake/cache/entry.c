/*
 * Maps a cache entry. Entries are never synced, so each backend checks one before its first use.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/hashfn.h"
#include "storage/fd.h"

#include "io/peer.h"
#include "lake/cache/entry.h"
#include "lake/cache/layout.h"

#define REMEMBERED_CHECKS 16384

typedef struct Mapping
{
	char *bytes;
	size_t length;
	const GfField *field;
	int32 rows;
} Mapping;

/* Hashes of the entries that have passed, as their files then were. */
static uint64 checked[REMEMBERED_CHECKS];

static void
unmap(void *argument)
{
	const Mapping *mapping = argument;

	if (mapping->bytes != MAP_FAILED)
		munmap(mapping->bytes, mapping->length);
}

static const void *
region_of(const Mapping *mapping, GfRegion region)
{
	return mapping->bytes + gf_region_start(region, mapping->field, mapping->rows);
}

static bool
is_whole(const Mapping *mapping, const GfCacheKey *key)
{
	const GfCacheHeader *header = (const GfCacheHeader *) mapping->bytes;

	for (GfRegion region = 0; region < GF_REGIONS; region++)
	{
		int64 length = header->lengths[region];
		pg_crc32c checksum;

		if (length < 0 || length > (int64) mapping->length -
		                               gf_region_start(region, mapping->field, mapping->rows))
			return false;
		INIT_CRC32C(checksum);
		COMP_CRC32C(checksum, region_of(mapping, region), length);
		if (checksum != header->checksums[region])
			return false;
	}
	return memcmp(&header->key, key, sizeof(GfCacheKey)) == 0;
}

static bool
passes_check(const Mapping *mapping, const GfCacheKey *key, const struct stat *status)
{
	const int64 state[] = {(int64) status->st_ino, status->st_size, status->st_mtim.tv_sec,
	                       status->st_mtim.tv_nsec};
	uint64 hash = hash_bytes_extended((const uint8 *) key, sizeof(GfCacheKey),
	                                  hash_bytes_extended((const uint8 *) state, sizeof(state), 0));
	uint64 *known = &checked[hash % REMEMBERED_CHECKS];

	if (*known != hash && is_whole(mapping, key))
		*known = hash;
	return *known == hash;
}

static const GfVector *
as_vector(const Mapping *mapping)
{
	const int64 *lengths = ((const GfCacheHeader *) mapping->bytes)->lengths;
	GfVector *vector = palloc0(sizeof(GfVector));
	GfVector *values = lengths[GF_REGION_CODES] > 0 ? palloc0(sizeof(GfVector)) : vector;

	values->field = vector->field = mapping->field;
	values->values = region_of(mapping, GF_REGION_VALUES);
	if (lengths[GF_REGION_OFFSETS] > 0)
		values->offsets = region_of(mapping, GF_REGION_OFFSETS);
	if (values != vector)
	{
		values->length = (int32) (lengths[GF_REGION_OFFSETS] / (int64) sizeof(int32) - 1);
		vector->codes = region_of(mapping, GF_REGION_CODES);
		vector->dictionary = values;
	}
	vector->length = mapping->rows;
	if (lengths[GF_REGION_NULLS] > 0)
		vector->nulls = region_of(mapping, GF_REGION_NULLS);
	return vector;
}

const GfVector *
gf_cache_entry_map(const GfCacheKey *key, const GfField *field, int32 rows)
{
	static const struct timespec used_now[] = {{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}};
	Mapping *mapping = palloc(sizeof(Mapping));
	const char *path = gf_cache_path(key);
	struct stat status;
	int file;

	*mapping = (Mapping){MAP_FAILED, 0, field, rows};
	gf_on_reset(CurrentMemoryContext, unmap, mapping);
	if ((file = BasicOpenFile(path, O_RDONLY | O_CLOEXEC)) < 0)
		return NULL;
	if (fstat(file, &status) == 0 && status.st_size >= (off_t) sizeof(GfCacheHeader))
		mapping->bytes = mmap(NULL, mapping->length = status.st_size, PROT_READ,
		                      MAP_SHARED | MAP_POPULATE, file, 0);
	futimens(file, used_now);
	close(file);

	if (mapping->bytes != MAP_FAILED && passes_check(mapping, key, &status))
		return as_vector(mapping);
	unlink(path);
	return NULL;
}
