/*
 * Accounts for every line that a patch changes: it has run, it cannot affect the built code, or it
 * is not checked. An added line must have run in the patched kernel, and a removed one in the
 * unpatched kernel. A line with a condition has run only if that has gone both ways.
 *
 * Wherever a line cannot be placed with confidence, it is not checked.
 */
#pragma once

#include "kernel-ref/review/lines/edits.h"

/* What has become of one kernel's lines. */
struct coverage {
	const char
		*lines; /* the output of kernel-ref/harness/coverage.sh; NULL to leave them out */
	const char *config; /* the text of its .config */
};

struct line_account {
	uint32_t ran;
	uint32_t harmless; /* comments and blank lines are not counted at all */
	uint32_t unchecked;
	GPtrArray *reasons; /* "FILE:LINE: why", once for each run of lines */
};

void account_for(struct line_account *account, const GPtrArray *edits,
		 const struct coverage coverage[SIDES]);
void line_account_clear(struct line_account *account);
