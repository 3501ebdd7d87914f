/*
 * Gives MySQL the conflict that REPEATABLE READ promises.
 *
 * InnoDB locks and changes a row as it is now, not as the snapshot shows it, so a value computed
 * from an earlier read could overwrite another's update. The rows are therefore read both ways.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "miscadmin.h"

#include "database/source.h"
#include "database/stream.h"

/* Of the rows in any order. */
static uint64
checksum(GfConnection *connection, const GfQuery *query, const GfKeys *keys)
{
	GfRequest request = {
		.statement = gf_render(connection->product->dialect, query, &(GfAdditions){.keys = keys}),
		.reusable = true};
	GfStream *stream = gf_stream_open(
		connection, &request, (GfOwed){.purpose = GF_FOR_READING, .table = gf_query_table(query)});
	const GfCell *cells;
	uint64 sum = 0;

	(void) gf_stream_decoders(stream, query->outputs);
	while ((cells = gf_stream_next(stream)) != NULL)
	{
		uint64 hash = 1;

		for (int i = 0; i < list_length(query->outputs); i++)
			hash = cells[i].data == NULL
			           ? hash_combine64(hash, 1)
			           : hash_bytes_extended((const uint8 *) cells[i].data, cells[i].length, hash);
		sum += hash;
		CHECK_FOR_INTERRUPTS();
	}
	return sum;
}

void
gf_database_check_conflict(GfConnection *connection, const GfQuery *query, const GfKeys *keys)
{
	GfTable *table = gf_query_table(query);
	GfQuery reading = *query;
	uint64 in_snapshot;

	if (!connection->product->locks_latest_rows || !IsolationUsesXactSnapshot() ||
	    !connection->observed)
		return;
	if (query->command != GF_SELECT)
	{
		reading.command = GF_SELECT;
		reading.assigned = reading.outputs = NIL;
		for (int i = 0; i < table->column_count; i++)
			if (OidIsValid(table->columns[i].type))
				reading.outputs =
					lappend(reading.outputs, gf_expr_column(query->from->id, &table->columns[i]));
	}
	reading.for_update = false;
	in_snapshot = checksum(connection, &reading, keys);
	reading.for_update = connection->locked = true;
	if (checksum(connection, &reading, keys) != in_snapshot)
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access to foreign table \"%s\" due to concurrent update",
			       table->name));
}
