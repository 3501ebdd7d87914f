/*
 * A Hive table's partitions. Their names, which are cheap to get, hold their values; the location
 * and format are fetched only for those that pruning leaves.
 */
#include "postgres.h"

#include "format/text/scalar.h"
#include "lake/hive/hive.h"

#define DEFAULT_PARTITION "__HIVE_DEFAULT_PARTITION__"

static char *
unescape(const char *text, size_t length)
{
	char *plain = palloc(length + 1);
	size_t size = 0;

	for (size_t i = 0; i < length; i++)
	{
		if (text[i] == '%' && i + 2 < length && isxdigit((uint8) text[i + 1]) &&
		    isxdigit((uint8) text[i + 2]))
		{
			char digits[] = {text[i + 1], text[i + 2], '\0'};

			plain[size++] = (char) strtol(digits, NULL, 16);
			i += 2;
		}
		else
			plain[size++] = text[i];
	}
	plain[size] = '\0';
	return plain;
}

static List *
texts_in_name(const char *name)
{
	List *texts = NIL;

	for (const char *value; (value = strchr(name, '=')) != NULL; name = value + strcspn(value, "/"))
		texts = lappend(texts, unescape(value + 1, strcspn(value + 1, "/")));
	return texts;
}

static int
compare_directories(const void *left, const void *right)
{
	const GfHiveDirectory *a = lfirst((const ListCell *) left);
	const GfHiveDirectory *b = lfirst((const ListCell *) right);
	int order = list_length(a->texts) - list_length(b->texts);

	for (int i = 0; order == 0 && i < list_length(a->texts); i++)
		order = strcmp(list_nth(a->texts, i), list_nth(b->texts, i));
	return order;
}

static GfHiveDirectory *
directory_of_name(const GfLake *lake, const char *name, const char *null_text)
{
	const GfHive *hive = lake->state;
	GfHiveDirectory *directory = palloc0(sizeof(GfHiveDirectory));
	ListCell *key;
	ListCell *text;

	directory->name = name;
	directory->texts = texts_in_name(name);
	if (list_length(directory->texts) != list_length(hive->keys))
		gf_hive_refuse(lake, psprintf("Its partition %s does not match its keys.", name));

	forboth (key, hive->keys, text, directory->texts)
	{
		GfConstant *constant = palloc0(sizeof(GfConstant));

		/* To Hive, a value that is not of the key's type is NULL too. */
		constant->field = lfirst(key);
		if (strcmp(lfirst(text), null_text) == 0 ||
		    !gf_text_scalar(constant->field, lfirst(text), strlen(lfirst(text)), &constant->value))
			constant->value.isnull = true;
		directory->constants = lappend(directory->constants, constant);
	}
	return directory;
}

static List *
read_directories(const GfLake *lake)
{
	const GfHive *hive = lake->state;
	const char *null_text = gf_storage_setting(lake->storage, "hive.exec.default.partition.name");
	List *directories = NIL;
	ListCell *cell;

	if (hive->keys == NIL)
	{
		GfHiveDirectory *whole = palloc0(sizeof(GfHiveDirectory));

		whole->storage = &hive->table->storage;
		return list_make1(whole);
	}
	foreach (cell, gf_metastore_partition_names(hive->metastore))
		directories =
			lappend(directories, directory_of_name(lake, lfirst(cell),
			                                       null_text ? null_text : DEFAULT_PARTITION));
	if (directories != NIL)
		qsort(directories->elements, directories->length, sizeof(ListCell), compare_directories);
	return directories;
}

List *
gf_hive_directories(GfLake *lake)
{
	GfHive *hive = lake->state;
	MemoryContext caller = MemoryContextSwitchTo(lake->context);

	if (!hive->has_directories)
		hive->directories = read_directories(lake);
	hive->has_directories = true;
	MemoryContextSwitchTo(caller);
	return hive->directories;
}

void
gf_hive_fetch_storage(GfLake *lake, List *directories)
{
	const GfHive *hive = lake->state;
	List *names = NIL;
	MemoryContext caller;
	ListCell *cell;

	foreach (cell, directories)
		if (((GfHiveDirectory *) lfirst(cell))->storage == NULL)
			names = lappend(names, unconstify(char *, ((GfHiveDirectory *) lfirst(cell))->name));

	caller = MemoryContextSwitchTo(lake->context);
	foreach (cell, gf_metastore_partitions(hive->metastore, names))
	{
		const GfHivePartition *partition = lfirst(cell);
		GfHiveDirectory sought = {.texts = partition->values};
		const ListCell *found =
			bsearch(&(ListCell){.ptr_value = &sought}, hive->directories->elements,
			        hive->directories->length, sizeof(ListCell), compare_directories);

		if (found == NULL)
			gf_hive_refuse(lake,
			               psprintf("The values of its partition at %s are in no partition's name.",
			                        partition->storage.location));
		else
			((GfHiveDirectory *) lfirst(found))->storage = &partition->storage;
	}
	MemoryContextSwitchTo(caller);
}
