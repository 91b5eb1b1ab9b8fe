/* sched_switch as an x86-64 kernel describes and stores it, for trace.dat and perf.data alike. */
#pragma once

#include "tools/bench/gen/schedule.h"

enum {
	SWITCH_EVENT_ID = 316,
	SWITCH_PAYLOAD_SIZE = 64,
	RING_PAGE_SIZE = 4096,
	RING_PAGE_HEADER_SIZE = 16,
};

/* The descriptions and task names that open a trace.dat, and that perf.data embeds. */
void put_tracing_data(GString *out, const char *version, const struct plan *plan);
void put_switch_payload(GString *out, const struct task_switch *event);
