/*
 * Turns sorted rows into those of a primary key table's file.
 */
#ifndef GF_LAKE_PAIMON_ARRANGE_H
#define GF_LAKE_PAIMON_ARRANGE_H

#include "lake/paimon/writer.h"

/* As GfWriteFormat.arrange. */
extern GfStream *gf_paimon_arrange(GfWriteSpec *spec, const GfDestination *destination,
                                   GfStream *sorted);

/* The file's columns from the table's and the rows' kinds, in the current memory context. */
extern const GfVector **gf_paimon_file_columns(const GfPaimonSchema *schema,
                                               const GfVector **values, const GfVector *kinds,
                                               int64 sequence);

#endif
