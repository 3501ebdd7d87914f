/*
 * Statements on the database behind a lake catalog's jdbc backend, which its property "uri" names.
 * Each commits at once, on a connection that takes no part in the user's transaction.
 *
 * A "?" in the SQL stands for the next of "parameters". Those, like results, are UTF-8 strings.
 */
#ifndef GF_DATABASE_ASIDE_H
#define GF_DATABASE_ASIDE_H

#include "source/catalog.h"

typedef struct GfAside
{
	const GfServer *server;
	const GfCatalogTable *named;
	const char *sql;
	List *parameters;

	/* Optional, of a change: is true from when it is sent, unless it is then known to have failed.
	 */
	bool *in_doubt;
} GfAside;

typedef struct GfAsideChange
{
	int64 rows;
	bool duplicate;      /* it broke a unique key, and changed nothing */
	const char *unknown; /* if no reply came: why, fit to be shown */
} GfAsideChange;

/* The first column, which must be text, of each row. A NULL stays NULL. */
extern List *gf_aside_select(GfAside statement);

/* Raises only if the statement certainly had no effect, or for an interrupt. */
extern GfAsideChange gf_aside_change(GfAside statement);

#endif
