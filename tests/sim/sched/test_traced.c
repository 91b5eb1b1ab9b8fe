/* A trace as the workload of `run`. */
#include <math.h>

#include "tests/support/scenario.h"

#define RECORDING "tests/sim/trace/recordings/perfetto-6.12-raw-syscalls.pftrace"
#define PING_PONG                                                \
	"[task ping]\nloop = compute 3 us, send pong, receive\n" \
	"[task pong]\nloop = receive, compute 3 us, send ping\n"

static const char *trace_under(const char *scenario, const char *options)
{
	const char *trace = scratch_path("own.txt");

	succeeding(run_text(scenario, formatted("%s --trace %s", options, trace)));
	return trace;
}

static struct run run_round(const char *trace, const char *options)
{
	return succeeding(ibpbsim("run %s --cpu %s --format json %s", trace,
				  scratch_file("round.profile", ROUND_CPU), options));
}

static double of_task(struct run run, const char *name, const char *path)
{
	return g_ascii_strtod(query(run, formatted("SELECT json_extract(value, '$.%s') FROM "
						   "json_each(?1, '$.policies[0].tasks') WHERE "
						   "json_extract(value, '$.name') = '%s'",
						   path, name)),
			      NULL);
}

static void expect_within(double actual, double expected, double share)
{
	cr_expect(fabs(actual - expected) <= share * expected, "%f is not within %.0f%% of %f",
		  actual, 100 * share, expected);
}

Test(traced, with_no_costs_a_real_schedule_comes_back)
{
	const struct run run = ibpbsim("run " RECORDING " --policy on --format json");
	const struct run replay = ibpbsim("replay " RECORDING " --policy on --format json");

	expect_field(run, "policies[0].elapsed_ns", field(run, "traced_ns"));
	expect_field(run, "policies[0].accuracy", "estimated");
	/* Each of the two CPUs starts from idle, and ends there. */
	cr_expect(fabs(number(run, "policies[0].ibpb.total") -
		       number(replay, "policies[0].ibpb.total")) <= 4);
}

/* No CPU can be delayed by more than all barriers together take. */
Test(traced, a_small_cost_makes_a_small_change_and_never_a_gain)
{
	const struct run costless = ibpbsim("run " RECORDING " --policy on --format json");
	const struct run run = run_round(RECORDING, "--policy on");
	const double barriers = number(costless, "policies[0].ibpb.total");

	expect_within(number(run, "policies[0].ibpb.total"), barriers, 0.05);
	cr_expect(number(run, "policies[0].added_ns") >= 0);
	cr_expect(number(run, "policies[0].added_ns") <= number(run, "policies[0].lost_ns.total"));
}

Test(traced, a_scenarios_trace_gives_its_throughput_under_another_policy)
{
	static const char *const scenarios[] = { "pingpong", "ring-8" };
	const char *shorter = "--set scenario.duration=20ms --format json";
	const char *trace = scratch_path("own.txt");

	for_each_case(name, scenarios) {
		const struct run traced =
			ibpbsim("run %s --policy off %s --trace %s", *name, shorter, trace);
		const struct run wanted =
			ibpbsim("run %s --policy on --ibpb-cost 10us %s", *name, shorter);
		const struct run run =
			ibpbsim("run %s --policy on --ibpb-cost 10us --format json", trace);

		expect_within(1e9 * number(traced, "policies[0].tasks[0].operations") /
				      number(run, "policies[0].elapsed_ns"),
			      number(wanted, "policies[0].tasks[0].operations_per_s"), 0.05);
	}
}

/* A pass takes 3 us of work, and the traced kernel added 10 us to each. */
Test(traced, the_traced_kernels_own_barriers_are_taken_out)
{
	const char *trace = trace_under("[scenario]\nduration = 13 ms\n" PING_PONG, "--policy on");

	expect_within(number(run_round(trace, "--policy off"), "policies[0].elapsed_ns"), 3e6,
		      0.01);
	expect_within(number(run_round(trace, "--policy on"), "policies[0].elapsed_ns"), 13e6,
		      0.01);
}

Test(traced, a_cost_delays_those_who_wait_for_the_task_that_pays)
{
	const char *trace =
		trace_under("[machine]\ncores = 2\n"
			    "[task first]\ncpus = 0\ndo = sleep 1 ms, compute 1 ms, send second\n"
			    "[task second]\ncpus = 0\ndo = receive, compute 1 ms, send third\n"
			    "[task third]\ncpus = 1\ndo = receive, compute 1 ms\n",
			    "--policy off");
	const struct run run = run_round(trace, "--policy prctl --protect second");

	/* On the way to `third` lie the barriers out of `second`, and into it again. */
	cr_expect_eq(of_task(run, "third", "added_ns"), 20000);
	cr_expect_eq(of_task(run, "second", "latency_ns.max"), 10000);
}

Test(traced, a_slowed_pair_does_not_hold_back_its_neighbours)
{
	const char *trace = trace_under("[scenario]\nduration = 300 ms\n" PING_PONG
					"[task hog]\nloop = compute 1 ms\n"
					"[task tick]\nloop = compute 20 us, sleep 2 ms\n",
					"--policy off");
	const struct run run = run_round(trace, "--policy on");

	cr_expect(of_task(run, "ping", "finish_ns") > 3 * 300e6);
	expect_within(of_task(run, "hog", "finish_ns"), 300e6, 0.25);
	expect_within(of_task(run, "tick", "finish_ns"), 300e6, 0.05);
}

Test(traced, another_number_of_cores_changes_the_time_to_finish)
{
	const char *trace =
		trace_under("[machine]\ncores = 2\n[task a]\ndo = sleep 1 us, compute 8 ms\n"
			    "[task b]\ndo = sleep 1 us, compute 8 ms\n",
			    "--policy off");

	expect_within(number(run_round(trace, "--policy off"), "policies[0].elapsed_ns"), 8e6,
		      0.01);
	expect_within(number(run_round(trace, "--policy off --set machine.cores=1"),
			     "policies[0].elapsed_ns"),
		      16e6, 0.01);
}

Test(traced, the_default_rows_are_shown_and_stored)
{
	const struct run run = ibpbsim("run " RECORDING " --sandbox 'gpu*' --cpu a4-9120c --db %s",
				       scratch_path("r.db"));

	expect_part(run.out, "added time");
	expect_part(run.out, "Process gpu/0 (395)");
	expect_stored("r.db", "SELECT count(*) FROM results WHERE policy IN ('prctl', 'floor')",
		      "2");
	expect_stored("r.db", "SELECT count(*) FROM inputs WHERE role = 'trace'", "1");
}

Test(traced, what_cannot_be_simulated_is_refused_with_its_cause)
{
	expect_refusal(ibpbsim("run rfc-pingpong-sandbox"), "record sched:sched_waking");
	expect_refusal(ibpbsim("run " RECORDING " --seed 2"), "--seed needs a scenario");
	expect_refusal(ibpbsim("run " RECORDING " --set machine.threads=2"), "a trace takes");
	expect_refusal(ibpbsim("run %s", scratch_file("typo", "[tsak a]\ndo = compute 1 ms\n")),
		       "tsak");
}
