/*
 * Finds the rows of a data file that its delete files and deletion vectors remove.
 */
#ifndef GF_LAKE_DELETES_H
#define GF_LAKE_DELETES_H

#include "lake/filter.h"
#include "lake/table_format.h"

typedef struct GfDeletes
{
	uint8 *positions; /* a bit for each row of the file; NULL if none goes by position */
	int64 rows;
	List *equalities;
	List *fields; /* of GfField: the columns that those compare */
} GfDeletes;

/* Keeps the delete files that several data files share. It goes with the current context. */
extern struct GfDeleteCache *gf_delete_cache_create(void);

/* Empties the cache if it has grown large, which ends every GfDeletes that was loaded. */
extern void gf_delete_cache_trim(struct GfDeleteCache *cache);

extern GfDeletes gf_deletes_load(GfReading *reading, const GfDataFile *file);

/* Masks of the rows that remain. */
extern bool *gf_deletes_by_position(const GfDeletes *deletes, int64 first, int32 rows);
extern bool *gf_deletes_by_equality(const GfDeletes *deletes, int32 rows, GfColumnSource source,
                                    void *argument);

#endif
