/* Real processes that pass a token round through pipes, on one CPU. */
#pragma once

#include "sim/base/error.h"

enum {
	MAX_RING_SIZE = 8,
	MAX_BRANCH_SITES = 512,
};

struct laps {
	uint32_t count;
	uint32_t branch_sites; /* indirect jumps of its own that each process takes in a lap */
	bool flagged;	       /* the first process has asked for PR_SPEC_DISABLE */
};

struct lap_time {
	double ns;
	double cpu_share; /* of that time, what the ring itself got */
};

struct ring;

struct ring *ring_start(uint32_t size, uint32_t cpu, GError **error);
bool ring_time(struct ring *ring, struct laps laps, struct lap_time *time, GError **error);
void ring_stop(struct ring *ring);
