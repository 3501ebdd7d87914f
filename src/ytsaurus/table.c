/*
 * Opens a foreign table: finds its rows, matches its columns, and says how it can be searched.
 */
#include "postgres.h"

#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "source/metadata.h"
#include "source/value.h"
#include "ytsaurus/codec.h"
#include "ytsaurus/create.h"
#include "ytsaurus/site.h"
#include "ytsaurus/ytsaurus.h"

void
gf_yt_raise_absent(const GfTable *table, const char *path)
{
	gf_metadata_forget();
	ereport(ERROR, errcode(ERRCODE_FDW_TABLE_NOT_FOUND),
	        errmsg("there is no table at \"%s\" for foreign table \"%s\"", path, table->name),
	        gf_yt_table(table)->planned != NULL
				? errhint("The first write creates it. If it should exist, check the path.")
				: errhint("Check the path. To have the first write create the table, set the "
				          "option \"schema\" or \"primary_key\"."));
}

static GfSqlColumn
describe_storage(const GfYtType *remote, Oid type)
{
	GfSqlColumn sql = {GF_STORED_OTHER, .not_null = !remote->nullable};
	bool is_string = remote->kind == GF_YT_STRING || remote->kind == GF_YT_UTF8;

	if (remote->kind == GF_YT_ANY || remote->kind == GF_YT_NULL)
		sql.storage = GF_STORED_OPAQUE; /* it may hold "#" as a value */
	else if (is_string ? type == TEXTOID || type == BYTEAOID
	                   : remote->kind <= GF_YT_BOOLEAN && type != INTERVALOID)
		sql.storage = GF_STORED_PLAIN;
	else if (remote->kind >= GF_YT_DATE && remote->kind <= GF_YT_TIMESTAMP)
	{
		sql.storage = GF_STORED_TICKS;
		sql.tick = remote->kind == GF_YT_DATE       ? USECS_PER_DAY
		           : remote->kind == GF_YT_DATETIME ? USECS_PER_SEC
		                                            : 1;
	}
	sql.is_unsigned = remote->is_unsigned;
	sql.bits = remote->bits;
	return sql;
}

/* The connector stores such an interval as months, and any other as microseconds. */
static bool
counts_months(const GfColumn *column)
{
	return column->declared_type == INTERVALOID && column->declared_typmod >= 0 &&
	       (INTERVAL_RANGE(column->declared_typmod) &
	        ~(INTERVAL_MASK(YEAR) | INTERVAL_MASK(MONTH))) == 0;
}

static void
match_column(GfColumn *column, const GfYtTable *remote)
{
	const GfYtSchema *schema = remote->model->schema;
	const GfYtField *field = gf_yt_schema_field(schema, column->name);

	if (field == NULL && schema->strict)
		return;

	const GfYtType *type = field != NULL ? field->type : gf_yt_untyped(column->declared_type);
	const GfYtType *unknown = gf_yt_unknown_part(type);

	if (unknown != NULL)
		column->problem = psprintf("YTsaurus's type %s is not supported.", unknown->name);
	else if (counts_months(column))
		column->problem = "Declare a number of months as an integer.";
	if (column->problem != NULL)
		return;

	GfYtColumn *described = palloc(sizeof(GfYtColumn));

	column->type = gf_yt_delivered_type(type, column->declared_type, &column->typmod);
	*described = (GfYtColumn){describe_storage(type, column->type), field};
	described->sql.not_null &= !remote->layout->partitioned;
	column->remote = described;
}

/* The key columns that are not computed, as far as they are declared without a gap. */
static GfIndex *
index_of_key(const GfTable *table, const GfYtSchema *schema)
{
	GfIndex *index = palloc0(sizeof(GfIndex));

	for (int i = 0; i < schema->key_count; i++)
	{
		GfColumn *column = gf_table_column(table, schema->fields[i].name);

		if (schema->fields[i].computed)
			continue;
		if (column == NULL || !OidIsValid(column->type))
			return index;
		index->columns = lappend(index->columns, column);
	}
	index->unique = true;
	return index;
}

static void
check_primary_key(const GfTable *table, const GfYtSchema *schema, const GfIndex *index)
{
	List *missing = list_difference_ptr(index->columns, table->key);
	ListCell *cell;
	bool same = index->unique && missing == NIL;

	foreach (cell, table->key)
	{
		const GfYtField *field = gf_yt_field(lfirst(cell));

		same &= field != NULL && field - schema->fields < schema->key_count;
	}
	if (table->key != NIL && !same)
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
		        errmsg("option \"primary_key\" of foreign table \"%s\" is not the key of \"%s\"",
		               table->name, table->remote_name),
		        errhint("Drop the option, or list the columns that have a sort_order."));
}

static void
describe_key(GfTable *table, const GfYtTable *remote)
{
	GfIndex *index = index_of_key(table, remote->model->schema);
	bool sorted = remote->model->form == GF_YT_SORTED;

	if (sorted)
	{
		check_primary_key(table, remote->model->schema, index);
		table->key = index->unique ? list_copy(index->columns) : NIL;
	}
	if (table->key != NIL && remote->layout->partitioned)
		table->key = remote->partition_key != NULL
		                 ? list_append_unique_ptr(table->key, remote->partition_key)
		                 : NIL;
	index->unique &= sorted && !remote->layout->partitioned;
	if (index->columns != NIL)
		table->indexes = list_make1(index);
}

static void
check_partition_key(const GfColumn *key)
{
	gf_column_require(key);
	if (key->type != DATEOID && key->type != TIMESTAMPOID && key->type != TIMESTAMPTZOID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
		        errmsg("partition key \"%s\" of foreign table \"%s\" is not a date or a timestamp",
		               key->local_name, key->table->name),
		        errhint("Declare it as one, over a remote string, date, datetime or timestamp."));
}

/* New partitions follow the option "schema", or else the latest partition. */
static void
choose_model(GfTable *table, GfYtTable *remote)
{
	const GfYtLayout *layout = remote->layout;
	const GfYtNode *latest = layout->nodes != NIL ? llast(layout->nodes) : NULL;
	bool has_schema = gf_option(table->options, "schema") != NULL;

	if (layout->partitioned && latest != NULL && !has_schema)
		remote->planned = latest->form != GF_YT_STATIC ? latest : NULL;
	else if (has_schema || table->key != NIL)
		remote->planned = gf_yt_plan_table(table);
	remote->model =
		latest == NULL || (layout->partitioned && has_schema) ? remote->planned : latest;
	if (remote->model == NULL)
		gf_yt_raise_absent(table, remote->place->path);
}

void
gf_yt_open_table(GfTable *table)
{
	GfYtTable *remote = palloc0(sizeof(GfYtTable));
	const char *partition_key = gf_option(table->options, "partition_key");
	ListCell *cell;

	gf_yt_validate(table->options, GF_ON_TABLE);
	table->source = &gf_yt_source;
	table->remote = remote;
	remote->places = gf_yt_places(table->options);
	remote->scale =
		gf_option_enum(table->options, "partition_scale", gf_yt_scale_names, GF_YT_NO_SCALE);
	gf_yt_site_find(table);
	table->remote_name = remote->sql.name = remote->layout->path;
	choose_model(table, remote);

	for (int i = 0; i < table->column_count; i++)
		if (table->columns[i].local_name != NULL)
			match_column(&table->columns[i], remote);
	if (partition_key != NULL)
	{
		remote->partition_key = gf_table_column_in_option(table, "partition_key", partition_key);
		check_partition_key(remote->partition_key);
	}
	describe_key(table, remote);
	foreach (cell, remote->layout->nodes)
		table->rows += (double) Max(((GfYtNode *) lfirst(cell))->rows, 0);
}

bool
gf_yt_is_like_model(const GfTable *table, const GfYtNode *node)
{
	const GfYtNode *model = gf_yt_table(table)->model;

	if (node->form != model->form || node->schema->strict != model->schema->strict ||
	    strcmp(node->schema->key_signature, model->schema->key_signature) != 0)
		return false;
	if (strcmp(node->schema->signature, model->schema->signature) == 0)
		return true;
	for (int i = 0; i < table->column_count; i++)
	{
		const GfColumn *column = &table->columns[i];

		if (!OidIsValid(column->type))
			continue;

		const GfYtField *was = gf_yt_field(column);
		const GfYtField *is = gf_yt_schema_field(node->schema, column->name);

		if (was == NULL || is == NULL ? was != is : strcmp(was->signature, is->signature) != 0)
			return false;
	}
	return true;
}
