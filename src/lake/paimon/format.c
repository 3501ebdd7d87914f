/*
 * Paimon as one of the lake's table formats: finds a table, and checks that it can be read.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "lake/paimon/engine.h"
#include "lake/paimon/merge.h"
#include "lake/paimon/plan.h"
#include "lake/paimon/snapshot.h"

/* Options that change what the files mean, with the one value of each that is understood. */
static const struct
{
	const char *key;
	const char *value;
} plain_options[] = {
	{"branch", "main"},
	{"chain-table.enabled", "false"},
	{"data-evolution.enabled", "false"},
	{"pk-clustering-override", "false"},
	{"postpone.merge-on-read", "false"},
	{"query-auth.enabled", "false"},
	{"scan.fallback-branch", ""},
	{"scan.primary-branch", ""},
	{"sequence.snapshot-ordering", "false"},
};

static void
refuse_option(const GfPaimon *table, const char *key)
{
	gf_paimon_refuse_reading(table, psprintf("the option \"%s\" with the value \"%s\"", key,
	                                         gf_paimon_option(table->schema, key, "")));
}

static void
check_readable(const GfPaimon *table)
{
	const GfPaimonSchema *schema = table->schema;
	ListCell *cell;

	if (!gf_paimon_option_is(schema, "type", "table", "table") &&
	    !gf_paimon_option_is(schema, "type", "", "materialized-table"))
		refuse_option(table, "type");
	for (size_t i = 0; i < lengthof(plain_options); i++)
		if (!gf_paimon_option_is(schema, plain_options[i].key, plain_options[i].value,
		                         plain_options[i].value))
			refuse_option(table, plain_options[i].key);
	if (schema->key != NIL)
		gf_paimon_engine(table);

	foreach (cell, schema->row->children)
	{
		const GfField *field = lfirst(cell);

		/* Some versions of Paimon show it in place of NULL, and others do not. */
		char *key = psprintf("fields.%s.default-value", field->name);

		if (gf_paimon_option(schema, key, NULL) != NULL)
			refuse_option(table, key);
		if (field->kind >= GF_KIND_LIST &&
		    (list_member_ptr(schema->key, field) || list_member_ptr(schema->partition, field)))
			gf_paimon_refuse_reading(
				table, psprintf("a key \"%s\" of the type %s", field->name, field->type_name));
	}
}

static char *
without_final_slash(const char *path)
{
	size_t length = strlen(path);

	while (length > 0 && path[length - 1] == '/')
		length--;
	return pnstrdup(path, length);
}

static char *
find_folder(const GfLake *lake)
{
	const GfCatalogTable *named = lake->named;
	const char *path = json_string_value(
		json_object_get(json_object_get(named->description, "properties"), "path"));
	const char *warehouse =
		json_string_value(json_object_get(gf_lake_catalog(lake)->engine, "warehouse"));
	char *relative = psprintf("%s.db/%s", named->schema, named->name);

	if (path != NULL)
		return without_final_slash(path);
	if (warehouse == NULL)
		ereport(ERROR, errcode(ERRCODE_FDW_ERROR),
		        errmsg("Gravitino gives no path for Paimon table %s", lake->name),
		        errhint("Set the catalog's property \"warehouse\"."));
	return psprintf("%s/%s", without_final_slash(warehouse),
	                pg_server_to_any(relative, (int) strlen(relative), PG_UTF8));
}

/* With a partition column outside it, the same key can lie in two partitions. */
static List *
certain_key(const GfPaimonSchema *schema)
{
	List *ids = NIL;
	ListCell *cell;

	if (list_difference_ptr(schema->partition, schema->primary_key) != NIL)
		return NIL;
	foreach (cell, schema->primary_key)
	{
		const GfField *field = lfirst(cell);

		if (gf_paimon_loses_digits(field) || gf_paimon_flag(schema, "primary-key.nullable"))
			return NIL;
		ids = lappend_int(ids, field->id);
	}
	return ids;
}

static void
load(GfLake *lake)
{
	GfPaimon *table = palloc0(sizeof(GfPaimon));

	table->lake = lake;
	table->folder = find_folder(lake);
	table->partitions = gf_byte_map_create(lake->context);
	table->manifests = gf_byte_map_create(lake->context);

	/* In this order, no file of the snapshot has a newer schema. */
	table->snapshot = gf_paimon_wanted_snapshot(table);
	table->schema = gf_paimon_newest_schema(table);
	check_readable(table);

	lake->state = table;
	lake->schema = table->schema->row;
	lake->key_ids = certain_key(table->schema);
	lake->has_snapshot = table->snapshot != NULL;
	if (lake->has_snapshot)
	{
		lake->snapshot_id = table->snapshot->id;
		lake->rows = (double) Max(table->snapshot->rows, 0);
	}
}

const GfTableFormat gf_paimon_format = {
	.name = "Paimon",
	.provider = "lakehouse-paimon",
	.load = load,
	.plan = gf_paimon_plan,
	.open_merge = gf_paimon_open_merge,
	.snapshots = gf_paimon_snapshot_infos,
};
