/*
 * The keys that a query asks for, by equality, by IN and through a Lookup Join.
 */
#ifndef GF_YTSAURUS_KEYS_H
#define GF_YTSAURUS_KEYS_H

#include "ytsaurus/table.h"

/* How values are found for the first key columns, or for all that are not computed. */
typedef struct GfYtKeyPlan
{
	List *parts;   /* one for each of those columns; NIL if there is nothing to go by */
	bool whole;    /* they make whole keys */
	bool suffices; /* a row with such a key passes all of the query's filters */
} GfYtKeyPlan;

typedef struct GfYtKeys
{
	int count;
	GfYsonText *keys; /* each once, spelt as in a stored row */
} GfYtKeys;

/* Whether it is a key column whose equal values have one spelling. */
extern bool gf_yt_is_findable(const GfColumn *column);

/* Whether it compares such a column with a value, by one of the operations in that range. */
extern bool gf_yt_compares_key(const GfExpr *condition, GfOp first, GfOp last);

/* "joined" says whether passes bring keys. */
extern GfYtKeyPlan gf_yt_plan_keys(const GfQuery *query, const GfYtSchema *schema, bool joined);

/* With the parameters bound. NULL if the combinations are too many. */
extern GfYtKeys *gf_yt_encode_keys(const GfYtKeyPlan *plan, const GfKeys *joined);

/* A value compared with a key column, in the text form. NULL if no key could be equal to it. */
extern char *gf_yt_key_bound(const GfExpr *comparison, const GfYtSchema *schema);

#endif
