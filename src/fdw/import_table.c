/*
 * Creates the foreign table for a remote one.
 */
#include "postgres.h"

#include "catalog/heap.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/comment.h"
#include "common/hashfn.h"
#include "executor/spi.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "fdw/import_table.h"
#include "view/local.h"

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

char *
gf_import_local_name(const char *remote, List *siblings)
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

char *
gf_import_column_name(const GfImportTable *table, const GfImportColumn *column)
{
	List *siblings = NIL;
	ListCell *cell;

	if (SystemAttributeByName(column->name) != NULL)
		return stand_in_name(column->name);
	foreach (cell, strlen(column->name) >= NAMEDATALEN ? table->columns : NIL)
		siblings = lappend(siblings, unconstify(char *, ((GfImportColumn *) lfirst(cell))->name));
	return gf_import_local_name(column->name, siblings);
}

List *
gf_import_table_names(List *tables)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, tables)
		names = lappend(names, unconstify(char *, ((GfImportTable *) lfirst(cell))->name));
	return names;
}

List *
gf_import_list(GfImport *import)
{
	const GfWrapper *wrapper = import->server->wrapper;
	List *tables = wrapper->list_tables(import);

	return wrapper->list_views != NULL ? list_concat(tables, wrapper->list_views(import)) : tables;
}

void
gf_import_describe(GfImport *import, List *tables)
{
	List *plain = NIL;
	List *views = NIL;
	ListCell *cell;

	foreach (cell, tables)
	{
		List **kind = ((GfImportTable *) lfirst(cell))->is_view ? &views : &plain;

		*kind = lappend(*kind, lfirst(cell));
	}
	import->server->wrapper->describe_tables(import, plain);
	if (views != NIL)
		import->server->wrapper->describe_views(import, views);
}

int
gf_import_depth(const GfImportTable *table)
{
	return table != NULL && table->query != NULL ? table->query->depth : 0;
}

static void
warn_of_skipping(const GfImportTable *table, const char *problem)
{
	ereport(WARNING, errcode(ERRCODE_WARNING),
	        errmsg("skipped remote %s \"%s\"", table->is_view ? "view" : "table", table->name),
	        errdetail("%s", problem));
}

bool
gf_import_create_view(const GfServer *server, const GfImportTable *view, const char *schema,
                      const char *name, bool replace)
{
	const char *problem = gf_view_create(server, view, schema, name, replace);

	if (problem != NULL)
		warn_of_skipping(view, problem);
	return problem == NULL;
}

bool
gf_import_is_possible(const GfImportTable *table)
{
	const char *problem = table->problem;

	if (problem == NULL && list_length(table->columns) > MaxHeapAttributeNumber)
		problem = psprintf("It has more than %d columns.", MaxHeapAttributeNumber);
	if (problem != NULL)
		warn_of_skipping(table, problem);
	return problem == NULL;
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

void
gf_import_append_column(StringInfo sql, const GfImportTable *table, const GfImportColumn *column)
{
	appendStringInfo(sql, "%s %s", quote_identifier(gf_import_column_name(table, column)),
	                 format_type_with_typemod(column->type, column->typmod));

	/* Always named, so that renaming the local column is safe. */
	append_options(sql, gf_option_add(NIL, "column_name", column->name));
	if (column->not_null)
		appendStringInfoString(sql, " NOT NULL");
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
describe_creation(void *name)
{
	errcontext("importing remote table \"%s\"", (const char *) name);
}

void
gf_import_create_table(const GfServer *server, const GfImportTable *table, const char *schema,
                       const char *name)
{
	ErrorContextCallback creation = {error_context_stack, describe_creation,
	                                 unconstify(char *, table->name)};
	StringInfoData sql;
	ListCell *cell;

	/* SPI's context holds, and frees, all that this table needs. */
	error_context_stack = &creation;
	SPI_connect();
	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE FOREIGN TABLE %s (", quote_qualified_identifier(schema, name));
	foreach (cell, table->columns)
	{
		appendStringInfoString(&sql, foreach_current_index(cell) == 0 ? "" : ", ");
		gf_import_append_column(&sql, table, lfirst(cell));
	}
	appendStringInfo(&sql, ") SERVER %s", quote_identifier(server->name));
	append_options(&sql, table->options);
	SPI_execute(sql.data, false, 0);
	add_comments(table, get_relname_relid(name, LookupCreationNamespace(schema)));
	SPI_finish();
	error_context_stack = creation.previous;
}
