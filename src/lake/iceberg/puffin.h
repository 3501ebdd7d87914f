/*
 * Writes a deletion vector as a Puffin file (Puffin specification, "deletion-vector-v1").
 */
#ifndef GF_LAKE_ICEBERG_PUFFIN_H
#define GF_LAKE_ICEBERG_PUFFIN_H

#include "format/reader.h"

/*
 * Makes the output a file of one vector, from positions in rising order, and finishes it. Returns
 * the file's size, and sets where in it the vector is.
 *
 * A file could hold several, but Iceberg 1.11's expiry of snapshots deletes it as soon as one of
 * them has been replaced.
 */
extern int64 gf_puffin_write(GfOutput *output, const char *data_path, const int64 *positions,
                             int64 count, GfRange *blob);

#endif
