/*
 * A foreign table whose rows lie in a lake: its columns, and its state under one snapshot.
 */
#ifndef GF_LAKE_TABLE_H
#define GF_LAKE_TABLE_H

#include "lake/table_format.h"
#include "source/source.h"

extern const GfSource gf_lake_source;

extern const GfTableFormat *gf_lake_format(const GfTable *table);

/* The table as the view sees it. It is loaded on first use, and lasts as long as the view. */
extern GfLake *gf_lake_pin(const GfTable *table, GfView view);

/* A column's field. Raises if the lake's schema no longer fits what is known of the column. */
extern const GfField *gf_lake_field(const GfLake *lake, const GfColumn *column);

#endif
