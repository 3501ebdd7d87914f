/*
 * Resolves the tables of a JDBC catalog to the database that holds them.
 */
#include "postgres.h"

#include "database/database.h"

static void
open_table(GfTable *table, const GfCatalogTable *named)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot read the tables of catalog \"%s\" yet", named->catalog_name));
}

const GfProvider gf_database_provider = {.open_table = open_table};
