/*
 * The databases as a source, and the functions that fill its table.
 */
#ifndef GF_DATABASE_SOURCE_H
#define GF_DATABASE_SOURCE_H

#include "database/connection.h"

extern const GfSource gf_database_source;

/* scan.c */
extern GfScan *gf_database_open_scan(const GfQuery *query, GfView view);
extern List *gf_database_explain(const GfQuery *query);

/* Whether a scan that must not see this command's writes may still ask for the table's rows. */
extern bool gf_database_is_being_read(const GfTable *table, CommandId command);

/* conflict.c: raises if rows that the query will lock or change are newer than the snapshot. */
extern void gf_database_check_conflict(GfConnection *connection, const GfQuery *query,
                                       const GfKeys *keys);

/* divide.c */
extern bool gf_database_can_divide(GfTable *table);
extern List *gf_database_divide(const GfTable *table, const GfView *view, int count);

/* Joins the part's snapshot, and gives the condition that picks its rows, if it needs one. */
extern List *gf_database_enter_part(const GfTable *table, const GfView *view, const bytea *part);

/* writer.c */
extern GfWriter *gf_database_open_writer(const GfWriteRequest *request);
extern List *gf_database_explain_write(const GfWriteRequest *request);

/* change.c */
extern void gf_database_truncate(GfTable *table, GfView view);
extern int64 gf_database_change(const GfQuery *query, GfView view);

/* Raises if the remote would store another value than this one. */
extern void gf_database_check_value(const GfColumn *column, Datum value);

/* Enters the transaction to write these columns, having made sure that they are as described. */
extern GfConnection *gf_database_begin_write(const GfTable *table, const GfView *view,
                                             List *columns);

#endif
