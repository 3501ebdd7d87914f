/*
 * Indexes delete files by the data file or the partition that they are for. Their bounds then rule
 * out many of the rest, which saves reading them and testing each row.
 */
#include "postgres.h"

#include "lake/byte_map.h"
#include "lake/iceberg/delete_index.h"
#include "lake/iceberg/prune.h"
#include "lake/iceberg/schema.h"
#include "lake/iceberg/value.h"

static const GfField path_field = {GF_ICEBERG_FILE_PATH_ID, "file_path", GF_KIND_STRING};

/* What a delete file holds in one of the columns that it compares. */
typedef struct Extent
{
	const GfField *field;
	GfStats stats;
} Extent;

typedef struct Indexed
{
	GfDeleteFile file;
	int64 sequence;
	List *extents;
} Indexed;

struct GfDeleteIndex
{
	MemoryContext context;
	const GfIcebergMetadata *metadata;
	const GfPredicate *predicate;
	bool is_empty;
	StringInfo key;

	/* Lists of Indexed. */
	GfByteMap *by_path;
	GfByteMap *by_partition;
	List *global;

	GfByteMap *fields; /* equality ids -> their List of GfField */
};

GfDeleteIndex *
gf_delete_index_create(const GfIcebergMetadata *metadata, const GfPredicate *predicate)
{
	GfDeleteIndex *index = palloc(sizeof(GfDeleteIndex));

	*index = (GfDeleteIndex){CurrentMemoryContext, metadata, predicate, true, makeStringInfo()};
	index->by_path = gf_byte_map_create(index->context);
	index->by_partition = gf_byte_map_create(index->context);
	index->fields = gf_byte_map_create(index->context);
	return index;
}

static List *
equality_ids(const GfIcebergEntry *entry)
{
	const GfVector *list = entry->manifest->equality_ids;
	List *ids = NIL;

	if (list != NULL && !gf_vector_is_null(list, entry->row))
		for (int32 i = list->offsets[entry->row]; i < list->offsets[entry->row + 1]; i++)
			ids = lappend_int(ids, (int) gf_iceberg_cell(list->children[0], i, GF_NO_FIELD_ID));
	if (ids == NIL)
		gf_raise_corrupt(entry->ref->file.path, "An equality delete file names no columns.");
	list_sort(ids, list_int_cmp);
	return ids;
}

static void
check_comparable(const GfIcebergEntry *entry, const GfField *schema, int id)
{
	const GfField *field = schema != NULL ? gf_iceberg_find_field(schema, id) : NULL;

	if (field == NULL)
		gf_raise_corrupt(entry->ref->file.path,
		                 "An equality delete is on the field %d, which no schema has.", id);
	if (gf_iceberg_has_nanoseconds(field) || field->kind == GF_KIND_UNSUPPORTED)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		        errmsg("equality deletes on the %s \"%s\" are not supported",
		               gf_remote_text(field->type_name, -1), gf_remote_text(field->name, -1)),
		        errhint("Compact the table, which applies its deletes."));
}

static List *
equality_fields(GfDeleteIndex *index, const GfIcebergEntry *entry, List *ids)
{
	const GfField *current = index->metadata->schema;
	List **fields;
	ListCell *cell;

	resetStringInfo(index->key);
	foreach (cell, ids)
		appendStringInfo(index->key, "%d ", lfirst_int(cell));
	fields = (List **) gf_byte_map_enter(index->fields, index->key->data, index->key->len);
	if (*fields != NIL)
		return *fields;

	*fields = gf_iceberg_select_fields(current, ids);
	foreach (cell, ids)
	{
		const GfField *schema = gf_iceberg_schema_with(index->metadata, lfirst_int(cell));

		check_comparable(entry, schema, lfirst_int(cell));
		if (schema != current)
			*fields = list_concat(
				*fields, gf_iceberg_select_fields(schema, list_make1_int(lfirst_int(cell))));
	}
	return *fields;
}

static void
add_extent(Indexed *indexed, const GfIcebergEntry *entry, const GfField *field)
{
	Extent *extent = palloc(sizeof(Extent));

	*extent = (Extent){field, gf_iceberg_entry_stats(entry, field)};
	if (extent->stats.has_min)
		extent->stats.min = gf_scalar_copy(field->kind, &extent->stats.min);
	if (extent->stats.has_max)
		extent->stats.max = gf_scalar_copy(field->kind, &extent->stats.max);
	indexed->extents = lappend(indexed->extents, extent);
}

static bool
extents_may_match(const GfPredicate *leaf, void *argument)
{
	ListCell *cell;

	foreach (cell, (List *) argument)
	{
		const Extent *extent = lfirst(cell);

		if (extent->field->id == leaf->field->id)
			return gf_leaf_may_match(leaf, &extent->stats);
	}
	return true;
}

static void
add_to(GfByteMap *map, const char *key, size_t length, Indexed *indexed)
{
	List **list = (List **) gf_byte_map_enter(map, key, length);

	*list = lappend(*list, indexed);
}

static void
add_to_partition(GfDeleteIndex *index, const GfIcebergEntry *entry, Indexed *indexed)
{
	gf_iceberg_entry_key(entry, index->key);
	add_to(index->by_partition, index->key->data, index->key->len, indexed);
}

static void
add_equality(GfDeleteIndex *index, const GfIcebergEntry *entry, Indexed *indexed)
{
	ListCell *cell;

	indexed->file.kind = GF_DELETE_EQUALITY;
	indexed->file.fields = equality_fields(index, entry, equality_ids(entry));
	foreach (cell, indexed->file.fields)
	{
		const GfField *field = lfirst(cell);

		if (!gf_kind_is_nested(field->kind) && !gf_kind_is_real(field->kind))
			add_extent(indexed, entry, field);
	}

	if (!gf_predicate_may_match(index->predicate, extents_may_match, indexed->extents))
		return;
	if (entry->spec->partitions)
		add_to_partition(index, entry, indexed);
	else
		index->global = lappend(index->global, indexed);
}

GfScalar
gf_iceberg_referenced_path(const GfIcebergEntry *entry)
{
	const GfVector *column = entry->manifest->referenced_path;
	GfStats paths;

	if (column != NULL && !gf_vector_is_null(column, entry->row))
		return gf_vector_get(column, entry->row);
	paths = gf_iceberg_entry_stats(entry, &path_field);
	if (paths.has_min && paths.has_max &&
	    gf_scalar_compare(GF_KIND_STRING, &paths.min, &paths.max) == 0)
		return paths.min;
	return (GfScalar){.isnull = true};
}

static void
add_positions(GfDeleteIndex *index, const GfIcebergEntry *entry, Indexed *indexed)
{
	GfScalar path = gf_iceberg_referenced_path(entry);

	if (gf_iceberg_entry_is_vector(entry))
	{
		indexed->file.kind = GF_DELETE_VECTOR;
		indexed->file.offset = gf_iceberg_cell(entry->manifest->offset, entry->row, -1);
		if (path.isnull)
			gf_raise_corrupt(entry->ref->file.path, "A deletion vector names no data file.");
	}
	if (!path.isnull)
		add_to(index->by_path, path.bytes.data, path.bytes.length, indexed);
	else
	{
		add_extent(indexed, entry, &path_field);
		add_to_partition(index, entry, indexed);
	}
}

void
gf_delete_index_add(GfDeleteIndex *index, const GfIcebergEntry *entry)
{
	MemoryContext caller = MemoryContextSwitchTo(index->context);
	Indexed *indexed = palloc0(sizeof(Indexed));

	indexed->sequence = entry->sequence;
	indexed->file.kind = GF_DELETE_POSITIONS;
	indexed->file.path = pnstrdup(entry->path.bytes.data, entry->path.bytes.length);
	indexed->file.size = entry->size;
	indexed->file.rows = entry->rows;
	if (!gf_iceberg_entry_is_vector(entry))
		indexed->file.format = gf_iceberg_entry_format(entry);

	if (entry->content == GF_ICEBERG_EQUALITY_DELETES)
		add_equality(index, entry, indexed);
	else
		add_positions(index, entry, indexed);
	index->is_empty = false;
	MemoryContextSwitchTo(caller);
}

static bool
may_share_value(const Extent *extent, const GfIcebergEntry *data)
{
	GfStats held = extent->field == &path_field
	                   ? (GfStats){true, true, data->path, data->path, .no_nulls = true}
	                   : gf_iceberg_entry_stats(data, extent->field);

	return gf_iceberg_stats_may_overlap(extent->field->kind, &held, &extent->stats);
}

static List *
add_applicable(List *files, List *candidates, const GfIcebergEntry *data)
{
	ListCell *cell;

	foreach (cell, candidates)
	{
		Indexed *indexed = lfirst(cell);
		bool applies = indexed->file.kind == GF_DELETE_EQUALITY
		                   ? data->sequence < indexed->sequence
		                   : data->sequence <= indexed->sequence;

		for (int i = 0; applies && i < list_length(indexed->extents); i++)
			applies = may_share_value(list_nth(indexed->extents, i), data);
		if (applies)
			files = lappend(files, &indexed->file);
	}
	return files;
}

/* A deletion vector holds all that earlier position delete files did. */
static List *
drop_superseded(List *files)
{
	bool has_vector = false;
	ListCell *cell;

	foreach (cell, files)
		has_vector |= ((const GfDeleteFile *) lfirst(cell))->kind == GF_DELETE_VECTOR;
	foreach (cell, files)
		if (has_vector && ((const GfDeleteFile *) lfirst(cell))->kind == GF_DELETE_POSITIONS)
			files = foreach_delete_current(files, cell);
	return files;
}

List *
gf_delete_index_find(GfDeleteIndex *index, const GfIcebergEntry *data)
{
	MemoryContext caller;
	List *files;

	if (index->is_empty)
		return NIL;

	caller = MemoryContextSwitchTo(index->context);
	gf_iceberg_entry_key(data, index->key);
	files = add_applicable(
		NIL, gf_byte_map_find(index->by_path, data->path.bytes.data, data->path.bytes.length),
		data);
	files = add_applicable(
		files, gf_byte_map_find(index->by_partition, index->key->data, index->key->len), data);
	files = drop_superseded(add_applicable(files, index->global, data));
	MemoryContextSwitchTo(caller);
	return files;
}

int64
gf_delete_index_sequence(const GfDeleteFile *file)
{
	return ((const Indexed *) file)->sequence;
}
