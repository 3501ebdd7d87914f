/*
 * Admission to the column cache, and eviction from it.
 *
 * Beside the entries lie two files. "seen" is a table of the hashes of columns that have been read
 * once. The length of "usage" stands for the entries' size, so that an append adds to it
 * atomically.
 */
#include "postgres.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/hashfn.h"
#include "nodes/pg_list.h"
#include "storage/fd.h"
#include "utils/builtins.h"

#include "lake/cache/folder.h"
#include "source/lake.h"

#define SEEN_SLOTS (1 << 19)
#define USAGE_UNIT (16 * 1024L)
#define SHARE_KEPT_BY_EVICTION 0.9

typedef struct Stored
{
	char *path;
	int64 units;
	struct timespec used;
} Stored;

int64
gf_cache_limit(void)
{
	return (int64) gf_column_cache_megabytes * 1024 * 1024;
}

char *
gf_cache_path(const GfCacheKey *key)
{
	char file[2 * sizeof(key->file) + 1] = {0};

	hex_encode((const char *) key->file, sizeof(key->file), file);
	return psprintf(GF_COLUMN_CACHE_FOLDER "/%s-%d-%d", file, key->group, key->column);
}

static int
open_ledger(const char *path, int flags)
{
	int file = BasicOpenFile(path, flags | O_CREAT | O_CLOEXEC);

	if (file < 0 && MakePGDirectory(GF_COLUMN_CACHE_FOLDER) == 0)
		file = BasicOpenFile(path, flags | O_CREAT | O_CLOEXEC);
	return file;
}

/* The second read clears the mark, so that a table too large for the cache is not copied each time.
 */
bool
gf_cache_is_read_again(const GfCacheKey *key)
{
	uint64 hash = hash_bytes_extended((const uint8 *) key, sizeof(GfCacheKey), 0);
	off_t slot = (off_t) (hash % SEEN_SLOTS * sizeof(hash));
	int file = open_ledger(GF_COLUMN_CACHE_FOLDER "/seen", O_RDWR);
	uint64 mark;
	bool again;

	if (file < 0)
		return false;
	again = pread(file, &mark, sizeof(mark), slot) == sizeof(mark) && mark == hash;
	mark = again ? 0 : hash;
	again &= pwrite(file, &mark, sizeof(mark), slot) == sizeof(mark);
	close(file);
	return again;
}

static int64
units_of(int64 bytes)
{
	return (bytes + USAGE_UNIT - 1) / USAGE_UNIT;
}

/* Drafts that a crash left behind are among them, and grow old like the rest. */
static List *
list_entries(void)
{
	DIR *folder = AllocateDir(GF_COLUMN_CACHE_FOLDER);
	const struct dirent *name;
	List *entries = NIL;

	while ((name = ReadDirExtended(folder, GF_COLUMN_CACHE_FOLDER, DEBUG1)) != NULL)
	{
		char *path = psprintf(GF_COLUMN_CACHE_FOLDER "/%s", name->d_name);
		struct stat status;

		if (strchr(name->d_name, '-') != NULL && stat(path, &status) == 0)
		{
			Stored *entry = palloc(sizeof(Stored));

			*entry = (Stored){path, units_of(status.st_blocks * 512), status.st_atim};
			entries = lappend(entries, entry);
		}
	}
	FreeDir(folder);
	return entries;
}

static int
latest_first(const ListCell *left, const ListCell *right)
{
	struct timespec a = ((const Stored *) lfirst(left))->used;
	struct timespec b = ((const Stored *) lfirst(right))->used;

	return a.tv_sec != b.tv_sec ? (a.tv_sec < b.tv_sec ? 1 : -1)
	                            : (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

/* Returns the units that remain. */
static int64
evict(void)
{
	int64 room = (int64) (SHARE_KEPT_BY_EVICTION * (double) units_of(gf_cache_limit()));
	List *entries = list_entries();
	int64 seen = 0;
	int64 kept = 0;
	ListCell *cell;

	list_sort(entries, latest_first);
	foreach (cell, entries)
	{
		const Stored *entry = lfirst(cell);

		if ((seen += entry->units) <= room)
			kept = seen;
		else
			unlink(entry->path);
	}
	return kept;
}

void
gf_cache_account(int64 bytes)
{
	const char *path = GF_COLUMN_CACHE_FOLDER "/usage";
	int64 units = units_of(bytes);
	const char *marks = palloc0(units);
	int file = open_ledger(path, O_WRONLY | O_APPEND);
	bool within = file >= 0 && write(file, marks, units) == units &&
	              lseek(file, 0, SEEK_CUR) <= units_of(gf_cache_limit());

	if (file >= 0)
		close(file);
	if (!within && truncate(path, evict()) != 0)
		unlink(path);
}
