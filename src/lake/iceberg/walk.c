/*
 * Visits manifests' entries.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "lake/iceberg/walk.h"

static void
walk_manifest(const GfIcebergWalk *walk, const GfIcebergManifestRef *ref,
              const GfIcebergManifest *manifest)
{
	const GfIcebergSpec *spec = gf_iceberg_spec(walk->metadata, ref->spec_id);
	GfScalar *partition = palloc(spec->count * sizeof(GfScalar));
	int64 next_row_id = ref->first_row_id;

	gf_iceberg_manifest_check(ref, manifest, spec);
	for (int32 row = 0; row < manifest->count; row++)
	{
		GfIcebergEntry entry = gf_iceberg_entry(ref, manifest, spec, row, partition);

		CHECK_FOR_INTERRUPTS();

		/* Specification, "First Row ID Inheritance". */
		if (entry.status != GF_ICEBERG_DELETED && entry.first_row_id < 0 && next_row_id >= 0)
		{
			entry.first_row_id = next_row_id;
			next_row_id += entry.rows;
		}
		if (entry.status != GF_ICEBERG_DELETED || walk->for_copying)
			walk->visit(&entry, walk->argument);
	}
}

void
gf_iceberg_walk(GfIcebergWalk walk)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext scratch =
		AllocSetContextCreate(caller, "gravflink manifest", ALLOCSET_DEFAULT_SIZES);
	GfCachedFiles *files = gf_cached_files_open(walk.lake, walk.manifests,
	                                            walk.for_copying ? gf_iceberg_manifest_parse_whole
	                                                             : gf_iceberg_manifest_parse);
	ListCell *cell;

	MemoryContextSwitchTo(scratch);
	foreach (cell, walk.manifests)
	{
		walk_manifest(&walk, lfirst(cell), gf_cached_files_next(files));
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

List *
gf_iceberg_manifests_with(List *manifests, bool deletes)
{
	List *chosen = NIL;
	ListCell *cell;

	foreach (cell, manifests)
		if (((const GfIcebergManifestRef *) lfirst(cell))->has_deletes == deletes)
			chosen = lappend(chosen, lfirst(cell));
	return chosen;
}
