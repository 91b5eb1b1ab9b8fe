/*
 * The views of a verification: a table for people, and JSON and CSV for programs. Each function
 * appends its text to `out`.
 */
#pragma once

#include "sim/verify/verify.h"

void verify_report_table(const struct verification *verification, GString *out);
void verify_report_json(const struct verification *verification, GString *out);

/* One line for each violation. */
void verify_report_csv(const struct verification *verification, GString *out);

/* One sentence that states the threat model and the bounds. */
char *verify_verdict(const struct verification *verification);

#define EXEC_ASSUMPTION "an exec'd image counts as another process than the one before it"

static inline const char *verified_name(const struct verification *verification, uint32_t row)
{
	return verification->request->kernels[BOARD_ONE_CPU][row].policy->name;
}
