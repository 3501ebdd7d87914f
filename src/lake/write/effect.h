/*
 * Notes down the rows that a statement takes out of a table.
 */
#ifndef GF_LAKE_WRITE_EFFECT_H
#define GF_LAKE_WRITE_EFFECT_H

#include "lake/write_format.h"

/* Records that rows were chosen from that state of the table. */
extern void gf_effect_read(GfChanges *effect, const GfLake *lake);

/* These copy what they need into the context of the spec's lake. */
extern void gf_effect_remove(GfChanges *effect, const GfWriteSpec *spec, const GfDataFile *file);

/* "rows" has a bit for each of the file's rows. */
extern void gf_effect_delete(GfChanges *effect, const GfWriteSpec *spec, const GfDataFile *file,
                             const uint8 *rows);

#endif
