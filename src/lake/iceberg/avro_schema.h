/*
 * Iceberg's types as Avro's (specification, appendix A).
 */
#ifndef GF_LAKE_ICEBERG_AVRO_SCHEMA_H
#define GF_LAKE_ICEBERG_AVRO_SCHEMA_H

#include "format/field.h"

/* The JSON of a record with the struct's name and fields. */
extern char *gf_iceberg_avro_schema(const GfField *schema);

#endif
