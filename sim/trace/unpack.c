#include "sim/trace/unpack.h"

#include <zlib.h>
#include <zstd.h>

struct unpacker {
	ZSTD_DStream *zstd; /* NULL for zlib */
	z_stream zlib;
	bool inside_frame;
};

struct unpacker *unpacker_new(enum packing packing)
{
	enum {
		EITHER_HEADER = 32
	};
	struct unpacker *unpacker = g_new0(struct unpacker, 1);
	bool ok;

	if (packing == PACKING_ZSTD)
		ok = (unpacker->zstd = ZSTD_createDStream()) != NULL;
	else
		ok = inflateInit2(&unpacker->zlib, MAX_WBITS + EITHER_HEADER) == Z_OK;
	/* As GLib treats any allocation that fails. */
	g_assert(ok);
	return unpacker;
}

void unpacker_free(struct unpacker *unpacker)
{
	if (!unpacker)
		return;
	if (unpacker->zstd)
		ZSTD_freeDStream(unpacker->zstd);
	else
		inflateEnd(&unpacker->zlib);
	g_free(unpacker);
}

/* Each returns whether a frame has ended, or -1. */
static int32_t step_zstd(struct unpacker *unpacker, struct span *in, struct span *out,
			 GError **error)
{
	ZSTD_inBuffer from = { in->at, (size_t)(in->end - in->at), 0 };
	ZSTD_outBuffer to = { out->at, (size_t)(out->end - out->at), 0 };
	const size_t hint = ZSTD_decompressStream(unpacker->zstd, &to, &from);

	if (ZSTD_isError(hint)) {
		fail(error, "cannot unpack zstd data: %s", ZSTD_getErrorName(hint));
		return -1;
	}
	in->at += from.pos;
	out->at += to.pos;
	return hint == 0;
}

static int32_t step_zlib(struct unpacker *unpacker, struct span *in, struct span *out,
			 GError **error)
{
	z_stream *stream = &unpacker->zlib;

	stream->next_in = in->at;
	stream->avail_in = (uInt)(in->end - in->at);
	stream->next_out = out->at;
	stream->avail_out = (uInt)(out->end - out->at);

	const int status = inflate(stream, Z_NO_FLUSH);

	if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
		fail(error, "cannot unpack gzip data: %s",
		     stream->msg ? stream->msg : zError(status));
		return -1;
	}
	in->at = stream->next_in;
	out->at = stream->next_out;
	if (status == Z_STREAM_END)
		inflateReset(stream);
	return status == Z_STREAM_END;
}

bool unpacker_run(struct unpacker *unpacker, struct span *in, struct span *out, GError **error)
{
	for (;;) {
		const uint8_t *in_before = in->at;
		const uint8_t *out_before = out->at;
		const int32_t ended =
			(unpacker->zstd ? step_zstd : step_zlib)(unpacker, in, out, error);

		if (ended < 0)
			return false;
		if (in->at == in_before && out->at == out_before)
			return true;
		unpacker->inside_frame = !ended;
		if (in->at == in->end && (ended || out->at == out->end))
			return true;
	}
}

bool unpacker_is_inside_frame(const struct unpacker *unpacker)
{
	return unpacker->inside_frame;
}

bool unpacker_run_whole(struct unpacker *unpacker, struct span in, struct span out, GError **error)
{
	return unpacker_run(unpacker, &in, &out, error) &&
	       ((out.at == out.end && !unpacker->inside_frame) ||
		fail(error, "compressed data does not have its stated size"));
}
