/*
 * Copies rows that lie in many batches into one, a column at a time.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "lake/paimon/gather.h"

struct GfPaimonGatherer
{
	GfPaimonReducer *reducer;
	List *fields;
	MemoryContext batch_context;
	GfBuilder **builders; /* by column, for those without a fixed size */
	const GfVector **columns;
};

GfPaimonGatherer *
gf_paimon_gatherer_create(GfPaimonReducer *reducer, List *fields)
{
	GfPaimonGatherer *gatherer = palloc(sizeof(GfPaimonGatherer));
	int width = list_length(fields);

	*gatherer = (GfPaimonGatherer){
		reducer, fields,
		AllocSetContextCreate(CurrentMemoryContext, "gravflink batch", ALLOCSET_DEFAULT_SIZES),
		palloc0(width * sizeof(GfBuilder *)), palloc(width * sizeof(GfVector *))};
	for (int i = 0; i < width; i++)
		if (gf_field_width(list_nth(fields, i)) == 0)
			gatherer->builders[i] = gf_builder_create(list_nth(fields, i));
	return gatherer;
}

static pg_attribute_always_inline void
copy_values(const GfPaimonVersion *picks, int32 count, int column, const GfVector *made,
            size_t width, const GfVector *result)
{
	char *values = (char *) result->values;
	bool *nulls = (bool *) result->nulls;

	for (int32 i = 0; i < count; i++)
	{
		const GfVector *from = picks[i].columns != NULL ? picks[i].columns[column] : made;

		memcpy(values + i * width, (const char *) from->values + picks[i].row * width, width);
		nulls[i] = gf_vector_is_null(from, picks[i].row);
	}
}

static const GfVector *
gather_fixed(const GfPaimonGatherer *gatherer, int column, const GfPaimonVersion *picks,
             int32 count)
{
	const GfField *field = list_nth(gatherer->fields, column);
	const GfVector *made = gf_paimon_reducer_rows(gatherer->reducer, column);
	size_t width = gf_field_width(field);
	GfVector *vector = palloc(sizeof(GfVector));

	/* With a constant width, each copy is one instruction. */
	*vector = (GfVector){field, count, palloc(count), palloc(count * width)};
	if (width == sizeof(int32))
		copy_values(picks, count, column, made, sizeof(int32), vector);
	else if (width == sizeof(int64))
		copy_values(picks, count, column, made, sizeof(int64), vector);
	else
		copy_values(picks, count, column, made, width, vector);
	if (memchr(vector->nulls, true, count) == NULL)
		vector->nulls = NULL;
	return vector;
}

static const GfVector *
gather_varying(const GfPaimonGatherer *gatherer, int column, const GfPaimonVersion *picks,
               int32 count)
{
	const GfVector *made = gf_paimon_reducer_rows(gatherer->reducer, column);
	GfBuilder *builder = gatherer->builders[column];

	gf_builder_reset(builder);
	for (const GfPaimonVersion *pick = picks; pick < picks + count; pick++)
	{
		GfScalar value =
			gf_vector_get(pick->columns != NULL ? pick->columns[column] : made, pick->row);

		gf_builder_append(builder, &value);
	}
	return gf_builder_vector(builder);
}

const GfVector **
gf_paimon_gather(GfPaimonGatherer *gatherer, const GfPaimonVersion *picks, int32 count)
{
	MemoryContext caller = MemoryContextSwitchTo(gatherer->batch_context);

	MemoryContextReset(gatherer->batch_context);
	for (int i = 0; i < list_length(gatherer->fields); i++)
		gatherer->columns[i] = gatherer->builders[i] != NULL
		                           ? gather_varying(gatherer, i, picks, count)
		                           : gather_fixed(gatherer, i, picks, count);
	MemoryContextSwitchTo(caller);
	gf_paimon_reducer_forget(gatherer->reducer);
	return gatherer->columns;
}
