/*
 * The wrapper gravitino_fdw: Gravitino says which tables exist, and a provider serves their rows.
 */
#ifndef GF_GRAVITINO_GRAVITINO_H
#define GF_GRAVITINO_GRAVITINO_H

#include "source/wrapper.h"

extern const GfWrapper gf_gravitino_wrapper;

#endif
