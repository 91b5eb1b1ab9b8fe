/*
 * What a perf.data file says about itself: see tools/perf/Documentation/perf.data-file-format.txt.
 */
#pragma once

#include "sim/trace/binary/formats.h"

enum {
	ABSENT = -1
};

/* Where a kind of sample has its parts, as offsets from the end of the record's header. */
struct sample_layout {
	uint64_t sample_type;
	uint64_t read_format;
	bool is_tracepoint;
	int32_t id, tid, time, cpu;
	int32_t fixed_size;   /* counts, a call chain and the raw record follow */
	int32_t cpu_from_end; /* in a record that is no sample: the bytes after the CPU */
};

enum sample_part {
	SAMPLE_IP = 1 << 0,
	SAMPLE_TID = 1 << 1,
	SAMPLE_TIME = 1 << 2,
	SAMPLE_ADDR = 1 << 3,
	SAMPLE_READ = 1 << 4,
	SAMPLE_CALLCHAIN = 1 << 5,
	SAMPLE_ID = 1 << 6,
	SAMPLE_CPU = 1 << 7,
	SAMPLE_PERIOD = 1 << 8,
	SAMPLE_STREAM_ID = 1 << 9,
	SAMPLE_RAW = 1 << 10,
	SAMPLE_IDENTIFIER = 1 << 16,
};

struct perf_file {
	struct trace_facts *facts;
	struct formats formats;
	bool has_formats;
	GPtrArray *layouts;
	GHashTable *by_id; /* a layout for each id */
	uint64_t ids_read;
	uint64_t end;	 /* of the last section in the file */
	bool is_uniform; /* all layouts are the same, so no id needs looking up */
};

/* The file starts zeroed. */
void perf_file_init(struct perf_file *file, struct trace_facts *facts);
void perf_file_clear(struct perf_file *file);

/* Of a file that is not in pipe mode. `data` is where its records lie. */
bool perf_file_read(struct perf_file *file, struct input *input, struct cursor *data,
		    GError **error);

/* In pipe mode, these come as records. */
bool perf_file_add_attribute(struct perf_file *file, struct cursor *attribute, struct cursor *ids,
			     GError **error);
bool perf_file_add_feature(struct perf_file *file, uint64_t feature, struct cursor *content,
			   GError **error);

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_RELEASE = 4,
	FEATURE_ARCHITECTURE = 6,
	FEATURE_CPU_TOPOLOGY = 13,
	FEATURE_DIRECTORY = 24,
};

/* Fails unless switches can be read by what is known now. */
bool perf_file_check(const struct perf_file *file, GError **error);
