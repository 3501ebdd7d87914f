/*
 * Plans a scan: first the delete manifests are indexed, then each data file that may hold a wanted
 * row becomes a task. Only one manifest is held at a time.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "lake/byte_map.h"
#include "lake/iceberg/delete_index.h"
#include "lake/iceberg/plan.h"
#include "lake/iceberg/prune.h"

/* What the files of a partition share. */
typedef struct Partition
{
	const char *name;
	List *constants;
} Partition;

typedef struct Planner
{
	const GfLake *lake;
	const GfIcebergMetadata *metadata;
	GfPlan *plan;
	MemoryContext context; /* the plan's */
	GfIcebergPruner pruner;
	GfDeleteIndex *deletes;
	GfByteMap *partitions;
	StringInfo key;
} Planner;

char *
gf_iceberg_partition_name(const GfIcebergSpec *spec, const GfScalar *values)
{
	StringInfoData name;
	char *result;

	initStringInfo(&name);
	for (int i = 0; i < spec->count; i++)
	{
		const GfTransform *field = &spec->fields[i];

		if (field->kind >= GF_TRANSFORM_VOID)
			continue;
		appendStringInfo(&name, "%s%s=", name.len > 0 ? "/" : "", field->result->name);
		gf_transform_append(&name, field, field->result, &values[i]);
	}
	result = name.len > 0 ? pstrdup(name.data) : NULL;
	pfree(name.data);
	return result;
}

/* The files of a table that was taken over from Hive lack these columns. */
static List *
identity_constants(const GfField *schema, const GfIcebergSpec *spec, const GfScalar *values)
{
	List *constants = NIL;

	for (int i = 0; i < spec->count; i++)
	{
		const GfField *source = spec->fields[i].source;
		GfConstant *constant;

		if (spec->fields[i].kind != GF_TRANSFORM_IDENTITY ||
		    !list_member_ptr(schema->children, source))
			continue;
		constant = palloc(sizeof(GfConstant));
		*constant = (GfConstant){source, gf_scalar_copy(source->kind, &values[i])};
		constants = lappend(constants, constant);
	}
	return constants;
}

static const Partition *
partition_of(Planner *planner, const GfIcebergEntry *entry, const GfScalar *values)
{
	Partition **partition;

	gf_iceberg_entry_key(entry, planner->key);
	partition = (Partition **) gf_byte_map_enter(planner->partitions, planner->key->data,
	                                             planner->key->len);
	if (*partition == NULL)
	{
		*partition = palloc(sizeof(Partition));
		(*partition)->name = gf_iceberg_partition_name(entry->spec, values);
		(*partition)->constants =
			identity_constants(planner->metadata->schema, entry->spec, values);
	}
	return *partition;
}

static void
add_task(Planner *planner, const GfIcebergEntry *entry, const GfScalar *values)
{
	MemoryContext caller = MemoryContextSwitchTo(planner->context);
	const Partition *partition = partition_of(planner, entry, values);
	GfDataFile *file = palloc0(sizeof(GfDataFile));
	GfTask *task = palloc0(sizeof(GfTask));

	file->path = pnstrdup(entry->path.bytes.data, entry->path.bytes.length);
	file->format = gf_iceberg_entry_format(entry);
	file->size = entry->size;
	file->rows = Max(entry->rows, GF_UNKNOWN_ROWS);
	file->partition = partition->name;
	file->matching = GF_MATCH_ID;
	file->written = planner->metadata->name_mapping;
	file->constants = partition->constants;
	file->deletes = gf_delete_index_find(planner->deletes, entry);
	task->files = list_make1(file);
	planner->plan->tasks = lappend(planner->plan->tasks, task);
	MemoryContextSwitchTo(caller);
}

static void
plan_manifest(Planner *planner, const GfIcebergManifestRef *ref, const GfIcebergManifest *manifest)
{
	const GfIcebergSpec *spec = gf_iceberg_spec(planner->metadata, ref->spec_id);
	GfScalar *values = palloc(spec->count * sizeof(GfScalar));

	gf_iceberg_manifest_check(ref, manifest, spec);
	for (int32 row = 0; row < manifest->count; row++)
	{
		GfIcebergEntry entry = gf_iceberg_entry(ref, manifest, spec, row);

		CHECK_FOR_INTERRUPTS();
		if (entry.status == GF_ICEBERG_DELETED)
			continue;
		gf_iceberg_entry_partition(&entry, values);
		if (!gf_iceberg_entry_may_match(&planner->pruner, &entry, values))
		{
			planner->plan->files_skipped += !ref->has_deletes;
			planner->plan->bytes_skipped += ref->has_deletes ? 0 : entry.size;
		}
		else if (ref->has_deletes)
			gf_delete_index_add(planner->deletes, &entry);
		else
			add_task(planner, &entry, values);
	}
}

static bool
is_wanted(Planner *planner, const GfIcebergManifestRef *ref)
{
	int64 added = ref->files[GF_ICEBERG_ADDED];
	int64 existing = ref->files[GF_ICEBERG_EXISTING];

	if ((added != 0 || existing != 0) &&
	    gf_iceberg_manifest_may_match(&planner->pruner, ref,
	                                  gf_iceberg_spec(planner->metadata, ref->spec_id)))
		return true;
	planner->plan->manifests_skipped++;
	if (!ref->has_deletes)
		planner->plan->files_skipped += Max(added, 0) + Max(existing, 0);
	return false;
}

/* Deletes come first. Lists have the newest manifest first, and rows are best given oldest first.
 */
static List *
choose_manifests(Planner *planner, List *manifests)
{
	List *deletes = NIL;
	List *data = NIL;

	for (int i = list_length(manifests) - 1; i >= 0; i--)
	{
		GfIcebergManifestRef *ref = list_nth(manifests, i);
		List **chosen = ref->has_deletes ? &deletes : &data;

		if (is_wanted(planner, ref))
			*chosen = lappend(*chosen, ref);
	}
	return data != NIL ? list_concat(deletes, data) : NIL;
}

void
gf_iceberg_plan(const GfLake *lake, const GfIcebergMetadata *metadata, List *manifests,
                const GfPredicate *predicate, GfPlan *plan)
{
	MemoryContext context = CurrentMemoryContext;
	MemoryContext scratch =
		AllocSetContextCreate(context, "gravflink manifest", ALLOCSET_DEFAULT_SIZES);
	Planner planner = {lake,
	                   metadata,
	                   plan,
	                   context,
	                   {predicate, context},
	                   gf_delete_index_create(metadata, predicate),
	                   gf_byte_map_create(context),
	                   makeStringInfo()};
	List *chosen = choose_manifests(&planner, manifests);
	GfCachedFiles *files = gf_cached_files_open(lake, chosen, gf_iceberg_manifest_parse);
	ListCell *cell;

	MemoryContextSwitchTo(scratch);
	foreach (cell, chosen)
	{
		plan_manifest(&planner, lfirst(cell), gf_cached_files_next(files));
		plan->manifests_read++;
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(context);
	MemoryContextDelete(scratch);
}
