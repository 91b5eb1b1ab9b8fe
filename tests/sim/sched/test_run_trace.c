/* A scenario's own trace, replayed, gives the scenario's counts. */
#include "tests/support/scenario.h"

static void expect_round_trip(const char *arguments)
{
	static const char *const paths[] = {
		"ibpb", "spec_ctrl_writes", "rsb_fills",	"rsb_calls",
		"ipis", "exposure.entries", "exposure.time_ns", "exposure.sibling_time_ns"
	};
	const char *trace = scratch_path("own.txt");
	const struct run run = ibpbsim("run %s --trace %s --format json", arguments, trace);
	const struct run replay = ibpbsim("replay %s --policy recorded --format json", trace);

	expect_text(run, "switches", field(replay, "trace.switches"), column(run, "switches"));
	expect_column(replay, "accuracy", "exact");
	for_each_case(path, paths)
		expect_text(run, *path, column(replay, *path), column(run, *path));
}

Test(run_trace, of_every_built_in_scenario)
{
	g_autoptr(GDir) folder = g_dir_open("scenarios", 0, NULL);
	uint32_t count = 0;

	for (const char *name; (name = g_dir_read_name(folder));) {
		if (!g_str_has_suffix(name, ".scenario"))
			continue;
		expect_round_trip(formatted("%s --set 'scenario.duration=%d ms'",
					    replaced(name, "\\.scenario", ""),
					    g_str_has_prefix(name, "redis") ? 102 : 15));
		count++;
	}
	cr_expect_geq(count, 10);
}

Test(run_trace, of_a_scenario_with_every_action)
{
	static const char *const machines[] = {
		"--cpu xeon-4114 --kernel 6.12 --boot intel_idle.ibrs_off",
		"--cpu xeon-6354 --boot ibpbsim.bpf_stage=5",
		"--cpu ryzen-3600 --boot retbleed=ibpb",
		"--cpu ryzen-7700x",
		"--cpu skylake-2018 --kernel 5.12",
	};
	static const char *const policies[] = { "off", "prctl", "seccomp", "on", "rfc-v2" };

	for_each_case(machine, machines)
		for_each_case(policy, policies)
			expect_round_trip(
				formatted("tests/everything.scenario %s --policy %s --seed %d",
					  *machine, *policy, (int)(policy - policies)));
}

Test(run_trace, has_barriers_of_every_cause_to_compare)
{
	static const char *const causes[] = { "switch", "prctl",       "bpf",
					      "vcpu",	"user_return", "entry" };
	const struct run run = ibpbsim(
		"run tests/everything.scenario --cpu xeon-4114 --boot retbleed=ibpb --format json");

	for_each_case(cause, causes)
		cr_expect_gt(number(run, formatted("policies[0].ibpb.%s", *cause)), 20, "%s",
			     *cause);
}

Test(run_trace, replaces_nothing_unless_the_run_succeeds)
{
	const char *earlier = "# tracer: nop\n#\n# Simulated by ibpbsim.\n#\nearlier";
	const char *trace = scratch_file("kept.txt", earlier);
	const char *scenario = scratch_file("s.txt", "[task a]\nloop = yield\n");

	expect_refusal(ibpbsim("run %s --trace %s", scenario, trace), "no time passes");
	expect_refusal(ibpbsim("run -"), "not standard input");
	expect_refusal(ibpbsim("run audio --policy on --policy off --trace %s", trace),
		       "one --policy");
	expect_refusal(ibpbsim("run %s --trace %s", scenario, scenario),
		       "would overwrite the input");
	cr_expect_str_eq(file_text(trace), earlier);
	cr_expect_not(g_file_test(scratch_path("kept.machine"), G_FILE_TEST_EXISTS));
}
