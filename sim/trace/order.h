/*
 * Watches that a trace's events come in the order of time, in any format. Inference follows tasks
 * from one CPU to another, and every time that we report is a difference, so both depend on it.
 */
#pragma once

#include "sim/trace/event.h"

/* It starts zeroed. */
struct order {
	uint64_t last_ns;
	uint64_t back_ns; /* all the steps back on single CPUs together */
	uint64_t last_on_cpu_ns[MAX_CPUS];
};

/* Counts in `facts` what is out of order. */
void order_watch(struct order *order, const struct event *events, size_t count,
		 struct trace_facts *facts);
