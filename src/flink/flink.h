/*
 * Flink as a source: for queries that are offloaded to it, and for what only it can read.
 */
#ifndef GF_FLINK_FLINK_H
#define GF_FLINK_FLINK_H

#include "source/catalog.h"

typedef enum GfOffloadMode
{
	GF_OFFLOAD_AUTO,
	GF_OFFLOAD_ON,
	GF_OFFLOAD_OFF
} GfOffloadMode;

extern int gf_flink_offload; /* the setting: a GfOffloadMode */

extern void gf_flink_init(void);

extern bool gf_flink_has_gateway(const GfServer *server);

/*
 * How many tasks of a job run at once, as the server's option or else the gateway says. It is 0 if
 * the gateway does not answer, which is found out once for each statement.
 */
extern int gf_flink_slots(const GfServer *server);

/* Makes Flink the offload source of a table that its own source has opened, if it can be. */
extern void gf_flink_attach(GfTable *table, const GfCatalogTable *named);

/* Make Flink a table's own source. "catalogs" holds the names of those that a view may use. */
extern void gf_flink_open_table(GfTable *table, const GfCatalogTable *named);
extern void gf_flink_open_view(GfTable *table, const GfCatalogTable *named, const char *sql,
                               List *catalogs);

#endif
