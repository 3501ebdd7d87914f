/*
 * SQL functions that options name, in place of the Flink connector's Java plug-ins.
 *
 * A name without a schema is in "public": the search path belongs to whoever queries.
 */
#ifndef GF_YTSAURUS_FUNCTION_H
#define GF_YTSAURUS_FUNCTION_H

/* Such a function returns text, and may leave out its one argument. */
typedef struct GfYtHook
{
	const char *option;
	Oid argument;
	const char *hint;
} GfYtHook;

extern const GfYtHook gf_yt_token_function;
extern const GfYtHook gf_yt_pick_function;

/* Raises unless there is such a function. A restore, which may create it later, is let through. */
extern void gf_yt_function_check(const GfYtHook *hook, const char *name);

/* Runs it with that role's rights alone. NULL if it returns NULL. */
extern char *gf_yt_function_call(const GfYtHook *hook, const char *name, Oid role, Datum argument);

#endif
