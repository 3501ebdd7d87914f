/*
 * Finds and calls the SQL functions that options name.
 */
#include "postgres.h"

#include "catalog/pg_collation_d.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type_d.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parse_func.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "source/option.h"
#include "ytsaurus/function.h"

const GfYtHook gf_yt_token_function = {
	"credentials_source", TEXTOID,
	"Give options, env, or a function schema.name(server text) that returns the token as text."};

const GfYtHook gf_yt_pick_function = {
	"cluster_pick_strategy", TEXTARRAYOID,
	"Give firstAvailable, or a function schema.name(servers text[]) that returns one as text."};

static Oid
find_function(const GfYtHook *hook, const char *name)
{
	List *parts;

	if (!SplitIdentifierString(pstrdup(name), '.', &parts) || parts == NIL ||
	    list_length(parts) > 2)
		gf_option_refuse(hook->option, name, hook->hint);

	char *schema = list_length(parts) == 2 ? linitial(parts) : "public";
	List *qualified = list_make2(makeString(schema), makeString(llast(parts)));
	Oid function = LookupFuncName(qualified, 1, &hook->argument, true);

	if (!OidIsValid(function))
		function = LookupFuncName(qualified, 0, NULL, true);
	if (!OidIsValid(function) || strncmp(schema, "pg_temp", strlen("pg_temp")) == 0 ||
	    get_func_rettype(function) != TEXTOID || get_func_retset(function) ||
	    get_func_prokind(function) != PROKIND_FUNCTION)
		gf_option_refuse(hook->option, name, hook->hint);
	return function;
}

void
gf_yt_function_check(const GfYtHook *hook, const char *name)
{
	if (check_function_bodies)
		find_function(hook, name);
}

/* The executor checks the EXECUTE privilege. */
static char *
evaluate(const GfYtHook *hook, Oid function, Datum argument)
{
	Const *value = makeConst(hook->argument, -1, DEFAULT_COLLATION_OID, -1, argument, false, false);
	FuncExpr *call =
		makeFuncExpr(function, TEXTOID, get_func_nargs(function) == 1 ? list_make1(value) : NIL,
		             DEFAULT_COLLATION_OID, DEFAULT_COLLATION_OID, COERCE_EXPLICIT_CALL);
	EState *estate = CreateExecutorState();
	bool isnull;
	Datum result = ExecEvalExprSwitchContext(ExecPrepareExpr((Expr *) call, estate),
	                                         GetPerTupleExprContext(estate), &isnull);
	char *answer = isnull ? NULL : TextDatumGetCString(result);

	FreeExecutorState(estate);
	return answer;
}

/* After an error, the abort restores the role and the settings. */
char *
gf_yt_function_call(const GfYtHook *hook, const char *name, Oid role, Datum argument)
{
	Oid caller;
	int security;

	GetUserIdAndSecContext(&caller, &security);
	SetUserIdAndSecContext(role,
	                       security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);

	int level = NewGUCNestLevel();

	set_config_option("search_path", "pg_catalog, public, pg_temp", PGC_USERSET, PGC_S_SESSION,
	                  GUC_ACTION_SAVE, true, 0, false);

	char *result = evaluate(hook, find_function(hook, name), argument);

	AtEOXact_GUC(false, level);
	SetUserIdAndSecContext(caller, security);
	return result;
}
