/*
 * The questions that a review puts to every distinct boot. Each is a script of acts about one part
 * of the kernel. Most also have a search, which is run once for each way in which boots answer the
 * script.
 */
#pragma once

#include "kernel-ref/review/machine/pair.h"

/* What tells one answer, or one state of a search, from another. */
enum aspect_seen {
	SEES_BARRIERS = 1 << 0,
	SEES_CONTROLS = 1 << 1,
};

struct question {
	const char *about; /* as it reads after "the question on" */
	const char *script;
	bool is_stepped;
	uint32_t sees;
	uint32_t heeds; /* the claims that its rules depend on */

	/* The search, if there is one: what comes first, and what may follow in any order. */
	const char *prelude;
	const char *moves;
	uint32_t most_tasks;

	/* The rule that its protection upholds, and a boot that has that protection. */
	enum rule rule;
	const char *processor;
	const char *cmdline;
};

enum {
	FIRST_QUESTION_TOPIC = REF_TOPIC_ENGINE + 1,
	QUESTIONS = 13
};

/* In the order of topic_names. */
extern const struct question questions[QUESTIONS];

static inline uint32_t topic_of(const struct question *question)
{
	return FIRST_QUESTION_TOPIC + (uint32_t)(question - questions);
}

/*
 * Shows on the unpatched kernel that the question's rule holds where the protection is on, and is
 * broken on a CPU that cannot have it. Returns what it could not show, or NULL.
 */
const char *question_prove(const struct question *question, struct pair *pair);
