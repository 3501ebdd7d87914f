/*
 * The hive backend: a parameter of the metastore's table names its metadata file.
 */
#include "postgres.h"

#include "lake/hive/metastore.h"
#include "lake/iceberg/catalog.h"
#include "source/option.h"

static GfMetastore *
open_metastore(const GfLake *lake)
{
	const char *uris = gf_iceberg_catalog_property(gf_lake_catalog(lake), "uri");

	return gf_metastore_open(lake, uris != NULL ? uris : "");
}

static const char *
metadata_path(const GfLake *lake, const GfHiveTable *table)
{
	const char *path = gf_option(table->parameters, "metadata_location");

	if (path == NULL)
		gf_iceberg_raise_missing(lake, "The metastore's table of that name is not Iceberg's.");
	return path;
}

static const GfIcebergMetadata *
load(GfLake *lake, bool history)
{
	return gf_iceberg_metadata_read(lake,
	                                metadata_path(lake, gf_metastore_table(open_metastore(lake))));
}

const GfIcebergBackend gf_iceberg_hive_backend = {load};
