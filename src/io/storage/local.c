/*
 * The store on the server's own disk.
 *
 * A permitted path has no symbolic links, and is walked a segment at a time without following
 * any, so that one put there after the check leads nowhere.
 */
#include "postgres.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/fd.h"

#include "io/storage/local.h"

#define PART_SIZE (128 * 1024 - 1)
#define SAFELY (O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK)

/* Passing through a directory needs no right to list it, where the system has a flag for that. */
#if defined(O_PATH)
#define PASS_THROUGH O_PATH
#elif defined(O_SEARCH)
#define PASS_THROUGH O_SEARCH
#else
#define PASS_THROUGH O_RDONLY
#endif

/* A file that is written under a hidden name. It holds no descriptor, so there can be many. */
typedef struct Draft
{
	const char *resolved;
	bool exists;
} Draft;

static void __attribute__((noreturn))
fail(const char *action, const char *path)
{
	ereport(ERROR, errcode_for_file_access(),
	        errmsg("could not %s \"%s\": %m", action, gf_remote_text(path, -1)));
}

static void
close_keeping_errno(int descriptor)
{
	int saved = errno;

	if (descriptor >= 0)
		close(descriptor);
	errno = saved;
}

static const char *
name_of(const char *resolved)
{
	const char *name = strrchr(resolved, '/') + 1;

	return *name != '\0' ? name : ".";
}

static bool
sync_directory(int directory)
{
	int readable = openat(directory, ".", O_RDONLY | O_CLOEXEC);
	bool synced = readable >= 0 && (pg_fsync(readable) == 0 || errno == EINVAL);

	close_keeping_errno(readable);
	return synced;
}

/* The server's umask would shut other engines out, so new entries take their directory's mode. */
static bool
inherit_mode(int directory, int entry, mode_t mask)
{
	struct stat status;

	return fstat(directory, &status) == 0 &&
	       (fchmod(entry, status.st_mode & mask) == 0 || errno == EPERM || errno == ENOTSUP);
}

static int
make_directory(int parent, const char *name)
{
	bool made = mkdirat(parent, name, S_IRWXU) == 0;
	int directory = made || errno == EEXIST ? openat(parent, name, O_DIRECTORY | SAFELY) : -1;

	if (!made || directory < 0 ||
	    (inherit_mode(parent, directory, 0777 | S_ISGID) && sync_directory(parent)))
		return directory;
	close_keeping_errno(directory);
	return -1;
}

/* Opens the directory that holds a file. Like the system's calls, it fails with -1 and errno. */
static int
open_parent(const char *resolved, bool create)
{
	int directory = open("/", PASS_THROUGH | O_DIRECTORY | SAFELY);
	const char *segment = resolved + 1;

	for (const char *end; directory >= 0 && (end = strchr(segment, '/')) != NULL; segment = end + 1)
	{
		char name[NAME_MAX + 2];
		int parent = directory;

		strlcpy(name, segment, Min(sizeof(name), (size_t) (end - segment) + 1));
		directory = openat(parent, name, PASS_THROUGH | O_DIRECTORY | SAFELY);
		if (directory < 0 && errno == ENOENT && create)
			directory = make_directory(parent, name);
		close_keeping_errno(parent);
	}
	return directory;
}

static int
open_resolved(const char *resolved, int flags)
{
	bool create = (flags & O_CREAT) != 0;
	int directory = open_parent(resolved, create);
	int file = directory < 0
	               ? -1
	               : openat(directory, name_of(resolved), flags | SAFELY, S_IRUSR | S_IWUSR);

	if (file >= 0 && create && !inherit_mode(directory, file, 0666))
	{
		close_keeping_errno(file);
		file = -1;
	}
	close_keeping_errno(directory);
	return file;
}

static bool
unlink_resolved(const char *resolved)
{
	int directory = open_parent(resolved, false);
	bool removed = directory >= 0 && unlinkat(directory, name_of(resolved), 0) == 0;

	close_keeping_errno(directory);
	return removed;
}

/* rename() would replace what is there, so a move that must not is a link and an unlink. */
static bool
move_resolved(const char *from, const char *to, bool replace)
{
	int source = open_parent(from, false);
	int target = source >= 0 ? open_parent(to, true) : -1;
	bool moved = target >= 0;

	if (moved && replace)
		moved = renameat(source, name_of(from), target, name_of(to)) == 0;
	else if (moved)
		moved = linkat(source, name_of(from), target, name_of(to), 0) == 0 &&
		        unlinkat(source, name_of(from), 0) == 0;
	moved = moved && sync_directory(target);
	close_keeping_errno(source);
	close_keeping_errno(target);
	return moved;
}

static void
describe(const struct stat *status, GfFileInfo *info)
{
	info->is_directory = S_ISDIR(status->st_mode);
	info->size = info->is_directory ? 0 : status->st_size;
	info->version = psprintf("%lld.%09ld-%llu", (long long) status->st_mtim.tv_sec,
	                         status->st_mtim.tv_nsec, (unsigned long long) status->st_ino);
}

static bool
stat_file(const GfLocation *file, GfFileInfo *info)
{
	const char *resolved = gf_local_permit(file, false);
	int directory = open_parent(resolved, false);
	struct stat status;
	bool found =
		directory >= 0 && fstatat(directory, name_of(resolved), &status, AT_SYMLINK_NOFOLLOW) == 0;

	close_keeping_errno(directory);
	if (!found && errno != ENOENT && errno != ENOTDIR)
		fail("examine file", file->path);

	/* What is still a link leads nowhere. */
	if (!found || S_ISLNK(status.st_mode))
		return false;
	describe(&status, info);
	return true;
}

/* NULL if the entry has gone since it was listed. */
static GfFileInfo *
examine_entry(const GfLocation *directory, DIR *stream, const char *name)
{
	GfFileInfo *info = palloc0(sizeof(GfFileInfo));
	struct stat status;
	GfLocation link;

	info->name = pstrdup(name);
	if (fstatat(dirfd(stream), name, &status, AT_SYMLINK_NOFOLLOW) != 0)
	{
		if (errno != ENOENT)
			fail("list directory", directory->path);
		return NULL;
	}
	describe(&status, info);
	if (!S_ISLNK(status.st_mode))
		return info;

	link = gf_locate_child(directory, name);
	if (!stat_file(&link, info))
		gf_raise_missing(link.path);
	return info;
}

static List *
read_entries(const GfLocation *directory, DIR *stream)
{
	List *entries = NIL;
	const struct dirent *entry;

	while (errno = 0, (entry = readdir(stream)) != NULL)
	{
		GfFileInfo *info;

		CHECK_FOR_INTERRUPTS();
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;
		info = examine_entry(directory, stream, entry->d_name);
		if (info != NULL)
			entries = lappend(entries, info);
	}
	if (errno != 0)
		fail("list directory", directory->path);
	return entries;
}

static List *
list_directory(const GfLocation *directory, bool recursive)
{
	List *volatile entries = NIL;
	int descriptor;
	DIR *stream;

	if (recursive)
		return gf_list_tree(directory);
	descriptor = open_resolved(gf_local_permit(directory, false), O_DIRECTORY);
	if (descriptor < 0 && errno == ENOENT)
		return NIL;
	stream = descriptor >= 0 ? fdopendir(descriptor) : NULL;
	if (stream == NULL)
	{
		close_keeping_errno(descriptor);
		fail("list directory", directory->path);
	}

	PG_TRY();
	{
		entries = read_entries(directory, stream);
	}
	PG_FINALLY();
	{
		closedir(stream);
	}
	PG_END_TRY();
	return entries;
}

int
gf_local_open(const GfLocation *file, int64 *size)
{
	int descriptor = open_resolved(gf_local_permit(file, false), O_RDONLY);
	struct stat status;

	if (descriptor < 0 && errno == ENOENT)
		return -1;
	if (descriptor < 0 || fstat(descriptor, &status) != 0 || !AcquireExternalFD())
	{
		close_keeping_errno(descriptor);
		fail("open file", file->path);
	}
	if (!S_ISREG(status.st_mode))
	{
		gf_local_close(descriptor);
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
		        errmsg("\"%s\" is not a regular file", gf_remote_text(file->path, -1)));
	}
	*size = status.st_size;
	return descriptor;
}

void
gf_local_read(int descriptor, const char *path, GfRange range, char *buffer)
{
	for (int64 done = 0; done < range.length;)
	{
		ssize_t count;

		CHECK_FOR_INTERRUPTS();
		count = pread(descriptor, buffer + done, range.length - done, range.offset + done);
		if (count == 0)
			gf_raise_truncated(path, range.offset + range.length);
		if (count < 0 && errno != EINTR)
			fail("read file", path);
		done += Max(count, 0);
	}
}

void
gf_local_close(int descriptor)
{
	close(descriptor);
	ReleaseExternalFD();
}

static void
abandon_draft(void *argument)
{
	Draft *draft = argument;

	if (draft->exists)
		unlink_resolved(draft->resolved);
	draft->exists = false;
}

static Draft *
begin_draft(const GfLocation *file, MemoryContext context)
{
	GfLocation hidden = gf_locate_draft(file);
	Draft *draft = MemoryContextAllocZero(context, sizeof(Draft));

	draft->resolved = MemoryContextStrdup(context, gf_local_permit(&hidden, true));
	gf_on_reset(context, abandon_draft, draft);
	return draft;
}

static bool
write_all(int descriptor, const char *bytes, size_t length)
{
	while (length > 0)
	{
		ssize_t count = write(descriptor, bytes, length);

		if (count < 0 && errno != EINTR)
			return false;
		bytes += Max(count, 0);
		length -= Max(count, 0);
	}
	return true;
}

static bool
append_to_draft(Draft *draft, const char *bytes, size_t length, bool last)
{
	int file =
		open_resolved(draft->resolved, O_WRONLY | (draft->exists ? O_APPEND : O_CREAT | O_EXCL));
	bool written = file >= 0 && write_all(file, bytes, length) && (!last || pg_fsync(file) == 0);

	draft->exists |= file >= 0;
	close_keeping_errno(file);
	return written;
}

static void
write_part(GfOutput *output, bool last)
{
	const GfLocation *file = &output->location;
	Draft *draft = output->state != NULL ? output->state : begin_draft(file, output->context);

	CHECK_FOR_INTERRUPTS();
	output->state = draft;
	if (!append_to_draft(draft, output->part.data, output->part.len, last) ||
	    (last && !move_resolved(draft->resolved, gf_local_permit(file, true), true)))
		fail("write file", file->path);
	draft->exists = !last;
}

static bool
create_if_absent(const GfLocation *file, const char *bytes, size_t length)
{
	Draft *draft = begin_draft(file, CurrentMemoryContext);
	bool created;

	if (!append_to_draft(draft, bytes, length, true))
		fail("write file", file->path);
	created = move_resolved(draft->resolved, gf_local_permit(file, true), false);
	if (!created && errno != EEXIST)
		fail("write file", file->path);
	abandon_draft(draft);
	return created;
}

static bool
rename_file(const GfLocation *from, const GfLocation *to)
{
	bool moved = move_resolved(gf_local_permit(from, true), gf_local_permit(to, true), false);

	if (!moved && errno != EEXIST)
		fail("rename file", from->path);
	return moved;
}

static void
remove_file(const GfLocation *file)
{
	if (!unlink_resolved(gf_local_permit(file, true)) && errno != ENOENT)
		fail("remove file", file->path);
}

const GfStore gf_local_store = {
	.stat = stat_file,
	.list = list_directory,
	.part_size = PART_SIZE,
	.write_part = write_part,
	.create_if_absent = create_if_absent,
	.rename = rename_file,
	.remove = remove_file,
};
