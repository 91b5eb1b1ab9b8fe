/*
 * An exercise is a list of questions that follows from a seed. There are four kinds.
 *
 * Teachers hand out sheets and grade them years later, so what a seed gives must never change.
 */
#pragma once

#include "sim/explain/explain.h"

enum exercise_kind {
	EXERCISE_BARRIERS, /* at which steps of a schedule is there an IBPB? */
	EXERCISE_EXPOSED,  /* at which steps is the running task exposed? */
	EXERCISE_BREAK,	   /* write sequences that break some policies */
	EXERCISE_PLUGIN,   /* write a policy that has no gap, and few barriers */
	EXERCISE_KINDS,
};

/* Ends with NULL. */
extern const char *const exercise_names[];

enum {
	MOST_QUESTIONS = 14,
	EXERCISE_PROCESSES = 4,
};

enum misconception {
	IDLE_FORGETS,
	THREADS_ARE_PROCESSES,
	ONLY_INCOMING_COUNTS,
	EXEC_FLUSHES,
	ONLY_THE_LAST_TRAINS, /* from here on, they are about exposure */
	IDLE_CLEARS,
	ONLY_PROTECTED_ARE_EXPOSED,
	MISCONCEPTIONS,
};

struct misconception_text {
	const char *name;
	const char *belief;
	const char *truth;
};

extern const struct misconception_text misconceptions[MISCONCEPTIONS];

/* A bit for each question. */
typedef uint32_t stepset;

struct question {
	char *text;
	char *reason; /* for the right answer; or one right answer, where there are many */
	uint32_t marks;
	const struct challenge *challenge; /* these two are for a sequence to write */
	char victim;
};

/* Boots a built-in policy on one CPU. */
typedef struct kernel (*policy_booter)(const char *policy);

struct exercise_request {
	enum exercise_kind kind;
	const char *policy; /* that the kind `barriers` is about */
	policy_booter boot;
	/* A sheet that counts for marks has as many of yes as of no. One for practice has fewer. */
	bool is_balanced;
};

struct exercise {
	struct exercise_request request;
	char *seed;
	enum role roles[EXERCISE_PROCESSES]; /* of A, B and so on */
	char threaded;			     /* the process with two threads, or 0 */
	uint32_t count;
	struct question questions[MOST_QUESTIONS];
	stepset yes;			/* where the questions take yes or no */
	stepset misled[MISCONCEPTIONS]; /* the questions that each gets wrong */
	char *sequence;			/* its schedule, for explain; or NULL */
	uint32_t budget;		/* of a plug-in's barriers on that schedule */
};

/* Case and extra spaces in a seed do not count. */
struct exercise *exercise_new(const char *seed, const struct exercise_request *request,
			      GError **error);
void exercise_free(struct exercise *exercise);

static inline bool takes_yes_or_no(const struct exercise *exercise)
{
	return exercise->request.kind <= EXERCISE_EXPOSED;
}

uint32_t exercise_marks(const struct exercise *exercise);

/* The questions that this misconception gets wrong, and no other does. */
stepset exercise_telling_steps(const struct exercise *exercise, enum misconception which);

/* As it is used: in lower case, with single spaces. */
char *exercise_seed(const char *text);
