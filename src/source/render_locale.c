/*
 * Whether a remote PostgreSQL's collation is a local one. Names prove nothing: it takes the same
 * locale from the same version of the C library. Other providers are never taken for the same.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/pg_locale.h"
#include "utils/syscache.h"

#include "source/render_internal.h"

/* A catalog that describes locales. */
typedef struct LocaleCatalog
{
	int cache;
	AttrNumber provider;
	AttrNumber collate;
	AttrNumber ctype;
} LocaleCatalog;

static const LocaleCatalog databases = {DATABASEOID, Anum_pg_database_datlocprovider,
                                        Anum_pg_database_datcollate, Anum_pg_database_datctype};
static const LocaleCatalog collations = {COLLOID, Anum_pg_collation_collprovider,
                                         Anum_pg_collation_collcollate,
                                         Anum_pg_collation_collctype};

static char *
describe_libc_locale(const char *collate, const char *ctype)
{
	const char *version = get_collation_actual_version(COLLPROVIDER_LIBC, collate);
	bool built_in = strcmp(collate, "POSIX") == 0 || (collate[0] == 'C' && strchr(".", collate[1]));

	if (!version && !built_in)
		return NULL;
	return psprintf("c:%s:%s", strcmp(collate, ctype) ? psprintf("%s/%s", collate, ctype) : collate,
	                version ? version : "");
}

/* As GfSqlColumn.collation does; NULL if it cannot be compared with a remote's. */
static char *
describe_collation(Oid collation)
{
	bool is_default = collation == DEFAULT_COLLATION_OID;
	const LocaleCatalog *catalog = is_default ? &databases : &collations;
	HeapTuple row =
		SearchSysCache1(catalog->cache, ObjectIdGetDatum(is_default ? MyDatabaseId : collation));
	char *description = NULL;
	bool isnull;

	if (!HeapTupleIsValid(row))
		return NULL;
	if (DatumGetChar(SysCacheGetAttr(catalog->cache, row, catalog->provider, &isnull)) ==
	    COLLPROVIDER_LIBC)
		description = describe_libc_locale(
			TextDatumGetCString(SysCacheGetAttr(catalog->cache, row, catalog->collate, &isnull)),
			TextDatumGetCString(SysCacheGetAttr(catalog->cache, row, catalog->ctype, &isnull)));
	ReleaseSysCache(row);
	return description;
}

bool
gf_same_locale(Oid collation, const GfSqlColumn *column)
{
	const char *local = GetDatabaseEncoding() == PG_UTF8 ? describe_collation(collation) : NULL;

	return local && column->collation && strcmp(local, column->collation) == 0;
}

bool
gf_sorts_alike(Oid collation, const GfSqlColumn *column)
{
	return gf_same_locale(collation, column) ||
	       (column->collation && strncmp(column->collation, "c:C", 3) == 0 &&
	        strspn(column->collation + 3, ":/") > 0 && gf_collation_is_bytewise(collation));
}
