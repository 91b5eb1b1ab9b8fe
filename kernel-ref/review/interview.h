/*
 * An interview puts one question to one kernel. It takes steps in a small world of two SMT
 * siblings, and writes down the kernel's replies as the question's answer.
 */
#pragma once

#include "kernel-ref/review/answers.h"

struct interview {
	struct world *world;
	struct answer *answer;
	struct reply reply; /* adds up the engine's steps since the last reply was noted */
};

/* Adds an answer to `answers`, and takes the question. Free interview->world afterwards. */
void interview_begin(struct interview *interview, GPtrArray *answers, const struct kernel *kernel,
		     char *question);

/* Notes all that the kernel has done since the last reply, on either CPU, as one reply. */
void interview_note(struct interview *interview, const char *step, const char *detail);

/* Notes only what a search would see of the last move, on one CPU. Takes the step's name. */
void interview_note_move(struct interview *interview, uint32_t cpu, char *step);

/* Plays a sequence that is known to be possible, and may note a reply for each move. */
void interview_play(struct interview *interview, const char *text, bool notes_moves);
