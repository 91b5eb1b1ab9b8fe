/* From the request of a sweep to its jobs. */
#pragma once

#include "sim/setup/request.h"

struct sweep_plan {
	GPtrArray *jobs;     /* of this shard, as in sim/study/sweep/jobs.h */
	GArray *commands;    /* struct planned, of all shards; empty without a study */
	struct study *study; /* or NULL */
};

/* The jobs' order depends on the request alone. Whatever it returns, the plan must be cleared. */
bool sweep_plan(const struct request *request, struct sweep_plan *plan, GError **error);
void sweep_plan_clear(struct sweep_plan *plan);
