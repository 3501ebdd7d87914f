/*
 * Reads Iceberg's and Paimon's deletion vectors.
 */
#ifndef GF_LAKE_DELETION_VECTOR_H
#define GF_LAKE_DELETION_VECTOR_H

#include "lake/table_format.h"

/* It may raise. */
typedef void (*GfPositionVisitor)(uint64 position, void *argument);

extern void gf_deletion_vector_read(GfReading *reading, const GfDeleteFile *vector,
                                    GfPositionVisitor visit, void *argument);

#endif
