/*
 * Finds the groups of a batch's rows.
 *
 * Dictionary codes, and integers that lie close together, serve as the digits of a slot's number.
 * Then only one row of each slot is looked up in the hash table.
 *
 * A key is words of 64 bits: a bit for each NULL, and then the other values. A decimal takes two
 * words. Bytes take one for their length, and are padded with zeros.
 */
#include "postgres.h"

#include <math.h>

#include "utils/float.h"

#include "lake/aggregate/keys.h"

/* With more, most slots of a batch would have one row or none. */
#define MOST_SLOTS (GF_BATCH_ROWS / 2)

/*
 * Adding to one slot in successive rows makes each wait for the last. So where there are very few,
 * a group gets several, which the rows take in turn.
 */
#define LANES 4
#define MOST_SLOTS_FOR_LANES 16

static inline uint32
words_for(int32 bytes)
{
	return (bytes + sizeof(uint64) - 1) / sizeof(uint64);
}

static inline void
append_value(StringInfo out, GfKind kind, GfScalar value)
{
	int32 bytes = gf_kind_is_bytes(kind) ? value.bytes.length : 0;
	uint64 *words;

	if (unlikely(out->maxlen - out->len <= (int64) bytes + (int64) sizeof(int128)))
		enlargeStringInfo(out, bytes + (int) sizeof(int128));
	words = (uint64 *) (out->data + out->len);
	out->len += sizeof(uint64);

	if (gf_kind_is_integer(kind))
		words[0] = value.integer;
	else if (kind == GF_KIND_DECIMAL)
	{
		memcpy(words, &value.decimal, sizeof(int128));
		out->len += sizeof(uint64);
	}
	else if (gf_kind_is_real(kind))
	{
		/* All NaNs are equal, and so are both zeros. */
		double real = isnan(value.real) ? get_float8_nan() : value.real == 0 ? 0 : value.real;

		memcpy(words, &real, sizeof(real));
	}
	else
	{
		words[words_for(bytes)] = 0;
		words[0] = bytes;
		memcpy(words + 1, value.bytes.data, bytes);
		out->len += (int) (words_for(bytes) * sizeof(uint64));
	}
}

static inline uint32
hash_words(const uint64 *words, uint32 count)
{
	uint64 hash = 0;

	for (uint32 i = 0; i < count; i++)
	{
		uint128 product = (uint128) (hash ^ words[i] ^ UINT64CONST(0x243F6A8885A308D3)) *
		                  UINT64CONST(0x9E3779B97F4A7C15);

		hash = (uint64) product ^ (uint64) (product >> 64);
	}
	return (uint32) ((hash ^ hash >> 32) * UINT64CONST(0x9E3779B97F4A7C15) >> 32);
}

static inline void
append_key(StringInfo out, const GfVector *const *vectors, int width, int32 row)
{
	int start = out->len;
	uint64 nulls = 0;
	GfGroup *key;

	append_value(out, GF_KIND_DECIMAL, (GfScalar){0}); /* room for the header and the NULLs */
	for (int i = 0; i < width; i++)
	{
		GfScalar value = gf_vector_get(vectors[i], row);

		if (value.isnull)
			nulls |= UINT64CONST(1) << i;
		else
			append_value(out, vectors[i]->field->kind, value);
	}
	key = (GfGroup *) (out->data + start);
	key->key[0] = nulls;
	key->key_words = (out->len - start - offsetof(GfGroup, key)) / sizeof(uint64);
	key->hash = hash_words(key->key, key->key_words);
}

/* Gives the blocks of the selected rows' groups. */
static void
look_up(GfGroups *groups, const GfVector *const *vectors, int width, GfSelection selection,
        char **states)
{
	StringInfoData buffer;

	initStringInfo(&buffer);
	for (int32 done = 0; done < selection.count;)
	{
		int offsets[GF_KEYS_AT_ONCE];
		const GfGroup *keys[GF_KEYS_AT_ONCE];
		int count = 0;

		resetStringInfo(&buffer);
		for (; count < Min(GF_KEYS_AT_ONCE, selection.count - done) && buffer.len < GF_BATCH_BYTES;
		     count++)
		{
			offsets[count] = buffer.len;
			append_key(&buffer, vectors, width,
			           selection.rows != NULL ? selection.rows[done + count] : done + count);
		}
		for (int i = 0; i < count; i++)
			keys[i] = (const GfGroup *) (buffer.data + offsets[i]);
		gf_groups_enter(groups, keys, count, states + done);
		done += count;
	}
}

void
gf_enter_only_group(GfGroups *groups)
{
	char *states;

	look_up(groups, NULL, 0, (GfSelection){1}, &states);
}

void
gf_decode_keys(const GfGroup *group, List *keys, GfScalar *values)
{
	const uint64 *next = group->key + 1;

	for (int i = 0; i < list_length(keys); i++)
	{
		GfKind kind = ((const GfTerm *) list_nth(keys, i))->field->kind;

		values[i] = (GfScalar){.isnull = group->key[0] >> i & 1};
		if (values[i].isnull)
			continue;
		if (kind == GF_KIND_DECIMAL)
			memcpy(&values[i].decimal, next++, sizeof(int128));
		else if (!gf_kind_is_bytes(kind))
			values[i].integer = (int64) *next;
		else
		{
			values[i].bytes.data = (const char *) (next + 1);
			values[i].bytes.length = (int32) *next;
			next += words_for(values[i].bytes.length);
		}
		next++;
	}
}

/* Gives each slot's number one more digit, of that base. NULL is the highest. */
#define DEFINE_DIGITS(name, type)                                                                  \
	static GF_VECTORISED void name(int32 *restrict slots, const type *restrict values,             \
	                               const uint8 *restrict nulls, uint32 least, int32 base,          \
	                               int32 rows)                                                     \
	{                                                                                              \
		for (int32 row = 0; row < rows; row++)                                                     \
		{                                                                                          \
			int32 digit = (int32) ((uint32) values[row] - least);                                  \
                                                                                                   \
			slots[row] = slots[row] * base + (nulls != NULL && nulls[row] ? base - 1 : digit);     \
		}                                                                                          \
	}

DEFINE_DIGITS(add_code_digits, int32)
DEFINE_DIGITS(add_integer_digits, int64)

/* How far the greatest value that is not NULL lies above the least. */
static GF_VECTORISED uint64
measure_span(const int64 *values, const uint8 *nulls, int32 rows, int64 *least)
{
	int64 low = PG_INT64_MAX;
	int64 high = PG_INT64_MIN;

	for (int32 row = 0; row < rows; row++)
		if (nulls == NULL || !nulls[row])
		{
			low = Min(low, values[row]);
			high = Max(high, values[row]);
		}
	*least = low;
	return low <= high ? (uint64) high - (uint64) low : 0;
}

/* Returns the key's base, or 0 if that would be more than "most". */
static int32
add_digits(GfTerms *terms, GfTerm *key, const GfVector *vector, int32 *slots, int32 most)
{
	const uint8 *nulls = (const uint8 *) vector->nulls;
	int32 rows = terms->batch->rows;
	int32 base = nulls != NULL;
	int64 least;
	uint64 span;

	if (vector->codes != NULL)
	{
		if (vector->dictionary->length > most - base)
			return 0;
		base += vector->dictionary->length;
		add_code_digits(slots, vector->codes, nulls, 0, base, rows);
		return base;
	}
	if (gf_field_width(key->field) == 0 || gf_term_numbers(terms, key)->narrow == NULL)
		return 0;
	span = measure_span(key->numbers.narrow, nulls, rows, &least);
	if (span >= (uint64) (most - base))
		return 0;
	base += (int32) span + 1;
	add_integer_digits(slots, key->numbers.narrow, nulls, (uint32) least, base, rows);
	return base;
}

static GF_VECTORISED void
add_lanes(int32 *slots, int32 rows)
{
	for (int32 row = 0; row < rows; row++)
		slots[row] = slots[row] * LANES + (row & (LANES - 1));
}

static GfAssignment
assign_slots(GfGroups *groups, const GfVector *const *vectors, int width, const int32 *slots,
             int32 slot_count, int32 rows)
{
	int32 *restrict sizes = palloc0(slot_count * sizeof(int32));
	int32 *restrict examples = palloc(slot_count * sizeof(int32));
	char **states = palloc(slot_count * sizeof(char *));
	int32 used = 0;

	for (int32 row = 0; row < rows; row++)
	{
		sizes[slots[row]]++;
		examples[slots[row]] = row;
	}
	for (int32 slot = 0; slot < slot_count; slot++)
		if (sizes[slot] > 0)
			examples[used++] = examples[slot];
	look_up(groups, vectors, width, (GfSelection){used, examples}, states);
	for (int32 slot = slot_count - 1; slot >= 0; slot--)
		if (sizes[slot] > 0)
			states[slot] = states[--used];
	return (GfAssignment){slot_count, slots, sizes, states};
}

/* For count(*) alone, which then costs nothing for each row. */
static GfAssignment
assign_whole_batch(GfGroups *groups, const GfTerms *terms)
{
	static const int32 zeros[GF_BATCH_ROWS];
	char **states = palloc(sizeof(char *));

	look_up(groups, NULL, 0, (GfSelection){1}, states);
	return (GfAssignment){1, zeros, &terms->batch->rows, states};
}

GfAssignment
gf_assign_groups(GfGroups *groups, GfTerms *terms, List *keys)
{
	const GfVector *vectors[GF_MAX_GROUP_KEYS];
	int width = list_length(keys);
	int32 rows = terms->batch->rows;
	int32 *slots;
	int32 slot_count = 1;

	if (terms->all == NIL)
		return assign_whole_batch(groups, terms);
	slots = palloc0(rows * sizeof(int32));
	for (int i = 0; i < width; i++)
	{
		vectors[i] = gf_term_vector(terms, list_nth(keys, i));
		if (slot_count > 0)
			slot_count *=
				add_digits(terms, list_nth(keys, i), vectors[i], slots, MOST_SLOTS / slot_count);
	}
	if (slot_count == 0)
	{
		char **states = palloc(rows * sizeof(char *));

		look_up(groups, vectors, width, (GfSelection){rows}, states);
		return (GfAssignment){.slot_count = rows, .states = states};
	}
	if (slot_count <= MOST_SLOTS_FOR_LANES)
	{
		add_lanes(slots, rows);
		slot_count *= LANES;
	}
	return assign_slots(groups, vectors, width, slots, slot_count, rows);
}
