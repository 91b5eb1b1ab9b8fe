/*
 * Measures what each protection costs a program of the user's.
 *
 * A few untimed runs show how its barriers can be counted. Then each round runs it once under every
 * condition that is needed, so that drift in the machine's speed touches all alike. A figure is the
 * median over the rounds, and rounds are added until every figure's interval is narrow.
 */
#pragma once

#include "sim/base/statistics.h"
#include "sim/live/workload.h"

enum barrier_method {
	BARRIERS_OWN,	 /* the command is flagged, and each of its switches is a barrier */
	BARRIERS_FORCED, /* by a flagged waker: see neighbours.h */
};

struct program_figure {
	char *left_out;		  /* why there is no estimate, or NULL */
	struct estimate estimate; /* ns for one IBPB; for the others, a factor on CPU time */
};

struct program_calibration {
	struct program_figure figures[PROTECTIONS];
	enum barrier_method method;
	uint32_t rounds;
	/* Medians for one run. */
	double cpu_ns;	 /* without any protection */
	double switches; /* the same */
	double barriers; /* among which the added time is divided */
};

/* workload_run(), or made-up timings in a test. */
typedef bool (*workload_runner)(const struct workload *workload, enum condition condition,
				bool with_census, struct workload_usage *usage, GError **error);

/*
 * Leaves out what the machine cannot measure, and sets the workload's `can_choose`. Fails if that
 * leaves nothing. Whatever it returns, the calibration must be cleared.
 */
bool program_calibration_begin(struct program_calibration *calibration, struct workload *workload,
			       GError **error);

/* Fails if a run does, if a figure stays noisy, or if no figure is left. */
bool program_calibration_measure(struct program_calibration *calibration,
				 const struct workload *workload, workload_runner run,
				 void (*on_progress)(double share), GError **error);

void program_calibration_clear(struct program_calibration *calibration);
