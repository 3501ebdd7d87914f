/*
 * One face for the libraries that compress, each at its usual level.
 */
#include "postgres.h"

#include <bzlib.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include "format/codec/codec.h"

#define GZIP_HEADER 16 /* added to zlib's window bits */
#define ZLIB_MEMORY_LEVEL 8
#define BZIP2_BLOCK_LEVEL 9

/* Each takes the room at "out" in *size, and leaves there what it has used. */
static bool
with_zlib(GfBytes in, int window_bits, char *out, size_t *size)
{
	z_stream stream = {.next_in = (Bytef *) in.next,
	                   .avail_in = (uInt) gf_bytes_left(in),
	                   .next_out = (Bytef *) out,
	                   .avail_out = (uInt) *size};
	bool done = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_bits,
	                         ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK &&
	            deflate(&stream, Z_FINISH) == Z_STREAM_END;

	*size = stream.total_out;
	deflateEnd(&stream);
	return done;
}

static bool
with_bzip2(GfBytes in, char *out, size_t *size)
{
	unsigned used = (unsigned) *size;
	int result = BZ2_bzBuffToBuffCompress(out, &used, unconstify(char *, in.next),
	                                      (unsigned) gf_bytes_left(in), BZIP2_BLOCK_LEVEL, 0, 0);

	*size = used;
	return result == BZ_OK;
}

static bool
with_codec(GfCodec codec, GfBytes in, char *out, size_t *size)
{
	switch (codec)
	{
		case GF_CODEC_NONE:
			*size = gf_bytes_left(in);
			memcpy(out, in.next, *size);
			return true;
		case GF_CODEC_DEFLATE:
			return with_zlib(in, -MAX_WBITS, out, size);
		case GF_CODEC_GZIP:
			return with_zlib(in, MAX_WBITS + GZIP_HEADER, out, size);
		case GF_CODEC_ZSTD:
			*size = ZSTD_compress(out, *size, in.next, gf_bytes_left(in), ZSTD_CLEVEL_DEFAULT);
			return !ZSTD_isError(*size);
		case GF_CODEC_BZIP2:
			return with_bzip2(in, out, size);
		case GF_CODEC_SNAPPY:
			return snappy_compress(in.next, gf_bytes_left(in), out, size) == SNAPPY_OK;
		default:
			return false;
	}
}

void
gf_compress(GfCodec codec, GfBytes in, StringInfo out)
{
	/* Snappy's worst case is the worst of all, but for the others' headers. */
	size_t size = snappy_max_compressed_length(gf_bytes_left(in)) + 1024;

	enlargeStringInfo(out, (int) size);
	if (!with_codec(codec, in, out->data + out->len, &size))
		elog(ERROR, "could not compress with codec %d", (int) codec);
	out->len += (int) size;
}
