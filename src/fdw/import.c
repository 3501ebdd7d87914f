/*
 * IMPORT FOREIGN SCHEMA. PostgreSQL would take only CREATE FOREIGN TABLE from us, and would match
 * LIMIT TO against local names, so the tables are chosen and created here.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/heap.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/comment.h"
#include "common/hashfn.h"
#include "executor/spi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "fdw/import.h"
#include "fdw/validate.h"
#include "source/metadata.h"

static char *
clip(const char *name, int room)
{
	return pnstrdup(name, pg_mbcliplen(name, (int) strlen(name), room));
}

/* A name that cannot stand as it is ends in a hash of the whole: the same in every import. */
static char *
stand_in_name(const char *remote)
{
	uint32 hash = hash_bytes((const unsigned char *) remote, (int) strlen(remote));

	return psprintf("%s_%08x", clip(remote, NAMEDATALEN - sizeof("_01234567")), hash);
}

/* A long name is cut as the parser would cut it, so that it can be typed, unless that is taken. */
static char *
local_name(const char *remote, List *siblings)
{
	char *clipped = clip(remote, NAMEDATALEN - 1);
	ListCell *cell;

	if (strcmp(clipped, remote) == 0)
		return remote[0] != '\0' ? clipped : stand_in_name(remote);
	foreach (cell, siblings)
		if (strcmp(lfirst(cell), remote) != 0 &&
		    strncmp(lfirst(cell), clipped, strlen(clipped)) == 0)
			return stand_in_name(remote);
	return clipped;
}

static char *
local_column_name(const char *remote, List *siblings)
{
	return SystemAttributeByName(remote) ? stand_in_name(remote) : local_name(remote, siblings);
}

/* A typed name is folded and cut short, so it stands for any such table, short of an exact match.
 */
static List *
tables_meant(const char *typed, List *listed)
{
	List *meant = NIL;
	ListCell *cell;

	foreach (cell, listed)
	{
		GfImportTable *table = lfirst(cell);

		if (strcmp(table->name, typed) == 0)
			return list_make1(table);
		if (pg_strcasecmp(table->name, typed) == 0 ||
		    (strlen(table->name) >= NAMEDATALEN &&
		     pg_strcasecmp(clip(table->name, NAMEDATALEN - 1), typed) == 0))
			meant = lappend(meant, table);
	}
	return meant;
}

static List *
choose_tables(const ImportForeignSchemaStmt *statement, List *listed)
{
	List *named = NIL;
	ListCell *cell;

	foreach (cell, statement->table_list)
	{
		const char *typed = lfirst_node(RangeVar, cell)->relname;
		List *meant = tables_meant(typed, listed);

		if (meant == NIL && statement->list_type == FDW_IMPORT_SCHEMA_LIMIT_TO)
		{
			GfImportTable *unlisted = palloc0(sizeof(GfImportTable));

			unlisted->name = typed;
			meant = list_make1(unlisted);
			listed = list_concat_copy(listed, meant);
		}
		named = list_concat_unique_ptr(named, meant);
	}
	return statement->list_type == FDW_IMPORT_SCHEMA_LIMIT_TO ? named
	                                                          : list_difference_ptr(listed, named);
}

static void
append_options(StringInfo sql, List *options)
{
	ListCell *cell;

	foreach (cell, options)
	{
		DefElem *option = lfirst(cell);

		appendStringInfo(sql, "%s%s %s", foreach_current_index(cell) == 0 ? " OPTIONS (" : ", ",
		                 quote_identifier(option->defname),
		                 quote_literal_cstr(strVal(option->arg)));
	}
	if (options != NIL)
		appendStringInfoChar(sql, ')');
}

static void
append_columns(StringInfo sql, List *columns)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, columns)
		names = lappend(names, unconstify(char *, ((GfImportColumn *) lfirst(cell))->name));
	foreach (cell, columns)
	{
		const GfImportColumn *column = lfirst(cell);

		appendStringInfo(sql, "%s%s %s", foreach_current_index(cell) == 0 ? "" : ", ",
		                 quote_identifier(local_column_name(column->name, names)),
		                 format_type_with_typemod(column->type, column->typmod));

		/* Always named, so that renaming the local column is safe. */
		append_options(sql, gf_option_add(NIL, "column_name", column->name));
		if (column->not_null)
			appendStringInfoString(sql, " NOT NULL");
	}
}

static void
add_comments(const GfImportTable *table, Oid relid)
{
	ListCell *cell;

	if (table->comment != NULL)
		CreateComments(relid, RelationRelationId, 0, table->comment);
	foreach (cell, table->columns)
	{
		const GfImportColumn *column = lfirst(cell);

		if (column->comment != NULL)
			CreateComments(relid, RelationRelationId, foreach_current_index(cell) + 1,
			               column->comment);
	}
}

static void
describe_creation(void *table)
{
	errcontext("importing remote table \"%s\"", ((const GfImportTable *) table)->name);
}

static void
create_table(const ImportForeignSchemaStmt *statement, GfImportTable *table, const char *name)
{
	ErrorContextCallback creation = {error_context_stack, describe_creation, table};
	StringInfoData sql;

	/* SPI's context holds, and frees, all that this table needs. */
	error_context_stack = &creation;
	SPI_connect();
	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE FOREIGN TABLE %s (",
	                 quote_qualified_identifier(statement->local_schema, name));
	append_columns(&sql, table->columns);
	appendStringInfo(&sql, ") SERVER %s", quote_identifier(statement->server_name));
	append_options(&sql, table->options);
	SPI_execute(sql.data, false, 0);
	add_comments(table, get_relname_relid(name, LookupCreationNamespace(statement->local_schema)));
	SPI_finish();
	error_context_stack = creation.previous;
}

List *
gf_import_foreign_schema(ImportForeignSchemaStmt *statement, Oid server_id)
{
	GfServer *server = gf_server_open(server_id, GetUserId());
	GfImport import = {.server = server,
	                   .remote_schema = statement->remote_schema,
	                   .options =
	                       gf_validate_options(server->wrapper, statement->options, GF_ON_IMPORT)};
	List *names = NIL;
	List *tables;
	ListCell *cell;

	/* An import is how users ask for the remote's present state. */
	gf_metadata_forget();
	tables = server->wrapper->list_tables(&import);
	foreach (cell, tables)
		names = lappend(names, unconstify(char *, ((GfImportTable *) lfirst(cell))->name));
	tables = choose_tables(statement, tables);
	server->wrapper->describe_tables(&import, tables);

	foreach (cell, tables)
	{
		GfImportTable *table = lfirst(cell);

		if (table->problem == NULL && list_length(table->columns) > MaxHeapAttributeNumber)
			table->problem = psprintf("It has more than %d columns.", MaxHeapAttributeNumber);
		if (table->problem == NULL)
			create_table(statement, table, local_name(table->name, names));
		else
			ereport(WARNING, errcode(ERRCODE_WARNING),
			        errmsg("skipped remote table \"%s\"", table->name),
			        errdetail("%s", table->problem));
	}
	return NIL;
}
