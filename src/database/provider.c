/*
 * Resolves the tables of a JDBC catalog: Gravitino says that a table exists, and its database
 * says exactly what it holds.
 */
#include "postgres.h"

#include "database/connection.h"
#include "database/database.h"
#include "database/source.h"
#include "source/option.h"
#include "source/wrapper.h"

static const GfProduct *
product_of(const GfServer *server, const GfCatalogTable *named)
{
	static const GfProduct *const products[] = {&gf_product_postgresql, &gf_product_mysql,
	                                            &gf_product_oracle, &gf_product_sqlserver};
	const GfCatalog *catalog = named->catalog(server, named->catalog_name);

	for (size_t i = 0; i < lengthof(products); i++)
		if (pg_strcasecmp(catalog->provider, products[i]->provider) == 0)
			return products[i];
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
	        errmsg("catalog \"%s\" has the provider \"%s\", which is not supported", catalog->name,
	               gf_remote_text(catalog->provider, -1)),
	        errhint("The supported JDBC providers are jdbc-postgresql, jdbc-mysql, jdbc-oracle and "
	                "jdbc-sqlserver."));
}

GfRemoteTable *
gf_remote_table_add(List **tables, const char *schema, const char *name)
{
	GfRemoteTable *table = *tables != NIL ? llast(*tables) : NULL;

	if (table != NULL && strcmp(table->sql.name, name) == 0)
		return table;
	table = palloc0(sizeof(GfRemoteTable));
	table->sql = (GfSqlTable){.schema = pstrdup(schema), .name = name};
	*tables = lappend(*tables, table);
	return table;
}

void
gf_remote_index_add(GfRemoteTable *table, bool first, const char *column, bool unique, bool primary)
{
	GfRemoteIndex *index = first || table->indexes == NIL ? NULL : llast(table->indexes);

	if (index == NULL)
	{
		index = palloc(sizeof(GfRemoteIndex));
		*index = (GfRemoteIndex){.unique = unique, .primary = primary};
		table->indexes = lappend(table->indexes, index);
	}
	index->columns = lappend(index->columns, pstrdup(column));
}

static List *
describe(const GfProduct *product, const GfServer *server, const GfCatalogTable *named,
         const char *name)
{
	GfConnection *connection = gf_connection_get(product, server, named);

	gf_remote_enter(connection, NULL);
	return product->describe(connection, named->schema, name);
}

/* The remote may have matched the name in another case. */
static GfRemoteTable *
find_table(List *tables, const char *name)
{
	GfRemoteTable *found = NULL;
	ListCell *cell;

	foreach (cell, tables)
	{
		GfRemoteTable *table = lfirst(cell);

		if (strcmp(table->sql.name, name) == 0)
			return table;
		if (pg_strcasecmp(table->sql.name, name) == 0)
			found = table;
	}
	return found;
}

static GfRemoteColumn *
find_column(const GfProduct *product, const GfRemoteTable *table, const char *name)
{
	ListCell *cell;

	foreach (cell, table->columns)
	{
		GfRemoteColumn *column = lfirst(cell);

		if ((product->ignores_case ? pg_strcasecmp : strcmp)(column->name, name) == 0)
			return column;
	}
	return NULL;
}

static bool
nulls_zero_dates(const GfRemoteColumn *column, List *options)
{
	static const char *const choices[] = {"error", "null", NULL};

	return column->sql.has_zero_dates && gf_option_enum(options, "zero_dates", choices, 0) == 1;
}

static void
bind_column(const GfRemoteTable *remote, GfColumn *column)
{
	GfRemoteColumn *found = find_column(remote->product, remote, column->name);

	if (found == NULL)
		return;
	column->type = found->type;
	column->typmod = found->typmod;
	column->problem = found->problem;
	found->sql.zero_dates = nulls_zero_dates(found, column->table->options);

	/* Two local columns may read one remote column in different ways. */
	column->remote =
		memcpy(palloc(remote->product->column_size), found, remote->product->column_size);
	if (remote->product->adapt_column != NULL)
		remote->product->adapt_column(column);
}

static GfColumn *
bound_column(const GfTable *table, const char *remote_name)
{
	for (int i = 0; i < table->column_count; i++)
		if (OidIsValid(table->columns[i].type) &&
		    strcmp(gf_remote_column(&table->columns[i])->name, remote_name) == 0)
			return &table->columns[i];
	return NULL;
}

/* As far as its columns are declared here; NULL if the first is not. */
static GfIndex *
bind_index(const GfTable *table, const GfRemoteIndex *remote)
{
	GfIndex *index = palloc0(sizeof(GfIndex));
	ListCell *cell;

	foreach (cell, remote->columns)
	{
		GfColumn *column = bound_column(table, lfirst(cell));

		if (column == NULL)
			break;
		index->columns = lappend(index->columns, column);
	}
	index->unique = remote->unique && list_length(index->columns) == list_length(remote->columns);
	return index->columns != NIL ? index : NULL;
}

static bool
has_no_nulls(List *columns)
{
	ListCell *cell;

	foreach (cell, columns)
		if (!gf_remote_column(lfirst(cell))->sql.not_null)
			return false;
	return true;
}

/* Without a primary key, any unique key without NULLs finds a row, but an insert is no upsert. */
static void
bind_indexes(GfTable *table, GfRemoteTable *remote)
{
	List *chosen = table->key;
	ListCell *cell;

	foreach (cell, remote->indexes)
	{
		const GfRemoteIndex *described = lfirst(cell);
		GfIndex *index = bind_index(table, described);

		if (index == NULL)
			continue;
		table->indexes = lappend(table->indexes, index);
		if (!index->unique)
			continue;
		if (chosen != NIL ? list_length(chosen) == list_length(index->columns) &&
		                        list_difference_ptr(chosen, index->columns) == NIL
		                  : described->primary)
		{
			table->key = index->columns;
			remote->upserts = gf_option_bool(table->options, "upsert", true);
		}
		else if (table->key == NIL && has_no_nulls(index->columns))
			table->key = index->columns;
	}
}

static void
open_table(GfTable *table, const GfCatalogTable *named)
{
	const GfProduct *product = product_of(table->server, named);
	GfRemoteTable *remote =
		find_table(describe(product, table->server, named, named->name), named->name);

	if (remote == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
		        errmsg("%s shows no table \"%s\" to the catalog's user", product->name,
		               table->remote_name),
		        errhint("Check the user's privileges, and that jdbc-url leads to the database that "
		                "Gravitino sees."));
	remote->product = product;
	remote->named = named;
	table->source = &gf_database_source;
	table->remote = remote;
	table->rows = remote->rows > 0 && remote->rows < (double) PG_INT64_MAX ? remote->rows : 0;
	for (int i = 0; i < table->column_count; i++)
		if (table->columns[i].local_name != NULL)
			bind_column(remote, &table->columns[i]);
	bind_indexes(table, remote);
}

static void
refine_columns(const GfServer *server, const GfProduct *product, const GfRemoteTable *remote,
               GfImportTable *table)
{
	ListCell *cell;

	foreach (cell, table->columns)
	{
		GfImportColumn *column = lfirst(cell);
		const GfRemoteColumn *found = find_column(product, remote, column->name);

		column->type = InvalidOid;
		if (found == NULL)
			continue;
		column->type = OidIsValid(found->import_type) ? found->import_type : found->type;
		column->typmod = OidIsValid(found->import_type) ? -1 : found->typmod;
		column->not_null = found->sql.not_null && !nulls_zero_dates(found, server->options);
	}
}

static void
refine_import(const GfServer *server, const GfCatalogTable *schema, List *tables)
{
	const GfProduct *product = product_of(server, schema);
	List *described = describe(product, server, schema, NULL);
	ListCell *cell;

	foreach (cell, tables)
	{
		GfImportTable *table = lfirst(cell);
		const GfRemoteTable *remote = find_table(described, table->name);

		if (remote != NULL)
			refine_columns(server, product, remote, table);
		else
			table->problem = "Its database does not show it to the catalog's user.";
	}
}

const GfProvider gf_database_provider = {.open_table = open_table, .refine_import = refine_import};
