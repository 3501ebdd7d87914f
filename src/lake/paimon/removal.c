/*
 * Which of a Paimon table's files a transaction removes.
 */
#include "postgres.h"

#include "lake/paimon/removal.h"

GfPaimonRemoval
gf_paimon_removal(GfPaimon *table, const GfChanges *changes)
{
	GfPaimonRemoval removal = {changes->truncated, NULL, gf_byte_map_create(CurrentMemoryContext)};
	ListCell *cell;

	foreach (cell, changes->replaced)
	{
		const GfScalar *row = &((const GfPaimonBucket *) lfirst(cell))->partition->row;

		removal.partitions = bms_add_member(removal.partitions,
		                                    gf_paimon_partition(table, row, table->folder)->number);
	}
	foreach (cell, changes->removed)
	{
		const char *name = gf_paimon_name_in(((const GfDataFile *) lfirst(cell))->path);

		*gf_byte_map_enter(removal.files, name, strlen(name)) = lfirst(cell);
	}
	return removal;
}
