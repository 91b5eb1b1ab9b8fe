/* What STIBP and SSBD cost the task that has them, in a scenario and in a replay. */
#include "tests/support/scenario.h"

#define FACTOR(section, factor) "[" section "]\nfactor = " factor "\nsource = made up\n"
#define BOTH FACTOR("own_stibp", "1.5") FACTOR("own_ssbd", "1.25")

/* STIBP is used only with SMT. Each task does 4 ms of work. */
#define SMT "[machine]\nthreads = 2\n"
#define FLAGGED SMT "[task a]\nrole = flagged\ndo = compute 4 ms\n"
#define FILTERED SMT "[task a]\ndo = seccomp, compute 4 ms\n"

Test(own_slowdown, stibp_slows_a_task_only_under_a_policy_that_sets_it)
{
	const struct run run = run_on(BOTH, FLAGGED, "--policy off --policy prctl --policy on");

	expect_column(run, "elapsed_ns", "4000000 6000000 6000000");
	expect_column(run, "lost_ns.own_stibp", "0 2000000 2000000");
	expect_column(run, "lost_ns.own_ssbd", "0 0 0");
	expect_task(run, 0, "lost_ns", "0 2000000 2000000");
	expect_column(run_on(BOTH, FLAGGED, "--set machine.threads=1"), "elapsed_ns", "4000000");
	expect_column(run_on(BOTH, FLAGGED, "--policy on --set a.role=plain"), "elapsed_ns",
		      "6000000");
}

Test(own_slowdown, ssbd_lasts_from_one_request_to_the_next)
{
	const char *scenario = "[task a]\ndo = compute 1 ms, prctl disable-ssb, compute 4 ms, "
			       "prctl enable-ssb, compute 1 ms\n";

	expect_column(run_on(BOTH, scenario, ""), "lost_ns.own_ssbd", "1000000");
	expect_column(run_on(BOTH, scenario, ""), "elapsed_ns", "7000000");
	expect_column(run_on(BOTH, scenario, "--boot spec_store_bypass_disable=on"),
		      "lost_ns.own_ssbd", "1500000");
	expect_column(run_on(BOTH, scenario, "--boot spec_store_bypass_disable=off"),
		      "lost_ns.own_ssbd", "0");
}

Test(own_slowdown, the_two_add_up)
{
	const struct run run = run_on(BOTH, FILTERED, "--kernel 5.12 --policy seccomp");

	expect_column(run, "lost_ns.own_stibp", "2000000");
	expect_column(run, "lost_ns.own_ssbd", "1000000");
	expect_column(run, "elapsed_ns", "7000000");
}

Test(own_slowdown, a_tasks_own_factor_beats_the_profiles)
{
	const char *pair = FLAGGED "cpus = 0\nstibp_slowdown = 3\n"
				   "[task b]\ncpus = 0\nrole = flagged\ndo = compute 4 ms\n";
	const struct run run = run_on(BOTH, pair, "");

	expect_task(run, 0, "lost_ns", "8000000");
	expect_task(run, 1, "lost_ns", "2000000");
	expect_column(run_on(BOTH, FLAGGED, "--set a.stibp_slowdown=1"), "elapsed_ns", "4000000");
}

Test(own_slowdown, only_the_worse_of_its_own_and_its_siblings_stibp_counts)
{
	const char *pair = SMT "[task a]\ncount = 2\ncpus = each\ndo = compute 4 ms\n";

	expect_column(run_on(BOTH FACTOR("sibling_stibp", "1.25"), pair, "--policy on"),
		      "elapsed_ns", "6000000");
	expect_column(run_on(BOTH FACTOR("sibling_stibp", "2"), pair, "--policy on"), "elapsed_ns",
		      "8000000");
}

Test(own_slowdown, a_kernel_thread_has_none)
{
	expect_column(
		run_on(BOTH, SMT "[task k]\nkernel = yes\ndo = compute 4 ms\n", "--policy on"),
		"elapsed_ns", "4000000");
}

Test(own_slowdown, without_a_factor_the_time_under_it_is_counted)
{
	const struct run run =
		run_on(FACTOR("sibling_stibp", "1"), FILTERED, "--kernel 5.12 --policy seccomp");

	expect_column(run, "lost_ns.own_stibp", "null");
	expect_column(run, "lost_ns.own_ssbd", "null");
	expect_column(run, "unpriced.own_stibp_ns", "4000000");
	expect_column(run, "unpriced.own_ssbd_ns", "4000000");
}

Test(own_slowdown, a_factor_that_makes_no_sense_is_refused)
{
	expect_refusal(run_text(FLAGGED "stibp_slowdown = 0.5\n", ""), "my.scenario:6: ");
	expect_refusal(run_text(FLAGGED "ssbd_slowdown = 20%\n", ""), "my.scenario:6: ");
	expect_refusal(run_text(FLAGGED "ssbd_slowdown = 1 to 2\n", ""), "takes one factor");
	expect_refusal(run_on("[own_ssbd]\nfactor = 2\n", FLAGGED, ""), "[own_ssbd] needs");
}

/* Task a runs for 2 ms, and b for 1 ms, on a core with two threads. */
static struct run replay_on(const char *profile, const char *options)
{
	const char *smt = replaced(replaced(known_machine, "0;1", "0-1"), "STIBP: disabled",
				   "STIBP: conditional");

	return replay_text(trace_of("run 10; run 20; run 10; lazy 0"), smt,
			   formatted("--cpu %s %s", scratch_file("my.profile", profile), options));
}

static void expect_cost(struct run run, double low_ms, double high_ms)
{
	cr_expect_float_eq(number(run, "policies[0].costs[0].time_ns.low"), low_ms * 1e6, 1, "%s",
			   field(run, "policies[0].costs"));
	cr_expect_float_eq(number(run, "policies[0].costs[0].time_ns.high"), high_ms * 1e6, 1, "%s",
			   field(run, "policies[0].costs"));
}

/* 2 ms are 1.6 ms of work that was slowed by a quarter, or would become 2.5 ms. */
Test(own_slowdown, a_replay_gives_a_range_since_the_traced_time_may_hold_it)
{
	const char *stibp = FACTOR("own_stibp", "1.25");
	const char *ssbd = FACTOR("own_ssbd", "1.25");

	expect_cost(replay_on(stibp, "--policy prctl --flag a"), 0.4, 0.5);
	expect_cost(replay_on(stibp, "--policy on"), 0.6, 0.75);
	expect_cost(replay_on(stibp, "--policy off --flag a"), 0, 0);
	expect_cost(replay_on(ssbd, "--policy prctl --flag a"), 0, 0);
	expect_cost(replay_on(ssbd, "--policy prctl --boot spec_store_bypass_disable=on"), 0.6,
		    0.75);
}

/* Each adds twice the work, so 3 ms are 0.6 ms of work, or would become 15 ms. */
Test(own_slowdown, a_replay_never_finds_more_in_the_traced_time_than_there_is)
{
	expect_cost(replay_on(FACTOR("own_stibp", "3") FACTOR("own_ssbd", "3"),
			      "--policy on --boot spec_store_bypass_disable=on"),
		    2.4, 12);
}

Test(own_slowdown, a_replay_does_not_multiply_an_emulators_time)
{
	const struct run run = replay_on(BOTH, "--policy on --set cpu.emulated=true");

	expect_cost(run, 0, 0);
	expect_part(column(run, "costs[0].left_out"), "own_stibp");
}
