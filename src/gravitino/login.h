/*
 * How a role logs in to Gravitino.
 */
#ifndef GF_GRAVITINO_LOGIN_H
#define GF_GRAVITINO_LOGIN_H

#include "source/table.h"

/* The values of the option auth_type. */
extern const char *const gf_login_methods[];

/* Checks the options of a user mapping. */
extern void gf_login_validate(List *mapping);

/* The name under which Gravitino knows the role. */
extern const char *gf_login_user(const GfServer *server);

/* The headers for one request. */
extern List *gf_login_headers(const GfServer *server);

#endif
