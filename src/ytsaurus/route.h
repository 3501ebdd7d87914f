/*
 * Finds the remote table that a row is written to, which may be a partition yet to be created.
 */
#ifndef GF_YTSAURUS_ROUTE_H
#define GF_YTSAURUS_ROUTE_H

#include "ytsaurus/encode.h"
#include "ytsaurus/pending.h"
#include "ytsaurus/site.h"

typedef struct GfYtRoute
{
	GfYtPeriod period;
	GfYtTarget *target;
	const GfYtEncoder *encoder;
} GfYtRoute;

typedef struct GfYtRouter GfYtRouter;

/* Raises if the table cannot take the statement. */
extern GfYtRouter *gf_yt_router(const GfWriteRequest *request, GfYtPending *pending);

extern const GfYtRoute *gf_yt_route(GfYtRouter *router, GfRow row);

#endif
