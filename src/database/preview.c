/*
 * Shows the SQL of a dialect where no server of that kind is at hand, as in the regression tests.
 *
 * The extension creates no such wrapper: see sql/dialects.sql. A table's columns are taken to be
 * stored as they are declared, and its rows cannot be read.
 */
#include "postgres.h"

#include "database/dialects.h"
#include "database/preview.h"

typedef struct PreviewTable
{
	GfSqlTable name;
	const GfDialect *dialect;
} PreviewTable;

typedef struct PreviewScan
{
	GfScan scan;
	const GfQuery *query;
} PreviewScan;

static const char *const dialect_names[] = {"postgresql", "mysql", "oracle", "sqlserver", NULL};
static const GfDialect *const dialects[] = {&gf_dialect_postgresql, &gf_dialect_mysql,
                                            &gf_dialect_oracle, &gf_dialect_sqlserver};

static const GfOptionDef options[] = {
	{"dialect", GF_ON_SERVER, GF_OPTION_ENUM, dialect_names, .required = true},
	{NULL},
};

static const GfDialect *
dialect_of(const GfTable *table)
{
	return ((const PreviewTable *) table->remote)->dialect;
}

static void __attribute__((noreturn))
refuse_access(void)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
	        errmsg("a preview server has no tables and no rows"), errhint("Use EXPLAIN."));
}

static GfSupport
judge(GfTable *table, const GfExpr *condition, const char **reason)
{
	return gf_render_judge(dialect_of(table), condition, reason);
}

static bool
can_look_up(GfTable *table, List *columns)
{
	return gf_render_can_look_up(dialect_of(table), columns);
}

static bool
accepts(const GfQuery *query)
{
	return gf_render_accepts(dialect_of(gf_query_table(query)), query);
}

/* Shows the request as it would be sent, with a lookup's keys and with placeholders. */
static void
start(GfScan *scan, const GfPass *pass)
{
	const GfQuery *query = ((PreviewScan *) scan)->query;
	GfStatement statement =
		gf_render(dialect_of(gf_query_table(query)), query, &(GfAdditions){.keys = pass->keys});

	ereport(INFO, errmsg("%s", statement.sql));
	refuse_access();
}

static List *
explain(GfScan *scan, bool analyzing)
{
	const GfQuery *query = ((PreviewScan *) scan)->query;
	GfAdditions additions = {.explaining = true};

	return gf_option_add(NIL, "Remote SQL",
	                     gf_render(dialect_of(gf_query_table(query)), query, &additions).sql);
}

static GfScan *
open_scan(const GfQuery *query, GfView view)
{
	static const GfScanMethods methods = {.start = start, .explain = explain};
	PreviewScan *state = palloc(sizeof(PreviewScan));

	*state = (PreviewScan){{&methods}, query};
	return &state->scan;
}

static const GfSource source = {
	.name = "preview",
	.costs = {.request = 25, .row_read = 0.01, .row_sent = 0.02, .key = 0.05},
	.judge = judge,
	.can_look_up = can_look_up,
	.accepts = accepts,
	.open_scan = open_scan,
};

static void
open_table(GfTable *table)
{
	PreviewTable *remote = palloc(sizeof(PreviewTable));
	GfIndex key = {table->key, true};

	*remote = (PreviewTable){{"app", table->name},
	                         dialects[gf_option_enum(table->options, "dialect", dialect_names, 0)]};
	table->source = &source;
	table->remote = remote;
	table->remote_name = table->name;
	if (table->key != NIL)
		table->indexes = list_make1(memcpy(palloc(sizeof(key)), &key, sizeof(key)));
	for (GfColumn *column = table->columns; column < table->columns + table->column_count; column++)
	{
		GfSqlColumn stored = {.storage = GF_STORED_PLAIN, .not_null = column->not_null};

		column->type = column->declared_type;
		column->typmod = column->declared_typmod;
		column->remote = memcpy(palloc(sizeof(stored)), &stored, sizeof(stored));
	}
}

static List *
list_tables(GfImport *import)
{
	refuse_access();
}

const GfWrapper gf_preview_wrapper = {
	.name = "gravflink_preview",
	.options = options,
	.open_table = open_table,
	.list_tables = list_tables,
};
