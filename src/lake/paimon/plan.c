/*
 * Turns a Paimon snapshot into the tasks of a scan.
 *
 * Each file of an append table is a task. A primary key table's bucket falls into sections of
 * files whose ranges of keys overlap, and each section is one merge. A file that shares no key
 * with another, and retracts none, is read as it is.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/bitmapset.h"

#include "lake/paimon/engine.h"
#include "lake/paimon/plan.h"
#include "lake/paimon/prune.h"
#include "lake/paimon/records.h"
#include "lake/paimon/removal.h"
#include "lake/paimon/row.h"

typedef struct Planner
{
	GfPaimon *table;
	GfPaimonPruner *pruner;
	GfPlan *plan;
	GfByteMap *vectors; /* GfDeleteFile by the name of a data file */
} Planner;

typedef struct KeyedFile
{
	const GfPaimonEntry *entry;
	int age; /* its place in the order of commits */
	const GfScalar *min;
	const GfScalar *max;
} KeyedFile;

/* Neighbours in an array that is sorted by bucket and least key. */
typedef struct Section
{
	const KeyedFile *files;
	int count;
} Section;

static void
add_vectors(Planner *planner, const GfPaimonIndex *index)
{
	GfPaimonRecord range = index->record;
	int32 count = gf_paimon_elements(index->record, "_DELETIONS_VECTORS_RANGES", GF_KIND_STRUCT,
	                                 &range.vector, &range.row);

	for (; count > 0; count--, range.row++)
	{
		GfScalar name = gf_paimon_required(range, "f0", GF_KIND_STRING);
		GfScalar rows = gf_paimon_member(range, "_CARDINALITY", GF_KIND_INT64);
		GfDeleteFile *deletes = palloc(sizeof(GfDeleteFile));

		*deletes = (GfDeleteFile){.kind = GF_DELETE_VECTOR,
		                          .path = index->path,
		                          .size = index->size,
		                          .rows = rows.isnull ? GF_UNKNOWN_ROWS : rows.integer,
		                          .offset = gf_paimon_required(range, "f1", GF_KIND_INT32).integer};
		*gf_byte_map_enter(planner->vectors, name.bytes.data, name.bytes.length) = deletes;
	}
}

static void
load_vectors(Planner *planner)
{
	GfPaimon *table = planner->table;
	ListCell *cell;

	planner->vectors = gf_byte_map_create(CurrentMemoryContext);
	foreach (cell, gf_paimon_indexes(table, table->snapshot))
	{
		const GfPaimonIndex *index = lfirst(cell);

		if (strcmp(index->type, GF_PAIMON_VECTOR_INDEX) == 0 &&
		    gf_paimon_partition_may_match(planner->pruner, index->partition))
			add_vectors(planner, index);
	}
}

static GfDataFile *
data_file(const Planner *planner, const GfPaimonEntry *entry)
{
	GfDeleteFile *vector = gf_byte_map_find(planner->vectors, entry->name, strlen(entry->name));
	GfDataFile *file = gf_paimon_data_file(planner->table, entry);

	if (vector != NULL)
		file->deletes = list_make1(vector);
	return file;
}

static void
add_task(Planner *planner, List *files, bool merge)
{
	GfTask *task = palloc(sizeof(GfTask));

	*task = (GfTask){files, merge};
	planner->plan->tasks = lappend(planner->plan->tasks, task);
}

static void
skip(Planner *planner, const GfPaimonEntry *entry)
{
	planner->plan->files_skipped++;
	planner->plan->bytes_skipped += entry->size;
}

static bool
may_retract(const GfPaimonEntry *entry)
{
	GfScalar count = gf_paimon_member(entry->file, "_DELETE_ROW_COUNT", GF_KIND_INT64);

	return count.isnull || count.integer != 0;
}

static void
plan_lone_file(Planner *planner, const GfPaimonEntry *entry)
{
	if (gf_paimon_values_may_match(planner->pruner, entry))
		add_task(planner, list_make1(data_file(planner, entry)),
		         planner->table->schema->key != NIL && may_retract(entry));
	else
		skip(planner, entry);
}

/* Where a merged row is one of the stored ones, some file must hold a row that passes. */
static bool
section_may_match(const Planner *planner, Section section)
{
	if (gf_paimon_combines_rows(planner->table))
		return true;
	for (int i = 0; i < section.count; i++)
		if (gf_paimon_values_may_match(planner->pruner, section.files[i].entry))
			return true;
	return false;
}

/* Packs files into the fewest runs, within which keys rise from file to file. */
static void
plan_merge(Planner *planner, Section section)
{
	List *key = planner->table->schema->key;
	const GfScalar **ends = palloc(section.count * sizeof(GfScalar *));
	int runs = 0;
	List *files = NIL;

	for (const KeyedFile *file = section.files; file < section.files + section.count; file++)
	{
		GfDataFile *data = data_file(planner, file->entry);

		CHECK_FOR_INTERRUPTS();
		while (data->run < runs && gf_paimon_compare(key, ends[data->run], file->min) >= 0)
			data->run++;
		runs = Max(runs, data->run + 1);
		ends[data->run] = file->max;
		data->age = file->age;
		files = lappend(files, data);
	}
	add_task(planner, files, true);
}

static void
plan_section(Planner *planner, Section section)
{
	if (section.count == 1)
		plan_lone_file(planner, section.files->entry);
	else if (section_may_match(planner, section))
		plan_merge(planner, section);
	else
		for (int i = 0; i < section.count; i++)
			skip(planner, section.files[i].entry);
}

/* Compaction of these tables leaves each key in one place, but has yet to see level 0. */
static bool
has_unique_keys(const GfPaimon *table, Section bucket)
{
	for (int i = 0; i < bucket.count; i++)
		if (bucket.files[i].entry->level == 0)
			return false;
	return gf_paimon_flag(table->schema, "deletion-vectors.enabled") ||
	       gf_paimon_engine(table) == GF_PAIMON_FIRST_ROW;
}

static void
plan_bucket(Planner *planner, Section bucket)
{
	List *key = planner->table->schema->key;
	bool unique = has_unique_keys(planner->table, bucket);
	Section section;

	for (int first = 0; first < bucket.count; first += section.count)
	{
		const GfScalar *max = bucket.files[first].max;

		section = (Section){&bucket.files[first], 1};
		while (!unique && first + section.count < bucket.count &&
		       gf_paimon_compare(key, section.files[section.count].min, max) <= 0)
		{
			if (gf_paimon_compare(key, section.files[section.count].max, max) > 0)
				max = section.files[section.count].max;
			section.count++;
		}
		plan_section(planner, section);
	}
}

static int
compare_buckets(const GfPaimonEntry *left, const GfPaimonEntry *right)
{
	if (left->partition != right->partition)
		return left->partition->number - right->partition->number;
	return (left->bucket > right->bucket) - (left->bucket < right->bucket);
}

static int
compare_files(const void *left, const void *right, void *key)
{
	const KeyedFile *one = left;
	const KeyedFile *other = right;
	int order = compare_buckets(one->entry, other->entry);

	return order != 0 ? order : gf_paimon_compare(key, one->min, other->min);
}

static void
plan_keyed(Planner *planner, List *entries)
{
	List *key = planner->table->schema->key;
	int count = list_length(entries);
	KeyedFile *files = palloc(count * sizeof(KeyedFile));
	Section bucket;

	for (int i = 0; i < count; i++)
	{
		const GfPaimonEntry *entry = list_nth(entries, i);

		files[i] = (KeyedFile){entry, i, gf_paimon_key(entry, "_MIN_KEY", key),
		                       gf_paimon_key(entry, "_MAX_KEY", key)};
	}
	qsort_arg(files, count, sizeof(KeyedFile), compare_files, key);

	for (int first = 0; first < count; first += bucket.count)
	{
		bucket = (Section){&files[first], 1};
		while (first + bucket.count < count &&
		       compare_buckets(bucket.files->entry, bucket.files[bucket.count].entry) == 0)
			bucket.count++;
		plan_bucket(planner, bucket);
	}
}

static List *
matching_manifests(Planner *planner)
{
	GfPlan *plan = planner->plan;
	List *manifests = NIL;
	ListCell *cell;

	foreach (cell, gf_paimon_manifests(planner->table, planner->table->snapshot))
	{
		GfPaimonManifest *manifest = lfirst(cell);

		if (gf_paimon_manifest_may_match(planner->pruner, manifest))
			manifests = lappend(manifests, manifest);
		else
		{
			plan->manifests_skipped++;
			plan->files_skipped += manifest->added - manifest->removed;
		}
	}
	plan->manifests_read = list_length(manifests);
	return manifests;
}

/* A file's removal lies in its own partition, so it is pruned whenever its addition is. */
static List *
entries_in_partitions(Planner *planner)
{
	GfPlan *plan = planner->plan;
	Bitmapset *skipped = NULL;
	List *entries = NIL;
	ListCell *cell;

	foreach (cell, gf_paimon_entries(planner->table, matching_manifests(planner)))
	{
		GfPaimonEntry *entry = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (gf_paimon_partition_may_match(planner->pruner, entry->partition))
			entries = lappend(entries, entry);
		else
		{
			skipped = bms_add_member(skipped, entry->partition->number);
			plan->files_skipped += entry->removed ? -1 : 1;
			plan->bytes_skipped += entry->removed ? -entry->size : entry->size;
		}
	}
	plan->partitions_skipped = bms_num_members(skipped);
	plan->bytes_skipped = Max(plan->bytes_skipped, 0);
	return entries;
}

static List *
changed_entries(GfPaimon *table, List *entries, const GfChanges *changes)
{
	GfPaimonRemoval removal = gf_paimon_removal(table, changes);
	List *kept = NIL;
	ListCell *cell;

	foreach (cell, entries)
		if (!gf_paimon_removes(&removal, lfirst(cell)))
			kept = lappend(kept, lfirst(cell));
	return list_concat(kept, gf_paimon_added_entries(table, changes->added));
}

void
gf_paimon_plan(GfLake *lake, const GfPredicate *predicate, GfPlan *plan)
{
	gf_paimon_plan_changed(lake, predicate, NULL, plan);
}

void
gf_paimon_plan_changed(GfLake *lake, const GfPredicate *predicate, const GfChanges *changes,
                       GfPlan *plan)
{
	Planner planner = {lake->state, gf_paimon_pruner_create(lake->state, predicate), plan};
	List *entries = gf_paimon_net_entries(entries_in_partitions(&planner));
	List *keyed = NIL;
	ListCell *cell;

	load_vectors(&planner);
	if (changes != NULL)
		entries = changed_entries(planner.table, entries, changes);
	foreach (cell, entries)
	{
		GfPaimonEntry *entry = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (entry->removed)
			gf_raise_corrupt(entry->record.path, "It removes a file that was never added.");

		/* These files are unsorted, and no reader sees them until a compaction places them. */
		if (entry->bucket == GF_PAIMON_POSTPONED_BUCKET)
			continue;
		if (!gf_paimon_keys_may_match(planner.pruner, entry))
			skip(&planner, entry);
		else if (planner.table->schema->key == NIL)
			plan_lone_file(&planner, entry);
		else
			keyed = lappend(keyed, entry);
	}
	plan_keyed(&planner, keyed);
}
