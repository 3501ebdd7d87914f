/*
 * The SQL of each database. A session must be set up as its dialect's file says.
 */
#ifndef GF_DATABASE_DIALECTS_H
#define GF_DATABASE_DIALECTS_H

#include "source/render.h"

extern const GfDialect gf_dialect_postgresql;
extern const GfDialect gf_dialect_mysql; /* MariaDB's too */
extern const GfDialect gf_dialect_oracle;
extern const GfDialect gf_dialect_sqlserver;

/* The greatest integer. Adding to it raises the error for a zero date, whose message quotes it. */
#define GF_MYSQL_DATE_CHECK "18446744073709551615"

#endif
