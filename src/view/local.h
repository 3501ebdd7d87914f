/*
 * The PostgreSQL views that stand for remote ones.
 *
 * A view has no options, so its mark is the alias of its one subquery: a dump keeps that, and a
 * view that a user redefines loses it. The mark holds hashes of the remote schema, the remote name,
 * the types that the view reads and gives, and its text.
 */
#ifndef GF_VIEW_LOCAL_H
#define GF_VIEW_LOCAL_H

#include "view/translate.h"

/* How much of a mark covers each, with those before it. */
#define GF_MARK_SCHEMA (sizeof("imported_") - 1 + 12)
#define GF_MARK_NAME (GF_MARK_SCHEMA + 12)
#define GF_MARK_TYPES (GF_MARK_NAME + 12)

typedef struct GfLocalView
{
	Oid relid;
	const char *mark;
} GfLocalView;

/* The start of the marks of a remote schema's views or, given a name, of one of them. */
extern char *gf_view_mark_prefix(const GfServer *server, const char *catalog, const char *schema,
                                 const char *name);
extern char *gf_view_mark(const GfServer *server, const GfImportTable *view);

/* A List of GfLocalView, newest first: those of a local schema, then the role's own if "anywhere".
 */
extern List *gf_view_find_marked(const char *prefix, Oid namespace, bool anywhere);

/* Raises unless PostgreSQL accepts a numbered query. It reads no table. */
extern void gf_view_check(const GfViewQuery *query);

/* Returns why it could not, or NULL. */
extern const char *gf_view_create(const GfServer *server, const GfImportTable *view,
                                  const char *schema, const char *name, bool replace);

/* Runs "work" in the caller's memory context. Returns what is wrong with the view, or NULL. */
extern const char *gf_view_attempt(void (*work)(void *), void *argument);

#endif
