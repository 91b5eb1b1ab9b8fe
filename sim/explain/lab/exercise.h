/*
 * An exercise: a schedule on one CPU, at each step of which a student says whether there is an
 * IBPB.
 *
 * Teachers hand out seeds and grade years later, so what a seed gives must never change. Another
 * kind of exercise needs an option of its own.
 */
#pragma once

#include "sim/explain/explain.h"

enum {
	EXERCISE_STEPS = 14,
	EXERCISE_PROCESSES = 4,
};

enum misconception {
	IDLE_FORGETS,
	THREADS_ARE_PROCESSES,
	ONLY_INCOMING_COUNTS,
	EXEC_FLUSHES,
	MISCONCEPTIONS,
};

struct misconception_text {
	const char *name;
	const char *belief;
	const char *truth;
};

extern const struct misconception_text misconceptions[MISCONCEPTIONS];

/* A bit for each step. */
typedef uint32_t stepset;

struct exercise {
	char *seed;
	const struct kernel *kernel;
	enum role roles[EXERCISE_PROCESSES]; /* of A, B and so on */
	char threaded; /* the process with two threads, whose first runs at the start */
	struct move moves[EXERCISE_STEPS];
	stepset barriers;
	stepset misled[MISCONCEPTIONS]; /* the steps that each gets wrong */
	char *reasons[EXERCISE_STEPS];
	char *sequence; /* all of it, for explain */
};

/* `with_modes` gives the processes the RFC's roles. Case and extra spaces in a seed do not count.
 */
struct exercise *exercise_new(const char *seed, const struct kernel *kernel, bool with_modes,
			      GError **error);
void exercise_free(struct exercise *exercise);

/* The steps that this misconception gets wrong, and no other does. */
stepset exercise_telling_steps(const struct exercise *exercise, enum misconception which);

/* As it is used: in lower case, with single spaces. */
char *exercise_seed(const char *text);
