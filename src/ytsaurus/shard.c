/*
 * An empty sorted table can only be split at given keys. With reshard_uniform they cut the whole
 * range of the first key column evenly; without it, they cut the rows about to be written evenly.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "lib/qunique.h"

#include "ytsaurus/shard.h"

#define DEFAULT_LAST_PARTITIONS 7
#define SAMPLE_SIZE 4096

/* A reservoir of the positions of a target's changes. */
typedef struct Sample
{
	bool wanted;
	int64 seen;
	int64 *positions;
} Sample;

static bool
is_sharded(const GfYtTarget *target)
{
	return gf_option(target->table->options, "reshard_strategy") != NULL &&
	       !gf_yt_option_is(target->table->options, "reshard_strategy", "none");
}

static bool
is_uniform(const GfYtTarget *target)
{
	return gf_option_bool(target->table->options, "reshard_uniform", false);
}

/* The mean of the latest partitions' tablets, or 0 if there is none. */
static int
mean_of_latest(const GfYtTarget *target)
{
	const GfYtTable *remote = gf_yt_table(target->table);
	const char *directory = remote->layout->path;
	List *children = gf_yt_take_children(gf_yt_ask_children(target->cluster, directory, true));
	List *partitions = gf_yt_layout_of_directory(directory, children, remote->scale)->nodes;
	int64 wanted = gf_option_int(target->table->options, "reshard_last_partitions_count",
	                             DEFAULT_LAST_PARTITIONS);
	int64 sum = 0;
	int count = 0;

	for (int i = list_length(partitions) - 1; i >= 0 && wanted > 0; i--, wanted--)
	{
		int tablets = ((const GfYtNode *) list_nth(partitions, i))->tablet_count;

		sum += tablets;
		count += tablets > 0;
	}
	return count > 0 ? (int) (sum / count) : 0;
}

static int
tablet_count_of(const GfYtTarget *target)
{
	List *options = target->table->options;
	int mean = gf_yt_option_is(options, "reshard_strategy", "last_partitions")
	               ? mean_of_latest(target)
	               : 0;

	return mean > 0 ? mean : (int) gf_option_int(options, "reshard_tablet_count", 1);
}

static void
offer(Sample *sample, int64 position)
{
	int64 place = sample->seen++;

	if (place >= SAMPLE_SIZE)
		place = (int64) pg_prng_uint64_range(&pg_global_prng_state, 0, place);
	else if ((place & (place - 1)) == 0)
	{
		size_t size = Max(1, 2 * place) * sizeof(int64);

		sample->positions = place > 0 ? repalloc(sample->positions, size) : palloc(size);
	}
	if (place < SAMPLE_SIZE)
		sample->positions[place] = position;
}

/* By target id. */
static Sample *
take_samples(GfYtPending *pending, List *targets)
{
	Sample *samples = palloc0(list_length(pending->targets) * sizeof(Sample));
	bool any = false;
	GfSpoolEntry entry;
	ListCell *cell;

	foreach (cell, targets)
	{
		const GfYtTarget *target = lfirst(cell);

		samples[target->id].wanted =
			is_sharded(target) && !is_uniform(target) && gf_yt_is_plain_key(target->node.schema, 0);
		any |= samples[target->id].wanted;
	}
	for (int64 next = pending->committed; any && gf_spool_read(pending->changes, &next, &entry);)
		if (samples[entry.target].wanted)
			offer(&samples[entry.target], entry.position);
	return samples;
}

/* In YTsaurus's order, for two scalars of one column. */
static int
compare_cells(const void *left, const void *right)
{
	GfYsonReader a = gf_yson_reader(*(const GfYsonText *) left, "a key");
	GfYsonReader b = gf_yson_reader(*(const GfYsonText *) right, "a key");

	if (gf_yson_next(&a) != gf_yson_next(&b))
		return (int) a.token - (int) b.token;
	if (a.token == GF_YSON_STRING)
	{
		int order = memcmp(a.string.bytes, b.string.bytes, Min(a.string.length, b.string.length));

		return order != 0 ? order : (int) a.string.length - (int) b.string.length;
	}
	if (a.token == GF_YSON_DOUBLE)
		return (a.real > b.real) - (a.real < b.real);
	if (a.token == GF_YSON_UINT64)
		return (a.natural > b.natural) - (a.natural < b.natural);
	return a.token == GF_YSON_INT64 ? (a.integer > b.integer) - (a.integer < b.integer) : 0;
}

/* Appends pivots after the first, and gives the number of tablets that they make. */
static int
append_quantiles(StringInfo pivots, GfSpool *changes, const GfYtTarget *target,
                 const Sample *sample, int tablets)
{
	GfYsonText *cells = palloc(SAMPLE_SIZE * sizeof(GfYsonText));
	size_t count = 0;
	GfSpoolEntry entry;

	for (int i = 0; i < Min(sample->seen, SAMPLE_SIZE); i++)
	{
		int64 position = sample->positions[i];

		if (!gf_spool_read(changes, &position, &entry) || !gf_yt_has_row(&entry))
			continue;

		GfYsonText cell = gf_yt_split(target->columns, gf_yt_row_of(&entry))[0];

		if (cell.length > 0)
			cells[count++] =
				(GfYsonText){memcpy(palloc(cell.length), cell.bytes, cell.length), cell.length};
	}
	qsort(cells, count, sizeof(GfYsonText), compare_cells);
	count = qunique(cells, count, sizeof(GfYsonText), compare_cells);
	tablets = Min(tablets, (int) count);
	for (int i = 1; i < tablets; i++)
		appendStringInfo(pivots, "[%s];", gf_yson_print(cells[i * count / tablets]));
	pfree(cells);
	return tablets;
}

static void
append_uniform(StringInfo pivots, const GfYtType *type, int tablets)
{
	int128 span = (int128) type->max - type->min + 1;

	tablets = (int) Min(tablets, span);
	for (int i = 1; i < tablets; i++)
	{
		int128 pivot = type->min + span * i / tablets;

		if (type->is_unsigned)
			appendStringInfo(pivots, "[" UINT64_FORMAT "u];", (uint64) pivot);
		else
			appendStringInfo(pivots, "[" INT64_FORMAT "];", (int64) pivot);
	}
}

/* Too few rows to go by fall back on even cuts where there are any, or else on the balancer. */
static char *
pivots_of(GfSpool *changes, const GfYtTarget *target, const Sample *sample, int tablets)
{
	const GfYtField *first = &target->node.schema->fields[0];
	bool is_integer = first->type->bits > 0;
	StringInfo pivots = makeStringInfo();
	int made = 0;

	if (is_uniform(target) && !is_integer)
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
		        errmsg("reshard_uniform needs an integer first key column, and \"%s\" is %s",
		               first->name, first->type->name),
		        errhint("Set reshard_uniform to false, or begin the key with a hash column."));
	if (gf_yt_is_scalar(first->type))
		made = append_quantiles(pivots, changes, target, sample, tablets);
	if (made < tablets && is_integer)
	{
		resetStringInfo(pivots);
		append_uniform(pivots, first->type, tablets);
	}
	return psprintf("[[];%s]", pivots->data);
}

List *
gf_yt_plan_shards(GfYtPending *pending, List *targets)
{
	const Sample *samples = take_samples(pending, targets);
	const GfTable *counted = NULL;
	int tablets = 0;
	List *plans = NIL;
	ListCell *cell;

	foreach (cell, targets)
	{
		const GfYtTarget *target = lfirst(cell);
		List *plan = NIL;

		if (is_sharded(target))
		{
			if (target->table != counted)
				tablets = tablet_count_of(target);
			counted = target->table;
			plan = target->node.form == GF_YT_ORDERED
			           ? gf_option_add(NIL, "tablet_count", psprintf("%d", tablets))
			           : gf_option_add(
							 NIL, "pivot_keys",
							 pivots_of(pending->changes, target, &samples[target->id], tablets));
			plan = gf_option_add(plan, "tablet_balancer_config",
			                     psprintf("{min_tablet_count=%d}", tablets));
		}
		plans = lappend(plans, plan);
	}
	return plans;
}
