/*
 * The first of two passes over a Perfetto trace. Much that must be known before the first event
 * comes later in the file: the tasks, the descriptions of events, and how far each CPU lags behind.
 */
#pragma once

#include "sim/trace/perfetto/messages.h"
#include "sim/trace/perfetto/packets.h"
#include "sim/trace/perfetto/tree.h"

enum {
	MAX_WRITERS = 64,
};

/* Each ftrace data source of the config writes its bundles on a sequence of its own. */
struct writer {
	uint32_t sequence;
	uint64_t first_ns; /* when its first and last bundles begin */
	uint64_t last_ns;
};

struct survey {
	uint32_t machine; /* whose packets are read */
	uint64_t packets; /* how many belong to the file's first trace */
	struct messages *messages;
	struct tree *tree;
	bool kernel_lost_events; /* by its own totals */
	uint32_t writer_count;
	struct writer writers[MAX_WRITERS];
	uint64_t block_size;
	size_t blocks;
	uint64_t earliest_ns[]; /* of the events in that block of the file, or after */
};

/*
 * Also fills in `facts`, but for what the second pass counts. Leaves the packets rewound. NULL on
 * failure.
 */
struct survey *survey_new(struct packets *packets, struct trace_facts *facts, GError **error);
void survey_free(struct survey *survey);

/* The index of that sequence's writer, or `writer_count` if it has written no bundle. */
uint32_t survey_writer(const struct survey *survey, uint32_t sequence);

/* No event in the packet at that offset, or in any later one, is earlier than this. */
static inline uint64_t survey_earliest_from(const struct survey *survey, uint64_t offset)
{
	return survey->earliest_ns[offset / survey->block_size];
}
