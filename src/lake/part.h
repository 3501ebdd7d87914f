/*
 * Divides a scan's tasks into parts that any process can run.
 */
#ifndef GF_LAKE_PART_H
#define GF_LAKE_PART_H

#include "lake/table_format.h"

/* A List of about "count" bytea, of about the same work, that hold the tasks between them. */
extern List *gf_parts_make(const GfLake *lake, List *tasks, int count);

/* The tasks of a part. False if it was made for a table with another schema. */
extern bool gf_part_read(const GfLake *lake, const bytea *part, List **tasks);

/* A copy that shares nothing with the plan, in the current memory context. */
extern GfDataFile *gf_data_file_copy(const GfDataFile *file);

#endif
