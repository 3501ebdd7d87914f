/*
 * Picks rows out of the pages of a flat Parquet column.
 */
#ifndef GF_FORMAT_ARROW_PAGES_H
#define GF_FORMAT_ARROW_PAGES_H

#include "format/arrow/file.h"

typedef struct GfPages GfPages;

/* For the group that has been begun. It goes with the current memory context. */
extern GfPages *gf_pages_open(GfArrowReader *reader, int leaf, const GfLayout *layout);

/* As GfReaderMethods.read. */
extern const GfVector *gf_pages_read(GfPages *pages, GfSelection selection);

#endif
