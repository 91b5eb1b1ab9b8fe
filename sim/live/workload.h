/*
 * Runs the user's command once, pinned to one CPU, and adds up what all its processes used.
 *
 * The command reads nothing, and its output is dropped, except that an error quotes the end of its
 * standard error. Whatever it leaves running is ended, and counted too. That also happens if a
 * signal ends the caller.
 */
#pragma once

#include "sim/live/neighbours.h"

struct workload {
	const char *const *words;
	const struct controls *controls;
	uint32_t cpu;
	bool can_choose[PROTECTIONS]; /* these are turned off unless a condition wants them */
};

enum condition {
	CONDITION_PLAIN,
	CONDITION_FLAGGED, /* for barriers, and for STIBP where that is conditional */
	CONDITION_SSBD,
	CONDITION_PLAIN_WAKER, /* the command is plain, and has a waker beside it */
	CONDITION_FLAGGED_WAKER,
	CONDITIONS,
};

struct workload_usage {
	double wall_ns;
	double cpu_ns;
	double switches;
	double crossings;     /* as in census_crossings(); 0 without a census */
	double idle_spells;   /* how often the filler had the CPU */
	double interruptions; /* of the command, by the waker */
	double wake_ns;	      /* the waker's own CPU time for one wake */
};

/* A census disturbs the timing. With one, the run also fails if the command leaves its CPU. */
bool workload_run(const struct workload *workload, enum condition condition, bool with_census,
		  struct workload_usage *usage, GError **error);

/* The program's name without its folder, fit for a profile. The arguments may hold secrets. */
char *workload_name(const struct workload *workload);
