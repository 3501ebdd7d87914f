/*
 * Sorts rows by destination and key in bounded memory, through PostgreSQL's own sort.
 *
 * A row becomes a bytea that compares as wanted: its group, its key and its number of arrival, all
 * big-endian. Then come its values, and last the place where those start.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_operator_d.h"
#include "catalog/pg_type_d.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/tuplesort.h"

#include "lake/write/buffer.h"
#include "lake/write/sorter.h"

#include "compat.h"

#define SORT_MEMORY_KB (64 * 1024)
#define SIGN_BIT (UINT64CONST(1) << 63)

struct GfSorter
{
	GfStream stream;
	MemoryContext context;
	List *fields;
	List *keys;
	Tuplesortstate *sort;
	StringInfoData record;
	uint64 added;

	GfRowBuffer *rows; /* NULL until the sort has been performed */
	bytea *next;       /* NULL at the end */
	uint32 group;
};

GfSorter *
gf_sorter_create(List *fields, List *keys)
{
	GfSorter *sorter = palloc0(sizeof(GfSorter));

	sorter->context = CurrentMemoryContext;
	sorter->fields = fields;
	sorter->keys = keys;
	sorter->sort = tuplesort_begin_datum(BYTEAOID, ByteaLessOperator, InvalidOid, false,
	                                     SORT_MEMORY_KB, NULL, TUPLESORT_NONE);
	initStringInfo(&sorter->record);
	return sorter;
}

static uint64
ordered_bits(double real)
{
	uint64 bits;

	if (isnan(real))
		return PG_UINT64_MAX;
	real += 0.0; /* -0 becomes 0 */
	memcpy(&bits, &real, sizeof(bits));
	return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

/* A zero byte is followed by a one, so that two zeros can end the string and sort first. */
static void
encode_key_bytes(StringInfo record, const GfScalar *value)
{
	for (int32 i = 0; i < value->bytes.length; i++)
	{
		appendStringInfoCharMacro(record, value->bytes.data[i]);
		if (value->bytes.data[i] == 0)
			appendStringInfoCharMacro(record, 1);
	}
	pq_sendint16(record, 0);
}

static void
encode_key(StringInfo record, const GfVector *vector, int32 row)
{
	GfScalar value = gf_vector_get(vector, row);
	GfKind kind = vector->field->kind;

	if (!vector->field->required)
		pq_sendint8(record, !value.isnull);
	if (value.isnull)
		return;

	if (gf_kind_is_integer(kind))
		pq_sendint64(record, (uint64) value.integer ^ SIGN_BIT);
	else if (gf_kind_is_real(kind))
		pq_sendint64(record, ordered_bits(value.real));
	else if (gf_kind_is_bytes(kind))
		encode_key_bytes(record, &value);
	else if (kind == GF_KIND_DECIMAL)
	{
		pq_sendint64(record, (uint64) (value.decimal >> 64) ^ SIGN_BIT);
		pq_sendint64(record, (uint64) value.decimal);
	}
	else
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		        errmsg("cannot sort rows by the %s \"%s\"", gf_field_type_name(vector->field),
		               gf_remote_text(vector->field->name, -1)));
}

static inline void
put(StringInfo record, const void *bytes, int length)
{
	if (unlikely(length >= record->maxlen - record->len))
		enlargeStringInfo(record, length);
	memcpy(record->data + record->len, bytes, length);
	record->len += length;
}

static void
encode_value(StringInfo record, const GfVector *vector, int32 row)
{
	GfScalar value = gf_vector_get(vector, row);
	GfKind kind = vector->field->kind;

	put(record, &value.isnull, sizeof(bool));
	if (value.isnull)
		return;

	if (gf_kind_is_bytes(kind))
	{
		put(record, &value.bytes.length, sizeof(int32));
		put(record, value.bytes.data, value.bytes.length);
	}
	else if (gf_kind_is_nested(kind))
	{
		const GfVector *parent = value.nested.vector;
		int32 first = kind == GF_KIND_STRUCT ? value.nested.row : parent->offsets[value.nested.row];
		int32 count = kind == GF_KIND_STRUCT ? 1 : parent->offsets[value.nested.row + 1] - first;

		put(record, &count, sizeof(count));
		for (int i = 0; i < list_length(vector->field->children); i++)
			for (int32 member = first; member < first + count; member++)
				encode_value(record, parent->children[i], member);
	}
	else if (kind == GF_KIND_DECIMAL)
		put(record, &value.decimal, sizeof(int128));
	else
		put(record, &value.integer, sizeof(int64));
}

static inline const char *
take(const char *next, void *value, size_t size)
{
	memcpy(value, next, size);
	return next + size;
}

/* Returns where the next value starts. */
static const char *
decode_value(const char *next, const GfField *field, GfBuilder *builder)
{
	GfScalar value = {.isnull = *next++};
	int32 count;

	if (value.isnull)
		gf_builder_append_null(builder);
	else if (gf_kind_is_bytes(field->kind))
	{
		next = take(next, &count, sizeof(count));
		gf_builder_append_bytes(builder, next, count);
		next += count;
	}
	else if (gf_kind_is_nested(field->kind))
	{
		next = take(next, &count, sizeof(count));
		for (int i = 0; i < list_length(field->children); i++)
			for (int32 member = 0; member < count; member++)
				next = decode_value(next, gf_field_child(field, i), gf_builder_child(builder, i));
		gf_builder_close(builder);
	}
	else
	{
		next = field->kind == GF_KIND_DECIMAL ? take(next, &value.decimal, sizeof(int128))
		                                      : take(next, &value.integer, sizeof(int64));
		gf_builder_append(builder, &value);
	}
	return next;
}

void
gf_sorter_add(GfSorter *sorter, uint32 group, const GfBatch *batch, int32 row)
{
	StringInfo record = &sorter->record;
	int32 values_start;
	ListCell *cell;

	record->len = VARHDRSZ;
	pq_sendint32(record, group);
	foreach (cell, sorter->keys)
		encode_key(record, batch->columns[lfirst_int(cell)], row);

	/* Five bytes leave most of the number among the eight that comparisons look at first. */
	pq_sendint8(record, (uint8) (sorter->added >> 32));
	pq_sendint32(record, (uint32) sorter->added++);

	values_start = record->len - VARHDRSZ;
	for (int i = 0; i < list_length(sorter->fields); i++)
		encode_value(record, batch->columns[i], row);
	put(record, &values_start, sizeof(values_start));
	SET_VARSIZE(record->data, record->len);
	tuplesort_putdatum(sorter->sort, PointerGetDatum(record->data), false);
}

static void
advance(GfSorter *sorter)
{
	MemoryContext caller = MemoryContextSwitchTo(sorter->context);
	Datum record;
	bool isnull;

	CHECK_FOR_INTERRUPTS();
	if (sorter->next != NULL)
		pfree(sorter->next);
	sorter->next = tuplesort_getdatum(sorter->sort, true, true, &record, &isnull, NULL)
	                   ? (bytea *) DatumGetPointer(record)
	                   : NULL;
	MemoryContextSwitchTo(caller);
}

static uint32
group_of(const bytea *record)
{
	uint32 group;

	take(VARDATA(record), &group, sizeof(group));
	return pg_ntoh32(group);
}

static const GfBatch *
next_batch(GfStream *stream)
{
	GfSorter *sorter = (GfSorter *) stream;
	GfRowBuffer *rows = sorter->rows;

	gf_row_buffer_reset(rows);
	for (; sorter->next != NULL && group_of(sorter->next) == sorter->group &&
	       !gf_row_buffer_is_full(rows);
	     advance(sorter))
	{
		int32 values_start;
		const char *next;

		take((const char *) sorter->next + VARSIZE(sorter->next) - sizeof(int32), &values_start,
		     sizeof(int32));
		next = VARDATA(sorter->next) + values_start;
		for (int i = 0; i < rows->width; i++)
			next = decode_value(next, list_nth(sorter->fields, i), rows->builders[i]);
		rows->batch.rows++;
		rows->bytes += VARSIZE(sorter->next);
	}
	return rows->batch.rows > 0 ? gf_row_buffer_batch(rows) : NULL;
}

GfStream *
gf_sorter_next_group(GfSorter *sorter, uint32 *group)
{
	if (sorter->rows == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(sorter->context);

		sorter->stream.next = next_batch;
		sorter->rows = gf_row_buffer_create(sorter->fields);
		MemoryContextSwitchTo(caller);
		tuplesort_performsort(sorter->sort);
		advance(sorter);
	}
	if (sorter->next == NULL)
	{
		tuplesort_end(sorter->sort);
		return NULL;
	}
	*group = sorter->group = group_of(sorter->next);
	return &sorter->stream;
}
