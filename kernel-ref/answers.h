/*
 * A fixed set of questions that any kernel, real or modelled, can answer. It covers what a search
 * does not: boot options, other CPUs, GET, store bypass and bad arguments.
 */
#pragma once

#include "sim/verify/world.h"

/* Boots a kernel, or a family of them. */
struct booter {
	struct kernel (*boot)(const struct booter *booter, const struct hardware *hardware,
			      const char *cmdline);
	const void *data;
};

struct reply {
	char step[48];
	int32_t aspects[ASPECT_COUNT];
};

struct answer {
	char *question;
	GArray *replies; /* one for each step */
};

/*
 * An array of struct answer. `walks` adds long random sequences, whose answers only a machine
 * would want to compare.
 */
GPtrArray *answers_of(const struct booter *booter, bool walks);

/* The index of the first reply that differs, or -1. */
int32_t answer_first_difference(const struct answer *one, const struct answer *other);

/*
 * A line "QUESTION: REPLIES" for each. A reply is I if the step issued an IBPB, the value of
 * SPEC_CTRL after it, a w for each write to that, and =N if it returned something other than 0.
 */
char *answers_text(const GPtrArray *answers);
