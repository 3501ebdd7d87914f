/*
 * Converts between a column's declared type and the one that its source delivers. A value that
 * would not come through unchanged is an error.
 */
#ifndef GF_FDW_COERCE_H
#define GF_FDW_COERCE_H

typedef struct GfCoercion GfCoercion;

/* NULL if the values need no conversion. */
extern GfCoercion *gf_coercion(Oid from, int32 from_typmod, Oid to, int32 to_typmod);

/* The value is not NULL. The result is in the current memory context. */
extern Datum gf_coerce(GfCoercion *coercion, Datum value);

#endif
