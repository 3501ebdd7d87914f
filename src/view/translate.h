/*
 * Translates a view's SQL between dialects. The text is untrusted, so none of it is copied: the
 * result is written anew from what was understood, and anything else is refused.
 */
#ifndef GF_VIEW_TRANSLATE_H
#define GF_VIEW_TRANSLATE_H

#include "nodes/bitmapset.h"
#include "nodes/primnodes.h"

#include "source/wrapper.h"

#define GF_VIEW_MAX_BYTES (1024 * 1024)
#define GF_VIEW_MAX_DEPTH 200

typedef enum GfViewDialect
{
	GF_VIEW_POSTGRESQL,
	GF_VIEW_FLINK,
	GF_VIEW_HIVE
} GfViewDialect;

/* A remote table or view that a query reads. */
typedef struct GfViewInput
{
	const char *catalog;
	const char *schema;
	const GfImportTable *table;
	List *spellings; /* if the query has names of its own for the columns: each, or NULL */
	Bitmapset *used; /* positions of columns, from 0 */
} GfViewInput;

struct GfViewQuery
{
	const char *sql;
	List *columns;          /* of GfImportColumn */
	List *inputs;           /* of GfViewInput */
	int depth;              /* 1 if it reads tables only */
	const char *types_hash; /* kept for its mark */
};

typedef struct GfViewRequest
{
	const char *sql;
	GfViewDialect from;
	GfViewDialect to; /* never Hive's */

	/* Inputs are called s1, s2... and all columns c1, c2..., rather than by their own names. */
	bool numbered;

	/* Returns a new input, or raises. */
	GfViewInput *(*find)(void *finder, const RangeVar *name);
	void *finder;
} GfViewRequest;

/* Does no I/O of its own. Raises for what lies outside the subset. */
extern GfViewQuery *gf_view_translate(const GfViewRequest *request);

/* Raises the error for a view that cannot be translated. The reason is a sentence. */
extern void gf_view_refuse(const char *format, ...) pg_attribute_printf(1, 2)
	__attribute__((noreturn));

/* Whether a value of one type can stand for the other, in a view that declares it. */
extern bool gf_view_types_agree(Oid type, Oid declared);

#endif
