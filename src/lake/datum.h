/*
 * The lake's types and values as PostgreSQL's.
 */
#ifndef GF_LAKE_DATUM_H
#define GF_LAKE_DATUM_H

#include "format/vector.h"

/*
 * The type in which a field's values are delivered to a column declared with that type and
 * modifier. InvalidOid if the field or a part of it cannot be read, and then *typmod is not set.
 */
extern Oid gf_delivered_type(const GfField *field, Oid declared, int32 declared_typmod,
                             int32 *typmod);

/* The first part of a field that cannot be read, or NULL. */
extern const GfField *gf_unsupported_part(const GfField *field);

/* Converts a row that is not NULL, in the current memory context. */
typedef Datum (*GfConverter)(const GfVector *vector, int32 row);

extern GfConverter gf_converter(const GfField *field, Oid delivered);

#endif
