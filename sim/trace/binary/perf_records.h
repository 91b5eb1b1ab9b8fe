/* The records of a perf.data file in the file's order, with the compressed ones unpacked. */
#pragma once

#include "sim/trace/binary/cursor.h"
#include "sim/trace/unpack.h"

enum {
	RECORD_BUFFER_SIZE = 256 << 10 /* a record has at most 64 KiB */
};

struct perf_record {
	uint32_t type;
	const uint8_t *body; /* valid until the next call */
	size_t size;
};

/* It starts zeroed, but for the first two. */
struct perf_records {
	struct input *input;
	struct cursor *data; /* NULL in pipe mode */
	struct unpacker *unpacker;
	struct span outer;
	struct span packed; /* of the compressed record in hand */
	struct span inner;
	bool inner_was_full;
	bool is_cut;
	uint8_t outer_buffer[RECORD_BUFFER_SIZE];
	uint8_t inner_buffer[RECORD_BUFFER_SIZE];
};

/* Returns 1, 0 at the end, or -1. */
int32_t perf_records_next(struct perf_records *records, struct perf_record *record, GError **error);

/* Bytes that follow a record without being counted in it. `bytes` may be NULL. */
bool perf_records_extra(struct perf_records *records, uint64_t size, GByteArray *bytes,
			GError **error);

void perf_records_clear(struct perf_records *records);
