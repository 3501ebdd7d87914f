/*
 * Sorts rows by destination and key in bounded memory, through PostgreSQL's own sort.
 *
 * A row becomes a bytea that compares as wanted: its group, its key and its number of arrival, all
 * big-endian. Then come its values, and last the place where those start. Without a key, rows of a
 * group are gathered into one such record, so that there is much less to sort.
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
#define GATHERED_RECORD_BYTES (16 * 1024)
#define MAX_GATHERING_GROUPS 2048
#define SIGN_BIT (UINT64CONST(1) << 63)

typedef struct Record
{
	StringInfoData bytes; /* empty unless a record has been begun */
	uint32 group;
	int32 values_start;
} Record;

struct GfSorter
{
	GfStream stream;
	MemoryContext context;
	List *fields;
	List *keys;
	Tuplesortstate *sort;
	Record records[MAX_GATHERING_GROUPS]; /* by group, wrapping around. With keys, just the first */
	uint64 added;

	GfRowBuffer *rows;    /* NULL until the sort has been performed */
	bytea *next;          /* NULL at the end */
	const char *next_row; /* within it */
	const char *end_of_rows;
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

static void
end_record(GfSorter *sorter, Record *record)
{
	if (record->bytes.len == 0)
		return;
	put(&record->bytes, &record->values_start, sizeof(int32));
	SET_VARSIZE(record->bytes.data, record->bytes.len);
	tuplesort_putdatum(sorter->sort, PointerGetDatum(record->bytes.data), false);
	record->bytes.len = 0;
	if (record->bytes.maxlen > 2 * GATHERED_RECORD_BYTES)
	{
		pfree(record->bytes.data);
		record->bytes.data = NULL;
	}
}

static void
begin_record(GfSorter *sorter, Record *record, uint32 group, const GfBatch *batch, int32 row)
{
	StringInfo bytes = &record->bytes;
	ListCell *cell;

	if (bytes->data == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(sorter->context);

		initStringInfo(bytes);
		MemoryContextSwitchTo(caller);
	}
	bytes->len = VARHDRSZ;
	pq_sendint32(bytes, group);
	foreach (cell, sorter->keys)
		encode_key(bytes, batch->columns[lfirst_int(cell)], row);
	if (sorter->keys != NIL)
		pq_sendint8(bytes,
		            !gf_vector_get(batch->columns[list_length(sorter->fields) - 1], row).integer);
	pq_sendint64(bytes, sorter->added++);
	record->group = group;
	record->values_start = bytes->len - VARHDRSZ;
}

void
gf_sorter_add(GfSorter *sorter, uint32 group, const GfBatch *batch, int32 row)
{
	Record *record = &sorter->records[sorter->keys == NIL ? group % MAX_GATHERING_GROUPS : 0];

	if (record->group != group)
		end_record(sorter, record);
	if (record->bytes.len == 0)
		begin_record(sorter, record, group, batch, row);
	for (int i = 0; i < list_length(sorter->fields); i++)
		encode_value(&record->bytes, batch->columns[i], row);
	if (sorter->keys != NIL || record->bytes.len >= GATHERED_RECORD_BYTES)
		end_record(sorter, record);
}

static void
advance(GfSorter *sorter)
{
	MemoryContext caller = MemoryContextSwitchTo(sorter->context);
	int32 values_start;
	Datum record;
	bool isnull;

	CHECK_FOR_INTERRUPTS();
	if (sorter->next != NULL)
		pfree(sorter->next);
	sorter->next = NULL;
	if (tuplesort_getdatum(sorter->sort, true, true, &record, &isnull, NULL))
	{
		sorter->next = (bytea *) DatumGetPointer(record);
		sorter->end_of_rows = (const char *) sorter->next + VARSIZE(sorter->next) - sizeof(int32);
		take(sorter->end_of_rows, &values_start, sizeof(int32));
		sorter->next_row = VARDATA(sorter->next) + values_start;
	}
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
	while (sorter->next != NULL && group_of(sorter->next) == sorter->group &&
	       !gf_row_buffer_is_full(rows))
	{
		const char *start = sorter->next_row;

		for (int i = 0; i < rows->width; i++)
			sorter->next_row =
				decode_value(sorter->next_row, list_nth(sorter->fields, i), rows->builders[i]);
		rows->batch.rows++;
		rows->bytes += sorter->next_row - start;
		if (sorter->next_row == sorter->end_of_rows)
			advance(sorter);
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
		for (int i = 0; i < MAX_GATHERING_GROUPS; i++)
			end_record(sorter, &sorter->records[i]);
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
