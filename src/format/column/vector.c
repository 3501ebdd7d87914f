/*
 * Reads single values of vectors, and makes vectors out of the rows of others.
 */
#include "postgres.h"

#include "format/vector.h"

GfScalar
gf_vector_get(const GfVector *vector, int32 row)
{
	GfScalar value = {.isnull = gf_vector_is_null(vector, row)};

	if (value.isnull)
		return value;
	if (vector->codes != NULL)
		return gf_vector_get(vector->dictionary, vector->codes[row]);

	switch (vector->field->kind)
	{
		case GF_KIND_BOOL:
			value.integer = ((const bool *) vector->values)[row];
			break;
		case GF_KIND_INT8:
		case GF_KIND_INT16:
		case GF_KIND_INT32:
		case GF_KIND_DATE:
			value.integer = ((const int32 *) vector->values)[row];
			break;
		case GF_KIND_INT64:
		case GF_KIND_TIME:
		case GF_KIND_TIMESTAMP:
		case GF_KIND_TIMESTAMPTZ:
			value.integer = ((const int64 *) vector->values)[row];
			break;
		case GF_KIND_FLOAT:
			value.real = ((const float *) vector->values)[row];
			break;
		case GF_KIND_DOUBLE:
			value.real = ((const double *) vector->values)[row];
			break;
		case GF_KIND_DECIMAL:
			if (vector->field->precision <= GF_MAX_INT64_PRECISION)
				value.decimal = ((const int64 *) vector->values)[row];
			else
				value.decimal = ((const int128 *) vector->values)[row];
			break;
		case GF_KIND_STRING:
		case GF_KIND_BINARY:
		case GF_KIND_UUID:
			value.bytes.data = (const char *) vector->values + vector->offsets[row];
			value.bytes.length = vector->offsets[row + 1] - vector->offsets[row];
			break;
		case GF_KIND_LIST:
		case GF_KIND_MAP:
		case GF_KIND_STRUCT:
			value.nested.vector = vector;
			value.nested.row = row;
			break;
		case GF_KIND_NULL:
		case GF_KIND_UNSUPPORTED:
			value.isnull = true;
			break;
	}
	return value;
}

const GfVector *
gf_vector_child_of_id(const GfVector *parent, int id)
{
	int index = gf_field_index_of_id(parent->field, id);

	return index < 0 ? NULL : parent->children[index];
}

const GfVector *
gf_vector_child_of_name(const GfVector *parent, const char *name)
{
	int index = gf_field_index_of_name(parent->field, name);

	return index < 0 ? NULL : parent->children[index];
}

#define GATHER(type)                                                                               \
	for (int32 i = 0; i < selection.count; i++)                                                    \
	((type *) result)[i] = ((const type *) values)[selection.rows[i]]

static void *
gather(const void *values, int width, GfSelection selection)
{
	void *result = palloc((size_t) selection.count * width);

	if (width == sizeof(bool))
		GATHER(bool);
	else if (width == sizeof(int32))
		GATHER(int32);
	else if (width == sizeof(int64))
		GATHER(int64);
	else
		GATHER(int128);
	return result;
}

const GfVector *
gf_vector_take(const GfVector *vector, GfSelection selection)
{
	int width = gf_field_width(vector->field);
	GfVector *result;

	if (selection.count == vector->length)
		return vector;

	result = palloc(sizeof(GfVector));
	*result = *vector;
	result->length = selection.count;
	if (selection.rows == NULL)
		return result;

	if (vector->nulls != NULL)
		result->nulls = gather(vector->nulls, sizeof(bool), selection);
	if (width > 0)
		result->values = gather(vector->values, width, selection);
	else if (vector->codes != NULL)
		result->codes = gather(vector->codes, sizeof(int32), selection);
	else
	{
		size_t size = selection.count * sizeof(int32);

		*result = (GfVector){.field = vector->field,
		                     .length = selection.count,
		                     .nulls = result->nulls,
		                     .codes = memcpy(palloc(size), selection.rows, size),
		                     .dictionary = vector};
	}
	return result;
}

const GfVector *
gf_vector_repeat(const GfField *field, const GfScalar *value, int32 length)
{
	GfBuilder *builder = gf_builder_create(field);
	GfVector *result = palloc0(sizeof(GfVector));
	GfSelection first_row = {length, palloc0(length * sizeof(int32))};
	int width = gf_field_width(field);
	const GfVector *single;

	gf_builder_append(builder, value);
	single = gf_builder_vector(builder);

	result->field = field;
	result->length = length;
	if (value->isnull)
		result->nulls = memset(palloc(length), true, length);
	if (width > 0)
		result->values = gather(single->values, width, first_row);
	else
	{
		result->codes = first_row.rows;
		result->dictionary = single;
	}
	return result;
}
