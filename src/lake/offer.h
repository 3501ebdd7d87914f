/*
 * What the lake tells an engine that reads its tables in its place.
 */
#ifndef GF_LAKE_OFFER_H
#define GF_LAKE_OFFER_H

#include "source/offer.h"

extern const GfOffer gf_lake_offer;

#endif
