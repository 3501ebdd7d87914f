/*
 * A cluster as one role reaches it: its token, and the proxy that serves its requests.
 */
#ifndef GF_YTSAURUS_CLUSTER_H
#define GF_YTSAURUS_CLUSTER_H

#include "source/table.h"

/* Cached for metadata_ttl. A pointer to one lasts as long as the transaction. */
typedef struct GfYtCluster
{
	const GfServer *server;
	const char *address;       /* the option "proxy" */
	const char *authorization; /* the header's value, or NULL */
	MemoryContext context;
	List *proxies; /* discovered addresses that have not failed, the best first */
	bool discovered;
} GfYtCluster;

/* Contacts nothing, but may run the function that gives the token. */
extern GfYtCluster *gf_yt_cluster(const GfServer *server);

/* The address to use now. */
extern const char *gf_yt_cluster_proxy(GfYtCluster *cluster);

/* Stops using a proxy that failed. False if there is no other address to try. */
extern bool gf_yt_cluster_drop_proxy(GfYtCluster *cluster, const char *proxy);

/* Whether a proxy answers a ping within a second. */
extern bool gf_yt_cluster_answers(GfYtCluster *cluster, const char *proxy);

/* The server's peer, with its timeouts cut to that many milliseconds. */
extern GfPeer gf_yt_impatient_peer(const GfYtCluster *cluster, int64 timeout);

#endif
