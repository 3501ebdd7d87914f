/*
 * Writes the next metadata file, for the backends that only point to one.
 */
#ifndef GF_LAKE_ICEBERG_METADATA_WRITE_H
#define GF_LAKE_ICEBERG_METADATA_WRITE_H

#include "lake/iceberg/write.h"

/* The draft's base, with its snapshot as the current one. Returns the file's path. */
extern const char *gf_iceberg_write_metadata(GfIcebergDraft *draft);

/* Once that file is current: deletes those that fell out of its log, if the table asks for that. */
extern void gf_iceberg_delete_old_metadata(const GfIcebergDraft *draft);

#endif
