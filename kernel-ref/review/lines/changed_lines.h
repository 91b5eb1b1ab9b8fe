/*
 * Gets from two builds what the accounting needs: the edits between them, and which lines have run.
 */
#pragma once

#include "kernel-ref/review/build/runner.h"
#include "kernel-ref/review/lines/account.h"

/* An array of struct edit, from the build's parent to the build. */
GPtrArray *edits_of(const struct kernel_build *build, GError **error);

/* The runners must have been stopped. Without the first testbed, removed lines are left out. */
bool account_for_testbeds(struct line_account *account, const GPtrArray *edits,
			  struct testbed *const testbeds[SIDES], GError **error);
