/*
 * A breadth-first search of every state that a small world can reach within given bounds.
 *
 * It runs two kernels side by side: the policy under test and a baseline. For each gap (see
 * judge.h) it finds the shortest sequence of moves that shows it. It also collects changes, which
 * are kinds of move that the two kernels answer differently, whether or not that does harm. One
 * loop serves tasks, VMs and the JIT; space.h says how.
 */
#pragma once

#include "sim/base/parallel.h"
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
	uint32_t vcpus;	      /* on a host: how many of the threads may run a guest */
	uint32_t programs;    /* and how many programs the JIT may hold */
	bool domains;	      /* a process may join either of two */
	bool no_modes;	      /* PR_SPEC_IBPB_MODE is not among the moves */
	bool sets_luck_apart; /* see struct judgement */
	gauge *done;	      /* optional: the share of the states found that have been expanded */
};

/* A kind of move that the two rows answer differently, with the shortest way to it. */
struct change {
	enum aspect aspect;
	enum move_kind kind;
	int32_t answers[SEARCH_ROWS];
	struct sequence sequence;
};

enum {
	MAX_CHANGES = 64
};

static inline bool same_change(const struct change *a, const struct change *b)
{
	/* A value of SPEC_CTRL outlasts the move that has set it. */
	return a->aspect == b->aspect && (a->kind == b->kind || a->aspect == ASPECT_SPEC_CTRL) &&
	       a->answers[0] == b->answers[0] && a->answers[1] == b->answers[1];
}

struct search {
	struct bounds bounds;
	uint64_t states;
	uint64_t transitions;
	bool complete;
	/* The shortest sequence for each gap that was found; else it has no moves. */
	struct sequence fresh[GAP_COUNT];
	struct sequence lucky[GAP_COUNT];
	struct sequence shared[GAP_COUNT];
	struct change changes[MAX_CHANGES];
	uint32_t change_count;
};

/*
 * The setup's rows are the policy and the baseline, booted for the board. A sequence is not
 * followed beyond its first fresh violation, since nothing later can change the verdict.
 */
void search_run(struct search *search, const struct engine_setup *setup,
		const struct bounds *bounds);
void search_clear(struct search *search);
