/*
 * Translates the FDW's conditions and Lookup Join keys into a predicate.
 */
#ifndef GF_LAKE_CONDITION_H
#define GF_LAKE_CONDITION_H

#include "lake/table_format.h"
#include "source/source.h"

/* Whether the translation keeps a condition's meaning exactly. If not, sets the reason. */
extern bool gf_condition_is_exact(const GfExpr *condition, const char **reason);

/* Whether values of this type, as a column delivers them, can be compared. */
extern bool gf_condition_can_compare(Oid type);

/*
 * The predicate for a query's filters and, if not NULL, a lookup's keys. Any parameter that has no
 * value yet lets all rows pass.
 */
extern const GfPredicate *gf_condition_translate(const GfLake *lake, const GfQuery *query,
                                                 const GfKeys *keys);

#endif
