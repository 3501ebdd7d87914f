/*
 * A Gravitino catalog as one of Flink's own catalogs.
 */
#ifndef GF_FLINK_CATALOG_H
#define GF_FLINK_CATALOG_H

#include "source/catalog.h"

extern bool gf_catalog_is(const GfCatalog *catalog, const char *provider);

/* Whether its properties are enough for Flink. */
extern bool gf_flink_can_open_catalog(const GfCatalog *catalog);

/* The name that it must have in Flink. */
extern const char *gf_flink_catalog_name(const GfCatalog *catalog);

/* An object of strings, with the secrets. Raises if Flink cannot open the catalog. */
extern json_t *gf_flink_catalog_options(const GfCatalog *catalog);

extern char *gf_flink_create_catalog(const GfCatalog *catalog, json_t *options);

#endif
