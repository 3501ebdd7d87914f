/*
 * Paimon's types as Avro's.
 */
#ifndef GF_LAKE_PAIMON_AVRO_SCHEMA_H
#define GF_LAKE_PAIMON_AVRO_SCHEMA_H

#include "format/field.h"

/* The JSON of a record with the struct's fields. */
extern char *gf_paimon_avro_schema(const GfField *schema);

#endif
