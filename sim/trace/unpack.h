/* zstd, gzip and zlib data, as one stream that comes in pieces. */
#pragma once

#include "sim/base/error.h"

enum packing {
	PACKING_NONE,
	PACKING_ZSTD,
	PACKING_ZLIB, /* with either header */
};

/* Bytes that are still to be taken, or room that is still to be filled. */
struct span {
	uint8_t *at;
	uint8_t *end;
};

struct unpacker;

struct unpacker *unpacker_new(enum packing packing);
void unpacker_free(struct unpacker *unpacker);

/* Advances both spans, until the one is empty or the other full. */
bool unpacker_run(struct unpacker *unpacker, struct span *in, struct span *out, GError **error);

bool unpacker_is_inside_frame(const struct unpacker *unpacker);

/* Fails unless `in` is whole, and fills `out` exactly. */
bool unpacker_run_whole(struct unpacker *unpacker, struct span in, struct span out, GError **error);
