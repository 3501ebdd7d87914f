/*
 * A dialect: what one remote's SQL can say with PostgreSQL's meaning, and how.
 *
 * In a template, @1, @2 and @3 stand for operands. A NULL template means that the remote cannot.
 */
#ifndef GF_SOURCE_DIALECT_H
#define GF_SOURCE_DIALECT_H

#include "catalog/pg_type_d.h"

#include "source/render.h"

/* Sets of types. */
#define GF_BOOL (1 << 0)
#define GF_INT2 (1 << 1)
#define GF_INT4 (1 << 2)
#define GF_INT8 (1 << 3)
#define GF_FLOAT4 (1 << 4)
#define GF_FLOAT8 (1 << 5)
#define GF_NUMERIC (1 << 6)
#define GF_TEXT (1 << 7) /* and varchar */
#define GF_BPCHAR (1 << 8)
#define GF_BYTEA (1 << 9)
#define GF_DATE (1 << 10)
#define GF_TIME (1 << 11)
#define GF_TIMESTAMP (1 << 12)
#define GF_TIMESTAMPTZ (1 << 13)
#define GF_UUID (1 << 14)

#define GF_INTEGERS (GF_INT2 | GF_INT4 | GF_INT8)
#define GF_FLOATS (GF_FLOAT4 | GF_FLOAT8)
#define GF_EXACT_NUMBERS (GF_INTEGERS | GF_NUMERIC)
#define GF_NUMBERS (GF_EXACT_NUMBERS | GF_FLOATS)
#define GF_STRINGS (GF_TEXT | GF_BPCHAR)
#define GF_MOMENTS (GF_DATE | GF_TIMESTAMP | GF_TIMESTAMPTZ)
#define GF_ALL_TYPES ((GF_UUID << 1) - 1)

/* The set that holds just this type; empty for a type that no dialect computes with. */
extern int gf_type_set(Oid type);

/* PostgreSQL's name for a type that has a set, or for an array of one. */
extern const char *gf_type_name(Oid type);

/* The most that an exact number or a string can hold. */
typedef struct GfExtent
{
	bool known;
	int digits; /* before the point; of a string, its characters */
	int scale;
	bool mixed_scales; /* PostgreSQL shows some of its values with a smaller one */
} GfExtent;

extern GfExtent gf_extent(const GfExpr *expr);

typedef enum GfProviso
{
	GF_ALWAYS,
	GF_IF_ROOM,          /* whatever the operands hold, the result fits its type and the remote's */
	GF_IF_SAFE_DIVISOR,  /* the second operand is a constant other than 0 and -1 */
	GF_IF_SMALL_ADDENDS, /* the operand has at most 32 bits */
	GF_IF_SAME_LOCALE    /* the operand is a column with the operation's collation */
} GfProviso;

/*
 * The first rule that applies is used. In its template, @T is the result's gf_type_name(), and
 * under GF_IF_ROOM @4 is its scale.
 */
typedef struct GfRule
{
	GfOp op;
	int operand; /* the types of the first; count(*) has none, and matches only 0 */
	int result;
	const char *sql; /* NULL ends the table */
	GfProviso proviso;
} GfRule;

typedef enum GfTextSupport
{
	GF_TEXT_LOOSE,    /* its equality may find more than ours, and no more is known */
	GF_TEXT_BYTES,    /* it compares bytes */
	GF_TEXT_CONVERTS, /* it compares bytes under "as_bytes" */
	GF_TEXT_COLLATES  /* likewise, and GfSqlColumn.collation says when it need not be asked */
} GfTextSupport;

typedef enum GfPlaceholders
{
	GF_NO_PLACEHOLDERS,
	GF_QUESTION_MARKS,
	GF_NUMBERED_PLACEHOLDERS
} GfPlaceholders;

struct GfDialect
{
	/* Names and values. */
	void (*write_name)(StringInfo sql, const char *name);
	void (*write_literal)(StringInfo sql, Oid type, Datum value);
	void (*write_table)(StringInfo sql, const GfTable *table); /* optional: for no GfSqlTable */
	const char *(*read_as)(Oid type); /* optional: for outputs without GfSqlColumn.read_as */
	const char *unsigned_literal;     /* if set, signed and unsigned integers do not mix */
	const char *null_literal;         /* may use @T */
	GfPlaceholders placeholders;
	int max_parameters;

	/* What it computes with. */
	int types;
	bool holds_every_value; /* NaN, infinity and arrays too. If not, the next two apply */
	int max_digits;         /* of a decimal */
	int max_scale;
	int max_depth;         /* of our tree, leaving room for what templates add */
	bool counts_junctions; /* each AND or OR of a list nests one deeper */
	const GfRule *rules;

	/* Columns as operands. */
	const char *from_label;
	const char *from_text; /* in one character set and collation */
	const char *from_unsigned;
	const char *from_unsigned_64;
	const char *from_zero_date;
	const char *date_check; /* a condition that is an error for a zero date, and else holds */

	/* Text. */
	GfTextSupport text;
	const char *unicode; /* its name for UTF-8 */
	const char *as_bytes;
	const char *as_ordered; /* under GF_TEXT_BYTES, where only its equality is that of bytes */
	const char *to_charset; /* of a value, a character set and a collation */
	int max_sorted_length;  /* characters past which it may not tell strings apart; 0 for none */

	/* Conditions. */
	const char *always;
	const char *never;
	const char *is_null;
	const char *is_not_null;
	const char *date_is_null; /* where is_null would not do */
	const char *is_true;      /* of a boolean value */
	const char *is_false;
	bool null_is_least; /* comparisons take NULL for a value below all others */
	const char *like;   /* the pattern's escape is "like_escape" */
	char like_escape;
	const char *starts_with; /* for dialects without "like" */
	const char *contains;
	int max_list;   /* the most items after one IN; 0 for no limit */
	bool row_lists; /* (a, b) IN ((1, 2)) */

	/* Statements. */
	const char *output_alias; /* a name to which the position is added */
	const char *key_alias;    /* likewise, for the computed keys of GROUP BY */
	int joins;                /* a bit for each GfJoinKind */
	bool joins_need_index;    /* without one, it compares each row with every other */
	bool caches_subqueries; /* by outer values, and takes strings equal under a collation for one */
	bool exists_only_in_where; /* and not within another */
	int groupable;             /* types */
	int sortable;
	bool distinct_aggregates;
	const char *one_group; /* what to group by for a single row, if it needs anything */
	bool nulls_clause;     /* NULLS FIRST and LAST. If not, NULLs sort first */
	bool sorts_need_limit; /* and an offset, or a limit after HAVING, needs an order */
	const char *top;       /* after SELECT, in place of "limit" */
	const char *limit;
	const char *limit_offset;
	int64 max_limit;        /* for groups or an order, which a source cannot page; 0 for none */
	const char *sample;     /* of a fraction in millionths and, as @2, the key's columns */
	const char *lock_table; /* after the table's name */
	const char *lock_rows;  /* after the query */
	bool lock_excludes_limit;
	bool changes;          /* UPDATE and DELETE */
	bool assigns_in_order; /* SET sees the values assigned to its left */
};

/* For dialects' write_name and write_literal. Each appends. */

/* The text between two marks, with the closing one doubled inside. */
extern void gf_write_quoted(StringInfo sql, const char *text, char opening, char closing);

/* The SQL standard's spelling of a name, and of a number, string, date or timestamp. */
extern void gf_write_standard_name(StringInfo sql, const char *name);
extern void gf_write_standard_literal(StringInfo sql, Oid type, Datum value);

/* The bytes of a bytea, or of a string in UTF-8, as hexadecimal digits. */
extern void gf_write_hex(StringInfo sql, Oid type, Datum value);

/* A boolean as 1 or 0, a number, or an ISO date or time (in UTC), whatever the settings. */
extern void gf_write_plain(StringInfo sql, Oid type, Datum value);

#endif
