/*
 * Numbers the rows that a scan gives to an UPDATE or DELETE, so that the writer finds them again.
 */
#ifndef GF_LAKE_WRITE_ROW_ID_H
#define GF_LAKE_WRITE_ROW_ID_H

#include "lake/table_format.h"

typedef struct GfNumberedFile
{
	int index;      /* among the lake's numbered files */
	int64 first_id; /* the others follow by position */
	const GfDataFile *file;
} GfNumberedFile;

/* These last as long as the lake. */
extern const GfNumberedFile *gf_number_file(GfLake *lake, const GfDataFile *file);
extern const GfNumberedFile *gf_file_of_row(const GfLake *lake, int64 id);

#endif
