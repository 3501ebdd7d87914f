/*
 * The query language of select_rows, with syntax_version 1 and YTsaurus's own NULL rules.
 */
#ifndef GF_YTSAURUS_DIALECT_H
#define GF_YTSAURUS_DIALECT_H

#include "source/render.h"

/* Outputs are named this prefix and their position from 0; no column can have such a name. */
#define GF_YT_OUTPUT_PREFIX "$c"

extern const GfDialect gf_dialect_ytsaurus;

#endif
