/*
 * The wrappers' validator.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/varlena.h"

#include "fdw/validate.h"
#include "source/option_cache.h"

PG_FUNCTION_INFO_V1(gf_fdw_validator);

static const struct ObjectKind
{
	int object;
	Oid catalog;
	const char *noun;
	const char *statement;
} kinds[] = {
	{GF_ON_TABLE, ForeignTableRelationId, "a foreign table",
	 "ALTER FOREIGN TABLE ... OPTIONS (ADD "},
	{GF_ON_SERVER, ForeignServerRelationId, "a server", "ALTER SERVER ... OPTIONS (ADD "},
	{GF_ON_MAPPING, UserMappingRelationId, "a user mapping",
	 "CREATE USER MAPPING FOR ... SERVER ... OPTIONS ("},
	{GF_ON_COLUMN, AttributeRelationId, "a column",
	 "ALTER FOREIGN TABLE ... ALTER COLUMN ... OPTIONS (ADD "},
	{GF_ON_IMPORT, InvalidOid, "an import", "IMPORT FOREIGN SCHEMA ... OPTIONS ("},
};

static const struct ObjectKind *
first_kind(int objects)
{
	const struct ObjectKind *kind = kinds;

	while ((kind->object & objects) == 0)
		kind++;
	return kind;
}

static List *
definitions_for(const GfWrapper *wrapper, int object)
{
	const GfOptionDef *const tables[] = {wrapper->options, gf_common_options, gf_cache_options};
	List *definitions = NIL;

	for (size_t i = 0; i < lengthof(tables); i++)
		for (const GfOptionDef *definition = tables[i]; definition->name != NULL; definition++)
			if ((definition->objects & object) != 0)
				definitions = lappend(definitions, unconstify(GfOptionDef *, definition));
	return definitions;
}

static void
refuse_unknown(const GfWrapper *wrapper, const char *spelling, const char *name, int object)
{
	const char *nearest = NULL;
	int least = INT_MAX;
	ListCell *cell;

	foreach (cell, definitions_for(wrapper, object))
	{
		const char *known = ((GfOptionDef *) lfirst(cell))->name;
		int distance =
			varstr_levenshtein(name, (int) strlen(name), known, (int) strlen(known), 1, 1, 1, true);

		if (distance < least)
		{
			least = distance;
			nearest = known;
		}
	}
	ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
	        errmsg("unknown option \"%s\" for %s of %s", spelling, first_kind(object)->noun,
	               wrapper->name),
	        errhint("Perhaps you meant \"%s\".", nearest));
}

static void
check_option(const GfWrapper *wrapper, const char *spelling, DefElem *option, int object)
{
	const GfOptionDef *definition = gf_option_find(wrapper->options, spelling);

	if (definition == NULL)
		refuse_unknown(wrapper, spelling, option->defname, object);
	else if ((definition->objects & object) == 0)
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
		        errmsg("option \"%s\" belongs on %s, not on %s", spelling,
		               first_kind(definition->objects)->noun, first_kind(object)->noun),
		        errhint("Use %s%s '...').", first_kind(definition->objects)->statement,
		                option->defname));
	else if (definition->superuser_only && !superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
		        errmsg("only a superuser may set option \"%s\"", spelling),
		        errdetail("It gives access to the database server's own files or environment."),
		        errhint("While it is set, only a superuser can change this object's options."));
	else
		gf_option_check(definition, option->defname, defGetString(option));
}

static void
check_spelt_once(List *typed, List *canonical, int position)
{
	const char *name = list_nth_node(DefElem, canonical, position)->defname;

	for (int i = 0; i < position; i++)
		if (strcmp(list_nth_node(DefElem, canonical, i)->defname, name) == 0)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
			        errmsg("option \"%s\" is given twice, as \"%s\" and as \"%s\"", name,
			               list_nth_node(DefElem, typed, i)->defname,
			               list_nth_node(DefElem, typed, position)->defname),
			        errhint("Keep one of them."));
}

static void
check_required(const GfWrapper *wrapper, List *options, int object)
{
	ListCell *cell;

	foreach (cell, definitions_for(wrapper, object))
	{
		const GfOptionDef *definition = lfirst(cell);

		if (definition->required && gf_option(options, definition->name) == NULL)
			ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
			        errmsg("%s of %s needs the option \"%s\"", first_kind(object)->noun,
			               wrapper->name, definition->name));
	}
}

void
gf_hide_statement(void *unused)
{
	errhidestmt(true);
}

List *
gf_validate_options(const GfWrapper *wrapper, List *options, int object)
{
	ErrorContextCallback hiding = {error_context_stack, gf_hide_statement};
	List *canonical = gf_options_canonical(wrapper->options, options);

	error_context_stack = &hiding;
	for (int i = 0; i < list_length(options); i++)
	{
		check_option(wrapper, list_nth_node(DefElem, options, i)->defname, list_nth(canonical, i),
		             object);
		check_spelt_once(options, canonical, i);
	}
	check_required(wrapper, canonical, object);
	gf_cache_options_validate(canonical);
	if (wrapper->validate != NULL)
		wrapper->validate(canonical, object);
	error_context_stack = hiding.previous;
	return canonical;
}

Datum
gf_fdw_validator(PG_FUNCTION_ARGS)
{
	const GfWrapper *wrapper = gf_wrapper_of_validator(fcinfo->flinfo->fn_oid);
	List *options = untransformRelOptions(PG_GETARG_DATUM(0));

	for (size_t i = 0; wrapper != NULL && i < lengthof(kinds); i++)
		if (kinds[i].catalog == PG_GETARG_OID(1))
		{
			gf_validate_options(wrapper, options, kinds[i].object);
			PG_RETURN_VOID();
		}
	if (options != NIL)
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
		        errmsg("the wrapper itself takes no options"),
		        errhint("Put them on a server, a user mapping or a foreign table."));
	PG_RETURN_VOID();
}
