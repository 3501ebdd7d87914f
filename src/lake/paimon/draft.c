/*
 * Writes the manifests, manifest lists and index manifest of a Paimon commit.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "format/avro.h"
#include "lake/paimon/avro_schema.h"
#include "lake/paimon/draft.h"
#include "lake/paimon/records.h"

#define DEFAULT_MANIFEST_BYTES ((int64) 8 * 1024 * 1024)
#define DEFAULT_FULL_MERGE_BYTES ((int64) 16 * 1024 * 1024)
#define DEFAULT_MERGE_COUNT 30

typedef struct RecordFile
{
	const char *path;
	GfAvroWriter *writer;
} RecordFile;

GfOutput *
gf_paimon_draft_output(GfPaimonDraft *draft, const char *path)
{
	gf_write_track_file(&draft->writer->spec, path);
	draft->paths = lappend(draft->paths, (void *) path);
	return gf_output_create(draft->table->lake->storage, path);
}

void
gf_paimon_draft_discard(GfPaimonDraft *draft)
{
	ListCell *cell;

	foreach (cell, draft->paths)
		gf_storage_delete(draft->table->lake->storage, lfirst(cell));
}

static RecordFile
open_records(GfPaimonDraft *draft, const char *prefix, const GfField *type)
{
	char *path = gf_paimon_path(draft->table, "manifest", gf_paimon_new_name(prefix));
	const char *codec = gf_paimon_option(draft->table->schema, "manifest.compression", "zstd");

	return (RecordFile){path, gf_avro_writer_create(gf_paimon_draft_output(draft, path), path,
	                                                gf_paimon_avro_schema(type), codec, NIL)};
}

static void
write_record(RecordFile file, const GfPaimonRecord *record)
{
	GfVector one = {record->vector->field, 1, .codes = &record->row, .dictionary = record->vector};

	CHECK_FOR_INTERRUPTS();
	gf_avro_write(file.writer, &one);
}

static GfFileRef
finish_records(RecordFile file)
{
	return (GfFileRef){file.path, gf_avro_writer_finish(file.writer)};
}

static int64
target_size(const GfPaimonDraft *draft)
{
	return gf_paimon_amount(draft->table->schema, "manifest.target-file-size",
	                        DEFAULT_MANIFEST_BYTES);
}

List *
gf_paimon_write_manifests(GfPaimonDraft *draft, List *entries)
{
	int64 target = target_size(draft);
	List *manifests = NIL;

	for (int next = 0; next < list_length(entries);)
	{
		RecordFile file = open_records(draft, "manifest-", gf_paimon_entry_type());
		List *written = NIL;

		do
		{
			written = lappend(written, list_nth(entries, next++));
			write_record(file, &((const GfPaimonEntry *) llast(written))->record);
		} while (next < list_length(entries) && gf_avro_writer_size(file.writer) < target);
		manifests = lappend(
			manifests, gf_paimon_describe_manifest(draft->table, finish_records(file), written));
	}
	return manifests;
}

static List *
merge(GfPaimonDraft *draft, List *manifests)
{
	if (list_length(manifests) < 2)
		return manifests;
	return gf_paimon_write_manifests(
		draft, gf_paimon_net_entries(gf_paimon_entries(draft->table, manifests)));
}

/* Only a merge of all is sure to bring each removal together with its addition. */
static bool
needs_full_merge(const GfPaimonDraft *draft, List *manifests)
{
	int64 target = target_size(draft);
	double untidy_bytes = 0;
	ListCell *cell;

	foreach (cell, manifests)
	{
		const GfPaimonManifest *manifest = lfirst(cell);

		if (manifest->removed > 0 || manifest->file.size < target / 2)
			untidy_bytes += (double) manifest->file.size;
	}
	return untidy_bytes >= (double) gf_paimon_amount(draft->table->schema,
	                                                 "manifest.full-compaction-threshold-size",
	                                                 DEFAULT_FULL_MERGE_BYTES);
}

/* Neighbours are merged once they fill a manifest, and the last ones once they are many. */
List *
gf_paimon_merged_manifests(GfPaimonDraft *draft)
{
	List *manifests = gf_paimon_manifests(draft->table, draft->base);
	int64 target = target_size(draft);
	List *merged = NIL;
	List *waiting = NIL;
	double bytes = 0;
	ListCell *cell;

	if (needs_full_merge(draft, manifests))
		return merge(draft, manifests);
	foreach (cell, manifests)
	{
		waiting = lappend(waiting, lfirst(cell));
		bytes += (double) ((const GfPaimonManifest *) lfirst(cell))->file.size;
		if (bytes >= (double) target)
		{
			merged = list_concat(merged, merge(draft, waiting));
			waiting = NIL;
			bytes = 0;
		}
	}
	if (list_length(waiting) >=
	    gf_paimon_amount(draft->table->schema, "manifest.merge-min-count", DEFAULT_MERGE_COUNT))
		waiting = merge(draft, waiting);
	return list_concat(merged, waiting);
}

GfFileRef
gf_paimon_write_manifest_list(GfPaimonDraft *draft, List *manifests)
{
	RecordFile file = open_records(draft, "manifest-list-", gf_paimon_manifest_type());
	ListCell *cell;

	foreach (cell, manifests)
		write_record(file, &((const GfPaimonManifest *) lfirst(cell))->record);
	return finish_records(file);
}

GfFileRef
gf_paimon_write_index_manifest(GfPaimonDraft *draft, List *indexes)
{
	RecordFile file = open_records(draft, "index-manifest-", gf_paimon_index_type());
	ListCell *cell;

	foreach (cell, indexes)
		write_record(file, &((const GfPaimonIndex *) lfirst(cell))->record);
	return finish_records(file);
}
