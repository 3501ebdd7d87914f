/*
 * Merges as the commit.manifest* properties ask. Manifests of one spec and content are packed, from
 * the oldest on, into bins of the target size. A full bin becomes one manifest, and so does the
 * newest bin once it has min-count-to-merge of them.
 */
#include "postgres.h"

#include "lake/iceberg/manifest_merge.h"
#include "lake/iceberg/manifest_write.h"
#include "lake/iceberg/partition.h"
#include "lake/iceberg/walk.h"

#define DEFAULT_MIN_COUNT 100

static void
copy_entry(const GfIcebergEntry *entry, void *writer)
{
	gf_manifest_copy(writer, entry, false);
}

/* Here and below, lists have the oldest first. */
static List *
merge_bin(GfIcebergDraft *draft, List *bin, int64 min_count)
{
	const GfIcebergManifestRef *first = linitial(bin);
	const GfIcebergSpec *spec = gf_iceberg_spec(draft->base, first->spec_id);
	GfManifestWriter *writer;
	ListCell *cell;

	if (list_length(bin) < Max(min_count, 2) || gf_iceberg_spec_problem(spec) != NULL)
		return bin;
	writer = gf_manifest_writer_create(draft, spec, first->has_deletes);
	gf_iceberg_walk((GfIcebergWalk){draft->write->spec.lake, draft->base, bin, copy_entry, writer,
	                                .for_copying = true});
	foreach (cell, bin)
	{
		const GfIcebergManifestRef *ref = lfirst(cell);

		if (ref->snapshot_id == draft->write->snapshot_id)
			gf_iceberg_draft_discard(draft, ref->file.path);
	}
	return gf_manifest_writer_finish(writer);
}

static List *
merge_group(GfIcebergDraft *draft, List *group)
{
	int64 target_size = GF_ICEBERG_MANIFEST_SIZE(draft->base);
	List *merged = NIL;
	List *bin = NIL;
	int64 size = 0;
	ListCell *cell;

	foreach (cell, group)
	{
		const GfIcebergManifestRef *ref = lfirst(cell);

		if (bin != NIL && size + ref->file.size > target_size)
		{
			merged = list_concat(merged, merge_bin(draft, bin, 0));
			bin = NIL;
			size = 0;
		}
		bin = lappend(bin, lfirst(cell));
		size += ref->file.size;
	}
	return list_concat(merged, merge_bin(draft, bin,
	                                     gf_iceberg_number_property(
											 draft->base, "commit.manifest.min-count-to-merge",
											 DEFAULT_MIN_COUNT)));
}

static List *
reversed(List *list)
{
	List *result = NIL;

	for (int i = list_length(list) - 1; i >= 0; i--)
		result = lappend(result, list_nth(list, i));
	return result;
}

List *
gf_iceberg_merge_manifests(GfIcebergDraft *draft, List *manifests)
{
	List *left = reversed(manifests);
	List *merged = NIL;

	if (!gf_iceberg_flag_property(draft->base, "commit.manifest-merge.enabled", true))
		return manifests;
	while (left != NIL)
	{
		const GfIcebergManifestRef *first = linitial(left);
		List *group = NIL;
		List *others = NIL;
		ListCell *cell;

		foreach (cell, left)
		{
			const GfIcebergManifestRef *ref = lfirst(cell);
			List **side = ref->spec_id == first->spec_id && ref->has_deletes == first->has_deletes
			                  ? &group
			                  : &others;

			*side = lappend(*side, lfirst(cell));
		}
		merged = list_concat(merged, merge_group(draft, group));
		left = others;
	}
	return reversed(merged);
}
