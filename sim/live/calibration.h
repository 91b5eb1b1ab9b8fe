/* Measures what a barrier costs on the CPU that the program runs on. */
#pragma once

#include "sim/base/statistics.h"
#include "sim/live/protection.h"
#include "sim/live/ring.h"

enum trial {
	TRIAL_PING_PONG,
	TRIAL_BRANCHES,
	FITTED_TRIALS, /* those below only test the fit */
	TRIALS = FITTED_TRIALS + 4,
};

enum {
	ROUNDS = 101
};

struct trial_setup {
	uint32_t ring_size;
	uint32_t branch_sites;
};

extern const struct trial_setup trial_setups[TRIALS];

/* Each round has every trial both ways, so that drift in the machine's speed touches all alike. */
struct timings {
	struct lap_time plain[ROUNDS][TRIALS];
	struct lap_time flagged[ROUNDS][TRIALS];
};

/* In ns. */
struct calibration {
	struct estimate ibpb;
	struct estimate warmup; /* of one process, for the sites of TRIAL_BRANCHES */
	bool has_warmup;	/* it stands out from the noise */
	double plain[TRIALS];	/* a lap's median */
	double flagged[TRIALS];
};

/* Fails if this CPU's times would mean nothing. */
bool calibration_check_cpu(const struct controls *controls, GError **error);

/* Fails, with the reason, unless barriers can be turned on and off. */
bool calibration_time(struct timings *timings, uint32_t cpu, void (*on_progress)(double share),
		      GError **error);

/* Fails if the machine was too noisy. */
bool calibration_fit(const struct timings *timings, struct calibration *result, GError **error);

/* Whether the interval is narrower than that share of the value, either way. */
bool estimate_is_within(const struct estimate *estimate, double margin);

/* Whether a barrier's cost is known well enough for a profile. */
bool barrier_is_clear(const struct estimate *cost);
