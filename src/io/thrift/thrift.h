/*
 * Thrift's binary protocol as a tree of values. A tree keeps the fields that we do not know, so a
 * struct can be changed and sent back whole.
 */
#ifndef GF_IO_THRIFT_THRIFT_H
#define GF_IO_THRIFT_THRIFT_H

#include "lib/stringinfo.h"
#include "nodes/pg_list.h"

#define GF_THRIFT_MAX_NESTING 64
#define GF_THRIFT_MAX_BYTES (256 * 1024 * 1024) /* of one message, once decoded */

/* As on the wire. */
typedef enum GfThriftType
{
	GF_THRIFT_STOP = 0,
	GF_THRIFT_BOOL = 2,
	GF_THRIFT_BYTE = 3,
	GF_THRIFT_DOUBLE = 4,
	GF_THRIFT_I16 = 6,
	GF_THRIFT_I32 = 8,
	GF_THRIFT_I64 = 10,
	GF_THRIFT_STRING = 11,
	GF_THRIFT_STRUCT = 12,
	GF_THRIFT_MAP = 13,
	GF_THRIFT_SET = 14,
	GF_THRIFT_LIST = 15
} GfThriftType;

typedef struct GfThrift
{
	uint8 type;
	uint8 key_type;  /* of a map */
	uint8 item_type; /* of a list, a set or a map's values */
	int16 id;        /* as a struct's field */
	int64 integer;   /* a number's bits, or a string's length */
	char *text;      /* followed by a zero byte */
	List *items;     /* a map's keys and values alternate */
} GfThrift;

extern GfThrift *gf_thrift_integer(GfThriftType type, int64 value);
extern GfThrift *gf_thrift_string(const char *text);
extern GfThrift *gf_thrift_struct(void);
extern GfThrift *gf_thrift_list(GfThriftType item_type, List *items);

/* A map of strings, from a List of DefElem. */
extern GfThrift *gf_thrift_map(List *pairs);

/* Adds or replaces a field, and returns the struct. */
extern GfThrift *gf_thrift_set(GfThrift *parent, int id, GfThrift *value);

/* Readers of a struct, which may be NULL. A field of another type counts as absent. */
extern GfThrift *gf_thrift_field(const GfThrift *parent, int id, GfThriftType type);
extern const char *gf_thrift_text(const GfThrift *parent, int id);                /* or "" */
extern int64 gf_thrift_number(const GfThrift *parent, int id, GfThriftType type); /* or 0 */
extern List *gf_thrift_items(const GfThrift *parent, int id, GfThriftType item_type);
extern List *gf_thrift_pairs(const GfThrift *parent, int id); /* as DefElem */

extern void gf_thrift_encode(StringInfo out, const GfThrift *value);

/* Nothing says where a message ends, so the decoder pulls the bytes that it needs, or raises. */
typedef struct GfThriftInput
{
	void (*read)(struct GfThriftInput *input, void *bytes, size_t length);
	const char *name; /* of the sender */
	size_t used;      /* towards the limit */
} GfThriftInput;

extern GfThrift *gf_thrift_decode(GfThriftInput *input, GfThriftType type);

extern void gf_thrift_raise_garbled(const GfThriftInput *input, const char *detail)
	__attribute__((noreturn));

#endif
