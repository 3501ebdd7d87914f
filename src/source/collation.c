/*
 * What a local collation is known to equal: the order of bytes, or a remote PostgreSQL's collation.
 * For that, names prove nothing: it takes the same locale from the same version of the C library.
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

#include "compat.h"

/* Only since this release is C.UTF-8 in the order of code points. */
#if defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235
#define C_UTF8_IS_BYTEWISE true
#else
#define C_UTF8_IS_BYTEWISE false
#endif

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

/* False if the collation has another provider than the C library. */
static bool
read_locale(Oid collation, char **collate, char **ctype)
{
	bool is_default = collation == DEFAULT_COLLATION_OID;
	const LocaleCatalog *catalog = is_default ? &databases : &collations;
	HeapTuple row =
		SearchSysCache1(catalog->cache, ObjectIdGetDatum(is_default ? MyDatabaseId : collation));
	bool isnull;
	bool found;

	if (!HeapTupleIsValid(row))
		return false;
	found = DatumGetChar(SysCacheGetAttr(catalog->cache, row, catalog->provider, &isnull)) ==
	        COLLPROVIDER_LIBC;
	if (found)
	{
		*collate =
			TextDatumGetCString(SysCacheGetAttr(catalog->cache, row, catalog->collate, &isnull));
		*ctype = TextDatumGetCString(SysCacheGetAttr(catalog->cache, row, catalog->ctype, &isnull));
	}
	ReleaseSysCache(row);
	return found;
}

bool
gf_collation_is_bytewise(Oid collation)
{
	int encoding = GetDatabaseEncoding();
	char *collate;
	char *ctype;

	if (!OidIsValid(collation) ||
	    (encoding != PG_UTF8 && encoding != PG_LATIN1 && encoding != PG_SQL_ASCII))
		return false;
	return gf_collation_is_c(collation) ||
	       (C_UTF8_IS_BYTEWISE && encoding == PG_UTF8 && read_locale(collation, &collate, &ctype) &&
	        pg_strncasecmp(collate, "C.UTF", 5) == 0);
}

bool
gf_same_locale(Oid collation, const GfSqlColumn *column)
{
	const char *version = "";
	char *collate;
	char *ctype;

	if (!column->collation || GetDatabaseEncoding() != PG_UTF8 ||
	    !read_locale(collation, &collate, &ctype))
		return false;
	if (strcmp(collate, "C") != 0 || strcmp(ctype, "C") != 0)
		version = get_collation_actual_version(COLLPROVIDER_LIBC, collate);
	if (strcmp(collate, ctype) != 0)
		collate = psprintf("%s/%s", collate, ctype);
	return version && strcmp(column->collation, psprintf("c:%s:%s", collate, version)) == 0;
}

bool
gf_sorts_alike(Oid collation, const GfSqlColumn *column)
{
	return gf_same_locale(collation, column) ||
	       (column->collation && strncmp(column->collation, "c:C", 3) == 0 &&
	        strspn(column->collation + 3, ":/") > 0 && gf_collation_is_bytewise(collation));
}
