/* The headers of a trace.dat file, versions 6 and 7: see trace-cmd.dat.v6(5) and .v7(5). */
#pragma once

#include "sim/trace/binary/formats.h"
#include "sim/trace/unpack.h"

enum dat_option {
	OPTION_DONE = 0,
	OPTION_CPU_STATS = 2,
	OPTION_BUFFER = 3,
	OPTION_CLOCK = 4,
	OPTION_UNAME = 5,
	OPTION_TSC_TO_NS = 14,
	OPTION_HEADER_INFO = 16,
	OPTION_EVENT_FORMATS = 18,
	OPTION_BUFFER_TEXT = 22,
};

/* Our own recordings have a machine file as their uname, which trace-cmd can show and keeps. */
#define RECORDING_MARK "# Machine file of a recording by ibpbsim\n"
#define CUT_SHORT_MARK "# The recording was cut short\n"

/* Where the pages of one CPU of one instance lie. */
struct dat_buffer {
	uint32_t instance; /* from 1 */
	uint32_t cpu;
	uint32_t page_size;
	bool is_packed;
	uint64_t offset;
	uint64_t size;
};

struct dat_file {
	struct input *input;
	struct trace_facts *facts;
	struct formats formats;
	struct unpacker *unpacker; /* NULL if nothing is compressed */
	GArray *buffers;
	uint32_t entries; /* of buffers, the empty ones too */
	uint64_t end;	  /* of the last part that the headers name */
	uint32_t instances;
	uint32_t page_size;
	uint32_t cpus;
	bool has_page;
	bool has_systems;
	uint32_t tsc_multiplier; /* 0 if times are not to be converted */
	uint32_t tsc_shift;
};

/*
 * The file starts zeroed, but for its input and facts. Whatever this returns, it must be cleared.
 */
bool dat_file_read(struct dat_file *file, GError **error);
void dat_file_clear(struct dat_file *file);

/* Reads two sizes and the bytes of the first, and unpacks them into `bytes`. */
bool dat_file_unpack(struct dat_file *file, struct cursor *cursor, GByteArray *bytes,
		     GError **error);
