/*
 * The specification's tables of fields, from "Manifests" and "Manifest Lists".
 */
#include "postgres.h"

#include "lake/iceberg/manifest_schema.h"

typedef struct Member
{
	const char *presence; /* for each version: required, optional, or - for absent */
	int id;
	const char *name;
	GfKind kind;

	/* Of a list's element, or of a map's key, whose value has the next id. */
	int inner_id;
	GfKind inner_kind; /* the element's or the value's */
} Member;

static const Member entry_members[] = {
	{"rrr", GF_ID_STATUS, "status", GF_KIND_INT32},
	{"roo", GF_ID_SNAPSHOT, "snapshot_id", GF_KIND_INT64},
	{"-oo", GF_ID_SEQUENCE, "sequence_number", GF_KIND_INT64},
	{"-oo", GF_ID_FILE_SEQUENCE, "file_sequence_number", GF_KIND_INT64},
	{"rrr", GF_ID_DATA_FILE, "data_file", GF_KIND_STRUCT},
	{NULL},
};

static const Member file_members[] = {
	{"-rr", GF_ID_CONTENT, "content", GF_KIND_INT32},
	{"rrr", GF_ID_PATH, "file_path", GF_KIND_STRING},
	{"rrr", GF_ID_FORMAT, "file_format", GF_KIND_STRING},
	{"rrr", GF_ID_PARTITION, "partition", GF_KIND_STRUCT},
	{"rrr", GF_ID_ROWS, "record_count", GF_KIND_INT64},
	{"rrr", GF_ID_SIZE, "file_size_in_bytes", GF_KIND_INT64},
	{"r--", GF_ID_BLOCK_SIZE, "block_size_in_bytes", GF_KIND_INT64},
	{"ooo", GF_ID_COLUMN_SIZES, "column_sizes", GF_KIND_MAP, 117, GF_KIND_INT64},
	{"ooo", GF_ID_VALUE_COUNTS, "value_counts", GF_KIND_MAP, 119, GF_KIND_INT64},
	{"ooo", GF_ID_NULL_COUNTS, "null_value_counts", GF_KIND_MAP, 121, GF_KIND_INT64},
	{"ooo", GF_ID_NAN_COUNTS, "nan_value_counts", GF_KIND_MAP, 138, GF_KIND_INT64},
	{"ooo", GF_ID_LOWER_BOUNDS, "lower_bounds", GF_KIND_MAP, 126, GF_KIND_BINARY},
	{"ooo", GF_ID_UPPER_BOUNDS, "upper_bounds", GF_KIND_MAP, 129, GF_KIND_BINARY},
	{"ooo", GF_ID_FILE_KEY, "key_metadata", GF_KIND_BINARY},
	{"ooo", GF_ID_SPLIT_OFFSETS, "split_offsets", GF_KIND_LIST, 133, GF_KIND_INT64},
	{"-oo", GF_ID_EQUALITY_IDS, "equality_ids", GF_KIND_LIST, 136, GF_KIND_INT32},
	{"ooo", GF_ID_SORT_ORDER, "sort_order_id", GF_KIND_INT32},
	{"--o", GF_ID_FIRST_ROW, "first_row_id", GF_KIND_INT64},
	{"-oo", GF_ID_REFERENCED_PATH, "referenced_data_file", GF_KIND_STRING},
	{"--o", GF_ID_CONTENT_OFFSET, "content_offset", GF_KIND_INT64},
	{"--o", GF_ID_CONTENT_SIZE, "content_size_in_bytes", GF_KIND_INT64},
	{NULL},
};

static const Member list_members[] = {
	{"rrr", GF_ID_MANIFEST_PATH, "manifest_path", GF_KIND_STRING},
	{"rrr", GF_ID_MANIFEST_SIZE, "manifest_length", GF_KIND_INT64},
	{"rrr", GF_ID_SPEC, "partition_spec_id", GF_KIND_INT32},
	{"-rr", GF_ID_MANIFEST_CONTENT, "content", GF_KIND_INT32},
	{"-rr", GF_ID_MANIFEST_SEQUENCE, "sequence_number", GF_KIND_INT64},
	{"-rr", GF_ID_MIN_SEQUENCE, "min_sequence_number", GF_KIND_INT64},
	{"rrr", GF_ID_ADDED_SNAPSHOT, "added_snapshot_id", GF_KIND_INT64},
	{"orr", GF_ID_ADDED_FILES, "added_files_count", GF_KIND_INT32},
	{"orr", GF_ID_EXISTING_FILES, "existing_files_count", GF_KIND_INT32},
	{"orr", GF_ID_DELETED_FILES, "deleted_files_count", GF_KIND_INT32},
	{"orr", GF_ID_ADDED_ROWS, "added_rows_count", GF_KIND_INT64},
	{"orr", GF_ID_EXISTING_ROWS, "existing_rows_count", GF_KIND_INT64},
	{"orr", GF_ID_DELETED_ROWS, "deleted_rows_count", GF_KIND_INT64},
	{"ooo", GF_ID_SUMMARIES, "partitions", GF_KIND_LIST, 508, GF_KIND_STRUCT},
	{"ooo", GF_ID_MANIFEST_KEY, "key_metadata", GF_KIND_BINARY},
	{"--o", GF_ID_MANIFEST_FIRST_ROW, "first_row_id", GF_KIND_INT64},
	{NULL},
};

static const Member summary_members[] = {
	{"rrr", GF_ID_HAS_NULL, "contains_null", GF_KIND_BOOL},
	{"ooo", GF_ID_HAS_NAN, "contains_nan", GF_KIND_BOOL},
	{"ooo", GF_ID_LOWER, "lower_bound", GF_KIND_BINARY},
	{"ooo", GF_ID_UPPER, "upper_bound", GF_KIND_BINARY},
	{NULL},
};

static GfField *
add_field(GfField *parent, int id, const char *name, GfKind kind)
{
	GfField *field = gf_field_make(id, name, kind);

	field->required = true;
	parent->children = lappend(parent->children, field);
	return field;
}

static GfField *
add_members(GfField *parent, const Member *members, int version)
{
	for (const Member *member = members; member->presence != NULL; member++)
	{
		GfField *field;

		if (member->presence[version - 1] == '-')
			continue;
		field = add_field(parent, member->id, member->name, member->kind);
		field->required = member->presence[version - 1] == 'r';
		if (member->kind == GF_KIND_LIST)
			add_field(field, member->inner_id, "element", member->inner_kind);
		if (member->kind == GF_KIND_MAP)
		{
			add_field(field, member->inner_id, "key", GF_KIND_INT32);
			add_field(field, member->inner_id + 1, "value", member->inner_kind);
		}
	}
	return parent;
}

static GfField *
child_with(const GfField *parent, int id)
{
	return gf_field_child(parent, gf_field_index_of_id(parent, id));
}

const GfField *
gf_iceberg_entry_schema(int version, const GfIcebergSpec *spec)
{
	GfField *entry = add_members(gf_field_make(GF_NO_FIELD_ID, "manifest_entry", GF_KIND_STRUCT),
	                             entry_members, version);
	GfField *file = add_members(child_with(entry, GF_ID_DATA_FILE), file_members, version);
	GfField *partition = child_with(file, GF_ID_PARTITION);

	for (int i = 0; i < spec->count; i++)
		partition->children =
			lappend(partition->children, unconstify(GfField *, spec->fields[i].result));
	return entry;
}

const GfField *
gf_iceberg_list_schema(int version)
{
	GfField *manifest = add_members(gf_field_make(GF_NO_FIELD_ID, "manifest_file", GF_KIND_STRUCT),
	                                list_members, version);

	add_members(gf_field_child(child_with(manifest, GF_ID_SUMMARIES), 0), summary_members, version);
	return manifest;
}
