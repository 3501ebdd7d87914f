/*
 * The source for Gravitino's JDBC catalogs: jdbc-postgresql, jdbc-mysql, jdbc-oracle and
 * jdbc-sqlserver.
 */
#ifndef GF_DATABASE_DATABASE_H
#define GF_DATABASE_DATABASE_H

#include "source/catalog.h"

extern const GfProvider gf_database_provider;

#endif
