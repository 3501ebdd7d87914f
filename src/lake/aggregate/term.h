/*
 * Expressions that are computed for a whole batch at a time, with PostgreSQL's results and errors.
 */
#ifndef GF_LAKE_AGGREGATE_TERM_H
#define GF_LAKE_AGGREGATE_TERM_H

#include "lake/aggregate/wide.h"
#include "lake/table_format.h"
#include "source/expr.h"
#include "source/value.h"

/* A term's values in one batch, in just one of the three arrays. A decimal is unscaled. */
typedef struct GfNumbers
{
	const bool *nulls; /* NULL if there are none */
	const int64 *narrow;
	int bits; /* all of "narrow", in a NULL's place too, lies in [-2^bits, 2^bits) */
	const GfWide *wide;
	const double *reals;
} GfNumbers;

typedef struct GfTerm
{
	GfOp op;
	Oid type;
	const GfExpr *expr; /* NULL for a step that the query does not spell out */
	struct GfTerm *left;
	struct GfTerm *right;

	int scale;     /* of a numeric: the one that PostgreSQL gives each of its values */
	int most_bits; /* that an exact value can need, by the types alone */
	bool may_fail;

	const GfField *field;         /* of its vectors. NULL if none holds its values */
	int column;                   /* of a column: its place in a batch */
	GfScalar value;               /* of a value: in "real", or else in "decimal" */
	const GfPredicate *condition; /* of an IF. NULL always holds */

	uint64 batch_number; /* that "numbers" is of */
	GfNumbers numbers;
} GfTerm;

/* A query's terms. Equal ones are computed once. */
typedef struct GfTerms
{
	const GfLake *lake; /* NULL while only asking what can be computed */
	List *all;
	List *fields; /* of GfField: the columns that batches must have */

	const GfBatch *batch;
	uint64 batch_number; /* from 1 */
} GfTerms;

/* term.c */

/* NULL unless it can be computed exactly. */
extern GfTerm *gf_term_compile(GfTerms *terms, const GfExpr *expr);

/* Whether gf_term_vector() serves it, with values that are not nested. */
extern bool gf_term_is_scalar(const GfTerm *term);

/* A value of such a term that is not NULL, in the term's type. */
extern Datum gf_term_datum(const GfTerm *term, const GfScalar *value);

static inline bool
gf_term_is_real(const GfTerm *term)
{
	return term->type == FLOAT4OID || term->type == FLOAT8OID;
}

/* evaluate.c. The results lie in the current memory context, which must last for the batch. */

/* Not for a column of bytes or of nested values. */
extern const GfNumbers *gf_term_numbers(GfTerms *terms, GfTerm *term);

extern const GfVector *gf_term_vector(GfTerms *terms, GfTerm *term);
extern const bool *gf_term_nulls(GfTerms *terms, GfTerm *term);

static inline GfWide
gf_numbers_wide(const GfNumbers *numbers, int32 row)
{
	return numbers->narrow != NULL ? gf_wide(numbers->narrow[row]) : numbers->wide[row];
}

#endif
