/*
 * perf gives each sample a pid and tid of its own PID namespace, while the event's fields have the
 * kernel's. This keeps the threads of one local process together under a global id.
 */
#pragma once

#include "sim/trace/event.h"

struct local_ids {
	GHashTable *groups; /* from a local pid to a global id; NULL until the two kinds differ */
};

int32_t local_ids_translate(struct local_ids *ids, const struct event *event, int32_t pid,
			    int32_t tid);
void local_ids_clear(struct local_ids *ids);

/*
 * The process of the task `event->pid`, or 0. perf shows 0 for a task outside, and -1 for one that
 * has exited.
 */
static inline int32_t local_ids_tgid(struct local_ids *ids, const struct event *event, int32_t pid,
				     int32_t tid)
{
	if (G_LIKELY(tid == event->pid && !ids->groups))
		return MAX(pid, 0);
	return local_ids_translate(ids, event, pid, tid);
}
