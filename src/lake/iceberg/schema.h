/*
 * Iceberg's schemas and name mappings, read from their JSON (specification, appendix C).
 */
#ifndef GF_LAKE_ICEBERG_SCHEMA_H
#define GF_LAKE_ICEBERG_SCHEMA_H

#include "format/reader.h"

/* The results point into the JSON. "path" names its file, for errors. */
extern const GfField *gf_iceberg_schema_parse(const json_t *schema, const char *path);
extern const GfField *gf_iceberg_name_mapping_parse(const json_t *mapping, const char *path);

/* The field with that id, among the columns and within structs; or NULL. */
extern const GfField *gf_iceberg_find_field(const GfField *parent, int id);

/* The children that are or hold a field with one of these ids, cut down to those fields. */
extern List *gf_iceberg_select_fields(const GfField *parent, List *ids);

#endif
