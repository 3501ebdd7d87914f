/*
 * IMPORT FOREIGN SCHEMA of a Cypress directory.
 */
#ifndef GF_YTSAURUS_IMPORT_H
#define GF_YTSAURUS_IMPORT_H

#include "source/wrapper.h"

/* For the GfWrapper members of these names. */
extern List *gf_yt_list_catalogs(GfServer *server);
extern List *gf_yt_list_schemas(GfServer *server, const char *root);
extern List *gf_yt_list_tables(GfImport *import);
extern void gf_yt_describe_tables(GfImport *import, List *tables);

#endif
