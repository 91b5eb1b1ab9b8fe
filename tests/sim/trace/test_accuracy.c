#include "tests/support/command.h"

#define SCRIPT "run 10; run 20; run 30; run 10; lazy 0"

Test(accuracy, with_the_past_and_the_calls_in_view_nobody_opting_in_is_an_exact_zero)
{
	const struct run run = replay_script(SCRIPT, "");

	expect_column(run, "name", "recorded off prctl seccomp on rfc-v2 floor");
	expect_column(run, "ibpb.total", "0 0 0 0 4 0 0");
	expect_column(run, "accuracy", "exact exact exact exact exact exact exact");
}

Test(accuracy, a_trace_that_cannot_show_who_opted_in_gives_null_and_what_to_pass)
{
	const char *machines[] = {
		NULL,
		replaced(known_machine, "prctl=true", "prctl=false"),
		replaced(known_machine, "^\\d+=.*\n", ""),
		replaced(known_machine, "conditional enabled", "always disabled"),
		replaced(known_machine, "conditional enabled", ""),
	};
	static const char *const figures[] = { "ibpb.total",	   "ibpb.switch",
					       "ibpb.prctl",	   "spec_ctrl_writes",
					       "exposure.entries", "costs[0].time_ns" };

	for_each_case(machine, machines) {
		const struct run run =
			replay_text(trace_of(SCRIPT), *machine,
				    "--policy prctl --policy floor --cpu intel-2018");

		expect_column(run, "accuracy", "unknown unknown");
		expect_part(column(run, "assumptions"), "--flag, --sandbox or --protect");
		for_each_case(figure, figures)
			expect_column(run, *figure, "null null");
	}
}

Test(accuracy, an_unknown_count_is_a_word_in_the_table_and_an_empty_cell_in_csv)
{
	const char *trace = scratch_file("bare.txt", trace_of(SCRIPT));

	expect_part(replaced(ibpbsim("replay %s", trace).out, " +", " "),
		    "\nprctl unknown unknown unknown ");
	expect_part(ibpbsim("replay %s --format csv", trace).out,
		    "\nprctl,unknown,,,,,,,,,unknown,,");
}

Test(accuracy, exposure_is_undefined_where_nothing_is_forbidden)
{
	const struct run run = replay_script(SCRIPT, "--policy off");

	expect_column(run, "exposure.accuracy", "undefined");
	expect_column(run, "exposure.entries", "null");
	/* Every run but the first follows another address space. */
	expect_column(replay_script(SCRIPT, "--policy off --policy on --threat all"),
		      "exposure.entries", "3 0");
}

Test(accuracy, each_flaw_of_a_trace_makes_an_estimate_and_is_named)
{
	const char *whole = trace_of(SCRIPT);
	const struct {
		const char *trace;
		const char *assumption;
	} flaws[] = {
		{ trace_of("run 10; lost; run 20"), "Lost-event markers: 1" },
		{ formatted("# entries-in-buffer/entries-written: 9/99   #P:2\n%s", whole),
		  "overwritten" },
		{ formatted("##### CPU 0 buffer started ####\n%s", whole), "overwritten" },
		{ replaced(whole, "next_pid=0", "next_pid=?"), "could not be read: 1" },
		{ replaced(trace_of("run 10; disable; run 20"), "\\[000\\](.*sys_prctl\\()",
			   "[0?0]\\1"),
		  "could not be read: 1" },
		{ trace_of("run 10; become 20; run 30"), "not switched in: 1" },
		{ trace_of("run 10; run 40"), "nothing describes: 1" },
		{ trace_of("run 10; lazy 20; lazy 30; lazy 10; lazy 0"), "no event explains" },
		{ trace_of("cpu 2; run 10; run 20"), "not among the machine file's cores" },
		{ replaced(whole, "^.*tlb_flush.*\n", ""), "Without tlb:tlb_flush" },
		{ replaced(trace_of("run 10; fork 40; run 40"), "task_newtask: .*",
			   "sched_process_fork: comm=a pid=10 child_comm=a child_pid=40"),
		  "without clone flags: 1" },
		{ replaced(trace_of("run 10; exit"), "sched_process_exit: .*", "kvm_entry: vcpu 0"),
		  "vCPU load" },
	};

	for_each_case(flaw, flaws) {
		const struct run run = replay_text(flaw->trace, known_machine, "--policy on");

		expect_text(run, flaw->assumption, column(run, "accuracy"), "estimated");
		expect_part(column(run, "assumptions"), flaw->assumption);
	}
}

Test(accuracy, a_missing_fact_taints_only_the_rows_that_depend_on_it)
{
	const char *rows = "--policy recorded --policy prctl --policy seccomp --policy on";
	const struct {
		const char *machine;
		const char *accuracies;
	} cases[] = {
		{ replaced(known_machine, "\\*=none", ""), "exact exact estimated exact" },
		{ replaced(known_machine, "seccomp=true", ""), "exact exact estimated exact" },
		{ replaced(known_machine, "6.1.195", "6.6.1"),
		  "estimated estimated estimated estimated" },
		{ replaced(known_machine, "^release.*", ""), "estimated exact exact exact" },
		{ replaced(known_machine, "conditional enabled;b", "unknown;b"),
		  "estimated estimated estimated exact" },
	};

	for_each_case(each, cases)
		expect_column(replay_text(trace_of(SCRIPT), each->machine, rows), "accuracy",
			      each->accuracies);
}

Test(accuracy, spec_ctrl_writes_are_unknown_without_the_topology)
{
	const char *options = "--policy prctl --flag a";
	const char *trace = trace_of(SCRIPT);

	expect_column(replay_text(trace, replaced(known_machine, "cores=.*", ""), options),
		      "spec_ctrl_writes", "null");
	expect_column(replay_text(trace, known_machine, options), "spec_ctrl_writes", "0");
	/* STIBP goes on and off for each of a's two runs. */
	expect_column(
		replay_text(trace, replaced(known_machine, "0;1|STIBP: disabled", "0,1"), options),
		"spec_ctrl_writes", "4");
}

Test(accuracy, a_barrier_that_nears_a_time_slice_brings_a_warning)
{
	const char *slow = scratch_file("slow", "[ibpb]\ncost = 0.5 ms\nsource = a test\n");

	expect_part(field(replay_script(SCRIPT, formatted("--cpu %s", slow)), "notes"),
		    "would change the schedule");
}

/* Two recordings of Linux 7.3 had no barrier at such a switch to the child. */
Test(accuracy, a_child_may_reuse_the_mm_that_its_parents_exec_has_freed)
{
	const char *at_once = trace_of("run 10; run 20; load; rename sh; exec; fork 40; run 40");
	const char *later =
		trace_of("run 10; run 20; load; rename sh; exec; fork 40; run 10; run 40");
	const char *linux_7_3 = replaced(known_machine, "6\\.1\\.195", "7.3.8");
	const struct run old = replay_text(at_once, known_machine, "--policy on");

	expect_column(replay_text(at_once, linux_7_3, "--policy on --policy prctl"), "accuracy",
		      "estimated exact");
	expect_column(replay_text(later, linux_7_3, "--policy on"), "accuracy", "exact");
	expect_part(field(old, "notes"), "too high by 1 barrier");
	/* Of the three switches, only that from 10 to 20 is sure to have a barrier. */
	expect_column(old, "ibpb_bounds.low", "1");
}

Test(accuracy, a_switch_or_fork_that_may_have_raced_with_tsync_is_named)
{
	const char *rows = "--policy prctl --policy seccomp";
	const char *calm = trace_of("run 10; seccomp 1 0; run 11; disable; fork 40; run 20");
	const char *forks = trace_of("run 10; seccomp 1 0; run 11; fork 40; run 20");
	/* Thread 11 is switched in on another CPU before the call returns. */
	const char *switches = replaced(trace_of("run 10; seccomp 1 0; cpu 1; run 11; run 20"),
					"^(.*sys_seccomp -> .*\n)((?:.*\n)*)", "\\2\\1");

	expect_column(replay_text(calm, known_machine, rows), "accuracy", "exact exact");
	expect_column(replay_text(forks, known_machine, rows), "accuracy", "exact estimated");
	expect_part(column(replay_text(switches, known_machine, rows), "assumptions"), "TSYNC");
}
