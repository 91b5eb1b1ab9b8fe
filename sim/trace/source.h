/* The reader of one family of formats. */
#pragma once

#include "sim/trace/event.h"
#include "sim/trace/input.h"

struct source {
	/* As reader_read(). */
	gssize (*read)(struct source *source, struct event *events, size_t room, GError **error);
	void (*close)(struct source *source);
};

/* Each fills in `facts` as it goes, and borrows both arguments. */
struct source *text_source_open(struct input *input, struct trace_facts *facts, GError **error);
struct source *dat_source_open(struct input *input, struct trace_facts *facts, GError **error);
struct source *perf_source_open(struct input *input, struct trace_facts *facts, GError **error);

#define TRACE_DAT_MAGIC "\027\010Dtracing"
#define PERF_DATA_MAGIC "PERFILE2"
