/*
 * Boots both kernels on every CPU with every command line, and judges each distinct outcome: it
 * compares what they claim and select, puts every question, and searches each new kind of answer.
 */
#pragma once

#include "kernel-ref/review/finding.h"
#include "kernel-ref/review/machine/questions.h"

struct matrix_request {
	struct testbed *testbeds[SIDES];
	const char *options;	    /* put at the end of every command line; may be NULL */
	const char *const *further; /* options that the patch adds; may be NULL */
	bool is_thorough;	    /* it goes on to further command lines after a violation */
	remark_handler progress;
};

struct matrix {
	uint32_t boots;
	uint32_t outcomes;
	uint32_t searches;
	uint64_t states;
	bool is_complete;
	const char *unproven[QUESTIONS]; /* from question_prove() */

	/* Arrays of struct finding. */
	GArray *violations; /* each cause, followed by its consequences */
	GArray *mended;
	GArray *changes;
	GArray *doubts; /* losses that no rule judges */
};

void matrix_run(struct matrix *matrix, const struct matrix_request *request);
void matrix_clear(struct matrix *matrix);
