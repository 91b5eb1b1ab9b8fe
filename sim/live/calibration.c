#include "sim/live/calibration.h"

#include <sched.h>
#include <string.h>

#include "sim/base/text.h"
#include "sim/live/host.h"

#define FITTED_SITES 256

enum {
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

bool calibration_is_possible(const char *root, GError **error)
{
	g_autofree char *line = host_mitigation(root, "spectre_v2");

	if (!line)
		return fail(error, "sysfs says nothing of Spectre v2; this needs Linux on x86");
	if (strstr(line, "IBPB: always-on"))
		return fail(error, "IBPB is always on, so there is no run without it to compare "
				   "with; boot with spectre_v2_user=prctl");
	return strstr(line, "IBPB: conditional") ||
	       fail(error,
		    "IBPB is off, by a boot option or for want of it in the CPU; sysfs says '%s'",
		    line);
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

bool calibration_time(struct timings *timings, void (*on_progress)(double share), GError **error)
{
	const int cpu = sched_getcpu();
	struct ring *rings[MAX_RING_SIZE + 1] = { NULL };
	bool ok = true;

	if (host_is_emulated())
		return fail(error, "this CPU is emulated, so its times say nothing of a real one");
	if (!ring_can_opt_in())
		return fail(error, "IBPB is always on for this process, as under a seccomp filter "
				   "with spectre_v2_user=seccomp; run it outside any sandbox");
	for (const struct trial_setup *each = trial_setups; ok && each < trial_setups + TRIALS;
	     each++)
		if (!rings[each->ring_size])
			ok = (rings[each->ring_size] = ring_start(
				      each->ring_size, (uint32_t)MAX(cpu, 0), error)) != NULL;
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

static bool is_clear(const struct estimate *cost, double margin)
{
	return cost->interval.high - cost->interval.low < 2 * margin * cost->value;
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
	result->has_warmup = is_clear(&result->warmup, 0.5);
	if (share < least_cpu_share)
		return fail(error,
			    "the machine is too noisy: other work took %.0f%% of the CPU; try "
			    "again when it is idle",
			    100 * (1 - share));
	return is_clear(&result->ibpb, widest_margin) ||
	       fail(error,
		    "the machine is too noisy, or its hypervisor drops IBPB: a barrier took "
		    "from %.0f to %.0f ns; try again when it is idle",
		    result->ibpb.interval.low, result->ibpb.interval.high);
}

static void put_cost(GString *out, const struct estimate *cost, const char *method,
		     const char *where)
{
	g_string_append_printf(out,
			       "cost = %.0f ns\nsource = ibpbsim calibrate, %s: %s; median of %d "
			       "rounds, 95%% interval %.0f to %.0f ns\n",
			       cost->value, where, method, ROUNDS, cost->interval.low,
			       cost->interval.high);
}

const struct output_kind calibrated_profile = {
	"profile by calibrate", "[cpu]\n",
	.mark = "# This includes what the kernel's own pipe code takes to re-learn.\n"
};

char *calibration_profile(const struct calibration *calibration, const char *root)
{
	g_autofree char *cpuinfo = host_read(root, "proc/cpuinfo");
	g_autofree char *name = host_field(cpuinfo, "model name");
	g_autofree char *microcode = host_field(cpuinfo, "microcode");
	g_autofree char *flags = host_field(cpuinfo, "flags");
	g_autofree char *release = host_read(root, "proc/sys/kernel/osrelease");
	g_autofree char *mitigation = host_mitigation(root, "spectre_v2");
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *date = g_date_time_format(now, "%F");
	g_autofree char *where =
		g_strdup_printf("%s, Linux %s%s, microcode %s", date, release ? release : "unknown",
				flags && strstr(flags, "hypervisor") ? " as a guest" : "",
				microcode ? microcode : "unknown");
	GString *out = g_string_new(NULL);

	g_string_append_printf(out, "[cpu]\nname = %s\nmicroarchitecture = %s\n\n[ibpb]\n",
			       name ? name : "Unknown CPU", host_microarchitecture(cpuinfo)->name);
	g_string_append(out, calibrated_profile.mark);
	put_cost(out, &calibration->ibpb,
		 mitigation && strstr(mitigation, "STIBP: conditional")
			 ? "pipe ping-pong, with a SPEC_CTRL write for STIBP at each barrier"
			 : "pipe ping-pong",
		 where);
	if (calibration->has_warmup) {
		g_string_append_printf(out, "\n[warmup]\nbranch_sites = %d\n", FITTED_SITES);
		put_cost(out, &calibration->warmup,
			 "the same through " G_STRINGIFY(FITTED_SITES) " indirect jumps", where);
	}
	return g_string_free(out, FALSE);
}
