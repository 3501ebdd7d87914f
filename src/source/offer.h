/*
 * What a source that reads files tells an engine that is to read the same table in its place.
 */
#ifndef GF_SOURCE_OFFER_H
#define GF_SOURCE_OFFER_H

#include "source/render.h"

struct GfOffer
{
	/* Whether the source itself can read the table's files. */
	bool (*decodes)(const GfTable *table, GfView view);

	/* Leaves a column opaque unless every engine reads it as the source does. */
	void (*describe)(const GfColumn *column, GfView view, GfSqlColumn *description);

	/* The table format's snapshot in a view; false if the table has had none. */
	bool (*snapshot)(const GfTable *table, GfView view, int64 *id);

	/* Of the files that a query's filters leave. Zero proves that no row passes. */
	double (*bytes_to_read)(const GfQuery *query, GfView view);

	/* Raises if the role may not read one of the table's files. */
	void (*check_rights)(const GfTable *table, GfView view);
};

#endif
