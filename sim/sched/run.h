/* One scenario, simulated once for each row: a policy, with boot options, on a CPU. */
#pragma once

#include "sim/machine/shortfall.h"
#include "sim/sched/simulation.h"

struct run_row {
	char *name;
	char *boot; /* the user's options, or NULL */
	struct simulation_request request;
	struct simulation_result result;
	/* Only for a trace. */
	struct simulation_result
		costless; /* the same with nothing priced; zeros without a profile */
	bool exposure_is_unknown;
};

struct run {
	struct scenario *scenario;
	const char *kernel_version;
	GPtrArray *profiles;
	GArray *rows; /* struct run_row, in groups of one profile */
	GPtrArray *notes;
};

/* Takes the scenario. */
struct run *run_new(struct scenario *scenario);
void run_free(struct run *run);

/* Simulates every row, on all cores, and adds to the notes. */
bool run_simulate(struct run *run, progress_handler on_progress, GError **error);

static inline struct run_row *run_row(const struct run *run, guint index)
{
	return &g_array_index(run->rows, struct run_row, index);
}

/* Exposure is undefined where nothing is forbidden. */
static inline bool row_has_exposure(const struct run_row *row)
{
	return !row->exposure_is_unknown &&
	       (row->result.has_roles || !threat_needs_roles(row->request.threat));
}

static inline bool row_has_added_time(const struct run_row *row)
{
	return row->costless.parts != NULL;
}

#define WHOLE_RUN UINT32_MAX

/*
 * By how many ns costs delay the end of a part, or WHOLE_RUN. A changed order can make it negative.
 */
double row_added_ns(const struct run_row *row, uint32_t part);

/* Of the time that the CPUs were not idle. */
double row_lost_share(const struct run_row *row);

/* Nothing falls short in a row without a profile, since that has no total. */
struct shortfall row_shortfall(const struct run_row *row);

/* Adds the sentences that say how the totals of a profile's rows fall short. */
void run_shortfall_notes(const struct run *run, const struct profile *profile, GPtrArray *notes);

/* A part's passes through its loop in a second of its lifetime. */
double row_throughput(const struct run_row *row, uint32_t part);
