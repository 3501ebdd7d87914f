/*
 * jansson without its json_object(), whose name PostgreSQL declares and exports too.
 */
#ifndef GF_GRAVITINO_JSON_H
#define GF_GRAVITINO_JSON_H

#define json_object unused_json_object
#include <jansson.h>
#undef json_object

#include "format/json.h"

#endif
