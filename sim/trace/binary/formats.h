/*
 * The kernel's descriptions of its event records, which trace.dat and perf.data both carry. Fields
 * move between kernels and word sizes, so every offset comes from these.
 */
#pragma once

#include "sim/trace/binary/cursor.h"
#include "sim/trace/catalogue.h"

struct field {
	uint16_t offset;
	uint8_t size; /* 0 if an optional field is absent */
	bool is_signed;
	bool is_dynamic; /* __data_loc: it says where the text is */
	bool is_rest;	 /* an array of no size, which takes the rest of the record */
};

struct record_format {
	const struct known_event *known;
	struct field flags;
	struct field pid;
	struct field fields[MAX_FIELDS];
	uint32_t least_size;
	uint64_t dead_states; /* of a switch */
};

enum {
	EVENT_IDS = 1 << 16,
	MAX_RECORD_FORMATS = 255,
	KVM_EVENT = MAX_RECORD_FORMATS, /* one that plays no other part */
};

struct formats {
	struct field commit; /* of a ring-buffer page */
	struct field data;
	bool has_switch;
	uint32_t count;
	struct record_format records[MAX_RECORD_FORMATS]; /* from 1 */
	uint8_t by_id[EVENT_IDS];
};

/* What follows the magic: the version, then what is needed to go on. */
struct tracing_header {
	char version[16];
	bool big_endian;
	uint32_t page_size;
};

/* Each of these leaves damage for its caller to find, in `overrun`. */
struct tracing_header formats_read_header(struct cursor *cursor);
void formats_read_page(struct formats *formats, struct cursor *cursor);
void formats_read_systems(struct formats *formats, struct cursor *cursor);

/* Both, in a file of one piece, with ftrace's own events between them. */
void formats_read_all(struct formats *formats, struct cursor *cursor);
