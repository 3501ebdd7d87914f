/*
 * What the lake tells an engine that reads its tables in its place.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "catalog/pg_type_d.h"
#include "utils/acl.h"
#include "utils/memutils.h"

#include "io/storage/local.h"
#include "lake/condition.h"
#include "lake/offer.h"
#include "lake/table.h"

static bool
decodes(const GfTable *table, GfView view)
{
	return !gf_lake_pin(table, view)->undecodable;
}

/* Engines differ on the zone of Hive's timestamps, and on what is finer than a microsecond. */
static bool
reads_alike(const GfLake *lake, const GfField *field, Oid delivered)
{
	switch (field->kind)
	{
		case GF_KIND_TIMESTAMP:
		case GF_KIND_TIMESTAMPTZ:
			return lake->format != &gf_hive_format && field->precision <= MAX_TIMESTAMP_PRECISION;
		case GF_KIND_STRING:
			return delivered != BYTEAOID &&
			       (lake->format != &gf_hive_format || field->precision == 0);
		case GF_KIND_TIME:
			return false;
		default:
			return field->kind <= GF_KIND_BINARY;
	}
}

static void
describe(const GfColumn *column, GfView view, GfSqlColumn *description)
{
	const GfLake *lake = gf_lake_pin(column->table, view);
	const GfField *field = gf_lake_field(lake, column);

	if (strcmp(field->name, column->name) != 0 || !reads_alike(lake, field, column->type))
		return;
	description->storage = field->kind == GF_KIND_BINARY || gf_kind_is_real(field->kind)
	                           ? GF_STORED_OTHER
	                           : GF_STORED_PLAIN;
	if (field->kind >= GF_KIND_INT8 && field->kind <= GF_KIND_INT64)
		description->bits = 8 << (field->kind - GF_KIND_INT8);
}

static bool
snapshot(const GfTable *table, GfView view, int64 *id)
{
	const GfLake *lake = gf_lake_pin(table, view);

	*id = lake->snapshot_id;
	return lake->has_snapshot;
}

typedef void (*FileVisitor)(GfLake *lake, const GfDataFile *file, double *bytes);

/* Returns what the visits have added up. */
static double
visit_files(const GfQuery *query, GfView view, FileVisitor visit)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "gravflink offer", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	GfLake *lake = gf_lake_pin(gf_query_table(query), view);
	GfPlan plan = {0};
	double bytes = 0;
	ListCell *task;
	ListCell *file;

	lake->format->plan(lake, gf_condition_translate(lake, query, NULL), &plan);
	foreach (task, plan.tasks)
		foreach (file, ((const GfTask *) lfirst(task))->files)
			visit(lake, lfirst(file), &bytes);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return bytes;
}

static void
count_bytes(GfLake *lake, const GfDataFile *file, double *bytes)
{
	*bytes += (double) Max(file->size, 1);
}

/* A filter that the scanner does not know prunes nothing. */
static double
bytes_to_read(const GfQuery *query, GfView view)
{
	GfQuery known = *query;
	const char *reason;
	ListCell *cell;

	known.filters = NIL;
	foreach (cell, query->filters)
		if (gf_condition_is_exact(lfirst(cell), &reason))
			known.filters = lappend(known.filters, lfirst(cell));
	return visit_files(&known, view, count_bytes);
}

static void
permit_path(const GfLake *lake, const char *path)
{
	GfLocation location = gf_locate(lake->storage, path);

	if (location.store == &gf_local_store)
		gf_local_permit(&location, false);
}

static void
permit_file(GfLake *lake, const GfDataFile *file, double *bytes)
{
	ListCell *cell;

	permit_path(lake, file->path);
	foreach (cell, file->deletes)
		permit_path(lake, ((const GfDeleteFile *) lfirst(cell))->path);
}

static void
check_rights(const GfTable *table, GfView view)
{
	if (!has_privs_of_role(table->server->user_id, ROLE_PG_READ_SERVER_FILES))
		visit_files(gf_query_of_table((GfTable *) table, 0), view, permit_file);
}

const GfOffer gf_lake_offer = {
	.decodes = decodes,
	.describe = describe,
	.snapshot = snapshot,
	.bytes_to_read = bytes_to_read,
	.check_rights = check_rights,
};
