/*
 * IMPORT FOREIGN SCHEMA.
 */
#ifndef GF_FDW_IMPORT_H
#define GF_FDW_IMPORT_H

#include "foreign/fdwapi.h"

extern List *gf_import_foreign_schema(ImportForeignSchemaStmt *statement, Oid server_id);

#endif
