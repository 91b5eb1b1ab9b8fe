/* What the files that set each kind of exercise share. */
#pragma once

#include "sim/explain/lab/exercise.h"

/* Random bytes that are the same everywhere: SHA-256 of the seed and a counter. */
struct dice {
	const char *seed;
	uint32_t block;
	gsize left;
	uint8_t bytes[32];
};

uint32_t roll(struct dice *dice, uint32_t sides);

/* Each fills in an exercise that has its request. */
void set_barriers(struct exercise *exercise, struct dice *dice);
void set_exposed(struct exercise *exercise, struct dice *dice);
void set_break(struct exercise *exercise, struct dice *dice);
void set_plugin(struct exercise *exercise, struct dice *dice);

/* Plays a sequence under one policy, into an explanation that has been initialised. */
bool play_under(const struct kernel *kernel, const struct sequence *sequence,
		struct explanation *explanation, GError **error);

/* NULL if the sequence does all that the question asks, and otherwise what it fails to do. */
char *break_objection(const struct exercise *exercise, const struct question *question,
		      const struct sequence *sequence);

/* The schedule's roles, in words: "Process B is flagged, ...". */
const char *role_in_words(enum role role);
