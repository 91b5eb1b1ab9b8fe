/* The reader of one family of formats. */
#pragma once

#include "sim/trace/event.h"
#include "sim/trace/input.h"

struct source {
	/* As reader_read(). */
	gssize (*read)(struct source *source, struct event *events, size_t room, GError **error);
	void (*close)(struct source *source);
	/* Optional: fails with the cause if it can tell why the trace has given no switch. */
	bool (*diagnose)(const struct source *source, GError **error);
};

/* Each fills in `facts` as it goes, and borrows both arguments. */
struct source *text_source_open(struct input *input, struct trace_facts *facts, GError **error);
struct source *dat_source_open(struct input *input, struct trace_facts *facts, GError **error);
struct source *perf_source_open(struct input *input, struct trace_facts *facts, GError **error);
struct source *perfetto_source_open(struct input *input, struct trace_facts *facts, GError **error);

/* For the sources. Either may be NULL or empty, and the first that is named stays. */
void facts_name_kernel(struct trace_facts *facts, const char *release, const char *architecture);

/* Of what input_head() gives. */
bool perfetto_is_trace(const char *head, size_t size);

#define TRACE_DAT_MAGIC "\027\010Dtracing"
#define PERF_DATA_MAGIC "PERFILE2"
