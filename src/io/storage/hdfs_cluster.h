/*
 * Where the NameNodes of an HDFS path answer WebHDFS.
 */
#ifndef GF_IO_STORAGE_HDFS_CLUSTER_H
#define GF_IO_STORAGE_HDFS_CLUSTER_H

#include "io/storage/store.h"

typedef struct GfHdfsCluster
{
	const char *name; /* the scheme and authority of its paths */
	List *namenodes;  /* URLs without a final slash */
	int active;       /* the one to ask first */
} GfHdfsCluster;

/* It lasts as long as the storage. */
extern GfHdfsCluster *gf_hdfs_cluster(const GfLocation *location);

#endif
