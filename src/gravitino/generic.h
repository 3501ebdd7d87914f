/*
 * Generic Flink tables: definitions that a Hive catalog keeps as flink.* properties of a table
 * without columns. Here such a table is an object with these members:
 *
 *	columns        as Gravitino's, each with what was stored about it under "stored"
 *	primaryKey     column names, and primaryKeyName
 *	partitionKeys  column names
 *	comment
 *	properties     the connector's options, which may hold passwords, and any watermark
 */
#ifndef GF_GRAVITINO_GENERIC_H
#define GF_GRAVITINO_GENERIC_H

#include "source/catalog.h"

/* The generic table in a Hive table's properties, or NULL if that is a native one. */
extern json_t *gf_generic_from_properties(json_t *properties);

/* The same for a table as Gravitino loads it from any catalog. */
extern json_t *gf_generic_of(const GfCatalog *catalog, const json_t *description);

/* The properties from which Flink would load it. */
extern json_t *gf_generic_to_properties(const json_t *table);

/* Turns updates of its columns, comment and options into those of its stored properties. */
extern json_t *gf_generic_updates(json_t *table, json_t *stored, const json_t *updates);

/* Resolves a foreign table to the source that the connector names. In generic_source.c. */
extern void gf_generic_open(GfTable *table, const GfCatalogTable *named, json_t *generic);

#endif
