/*
 * Translates the planner's expressions into the neutral tree.
 */
#ifndef GF_FDW_TRANSLATE_H
#define GF_FDW_TRANSLATE_H

#include "nodes/pathnodes.h"

#include "source/expr.h"

typedef struct GfTranslation
{
	PlannerInfo *root;
	Relids relids; /* the remote tables: each one's fdw_private is a GfRelPlan */

	/*
	 * Of Expr: the parts that use no remote column and are not volatile, which the executor
	 * evaluates for each pass. GfExpr.param indexes this list, which all of a query level shares.
	 */
	List **params;

	const char *reason; /* why the last call gave NULL, as a phrase */
} GfTranslation;

/* NULL if the tree has no exact equivalent. */
extern GfExpr *gf_translate(GfTranslation *translation, Expr *expr);

#endif
