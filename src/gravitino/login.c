/*
 * How a role logs in to Gravitino. Nothing is taken from the server's environment.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "gravitino/login.h"
#include "io/http.h"
#include "source/option.h"

const char *const gf_login_methods[] = {"simple", NULL};

/* A Basic header is split at its first colon, so "ann:x" would log in as ann. */
static void
check_user(const char *user)
{
	if (user[0] == '\0' || strchr(user, ':') != NULL)
		gf_option_refuse("user", user,
		                 "A user mapping must name a Gravitino user, without a colon.");
}

void
gf_login_validate(List *mapping)
{
	const char *user = gf_option(mapping, "user");

	if (user != NULL)
		check_user(user);
	if (gf_option(mapping, "token") != NULL)
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
		        errmsg("option \"token\" does not apply to gravitino_fdw"),
		        errhint("Simple authentication takes only the option \"user\"."));
}

const char *
gf_login_user(const GfServer *server)
{
	const char *user = gf_option(server->mapping, "user");

	return user != NULL ? user : GetUserNameFromId(server->user_id, false);
}

static char *
basic_authorization(const char *user, const char *password)
{
	char *pair = psprintf("%s:%s", user, password);
	const char *utf8 = pg_server_to_any(pair, (int) strlen(pair), PG_UTF8);
	Datum encoded = DirectFunctionCall2(binary_encode, CStringGetTextDatum(utf8),
	                                    CStringGetTextDatum("base64"));
	Datum one_line =
		DirectFunctionCall3(translate, encoded, CStringGetTextDatum("\n"), CStringGetTextDatum(""));

	check_user(user);
	return psprintf("Basic %s", TextDatumGetCString(one_line));
}

List *
gf_login_headers(const GfServer *server)
{
	/* Simple authentication checks no password. */
	return gf_http_add_header(NIL, "Authorization",
	                          basic_authorization(gf_login_user(server), "dummy"));
}
