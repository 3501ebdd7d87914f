/*
 * What the renderer's files share.
 *
 * The renderer builds fragments: strings of SQL in which every name, value and piece of foreign
 * text is a reference to a slot. Fragments can thus be repeated, reordered or dropped freely, and
 * a last pass numbers the placeholders. A NULL fragment is a refusal, and spreads upward.
 */
#ifndef GF_SOURCE_RENDER_INTERNAL_H
#define GF_SOURCE_RENDER_INTERNAL_H

#include "source/dialect.h"

typedef struct GfRenderer
{
	const GfDialect *dialect;
	List *slots;
	const char *reason; /* of the latest refusal */
	int depth;
	List *used_columns; /* of GfExpr, if the dialect checks dates */

	bool judging;
	bool literals;         /* no placeholders at all */
	bool inline_constants; /* so that an expression reads the same in every clause */
	bool qualify;          /* tables have aliases */
	bool outer_joins;      /* so NOT NULL columns may be NULL */
	bool changing;         /* UPDATE or DELETE, where a warning may be an error */
	bool aggregates_only;  /* a column may stand only inside an aggregate */
	bool may_loosen;       /* the condition being written may keep too much */
} GfRenderer;

/* render_fragment.c */

extern const char *gf_refuse(GfRenderer *renderer, const char *reason);
extern const char *gf_slot_text(GfRenderer *renderer, const char *sql);
extern const char *gf_slot_name(GfRenderer *renderer, const char *name);
extern const char *gf_slot_literal(GfRenderer *renderer, Oid type, Datum value);
extern const char *gf_slot_parameter(GfRenderer *renderer, Oid type, Datum value);
extern const char *gf_slot_unknown(GfRenderer *renderer, const GfExpr *parameter);

/* NULL if the template is, or an operand that it uses. */
extern const char *gf_fill(const char *template, const char *first, const char *second);
extern const char *gf_fill_all(const char *template, const char *const *operands, Oid type);

/* Of a list of fragments. */
extern const char *gf_separated(List *fragments, const char *separator);
extern const char *gf_all_of(GfRenderer *renderer, List *conditions);
extern const char *gf_any_of(GfRenderer *renderer, List *conditions);

/* Runs "write" that many levels deeper, within the limits on nesting and length. */
typedef const char *(*GfNestedWriter)(GfRenderer *renderer, const GfExpr *expr, bool negated);
extern const char *gf_nested(GfRenderer *renderer, int levels, GfNestedWriter write,
                             const GfExpr *expr, bool negated);

extern GfStatement gf_resolve_slots(GfRenderer *renderer, const char *fragment);

/* render_extent.c */

extern bool gf_extent_fits(const GfDialect *dialect, const GfExpr *expr);

/* render_zero_dates.c */

/* Of GfExpr: those whose values the remote does more with than to send them. */
extern List *gf_columns_used_remotely(const GfQuery *query);
extern List *gf_write_date_checks(GfRenderer *renderer, const GfRelation *table);

/* render_bound.c */

/* Where a value lies among those that a remote operand can take. */
typedef enum GfPlace
{
	GF_AT,         /* it is "value" */
	GF_JUST_ABOVE, /* between "value" and the next */
	GF_BELOW_ALL,
	GF_ABOVE_ALL
} GfPlace;

typedef struct GfBound
{
	GfPlace place;
	Oid type; /* as the remote stores it */
	Datum value;
} GfBound;

/* Whether gf_bound() can place every value of the operand's type. */
extern bool gf_can_bound(const GfDialect *dialect, const GfExpr *operand);
extern GfBound gf_bound(const GfDialect *dialect, const GfExpr *operand, Oid type, Datum value);

/* render_value.c */

typedef enum GfUse
{
	GF_FOR_EQUALITY,
	GF_FOR_ORDER
} GfUse;

static inline const GfSqlColumn *
gf_sql_column(const GfExpr *expr)
{
	return expr->op == GF_OP_COLUMN ? expr->column->remote : NULL;
}

/* Just the column's name. */
extern const char *gf_write_column(GfRenderer *renderer, const GfExpr *column);

/* An expression with PostgreSQL's value, in the remote's ordinary type for that. */
extern const char *gf_write_value(GfRenderer *renderer, const GfExpr *expr);

/* The same, but that a column keeps its stored form. It is NULL in the same rows as ours. */
extern const char *gf_write_stored(GfRenderer *renderer, const GfExpr *expr);

/* The same again, in a form that the remote compares as PostgreSQL does under the collation. */
extern const char *gf_write_comparable(GfRenderer *renderer, const GfExpr *expr, GfUse use,
                                       Oid collation);

/* And one that it also groups or sorts by. */
extern const char *gf_write_key(GfRenderer *renderer, const GfExpr *expr, GfUse use, Oid collation);

/* The bound of a value that is a parameter or, if not, a constant. */
extern const char *gf_write_bound(GfRenderer *renderer, const GfExpr *operand, GfBound bound,
                                  bool parameter);

extern bool gf_never_null(const GfRenderer *renderer, const GfExpr *expr);
extern bool gf_stores_unicode(const GfDialect *dialect, const GfSqlColumn *column);

/* render_condition.c */

/*
 * A condition that is true just where the expression is (or, if negated, where it is false), and
 * elsewhere either false or NULL.
 */
extern const char *gf_write_condition(GfRenderer *renderer, const GfExpr *expr, bool negated);
extern const char *gf_write_null_test(GfRenderer *renderer, const GfExpr *expr, bool negated);

extern bool gf_same_collation(const GfSqlColumn *first, const GfSqlColumn *second);

/* Adds what keeps NULL from passing a comparison, in a dialect where it would. */
extern const char *gf_unless_null(GfRenderer *renderer, const GfExpr *operand, const char *test);

/* An exact test helped by, or failing that replaced with, a wider one that an index can serve. */
extern const char *gf_with_index_test(GfRenderer *renderer, const char *exact, const char *wider);

/* A column as an index holds it, where equality to that finds at least the right rows. */
extern const char *gf_write_indexed(GfRenderer *renderer, const GfExpr *expr);

/* A bound to compare with that. */
extern const char *gf_write_indexed_bound(GfRenderer *renderer, const GfExpr *column, GfBound bound,
                                          bool parameter);

/* render_list.c */

extern const char *gf_write_in(GfRenderer *renderer, const GfExpr *in, bool negated);

/* With NULL keys, a form for people to read. */
extern const char *gf_write_lookup(GfRenderer *renderer, List *columns, const GfKeys *keys);

/* render_like.c */

extern const char *gf_write_like(GfRenderer *renderer, const GfExpr *like, bool negated);

/* collation.c */

/* Whether a remote PostgreSQL's column sorts text, or changes its case, as this collation does. */
extern bool gf_sorts_alike(Oid collation, const GfSqlColumn *column);
extern bool gf_same_locale(Oid collation, const GfSqlColumn *column);

#endif
