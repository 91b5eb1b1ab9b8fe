/* The recordings that ship. Their counts come from probes on the real kernels. */
#include "tests/support/command.h"

#define PROBE_LINES "^.*: (ibpb_[a-z_]+|write_msr): .*\n"

static const struct recording {
	const char *name;
	const char *switches;
	int at_switch;
	int in_prctl;
	const char *writes; /* NULL where they were not probed */
} recordings[] = {
	{ "6.1-on-shell", "786", 256, 0, NULL },
	{ "6.1-prctl-churn", "4062", 1804, 91, NULL },
	{ "6.1-seccomp-churn", "3677", 2195, 99, NULL },
	{ "6.12-smt-churn", "4189", 1634, 89, "1840" },
	{ "rfc-churn-b", "3569", 1585, 92, NULL },
	{ "rfc-pingpong-sandbox", "1022", 500, 1, NULL },
};

static struct run replay_without(const char *name, const char *lines)
{
	const char *trace = file_text(formatted("scenarios/traces/%s.txt.zst", name));

	return replay_text(replaced(trace, lines, ""),
			   file_text(formatted("scenarios/traces/%s.machine", name)),
			   "--policy recorded");
}

static void expect_counts(struct run run, const struct recording *recording)
{
	expect_field(run, "trace.switches", recording->switches);
	expect_column(run, "ibpb.switch", formatted("%d", recording->at_switch));
	expect_column(run, "ibpb.prctl", formatted("%d", recording->in_prctl));
	if (recording->writes)
		expect_column(run, "spec_ctrl_writes", recording->writes);
}

Test(recordings, the_model_matches_every_barrier_of_the_real_kernel)
{
	for_each_case(each, recordings) {
		const struct run run = ibpbsim(
			"replay scenarios/traces/%s.txt.zst --policy recorded --format json",
			each->name);

		expect_counts(run, each);
		expect_field(run, "probes.switch.matched", formatted("%d", each->at_switch));
		expect_field(run, "probes.prctl.matched", formatted("%d", each->in_prctl));
		if (each->writes)
			expect_field(run, "probes.spec_ctrl_writes.matched", each->writes);
	}
}

Test(recordings, the_counts_are_the_same_with_the_probes_deleted)
{
	for_each_case(each, recordings) {
		const struct run run = replay_without(each->name, PROBE_LINES);

		expect_counts(run, each);
		expect_field(run, "probes", "null");
	}
}

Test(recordings, without_tlb_flush_totals_are_estimated_and_within_three_percent)
{
	for_each_case(each, recordings) {
		const struct run run =
			replay_without(each->name, PROBE_LINES "|^.*: tlb_flush: .*\n");
		const double total = each->at_switch + each->in_prctl;

		cr_expect_float_eq(number(run, "policies[0].ibpb.total"), total, 0.03 * total,
				   "%s: %s", each->name, column(run, "ibpb.total"));
		expect_column(run, "accuracy", "estimated");
		expect_part(column(run, "assumptions"), "tlb_flush");
	}
}

Test(recordings, a_kind_of_action_that_was_not_probed_is_not_compared)
{
	const struct run run = replay_without("6.12-smt-churn", "^.*: ibpb_[a-z_]+: .*\n");

	expect_field(run, "probes.switch", "null");
	expect_field(run, "probes.spec_ctrl_writes.matched", "1840");
	expect_field(replay_without("6.12-smt-churn", "^.*: write_msr: .*\n"),
		     "probes.spec_ctrl_writes", "null");
}

Test(recordings, a_barrier_at_the_wrong_switch_is_not_a_match_though_the_totals_agree)
{
	const char *trace =
		replaced(trace_of("run 10; exit; run 20; run 30; disable; run 20; run 30"),
			 "sched_process_exit: .*", "ibpb_switch: (x)");
	const struct run run = replay_text(trace, known_machine, "--policy recorded");

	expect_field(run, "probes.switch", "{\"kernel\":1,\"model\":1,\"matched\":0}");
}

/*
 * From `ibpbsim record --probe` in a guest; trace-cmd counts these events in it. The file must
 * never be made anew: it stands for the recordings that users have.
 */
Test(recordings, one_of_our_own_needs_no_machine_file)
{
	const struct run run = ibpbsim("replay tests/released/recording-v1.dat.zst --format json");

	expect_field(run, "trace.switches", "6407");
	expect_field(run, "policies[0].name", "recorded");
	expect_field(run, "policies[0].accuracy", "exact");
	expect_field(run, "probes.switch", "{\"kernel\":2548,\"model\":2548,\"matched\":2548}");
	expect_field(run, "probes.prctl", "{\"kernel\":201,\"model\":201,\"matched\":201}");
}
