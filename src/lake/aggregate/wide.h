/*
 * Signed integers of 256 bits, which hold products of decimals and any sum of those.
 */
#ifndef GF_LAKE_AGGREGATE_WIDE_H
#define GF_LAKE_AGGREGATE_WIDE_H

/* Values stay within this many bits, which leaves room to add up 2^55 of them. */
#define GF_WIDE_VALUE_BITS 200

/* Two's complement. */
typedef struct GfWide
{
	uint128 low;
	uint128 high;
} GfWide;

static inline GfWide
gf_wide(int128 value)
{
	return (GfWide) {value, value < 0 ? ~(uint128) 0 : 0};
}

static inline GfWide
gf_wide_add(GfWide left, GfWide right)
{
	uint128 low = left.low + right.low;

	return (GfWide) {low, left.high + right.high + (low < left.low)};
}

static inline GfWide
gf_wide_subtract(GfWide left, GfWide right)
{
	return (GfWide) {left.low - right.low, left.high - right.high - (left.low < right.low)};
}

static inline GfWide
gf_wide_multiply(GfWide left, GfWide right)
{
	uint128 first = (left.low >> 64) * (uint64) right.low;
	uint128 second = (right.low >> 64) * (uint64) left.low;
	GfWide product = {(uint128) (uint64) left.low * (uint64) right.low,
	                  (left.low >> 64) * (right.low >> 64) + left.low * right.high +
	                      left.high * right.low};

	product = gf_wide_add(product, (GfWide) {first << 64, first >> 64});
	return gf_wide_add(product, (GfWide) {second << 64, second >> 64});
}

#endif
