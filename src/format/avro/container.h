/*
 * The framing of an Avro object container file.
 */
#ifndef GF_FORMAT_AVRO_CONTAINER_H
#define GF_FORMAT_AVRO_CONTAINER_H

#include "format/avro/decode.h"
#include "format/codec/input.h"

#define GF_AVRO_MAGIC "Obj\001"
#define GF_AVRO_MAGIC_SIZE 4
#define GF_AVRO_SYNC_SIZE 16

typedef struct GfAvroContainer
{
	GfInput *input;
	List *metadata; /* of DefElem */
	const char *schema;
	char sync[GF_AVRO_SYNC_SIZE];
	GfCodec codec;
	GfInflater *inflater;
	StringInfoData inflated;

	GfAvroCursor cursor; /* in the current block */
	int64 records_left;
} GfAvroContainer;

/* Reads the header. */
extern GfAvroContainer *gf_avro_container_open(GfInput *input);

/* Leaves the cursor at the next record, which the caller must decode. False at the end. */
extern bool gf_avro_container_next(GfAvroContainer *container);

/* The codec of that name, and the name that Avro has for it. Raises if there is none. */
extern GfCodec gf_avro_find_codec(const char *name, const char *path);
extern const char *gf_avro_codec_name(GfCodec codec);

/* What follows a Snappy block: the CRC-32 of its content, in the file's byte order. */
extern uint32 gf_avro_checksum(const StringInfoData *content);

#endif
