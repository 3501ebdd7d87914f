/*
 * A YSON document as a tree, for metadata. The readers tolerate any shape, and NULL.
 */
#ifndef GF_FORMAT_YSON_TREE_H
#define GF_FORMAT_YSON_TREE_H

#include "nodes/pg_list.h"

#include "format/yson.h"

typedef struct GfYson
{
	GfYsonToken kind; /* a scalar's token, GF_YSON_LIST or GF_YSON_MAP */
	const char *key;  /* within a map, in UTF-8 */
	GfYsonText string;
	int64 integer; /* signed or not */
	List *items;   /* of GfYson */
	struct GfYson *attributes;
	GfYsonText source; /* the value as it was written */
} GfYson;

/* The tree has its own copy of the input. "what" names the input in errors. */
extern GfYson *gf_yson_parse(GfYsonText input, const char *what);

/* From text in the server's encoding. Often not a copy. */
extern GfYsonText gf_yson_utf8(const char *text);

/* A map's member, or NULL. */
extern GfYson *gf_yson_get(const GfYson *map, const char *key);

/* A list's items or a map's members. */
extern List *gf_yson_items(const GfYson *node);

/* A string in the server's encoding; NULL if it is no string, or not UTF-8 text. */
extern char *gf_yson_string(const GfYson *node);

extern bool gf_yson_is(const GfYson *node, const char *string);
extern bool gf_yson_bool(const GfYson *node, bool absent);
extern int64 gf_yson_int(const GfYson *node, int64 absent);

/* One value in the text form. */
extern char *gf_yson_print(GfYsonText value);

#endif
