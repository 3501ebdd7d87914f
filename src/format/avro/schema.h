/*
 * Avro schemas: how values are encoded, and the fields that they are read as.
 */
#ifndef GF_FORMAT_AVRO_SCHEMA_H
#define GF_FORMAT_AVRO_SCHEMA_H

#include "format/field.h"

/* With each use of a named type counted in full. */
#define GF_AVRO_MAX_TYPES 100000

typedef enum GfAvroTag
{
	GF_AVRO_NULL,
	GF_AVRO_BOOLEAN,
	GF_AVRO_INT,
	GF_AVRO_LONG,
	GF_AVRO_FLOAT,
	GF_AVRO_DOUBLE,
	GF_AVRO_BYTES,
	GF_AVRO_STRING,
	GF_AVRO_FIXED,
	GF_AVRO_ENUM,
	GF_AVRO_ARRAY,
	GF_AVRO_MAP,
	GF_AVRO_RECORD,
	GF_AVRO_UNION,
	GF_AVRO_RECURSION /* a record inside itself, which is its one member */
} GfAvroTag;

/* A record's field, a union's branch, an array's items, or a map's key or value. */
typedef struct GfAvroMember
{
	const char *name;
	int id;
	struct GfAvroType *type;
} GfAvroMember;

typedef struct GfAvroType
{
	GfAvroTag tag;
	GfField field;    /* its kind, precision, scale and type_name */
	int64 per_second; /* the unit of a time or timestamp; else 0 */
	int size;         /* of a fixed */
	List *symbols;    /* of an enum */
	int count;
	GfAvroMember *members;
	int weight; /* the number of types in it; 0 while it is being parsed */
} GfAvroType;

/* How one field is stored. An array that stands for a map has the children of its record. */
typedef struct GfAvroNode
{
	const GfAvroType *stored; /* with the union around it, if any */
	const GfAvroType *type;
	int null_branch;  /* of that union; or -1 */
	int value_branch; /* likewise */
	GfField *field;   /* NULL if it is left out */
	int count;
	struct GfAvroNode *children;
	struct GfBuilder *builder; /* a reader's; NULL if the values are skipped */
} GfAvroNode;

/*
 * Parses a schema, which must be a record. Fields with a name in "skipped", which ends with NULL
 * or is NULL, are left out. "path" is for messages.
 */
extern GfAvroNode *gf_avro_parse_schema(const char *json, const char *const *skipped,
                                        const char *path);

#endif
