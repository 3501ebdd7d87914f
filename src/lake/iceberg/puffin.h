/*
 * Writes deletion vectors into a Puffin file (Puffin specification, "deletion-vector-v1").
 */
#ifndef GF_LAKE_ICEBERG_PUFFIN_H
#define GF_LAKE_ICEBERG_PUFFIN_H

#include "format/reader.h"

/* It goes with the memory context that it was created in. */
typedef struct GfPuffinWriter GfPuffinWriter;

extern GfPuffinWriter *gf_puffin_create(GfOutput *output);

/* Takes positions in rising order, and says where in the file they now are. */
extern GfRange gf_puffin_add_vector(GfPuffinWriter *writer, const char *data_path,
                                    const int64 *positions, int64 count);

/* Finishes the output too, and returns the file's size. */
extern int64 gf_puffin_finish(GfPuffinWriter *writer);

#endif
