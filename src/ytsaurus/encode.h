/*
 * Encodes a foreign table's rows as stored rows (row.h) of one remote table.
 */
#ifndef GF_YTSAURUS_ENCODE_H
#define GF_YTSAURUS_ENCODE_H

#include "ytsaurus/row.h"

typedef struct GfYtEncoder GfYtEncoder;

/* The row that an UPDATE starts from: as Datums, and as the cells that the remote table has. */
typedef struct GfYtBase
{
	GfRow row;
	const GfYsonText *cells;
} GfYtBase;

extern GfYtEncoder *gf_yt_encoder(const GfTable *table, const GfYtSchema *schema);

/*
 * Replaces the contents of "out", and gives the length of the key. Raises on any value that the
 * remote would refuse. Columns that are not declared, or not changed, keep the bytes of "base".
 */
extern int gf_yt_encode_row(const GfYtEncoder *encoder, GfRow row, const GfYtBase *base,
                            StringInfo out);

extern void gf_yt_encode_key(const GfYtEncoder *encoder, GfRow row, StringInfo out);

#endif
