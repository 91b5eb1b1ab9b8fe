/*
 * A fixed set of questions that any kernel, real or modelled, answers as lines of text. It covers
 * what a search does not: boot options, other CPUs, GET, store bypass and bad arguments.
 *
 * A line is "QUESTION: ANSWER". A step's answer is I if it issued an IBPB, the value of SPEC_CTRL
 * after it, a w for each write to that, and =N if it returned something other than 0.
 */
#pragma once

#include <glib.h>

#include "sim/kernel.h"

/* Boots a kernel, or a family of them. */
struct booter {
	struct kernel (*boot)(const struct booter *booter, const struct hardware *hardware,
			      const char *cmdline);
	const void *data;
};

/* `walks` adds long random sequences, whose answers only a machine would want to compare. */
GStrv answers_of(const struct booter *booter, bool walks);
