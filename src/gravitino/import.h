/*
 * Lists and describes the tables of a Gravitino schema for IMPORT FOREIGN SCHEMA.
 */
#ifndef GF_GRAVITINO_IMPORT_H
#define GF_GRAVITINO_IMPORT_H

#include "source/wrapper.h"

extern List *gf_gravitino_list_catalogs(GfServer *server);
extern List *gf_gravitino_list_schemas(GfServer *server, const char *catalog);
extern List *gf_gravitino_list_tables(GfImport *import);
extern void gf_gravitino_describe_tables(GfImport *import, List *tables);

#endif
