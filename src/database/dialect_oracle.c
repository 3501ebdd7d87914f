/*
 * Oracle's SQL, from release 12.1. It has never run against a server (sql/dialects.sql says what
 * was checked), so it pushes down little: comparisons of exact numbers and dates, and text
 * equality as a hint, since NLS_COMP may make that case-blind.
 */
#include "postgres.h"

#include "database/dialects.h"
#include "source/dialect.h"

#define KEYS (GF_EXACT_NUMBERS | GF_DATE | GF_TIMESTAMP)

static const GfRule rules[] = {
	{GF_OP_COUNT, 0, GF_INT8, "COUNT(*)"},
	{0},
};

const GfDialect gf_dialect_oracle = {
	.write_name = gf_write_standard_name,
	.write_literal = gf_write_standard_literal,
	.null_literal = "NULL",
	.placeholders = GF_QUESTION_MARKS,
	.max_parameters = 30000,

	/* Not CHAR: a bound value is compared with it unpadded, and so would miss. */
	.types = KEYS | GF_TEXT,
	.max_digits = 38,
	.max_scale = 38,
	.max_depth = 30,
	.rules = rules,

	.text = GF_TEXT_LOOSE,

	.always = "1 = 1",
	.never = "1 = 0",
	.is_null = "@1 IS NULL",
	.is_not_null = "@1 IS NOT NULL",
	.max_list = 1000,
	.row_lists = true,

	.limit = " FETCH FIRST @1 ROWS ONLY",
	.limit_offset = " OFFSET @2 ROWS FETCH NEXT @1 ROWS ONLY",
	.sample = "DBMS_RANDOM.VALUE < @1e-6",
	.lock_rows = " FOR UPDATE",
	.lock_excludes_limit = true,
};
