/*
 * Sorts rows by destination and key in bounded memory.
 */
#ifndef GF_LAKE_WRITE_SORTER_H
#define GF_LAKE_WRITE_SORTER_H

#include "lake/table_format.h"

typedef struct GfSorter GfSorter;

/*
 * "keys" is an integer List of indexes among the fields. With keys, the last field is a boolean,
 * and rows for which it is true go before those that they tie with. Otherwise ties keep their
 * order.
 */
extern GfSorter *gf_sorter_create(List *fields, List *keys);

extern void gf_sorter_add(GfSorter *sorter, uint32 group, const GfBatch *batch, int32 row);

/* The next group's rows; NULL after the last, which also frees the sorter's temporary files. */
extern GfStream *gf_sorter_next_group(GfSorter *sorter, uint32 *group);

#endif
