/*
 * What Flink needs from Gravitino.
 */
#ifndef GF_GRAVITINO_FLINK_H
#define GF_GRAVITINO_FLINK_H

#include "source/catalog.h"

/* Opens a foreign table that stands for a view, which "named" describes. */
extern void gf_open_flink_view(GfTable *table, const GfCatalogTable *named);

#endif
