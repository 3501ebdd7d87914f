/*
 * Writing to a Hive table.
 */
#ifndef GF_LAKE_HIVE_WRITE_H
#define GF_LAKE_HIVE_WRITE_H

#include "lake/hive/hive.h"
#include "lake/write_format.h"

/* A file's name starts with this, which hides it from every reader, until it is committed. */
#define GF_HIVE_STAGED "."

typedef struct GfHiveDestination
{
	GfDestination destination;
	List *texts;
	const char *location;
	bool is_new; /* the metastore does not have the partition */
} GfHiveDestination;

extern const GfWriteFormat gf_hive_write_format;

/* commit.c */
extern void gf_hive_prepare(GfWriteSpec *spec, GfChanges *changes);
extern void gf_hive_commit(GfWriteSpec *spec, GfChanges *changes);

#endif
