/*
 * Prunes manifests and files. A transform that keeps order is undone, which gives a range of the
 * column's values; for a bucket, the values that the predicate asks for are hashed instead.
 */
#include "postgres.h"

#include "lake/iceberg/prune.h"
#include "lake/iceberg/value.h"

/* A leaf's values as so many buckets. */
typedef struct BucketLeaf
{
	const GfPredicate *origin;
	int32 width;
	GfPredicate leaf;
} BucketLeaf;

/* A manifest, or an entry with its partition. */
typedef struct Subject
{
	GfIcebergPruner *pruner;
	const GfIcebergSpec *spec;
	List *summaries;
	const GfIcebergEntry *entry;
	const GfScalar *partition;
} Subject;

static int
compare_buckets(const void *left, const void *right)
{
	return gf_scalar_compare(GF_KIND_INT32, left, right);
}

static const GfPredicate *
bucket_leaf(GfIcebergPruner *pruner, const GfPredicate *leaf, const GfTransform *transform)
{
	MemoryContext caller;
	BucketLeaf *known;
	GfScalar *buckets;
	ListCell *cell;

	foreach (cell, pruner->bucket_leaves)
	{
		known = lfirst(cell);
		if (known->origin == leaf && known->width == transform->width)
			return &known->leaf;
	}

	caller = MemoryContextSwitchTo(pruner->context);
	buckets = palloc(leaf->count * sizeof(GfScalar));
	for (int i = 0; i < leaf->count; i++)
		buckets[i] = gf_transform_apply(transform, &leaf->values[i]);
	qsort(buckets, leaf->count, sizeof(GfScalar), compare_buckets);

	known = palloc(sizeof(BucketLeaf));
	*known = (BucketLeaf){
		leaf, transform->width, {GF_TEST_IN, NIL, transform->result, buckets, leaf->count}};
	pruner->bucket_leaves = lappend(pruner->bucket_leaves, known);
	MemoryContextSwitchTo(caller);
	return &known->leaf;
}

static GfStats
stats_of_summary(const GfIcebergSummary *summary, const GfField *type)
{
	GfStats stats = {.no_nulls = !summary->has_null, .no_nans = !summary->may_have_nan};

	gf_iceberg_read_bounds(type, &summary->lower, &summary->upper, &stats);
	stats.only_nulls = summary->has_null && summary->lower.isnull && summary->upper.isnull &&
	                   (stats.no_nans || !gf_kind_is_real(type->kind));
	return stats;
}

static GfStats
stats_of_value(const GfScalar *value)
{
	return value->isnull ? (GfStats){.only_nulls = true}
	                     : (GfStats){true, true, *value, *value, .no_nulls = true};
}

static bool
field_may_match(const Subject *subject, int index, const GfPredicate *leaf)
{
	const GfTransform *transform = &subject->spec->fields[index];
	GfStats stats;

	if (subject->partition != NULL && transform->kind == GF_TRANSFORM_IDENTITY)
		return gf_leaf_matches(leaf, &subject->partition[index]);

	stats = subject->partition != NULL
	            ? stats_of_value(&subject->partition[index])
	            : stats_of_summary(list_nth(subject->summaries, index), transform->result);
	if (transform->kind == GF_TRANSFORM_BUCKET && leaf->test == GF_TEST_IN)
		return gf_leaf_may_match(bucket_leaf(subject->pruner, leaf, transform), &stats);
	gf_transform_invert(transform, &stats);
	return gf_leaf_may_match(leaf, &stats);
}

static bool
leaf_may_match(const GfPredicate *leaf, void *argument)
{
	const Subject *subject = argument;
	GfStats stats;

	for (int i = 0; i < subject->spec->count; i++)
	{
		const GfTransform *transform = &subject->spec->fields[i];

		if (transform->kind < GF_TRANSFORM_VOID && transform->source->id == leaf->field->id &&
		    !field_may_match(subject, i, leaf))
			return false;
	}

	/* A delete file's other columns say nothing of the rows that it deletes. */
	if (subject->entry == NULL || subject->entry->content != GF_ICEBERG_DATA ||
	    gf_kind_is_nested(leaf->field->kind))
		return true;
	stats = gf_iceberg_entry_stats(subject->entry, leaf->field);
	return gf_leaf_may_match(leaf, &stats);
}

bool
gf_iceberg_manifest_may_match(GfIcebergPruner *pruner, const GfIcebergManifestRef *ref,
                              const GfIcebergSpec *spec)
{
	Subject subject = {pruner, spec, ref->summaries};

	return list_length(ref->summaries) != spec->count ||
	       gf_predicate_may_match(pruner->predicate, leaf_may_match, &subject);
}

bool
gf_iceberg_entry_may_match(GfIcebergPruner *pruner, const GfIcebergEntry *entry)
{
	Subject subject = {pruner, entry->spec, NIL, entry, entry->partition};

	return gf_predicate_may_match(pruner->predicate, leaf_may_match, &subject);
}

static bool
lies_below(GfKind kind, const GfStats *low, const GfStats *high)
{
	return low->has_max && high->has_min && gf_scalar_compare(kind, &low->max, &high->min) < 0;
}

bool
gf_iceberg_stats_may_overlap(GfKind kind, const GfStats *left, const GfStats *right)
{
	if (!left->no_nulls && !right->no_nulls)
		return true;
	return !left->only_nulls && !right->only_nulls && !lies_below(kind, left, right) &&
	       !lies_below(kind, right, left);
}

bool
gf_iceberg_entry_may_overlap(const GfIcebergEntry *entry, const GfIcebergSpec *spec,
                             const GfScalar *partition)
{
	for (int i = 0; i < spec->count; i++)
	{
		const GfTransform *transform = &spec->fields[i];
		GfStats wanted = stats_of_value(&partition[i]);
		GfStats held;

		if (transform->kind >= GF_TRANSFORM_VOID || gf_kind_is_real(transform->source->kind))
			continue;
		gf_transform_invert(transform, &wanted);
		held = gf_iceberg_entry_stats(entry, transform->source);
		if (!gf_iceberg_stats_may_overlap(transform->source->kind, &held, &wanted))
			return false;
	}
	return true;
}
