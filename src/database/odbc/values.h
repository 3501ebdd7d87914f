/*
 * Jobs for an ODBC session from requests, and Datums from its cells.
 */
#ifndef GF_DATABASE_ODBC_VALUES_H
#define GF_DATABASE_ODBC_VALUES_H

#include "database/odbc/session.h"

extern GfOdbcJob *gf_odbc_job(GfOdbcAction action, const char *text, List *parameters);
extern bool gf_odbc_choose_decoder(GfDecoder *decoder);

#endif
