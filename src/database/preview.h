/*
 * A wrapper with no remote behind it, whose EXPLAIN shows what a dialect would send.
 */
#ifndef GF_DATABASE_PREVIEW_H
#define GF_DATABASE_PREVIEW_H

#include "source/wrapper.h"

extern const GfWrapper gf_preview_wrapper;

#endif
