/*
 * The wrapper for YTsaurus, which is reached through its HTTP proxy.
 */
#ifndef GF_YTSAURUS_YTSAURUS_H
#define GF_YTSAURUS_YTSAURUS_H

#include "source/source.h"
#include "source/wrapper.h"

extern const GfWrapper gf_ytsaurus_wrapper;
extern const GfSource gf_yt_source;

#endif
