/*
 * A breadth-first search through a question's moves, on both kernels at once.
 *
 * Two states count as one if they agree in all that can be seen from outside: who runs where, what
 * each task has asked for and is told, the MSRs, who has trained each predictor, and who last ran
 * on each CPU. The kernel's own variables are no part of that, so counters and clocks cannot make
 * the search endless. Every move is run on the real code, from a snapshot of the first way there.
 */
#pragma once

#include "kernel-ref/review/machine/questions.h"

struct exploration {
	uint32_t states;
	bool is_complete;
	GArray *shortest[RULES]; /* the acts after which only the patched kernel breaks it, or NULL
				  */
};

void explore(struct exploration *exploration, const struct question *question, struct pair *pair);
void exploration_clear(struct exploration *exploration);
