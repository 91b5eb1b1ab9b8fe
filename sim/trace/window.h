/* A stretch of a trace, as --from, --to and --on-cpu give it. */
#pragma once

#include <glib.h>

#include "sim/core/step.h"

struct window {
	uint64_t from_ns;
	uint64_t to_ns;	     /* explain and plot show this moment, and replay leaves it out */
	int32_t cpu;	     /* or NO_CPU for all */
	bool from_is_offset; /* it still counts from the trace's start */
	bool to_is_offset;
};

/* Turns offsets into timestamps. Only the first call does anything. */
static inline void window_anchor(struct window *window, uint64_t start_ns)
{
	window->from_ns += window->from_is_offset ? start_ns : 0;
	window->to_ns += window->to_is_offset ? start_ns : 0;
	window->from_is_offset = window->to_is_offset = false;
}

static inline bool window_counts(const struct window *window, uint64_t time_ns)
{
	return time_ns >= window->from_ns && time_ns < window->to_ns;
}
