/*
 * JSON as stretches of its text. A tree would cost an allocation for each value, and jansson's
 * would round decimals to doubles.
 */
#ifndef GF_FORMAT_TEXT_JSON_SYNTAX_H
#define GF_FORMAT_TEXT_JSON_SYNTAX_H

#include "format/codec/codec.h"

#define GF_JSON_MAX_DEPTH 1000

/* Whether the text is one value and no more, nested no deeper than the limit. */
extern bool gf_json_is_valid(GfBytes text);

/*
 * The rest take valid text. This one takes the next item off what is left of an array or an
 * object, starting at its bracket. A member's key and value are two items. False at the end.
 */
extern bool gf_json_next_item(GfBytes *rest, GfBytes *item);

/* The content of a string, or any other value's own text. It may lie in "buffer". */
extern GfBytes gf_json_unquote(GfBytes value, StringInfo buffer);

#endif
