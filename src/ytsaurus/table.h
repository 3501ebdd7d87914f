/*
 * A foreign table resolved against what the cluster holds, or against what a write would create.
 */
#ifndef GF_YTSAURUS_TABLE_H
#define GF_YTSAURUS_TABLE_H

#include "source/render.h"
#include "ytsaurus/cypress.h"
#include "ytsaurus/options.h"

/* GfTable.remote. */
typedef struct GfYtTable
{
	GfSqlTable sql;
	List *places; /* of GfYtPlace */
	GfYtScale scale;
	GfColumn *partition_key;

	const GfYtPlace *place; /* where the layout was found */
	GfYtLayout *layout;
	const GfYtNode *model;   /* whose columns the foreign table's are matched with */
	const GfYtNode *planned; /* what a new table or partition would be; NULL if there can be none */
} GfYtTable;

/* GfColumn.remote. */
typedef struct GfYtColumn
{
	GfSqlColumn sql;
	const GfYtField *field; /* NULL for one that a schema which is not strict leaves out */
} GfYtColumn;

static inline GfYtTable *
gf_yt_table(const GfTable *table)
{
	return table->remote;
}

static inline const GfYtField *
gf_yt_field(const GfColumn *column)
{
	return column->remote != NULL ? ((const GfYtColumn *) column->remote)->field : NULL;
}

extern void gf_yt_open_table(GfTable *table);

/* Whether all that is true of the model's key and of the columns in use is true of that table. */
extern bool gf_yt_is_like_model(const GfTable *table, const GfYtNode *node);

extern void gf_yt_raise_absent(const GfTable *table, const char *path) __attribute__((noreturn));

#endif
