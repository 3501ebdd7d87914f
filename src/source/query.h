/*
 * What the FDW asks of a source: from a plain read of some columns to a join with aggregates.
 */
#ifndef GF_SOURCE_QUERY_H
#define GF_SOURCE_QUERY_H

#include "source/expr.h"

typedef enum GfCommand
{
	GF_SELECT,
	GF_INSERT,
	GF_UPDATE,
	GF_DELETE
} GfCommand;

typedef enum GfJoinKind
{
	GF_JOIN_INNER,
	GF_JOIN_LEFT,
	GF_JOIN_FULL,
	GF_JOIN_SEMI,
	GF_JOIN_ANTI
} GfJoinKind;

/* A table, or else a join of two relations. */
typedef struct GfRelation
{
	GfTable *table;
	int id; /* tells apart the uses of tables in one query */

	GfJoinKind join;
	struct GfRelation *left;
	struct GfRelation *right;
	List *on; /* of GfExpr, all to hold */
} GfRelation;

typedef struct GfSortKey
{
	GfExpr *expr;
	Oid collation;
	bool descending;
	bool nulls_first;
} GfSortKey;

typedef struct GfQuery
{
	GfCommand command; /* an UPDATE or DELETE here is one remote statement */
	GfRelation *from;
	List *outputs;  /* of GfExpr; may be empty. For an UPDATE, the new values */
	List *assigned; /* of column GfExpr: where an UPDATE puts them */

	List *filters; /* of GfExpr, judged exact: the rows are just those that pass */
	List *hints;   /* judged loose: rows that fail may be returned, so any may be ignored */

	/* Of column GfExpr. If set, a pass may bring keys, and then wants the rows that have one. */
	List *lookup_by;

	bool grouped; /* aggregates or DISTINCT; with no group_by, one row */
	List *group_by;
	List *having;
	List *order_by; /* of GfSortKey */
	GfExpr *limit;  /* values of type bigint. The FDW binds no NULL or negative one */
	GfExpr *offset;

	/* Its one output is then a bytea of unfinished groups, for GfScanMethods.merge. */
	bool partial;

	/*
	 * A hint: only the first so many rows by this GfSortKey, a column, will be used. Rows behind
	 * them may be left out, unless they tie with one of them.
	 */
	List *top_by;
	int top_count;

	bool offloaded;     /* the first table's offload_source is to answer it */
	bool for_update;    /* the rows will be changed or are to be locked */
	double sample;      /* for ANALYZE: about this fraction of the rows, at random. 0 for all */
	double rows_wanted; /* the planner's guess of how many will be fetched. 0 for no guess */
} GfQuery;

/* A query of one table, with nothing else set. */
extern GfQuery *gf_query_of_table(GfTable *table, int id);

/* The first table: all of a query's tables have its server. */
extern GfTable *gf_query_table(const GfQuery *query);

/* The source that is to answer it. */
extern const GfSource *gf_query_source(const GfQuery *query);

/* Whether it does no more than filter, or look up, the rows of one table. */
extern bool gf_query_only_filters(const GfQuery *query);

/* The nodes with that operation, anywhere in the query. */
extern List *gf_query_collect(const GfQuery *query, GfOp op);

/* Converts to and from nodes that a plan can hold. Reading opens the tables as that role. */
extern List *gf_query_to_nodes(const GfQuery *query);
extern GfQuery *gf_query_from_nodes(List *nodes, Oid user_id);

#endif
