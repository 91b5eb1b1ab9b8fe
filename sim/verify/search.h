/* A breadth-first search of every state that a small world can reach. */
#pragma once

#include "sim/verify/judge.h"

struct bounds {
	const char *name;
	enum board board;
	uint32_t processes;
	uint32_t threads; /* in all processes together; kernel threads come on top */
	uint32_t forced;  /* of those: force-disabled or with a seccomp filter */
	bool spec_allow;  /* seccomp installs with that flag are among the moves */
	bool reuse;
	uint32_t max_states;
};

struct search {
	struct bounds bounds;
	uint64_t states;
	uint64_t transitions;
	bool complete;
	/* The shortest sequence for each gap that was found; else it has no moves. */
	struct sequence fresh[GAP_COUNT];
	struct sequence shared[GAP_COUNT];
};

/*
 * The setup's rows are the policy and the baseline, booted for the board. A sequence is not
 * followed beyond its first fresh violation, since nothing later can change the verdict.
 */
void search_run(struct search *search, const struct engine_setup *setup,
		const struct bounds *bounds);
void search_clear(struct search *search);
