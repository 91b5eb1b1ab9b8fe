#include "sim/live/calibration.h"

enum {
	FITTED_SITES = 256,
	FIRST_LAPS = 50,
	BATCH_NS = 5000000,
	/* A lap of two processes has two switches, and with one flagged, a barrier at each. */
	HOPS = 2,
};

static const double widest_margin = 0.1;
static const double least_cpu_share = 0.9;

const struct trial_setup trial_setups[TRIALS] = {
	[TRIAL_PING_PONG] = { HOPS, 0 },
	[TRIAL_BRANCHES] = { HOPS, FITTED_SITES },
	{ 3, 0 },
	{ 8, 0 },
	{ 3, 384 },
	{ 8, 96 },
};

bool calibration_check_cpu(const struct controls *controls, GError **error)
{
	return !controls->is_emulated() ||
	       fail(error, "this CPU is emulated, so its times say nothing of a real one");
}

static bool time_rounds(struct ring **rings, struct timings *timings,
			void (*on_progress)(double share), GError **error)
{
	for (uint32_t round = 0; round < ROUNDS; round++) {
		for (uint32_t trial = 0; trial < TRIALS; trial++) {
			const struct trial_setup *setup = &trial_setups[trial];
			struct ring *ring = rings[setup->ring_size];
			const uint32_t count =
				round ? 1 + (uint32_t)(BATCH_NS /
						       timings->flagged[round - 1][trial].ns)
				      : FIRST_LAPS;

			if (!ring_time(ring, (struct laps){ count, setup->branch_sites, false },
				       &timings->plain[round][trial], error) ||
			    !ring_time(ring, (struct laps){ count, setup->branch_sites, true },
				       &timings->flagged[round][trial], error))
				return false;
		}
		on_progress((round + 1.0) / ROUNDS);
	}
	return true;
}

bool calibration_time(struct timings *timings, uint32_t cpu, void (*on_progress)(double share),
		      GError **error)
{
	struct ring *rings[MAX_RING_SIZE + 1] = { NULL };
	g_autofree char *obstacle = protection_obstacle(&real_controls, PROTECTION_IBPB);
	bool ok = obstacle ? fail(error, "%s", obstacle)
			   : calibration_check_cpu(&real_controls, error);

	for (const struct trial_setup *each = trial_setups; ok && each < trial_setups + TRIALS;
	     each++)
		if (!rings[each->ring_size])
			ok = (rings[each->ring_size] = ring_start(each->ring_size, cpu, error)) !=
			     NULL;
	ok = ok && time_rounds(rings, timings, on_progress, error);
	for (size_t size = 0; size < G_N_ELEMENTS(rings); size++)
		ring_stop(rings[size]);
	return ok;
}

static double median_lap(const struct lap_time laps[ROUNDS][TRIALS], uint32_t trial)
{
	double times[ROUNDS];

	for (uint32_t round = 0; round < ROUNDS; round++)
		times[round] = laps[round][trial].ns;
	return estimate_median(times, ROUNDS).value;
}

static double added_to_hop(const struct timings *timings, uint32_t round, enum trial trial)
{
	return (timings->flagged[round][trial].ns - timings->plain[round][trial].ns) / HOPS;
}

/* A rival for the CPU slows every round alike, so the spread alone would not show it. */
static double cpu_share_of(const struct timings *timings)
{
	double used = 0;

	for (uint32_t round = 0; round < ROUNDS; round++)
		for (uint32_t trial = 0; trial < TRIALS; trial++)
			used += timings->plain[round][trial].cpu_share +
				timings->flagged[round][trial].cpu_share;
	return used / (2 * ROUNDS * TRIALS);
}

bool estimate_is_within(const struct estimate *estimate, double margin)
{
	return estimate->interval.high - estimate->interval.low < 2 * margin * estimate->value;
}

bool barrier_is_clear(const struct estimate *cost)
{
	return estimate_is_within(cost, widest_margin);
}

bool calibration_fit(const struct timings *timings, struct calibration *result, GError **error)
{
	const double share = cpu_share_of(timings);
	double barriers[ROUNDS];
	double warmups[ROUNDS];

	for (uint32_t trial = 0; trial < TRIALS; trial++) {
		result->plain[trial] = median_lap(timings->plain, trial);
		result->flagged[trial] = median_lap(timings->flagged, trial);
	}
	for (uint32_t round = 0; round < ROUNDS; round++) {
		barriers[round] = added_to_hop(timings, round, TRIAL_PING_PONG);
		warmups[round] = added_to_hop(timings, round, TRIAL_BRANCHES) - barriers[round];
	}
	result->ibpb = estimate_median(barriers, ROUNDS);
	result->warmup = estimate_median(warmups, ROUNDS);
	result->has_warmup = estimate_is_within(&result->warmup, 0.5);
	if (share < least_cpu_share)
		return fail(error,
			    "the machine is too noisy: other work took %.0f%% of the CPU; try "
			    "again when it is idle",
			    100 * (1 - share));
	return barrier_is_clear(&result->ibpb) ||
	       fail(error,
		    "the machine is too noisy, or its hypervisor drops IBPB: a barrier took "
		    "from %.0f to %.0f ns; try again when it is idle",
		    result->ibpb.interval.low, result->ibpb.interval.high);
}
