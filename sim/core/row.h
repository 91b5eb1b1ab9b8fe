/*
 * A row is one line of a comparison: a policy, booted with some options on some machine. Every
 * command gets its rows from sim/setup/rows.h, and the engine takes each step with all of them.
 */
#pragma once

#include "sim/core/kernel.h"

struct row {
	char *name;
	char *boot; /* the options that the user gave this row: may be empty; NULL without --boot */
	char *cmdline;	  /* all that its kernel was booted with, or NULL if it has none */
	char **sysfs;	  /* the lines that it would show, by enum modelled_flaw; or NULL */
	bool is_floor;	  /* it flushes just before each forbidden run, which no policy can do */
	bool is_recorded; /* it is the kernel on which a trace was made */
	struct kernel kernel; /* zeros for the floor, unless that runs on top of a kernel */
};

/* The user's options, or NULL if there are none. */
static inline const char *row_options(const struct row *row)
{
	return row->boot && *row->boot ? row->boot : NULL;
}

/* What the engine takes for this row, if it is not given a kernel under the floor. */
static inline const struct kernel *row_kernel(const struct row *row)
{
	return row->is_floor ? NULL : &row->kernel;
}
