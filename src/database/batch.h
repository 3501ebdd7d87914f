/*
 * Gathers inserted rows, and sends them in the largest form that the remote takes.
 */
#ifndef GF_DATABASE_BATCH_H
#define GF_DATABASE_BATCH_H

#include "database/connection.h"
#include "database/dml.h"

typedef struct GfBatch GfBatch;

/* The batch is the connection's until gf_batch_close(), or until its statement is gone. */
extern GfBatch *gf_batch_open(GfConnection *connection, const GfTable *table, CommandId command);

/* Copies the row. "dml" must last as long as the batch; rows with the same one go together. */
extern void gf_batch_add(GfBatch *batch, const GfDml *dml, GfRow row);

/* Sends what is left, without waiting for the reply. */
extern void gf_batch_close(GfBatch *batch);

#endif
