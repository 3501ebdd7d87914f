/*
 * Hive's spelling of types, such as map<string,array<decimal(12,2)>>.
 */
#ifndef GF_LAKE_HIVE_TYPES_H
#define GF_LAKE_HIVE_TYPES_H

#include "format/field.h"

/* A type that we do not read, or that makes no sense, gives a field of kind unsupported. */
extern GfField *gf_hive_field(int id, const char *name, const char *type);

#endif
