/*
 * An explanation has a line for each step that is worth showing. A line holds one account for each
 * row, that is, for each kernel being compared. The account says what that kernel remembers,
 * whether it issued a barrier and why, and whether the running task is exposed.
 */
#pragma once

#include "sim/explain/trainers.h"

/* One row's account of one step. The state is that after the step. */
struct account {
	const char *token;
	const char *tif;
	const char *trainers;
	const char *reason;
	const char *result; /* of a prctl: "0" or an errno's name; else NULL */
	bool barrier;
	bool exposed;
	bool beside_sibling; /* on either sibling */
	uint8_t spec_ctrl_writes;
};

struct explained_step {
	const char *text;
	const char *task;
	enum role role;
	const char *domain; /* or NULL */
	uint32_t cpu;
	uint64_t time_ns;
	struct account accounts[MAX_ROWS];
};

struct explanation {
	const char *names[MAX_ROWS];
	const char *boots[MAX_ROWS]; /* the user's options, or NULL */
	uint32_t rows;
	enum threat threat;
	const GPtrArray *domains; /* their names, while steps are added; or NULL to go by number */
	bool has_domains;	  /* some step's task is in one */
	bool timed;
	bool several_cpus;
	bool on_host;	  /* guests and JIT programs are among the trainers */
	uint64_t omitted; /* steps beyond the limit */
	GArray *steps;
	GStringChunk *texts;
	struct trainers_log *trainers;
};

void explanation_init(struct explanation *explanation);
void explanation_clear(struct explanation *explanation);

/* Frees the text, and returns a copy that lasts as long as the explanation. */
const char *explanation_keep(struct explanation *explanation, char *text);

/*
 * Adds a line, in the given words, for the step that trainers_observe() has just been shown.
 * Returns it, valid until the next, or NULL if it is beyond the limit.
 */
struct explained_step *explanation_add(struct explanation *explanation, const struct engine *engine,
				       const struct step *step, const struct outcome *outcome,
				       const char *text, const char *task);
