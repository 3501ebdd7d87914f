/*
 * Numbers the rows that a scan gives to an UPDATE or DELETE. A number travels as a ctid, and so
 * has 48 bits.
 */
#include "postgres.h"

#include "lake/byte_map.h"
#include "lake/part.h"
#include "lake/write/row_id.h"

#define ID_LIMIT (INT64CONST(1) << 48)

typedef struct GfRowIds
{
	GfByteMap *by_path;
	List *files; /* of GfNumberedFile, by first_id */
	int64 next_id;
} GfRowIds;

const GfNumberedFile *
gf_number_file(GfLake *lake, const GfDataFile *file)
{
	MemoryContext caller = MemoryContextSwitchTo(lake->context);
	GfNumberedFile *numbered;
	GfRowIds *ids;

	if (lake->row_ids == NULL)
	{
		lake->row_ids = palloc(sizeof(GfRowIds));
		*lake->row_ids = (GfRowIds){gf_byte_map_create(lake->context), NIL, 1};
	}
	ids = lake->row_ids;
	numbered = gf_byte_map_find(ids->by_path, file->path, strlen(file->path));
	if (numbered == NULL)
	{
		if (file->rows < 0 || file->rows > ID_LIMIT - ids->next_id)
			gf_raise_corrupt(file->path, "The table records an impossible number of rows for it.");
		numbered = palloc(sizeof(GfNumberedFile));
		*numbered =
			(GfNumberedFile){list_length(ids->files), ids->next_id, gf_data_file_copy(file)};
		ids->next_id += file->rows;
		ids->files = lappend(ids->files, numbered);
		*gf_byte_map_enter(ids->by_path, file->path, strlen(file->path)) = numbered;
	}
	MemoryContextSwitchTo(caller);
	return numbered;
}

const GfNumberedFile *
gf_file_of_row(const GfLake *lake, int64 id)
{
	const GfRowIds *ids = lake->row_ids;
	int low = 0;
	int high;

	if (ids == NULL || id < 1 || id >= ids->next_id)
		elog(ERROR, "row %lld was not given by a scan of table %s", (long long) id, lake->name);

	high = list_length(ids->files) - 1;
	while (low < high)
	{
		int middle = high - (high - low) / 2;

		if (((const GfNumberedFile *) list_nth(ids->files, middle))->first_id <= id)
			low = middle;
		else
			high = middle - 1;
	}
	return list_nth(ids->files, low);
}
