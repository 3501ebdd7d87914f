/*
 * A table as Flink's SQL names it and computes with its columns.
 */
#ifndef GF_FLINK_TABLE_H
#define GF_FLINK_TABLE_H

#include "flink/gateway.h"
#include "source/catalog.h"
#include "source/offer.h"

/* GfColumn.remote. */
typedef struct GfFlinkColumn
{
	GfSqlColumn sql;
	uint64 measured; /* the GfSnapshot of whose values "sql" is true; 0 for the type's */
} GfFlinkColumn;

/* GfTable.offload_remote, whether or not Flink is the table's own source. */
typedef struct GfFlinkTable
{
	const GfCatalogTable *named;
	const char *name;     /* quoted and qualified */
	List *catalogs;       /* Gravitino's names of those that the session needs */
	List *statements;     /* what else it needs, as SQL */
	const char *snapshot; /* the connector's option that names one, or NULL */
	const char *from;     /* what to read, while a query is being written */
} GfFlinkTable;

extern const GfSource gf_flink_source;
extern const GfDialect gf_dialect_flink;

static inline GfFlinkTable *
gf_flink_table(const GfTable *table)
{
	return table->offload_remote;
}

/* table.c */

/* Makes the table's description, and a GfFlinkColumn for each column. */
extern GfFlinkTable *gf_flink_describe(GfTable *table, const GfCatalogTable *named);

extern char *gf_flink_quote(const char *name);

/* The tables (of GfTable) in a relation, added to a list. */
extern List *gf_flink_tables(const GfRelation *relation, List *tables);

/* Of GfCatalog, for a session that reads these tables; NIL if two need one name in Flink. */
extern List *gf_flink_catalogs(List *tables);

/* A session that can read them. */
extern GfGateway *gf_flink_connect(List *tables);

/* Has the dialect write the table as the view sees it. */
extern void gf_flink_pin(GfTable *table, GfView view);

/* exclusive.c */

/* Raises unless the role may have Flink read the table. */
extern void gf_flink_check_rights(const GfTable *table, GfView view);

/* measure.c */

/* Brings what is known of the ranges of a query's columns up to the view. */
extern void gf_flink_measure(const GfQuery *query, GfView view);

/* dialect.c */

/* Why Flink might not give PostgreSQL's answer, beyond what the dialect's table says; or NULL. */
extern const char *gf_flink_objection(const GfQuery *query);

/* scan.c */

extern GfScan *gf_flink_open_scan(const GfQuery *query, GfView view);

/* value.c */

/* A field of a result that is not null, as the output's type. False if it has another form. */
extern bool gf_flink_decode(const json_t *field, Oid type, Datum *value);

#endif
