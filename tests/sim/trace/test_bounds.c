/* Preempted calls, the bounds of an estimate, and what probes say of a row. */
#include "tests/support/command.h"

/* Task 10 is switched out inside its call, for 20 and 30, and comes back to finish it. */
static const char *preempted(const char *call)
{
	return replaced(
		trace_of(formatted("run 20; run 10; %s; run 20; run 30; run 10; run 20; lazy 0",
				   call)),
		"^(.* )[0-9.]+(: sys_(?:prctl|seccomp) -> .*\n)((?:.*\n){5}.* ([0-9.]+): .*\n)",
		"\\3\\1\\4\\2");
}

/* The same, with a marker after the line that matches. */
static const char *marked(const char *trace, const char *after, const char *task,
			  const char *marker)
{
	return replaced(trace, formatted("^.*(\\[000\\] \\S+ +[0-9.]+: )%s.*\n", after),
			formatted("\\0 %s \\1%s: (0)\n", task, marker));
}

static void expect_bounds(struct run run, const char *lows, const char *highs)
{
	expect_column(run, "ibpb_bounds.low", lows);
	expect_column(run, "ibpb_bounds.high", highs);
}

Test(bounds, a_preempted_call_makes_an_estimate_only_where_it_changes_a_flag)
{
	const char *rows = "--policy off --policy prctl --policy on";
	const struct run run = replay_text(preempted("disable"), known_machine, rows);

	expect_column(run, "accuracy", "exact estimated exact");
	expect_part(column(run, "assumptions"), "preempted");
	/*
	 * If the flag was set by the time 10 came back, there is a barrier in the call, one into 10
	 * and one out of it. Otherwise there is only the first. The CPU's first decision may be one
	 * more.
	 */
	expect_column(run, "ibpb.total", "0 3 6");
	expect_bounds(run, "0 1 5", "0 4 6");
	expect_column(replay_text(preempted("prctl 1 2 0"), known_machine, rows), "accuracy",
		      "exact exact exact");
	expect_column(replay_text(preempted("seccomp 0 0"), known_machine,
				  "--policy prctl --policy seccomp"),
		      "accuracy", "exact estimated");
	expect_column(replay_text(preempted("seccomp 0 -22"), known_machine, "--policy seccomp"),
		      "accuracy", "exact");
}

Test(bounds, a_marker_settles_on_which_side_of_the_switch_the_flag_changed)
{
	const char *trace = preempted("disable");
	const char *early = marked(trace, "sys_prctl\\(", "a-10", "spec_flags_set");
	const char *late = replaced(trace, "^(.*)sys_prctl -> .*\n", "\\1spec_flags_set: (0)\n\\0");
	/* The switch away from 10 applied the change, before 10 reached the other marker. */
	const char *between =
		replaced(late, "^.*sys_prctl\\(.*\n.*\n.*(\\[000\\] \\S+ +[0-9.]+: ).*\n",
			 "\\0 b-20 \\1spec_flags_at_switch: (0) tif=0x800000\n");
	const char *const cases[][2] = { { early, "3" }, { late, "1" }, { between, "3" } };

	for_each_case(each, cases) {
		const struct run run = replay_text((*each)[0], known_machine, "--policy recorded");

		expect_column(run, "ibpb.total", (*each)[1]);
		expect_column(run, "accuracy", "exact");
	}
}

Test(bounds, not_knowing_who_is_flagged_gives_a_range_and_never_a_bare_zero)
{
	const char *trace = trace_of("run 10; run 20; run 30; run 10; run 30; run 20; lazy 0");
	const char *machine = replaced(known_machine, "conditional enabled;b", "unknown;b");
	const struct run run = replay_text(trace, machine, "--policy prctl");
	const char *options = formatted("%s --machine %s --policy prctl", scratch_path("trace.txt"),
					scratch_path("host.machine"));

	/* Twice into b, once out of it, and the first decision. */
	expect_column(run, "ibpb.total", "0");
	expect_bounds(run, "0", "4");
	expect_part(replaced(ibpbsim("replay %s", options).out, " +", " "), "\nprctl 0 0 to 4 ");
	expect_part(ibpbsim("replay %s --format csv", options).out, ",0,4,,\n");
	expect_column(
		replay_text(trace_of("run 10; run 20; lost; run 30"), machine, "--policy prctl"),
		"ibpb.total", "null");
}

Test(bounds, tasks_that_may_be_threads_of_one_process_may_have_no_barrier_between_them)
{
	const struct run run =
		replay_text(trace_of("run 10; run 20; run 41; run 42; run 41; run 30; run 20"),
			    known_machine, "--policy on");

	/* Only the switches from 10 to 20 and from 30 to 20 are sure. */
	expect_column(run, "ibpb.total", "7");
	expect_bounds(run, "2", "7");
}

Test(bounds, none_are_given_where_events_were_lost)
{
	expect_column(replay_script("run 10; lost; run 20", "--policy on"), "ibpb_bounds", "null");
}

Test(bounds, probes_that_contradict_the_model_take_its_exactness_and_its_bounds)
{
	const char *recording = file_text("scenarios/traces/6.12-smt-churn.txt.zst");
	const char *machine = file_text("scenarios/traces/6.12-smt-churn.machine");
	const char *fewer = replaced(recording, "^.*\\[001\\].*ibpb_switch.*\n", "");
	const struct run run = replay_text(fewer, machine, "--policy recorded --policy prctl");

	expect_column(run, "accuracy", "estimated exact");
	expect_field(run, "policies[0].ibpb_bounds", "null");
	expect_field(run, "policies[0].ibpb.total", "1723");
	expect_part(field(run, "policies[0].assumptions"), "probes contradict");
	expect_column(replay_text(fewer, machine, "--policy recorded --flag '*'"), "accuracy",
		      "exact");
}

Test(bounds, on_7_3_a_load_in_an_interrupt_is_no_exit)
{
	const char *machine = replaced(known_machine, "6.1.195", "7.3.8");
	const struct run run = replay_text(trace_of("run 10; ipi; run 20; run 10; run 20"), machine,
					   "--policy on");

	expect_column(run, "accuracy", "exact");
	expect_column(run, "ibpb.total", "4");
}
