/*
 * The packets of a Perfetto trace in the file's order, with the compressed ones unpacked. After
 * damage, reading goes on at the next whole packet. The numbers are those of trace_packet.proto.
 */
#pragma once

#include "sim/trace/perfetto/wire.h"

enum packet_kind {
	PACKET_OTHER = 0,
	PACKET_BUNDLE = 1,
	PACKET_PROCESS_TREE = 2,
	PACKET_CONFIG = 33,
	PACKET_FTRACE_STATS = 34,
	PACKET_SERVICE_STATS = 35,
	PACKET_SYSTEM_INFO = 45,
	PACKET_ZLIB = 50,
	PACKET_ZSTD = 133,
};

struct packet {
	enum packet_kind kind;
	struct wire content; /* valid until the next packet is read */
	uint32_t sequence;   /* each writer has its own */
	uint32_t machine;    /* 0 is the host */
	bool follows_loss;   /* on its sequence; also set on a sequence's first packet */
};

/* It starts zeroed, but for a seekable input. */
struct packets {
	struct input *input;
	uint64_t offset;      /* of the packet in hand, or of the compressed one that held it */
	uint64_t next_offset; /* in the file */
	uint64_t damaged;     /* stretches that were passed over */
	bool is_cut;
	GByteArray *window; /* a part of the file */
	uint64_t window_offset;
	size_t window_size;
	GByteArray *unpacked;
	struct wire inner; /* what is left of that */
	/* Unpacking costs more than all else, so its results wait in a file for the next pass. */
	int kept_fd;
	uint64_t kept_size; /* 0 if there is no such file */
	uint64_t kept_offset;
};

/* Returns 1, 0 at the end, or -1. */
int32_t packets_next(struct packets *packets, struct packet *packet, GError **error);
void packets_rewind(struct packets *packets);
void packets_clear(struct packets *packets);
