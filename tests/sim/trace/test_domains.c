/* Domains, windows and the list of exposures, in replay and its neighbours. */
#include "tests/support/command.h"

#define ROUND "run 10; run 20; run 30; run 10; run 30; run 20"

/* With a and b together, the CPU changes domain at b > c, c > a, a > c and c > b. */
Test(domains, the_policy_flushes_only_between_them_and_the_option_alone_sets_it_all_up)
{
	const struct run run = replay_script(ROUND, "--domain ab=a --domain ab=b --by domain");

	expect_field(run, "threat", "domains");
	expect_column(run, "name", "recorded off prctl seccomp on rfc-v2 domains floor");
	expect_column(run, "ibpb.total", "0 0 0 0 6 0 4 4");
	expect_column(run, "exposure.entries", "4 4 4 4 0 4 0 0");
	expect_column(run, "accuracy", "exact exact exact exact exact exact exact exact");
	expect_field(run, "domains", "[{\"name\":\"ab\",\"processes\":2}]");
	expect_text(run, "by domain",
		    query(run, "SELECT value ->> 'domain', value ->> 'switches', value ->> "
			       "'$.policies[6].ibpb' FROM json_each(?1, '$.by_domain') ORDER BY 1"),
		    "(none)|2|2 ab|4|2");
}

Test(domains, they_leave_the_traces_own_requests_in_force)
{
	const struct run run =
		replay_script("run 10; disable; run 20; run 10",
			      "--domain x=c --policy prctl --threat promised --by role");

	expect_column(run, "ibpb.total", "2");
	expect_text(run, "by role",
		    query(run, "SELECT value ->> 'role', value ->> 'switches' FROM json_each(?1, "
			       "'$.by_role') ORDER BY 1"),
		    "flagged|1 plain|2");
}

Test(domains, a_bad_option_is_refused_with_its_form)
{
	static const char *const options[] = { "web", "=a", "web=", "cmdline:*--type=x*" };

	for_each_case(each, options)
		expect_refusal(replay_script(ROUND, formatted("--domain '%s'", *each)),
			       "NAME=PATTERN");
	expect_refusal(ibpbsim("run audio --domain x=nobody"), "matches no user task");
	expect_refusal(ibpbsim("explain --domain x=A fork"), "domain=1");
}

Test(domains, a_scenario_has_them_by_key_or_by_option_and_children_inherit)
{
	const char *path = scratch_file(
		"ring.scenario", "[scenario]\nduration = 1 s\n"
				 "[task a]\ndomain = x\nmessages = 1\nrepeat = 10\n"
				 "loop = receive, compute 1 ms, send b\n"
				 "[task b]\nrepeat = 10\nloop = receive, compute 1 ms, send a\n");
	const struct run apart =
		ibpbsim("run %s --policy domains --policy floor --format json", path);
	const struct run together = ibpbsim("run %s --domain 'x=*' --policy domains --policy on "
					    "--format json",
					    path);

	expect_field(apart, "threat", "domains");
	cr_expect(number(apart, "policies[0].ibpb.total") >= 19);
	cr_expect(number(apart, "policies[0].ibpb.total") ==
		  number(apart, "policies[1].ibpb.total"));
	expect_field(together, "policies[0].ibpb.total", "0");
	cr_expect(number(together, "policies[1].ibpb.total") >= 19);
	expect_column(together, "exposure.entries", "0 0");
}

Test(domains, explain_shows_each_tasks_domain_and_the_reason)
{
	const struct run run = ibpbsim("explain --policy domains --format json "
				       "'domain=1, fork, >B, domain=2, >A'");

	expect_text(run, "steps",
		    query(run,
			  "SELECT value ->> 'domain', value ->> '$.policies[0].ibpb', value ->> "
			  "'$.policies[0].exposed' FROM json_each(?1, '$.steps') WHERE key > 0"),
		    "1|1|0 1|0|0 1|0|0 2|1|0 1|1|0");
	expect_part(field(run, "steps[3].policies[0].reason"), "only this domain");
}

Test(domains, verify_passes_the_policy_and_finds_what_on_misses)
{
	const struct run own =
		ibpbsim("verify --policy domains --reuse --threads 2 --smt-tasks 2 --format json");
	const struct run on = ibpbsim("verify --policy on --baseline domains --threat domains "
				      "--threads 2 --smt-tasks 1 --format json");

	expect_field(succeeding(own), "violations", "[]");
	expect_field(own, "threat", "domains");
	expect_field(own, "searches[0].domains", "true");
	cr_expect(on.status == 1);
	expect_part(field(on, "violations"), "new-domain");
}

Test(tight, verify_finds_no_violation_even_with_seccomp_and_reused_addresses)
{
	static const char *const options[] = {
		"--threads 3",
		"--threads 2 --boot spectre_v2_user=seccomp --baseline seccomp --seccomp-opts-in "
		"--forced 2",
	};

	for_each_case(each, options) {
		const struct run run =
			ibpbsim("verify --policy tight --reuse --format json %s", *each);

		expect_field(succeeding(run), "violations", "[]");
		expect_field(run, "needless", "[]");
	}
}

Test(tight, it_leaves_no_exposure_on_the_churn_recordings_and_stays_by_the_floor)
{
	static const char *const traces[] = { "6.1-prctl-churn", "6.12-smt-churn", "rfc-churn-b" };

	for_each_case(each, traces) {
		const struct run run = ibpbsim(
			"replay %s --policy tight --policy floor --policy prctl --format json",
			*each);
		const double extra = number(run, "policies[0].ibpb.total") -
				     number(run, "policies[1].ibpb.total");

		expect_field(run, "policies[0].exposure.entries", "0");
		cr_expect(number(run, "policies[2].exposure.entries") > 0);
		cr_expect(extra >= 0 && extra <= number(run, "trace.cpus"), "%s: %g more", *each,
			  extra);
	}
}

/* a, b and a again run for 1 ms each. Only what came before the window makes b's run exposed. */
Test(windows, the_state_from_before_counts_and_the_end_is_left_out)
{
	const char *script = "run 10; run 20; run 10; run 30";
	const struct run run = replay_script(
		script, "--sandbox a --policy off --policy prctl --from +1ms --to +2ms");

	expect_field(run, "trace.switches", "1");
	expect_field(run, "trace.span_ns", "1000000");
	expect_column(run, "ibpb.total", "0 1");
	expect_column(run, "exposure.entries", "1 0");
	expect_column(run, "exposure.time_ns", "1000000 0");
	expect_column(replay_script(script, "--sandbox a --policy off --from +1.25ms --to +1.5ms"),
		      "exposure.time_ns", "250000");
	expect_refusal(replay_script(script, "--from +1s"), "the trace runs from");
	expect_refusal(replay_script(script, "--from +2ms --to +1ms"), "--to does not come after");
	expect_refusal(replay_script(script, "--from +soon"), "+2s");
}

Test(windows, adjoining_ones_add_up_to_the_whole)
{
	static const char *const figures[] = {
		"trace.switches",
		"trace.span_ns",
		"trace.busy_ns",
		"policies[0].ibpb.total",
		"policies[0].spec_ctrl_writes",
		"policies[0].exposure.entries",
		"policies[0].exposure.time_ns",
		"policies[1].exposure.sibling_time_ns",
		"policies[2].ibpb.total",
		"by_cpu[1].switches",
	};
	const char *command = "replay 6.12-smt-churn --policy prctl --policy off --policy floor "
			      "--by cpu --format json";
	const struct run whole = ibpbsim("%s", command);
	const double third_us = (double)(int64_t)(number(whole, "trace.span_ns") / 3000);
	const char *middle =
		formatted("%.9f", (number(whole, "trace.from_ns") + 2000 * third_us) / 1e9);
	const struct run parts[] = {
		ibpbsim("%s --to +%.0fus", command, third_us),
		ibpbsim("%s --from +%.0fus --to %s", command, third_us, middle),
		ibpbsim("%s --from %s", command, middle),
	};

	for_each_case(figure, figures) {
		double sum = 0;

		for_each_case(part, parts)
			sum += number(*part, *figure);
		cr_expect(sum == number(whole, *figure) && sum > number(parts[0], *figure),
			  "%s: the parts have %g", *figure, sum);
	}
}

/* c trains b too, but only the sandbox's training is forbidden. */
Test(exposures, each_is_listed_with_the_last_trainer_that_is_forbidden_to_it)
{
	const char *path = scratch_path("exposures.csv");
	const struct run run = replay_script(
		"run 11; run 30; run 20; run 10",
		formatted("--sandbox a --policy off --policy prctl --domain d=b --exposures %s",
			  path));

	expect_column(run, "exposure.entries", "2 0");
	cr_expect_str_eq(
		replaced(file_text(path), "^off,\\d+,", "off,TIME,"),
		"policy,time_ns,cpu,victim,victim_tid,victim_pid,victim_role,victim_domain,"
		"trainer,trainer_tid,trainer_pid,trainer_role,trainer_domain\n"
		"off,TIME,0,c,30,30,plain,,a-io,11,10,sandbox,\n"
		"off,TIME,0,b,20,20,plain,d,a-io,11,10,sandbox,\n");
	cr_expect(replay_script("run 10", formatted("--exposures %s --decisions %s",
						    scratch_path("x"), scratch_path("x")))
			  .status == 2);
}

/* Of a guest that ran Linux 7.3.8 with our series, and the random workload with modes. */
Test(tight, the_model_matches_the_probes_of_the_patched_kernel)
{
	const char *command = "replay tests/sim/trace/recordings/tight-7.3-modes.dat.zst "
			      "--set 'ibpb_mode.*=default' --policy recorded --format json";
	const struct run run = ibpbsim("%s --set kernel.policy=tight", command);

	expect_field(run, "probes.switch.kernel", "2202");
	expect_field(run, "probes.switch.matched", "2202");
	cr_expect(number(run, "probes.switch.model") <=
		  2202 + number(run, "trace.first_decisions"));
	expect_column(run, "accuracy", "exact");
	expect_part(field(ibpbsim("%s", command), "notes"), "contradict");
	expect_refusal(ibpbsim("%s --set kernel.policy=./mine.so", command), "built-in");
}
