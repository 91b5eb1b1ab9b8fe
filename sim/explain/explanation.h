/* For each step: what every row holds, what it decides, and why. */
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
	uint32_t cpu;
	uint64_t time_ns;
	struct account accounts[MAX_ROWS];
};

struct explanation {
	const char *names[MAX_ROWS];
	uint32_t rows;
	enum threat threat;
	bool timed;
	bool several_cpus;
	uint64_t omitted; /* steps beyond the limit */
	GArray *steps;
	GStringChunk *texts;
	struct trainers_log *trainers;
};

void explanation_init(struct explanation *explanation);
void explanation_clear(struct explanation *explanation);

/* Adds a line, in the given words, for the step that trainers_observe() has just been shown. */
void explanation_add(struct explanation *explanation, const struct engine *engine,
		     const struct step *step, const struct outcome *outcome, const char *text,
		     const char *task);
