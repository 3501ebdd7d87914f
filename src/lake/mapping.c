/*
 * Schema evolution: pairs a table's fields with a file's, and converts the file's values.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "lake/cast.h"
#include "lake/mapping.h"

const GfScalar *
gf_file_constant(const GfDataFile *file, const GfField *field)
{
	ListCell *cell;

	foreach (cell, file->constants)
	{
		const GfConstant *constant = lfirst(cell);

		if (constant->field->id == field->id)
			return &constant->value;
	}
	return NULL;
}

static bool
has_field_ids(const GfField *parent)
{
	for (int i = 0; i < list_length(parent->children); i++)
		if (gf_field_child(parent, i)->id != GF_NO_FIELD_ID)
			return true;
	return false;
}

/* Hive once wrote ORC files without their columns' names. */
static bool
is_nameless(const GfField *parent)
{
	for (int i = 0; i < list_length(parent->children); i++)
	{
		char expected[sizeof("_col2147483647")];

		snprintf(expected, sizeof(expected), "_col%d", i);
		if (strcmp(gf_field_child(parent, i)->name, expected) != 0)
			return false;
	}
	return true;
}

static int
find_written(const GfField *stored, const GfField *written, int id)
{
	for (int i = 0; written != NULL && i < list_length(written->children); i++)
	{
		const GfField *alias = gf_field_child(written, i);
		int index = alias->id == id ? gf_field_index_of_name(stored, alias->name) : -1;

		if (index >= 0)
			return index;
	}
	return GF_NOT_IN_FILE;
}

/* What is settled once for a file. */
typedef struct Matcher
{
	const char *path;
	GfMatching matching;
} Matcher;

static int
find_child(Matcher matcher, const GfField *stored, const GfField *written, const GfField *field)
{
	switch (matcher.matching)
	{
		case GF_MATCH_ID:
			return gf_field_index_of_id(stored, field->id);
		case GF_MATCH_WRITTEN:
			return find_written(stored, written, field->id);
		default:
			return gf_field_index_of_name(stored, field->name);
	}
}

static const GfField *
written_child(const GfField *written, const GfField *parent, const GfField *field, int position)
{
	int index;

	if (written == NULL)
		return NULL;
	index = gf_field_index_of_id(written, field->id);
	if (index < 0 && parent->kind != GF_KIND_STRUCT && position < list_length(written->children))
		index = position;
	return index < 0 ? NULL : gf_field_child(written, index);
}

static void
refuse_type(const GfMapping *mapping)
{
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
	        errmsg("cannot read field \"%s\" of file \"%s\"",
	               gf_remote_text(mapping->field->name, -1), gf_remote_text(mapping->path, -1)),
	        errdetail("The file has it as %s, and the table as %s.",
	                  gf_field_type_name(mapping->stored), gf_field_type_name(mapping->field)),
	        errhint("Rewrite the file with the table's types, or leave the column out."));
}

static GfMapping
map_field(Matcher matcher, const GfField *stored_parent, int index, const GfField *written,
          const GfField *field)
{
	GfMapping mapping = {field, matcher.path, GF_NOT_IN_FILE, .constant.isnull = true};

	check_stack_depth();
	if (index == GF_NOT_IN_FILE && field->initial != NULL)
		mapping.constant = *field->initial;
	if (index == GF_NOT_IN_FILE || gf_field_child(stored_parent, index)->kind == GF_KIND_NULL ||
	    field->kind == GF_KIND_NULL)
		return mapping;

	mapping.index = index;
	mapping.stored = gf_field_child(stored_parent, index);
	if (!gf_cast_exists(mapping.stored, field))
		refuse_type(&mapping);
	mapping.same_scalars = gf_cast_keeps_scalars(mapping.stored, field);

	mapping.children = palloc(list_length(field->children) * sizeof(GfMapping));
	for (int i = 0; i < list_length(field->children); i++)
	{
		const GfField *child = gf_field_child(field, i);
		int found =
			field->kind == GF_KIND_STRUCT ? find_child(matcher, mapping.stored, written, child) : i;

		mapping.children[i] = map_field(matcher, mapping.stored, found,
		                                written_child(written, field, child, i), child);
	}
	return mapping;
}

GfMapping
gf_mapping_make(const GfDataFile *file, const GfField *schema, const GfField *field, int position)
{
	const GfScalar *constant = gf_file_constant(file, field);
	Matcher matcher = {file->path, file->matching};
	int index;

	if (constant != NULL)
		return (GfMapping){field, file->path, GF_NOT_IN_FILE, .constant = *constant};

	if (matcher.matching == GF_MATCH_ID && !has_field_ids(schema))
		matcher.matching = file->written != NULL ? GF_MATCH_WRITTEN : GF_MATCH_NAME;
	if (matcher.matching == GF_MATCH_NAME && is_nameless(schema))
		index = position < list_length(schema->children) ? position : GF_NOT_IN_FILE;
	else
		index = find_child(matcher, schema, file->written, field);
	return map_field(matcher, schema, index, written_child(file->written, schema, field, 0), field);
}

static const GfVector *
convert_rows(const GfMapping *mapping, const GfVector *stored)
{
	GfBuilder *builder = gf_builder_create(mapping->field);

	for (int32 row = 0; row < stored->length; row++)
	{
		GfScalar value = gf_vector_get(stored, row);

		if (!value.isnull && !gf_cast(mapping->stored, mapping->field, &value))
			ereport(
				ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("a value of field \"%s\" in file \"%s\" does not fit the type %s",
				       gf_remote_text(mapping->field->name, -1), gf_remote_text(mapping->path, -1),
				       gf_field_type_name(mapping->field)),
				errdetail("The file has the field as %s.", gf_field_type_name(mapping->stored)));
		gf_builder_append(builder, &value);
	}
	return gf_builder_vector(builder);
}

static const GfVector **
map_children(const GfMapping *mapping, const GfVector *stored)
{
	int count = list_length(mapping->field->children);
	const GfVector **children = palloc(count * sizeof(GfVector *));

	for (int i = 0; i < count; i++)
	{
		const GfMapping *child = &mapping->children[i];
		int32 rows =
			mapping->field->kind == GF_KIND_STRUCT ? stored->length : stored->children[i]->length;

		children[i] = gf_mapping_apply(
			child, child->index == GF_NOT_IN_FILE ? NULL : stored->children[child->index], rows);
	}
	return children;
}

const GfVector *
gf_mapping_apply(const GfMapping *mapping, const GfVector *stored, int32 rows)
{
	bool nested = gf_kind_is_nested(mapping->field->kind);
	GfVector *result;

	if (mapping->index == GF_NOT_IN_FILE)
		return gf_vector_repeat(mapping->field, &mapping->constant, rows);
	if (!nested && (!mapping->same_scalars ||
	                gf_field_width(mapping->stored) != gf_field_width(mapping->field)))
		return convert_rows(mapping, stored);

	result = palloc(sizeof(GfVector));
	*result = *stored;
	result->field = mapping->field;
	if (stored->codes != NULL)
		result->dictionary =
			gf_mapping_apply(mapping, stored->dictionary, stored->dictionary->length);
	else if (nested)
		result->children = map_children(mapping, stored);
	return result;
}
