#include "tests/support/command.h"

#define PINGPONG "scenarios/traces/rfc-pingpong-sandbox.txt.zst"

static struct run explain(const char *options, const char *sequence)
{
	const struct run run = ibpbsim("explain --format json %s '%s'", options, sequence);

	cr_assert(run.status == 0, "ibpbsim %s: %s", run.arguments, run.err);
	return run;
}

/* One row's value at each step after the start. */
static const char *each_step(struct run run, int row, const char *key)
{
	return query(run, formatted("SELECT value ->> '$.policies[%d].%s' FROM "
				    "json_each(?1, '$.steps') WHERE key > 0",
				    row, key));
}

static const char *last_step(struct run run, int row, const char *key)
{
	return field(run, formatted("steps[#-1].policies[%d].%s", row, key));
}

Test(explain, each_known_gap_ends_in_exposure_without_a_barrier)
{
	static const char *const cases[][2] = {
		{ "prctl", "fork, DISABLE, >B" },
		{ "prctl", "fork, thread, DISABLE, >B, >A1, >A0" },
		{ "prctl", "DISABLE, exec" },
		{ "prctl", "DISABLE, fork, >B0, clone(CLONE_VM), exec, >B1" },
		{ "on", "DISABLE, fork, >B0, clone(CLONE_VM), exec, >B1" },
		{ "prctl", "DISABLE, fork, >B, exec, fork(reuse), >C" },
		{ "on", "DISABLE, fork, >B, exec, fork(reuse), >C" },
		{ "seccomp --seccomp-opts-in", "fork, thread, TSYNC, >B, >A1" },
		{ "rfc-v2", "mode=sandbox, DISABLE, fork, >B" },
		{ "rfc-v2",
		  "fork, mode=protect, thread, DISABLE, >B, >A1, kernel thread, drop, >A0" },
		{ "rfc-v2", "mode=sandbox, exec, DISABLE, fork, >B" },
		{ "rfc-v2", "mode=protect, thread, DISABLE, fork, >B0, >A1, >A0" },
	};

	for_each_case(each, cases) {
		const struct run run = explain(formatted("--policy %s", (*each)[0]), (*each)[1]);

		expect_text(run, "exposed", last_step(run, 0, "exposed"), "true");
		expect_text(run, "ibpb", last_step(run, 0, "ibpb"), "false");
		cr_expect(*last_step(run, 0, "reason"), "ibpbsim %s: no reason", run.arguments);
	}
}

Test(explain, a_step_shows_the_token_the_flags_the_decision_and_the_trainers)
{
	const struct run run = explain("", "fork, DISABLE, >B, >A");

	expect_text(run, "token", each_step(run, 0, "token"), "A A B A|IBPB");
	expect_text(run, "tif", each_step(run, 0, "tif"), " SPEC_IB  SPEC_IB");
	expect_text(run, "ibpb", each_step(run, 0, "ibpb"), "0 1 0 1");
	expect_text(run, "exposed", each_step(run, 0, "exposed"), "0 0 1 0");
	expect_field(run, "steps[3].policies[0].trainers", "A* B");
	expect_field(run, "steps[4].policies[0].trainers", "A*");
}

Test(explain, several_policies_stand_side_by_side_in_every_format)
{
	const char *options = "--policy prctl --policy rfc-v2 --policy floor";
	const char *sequence = "mode=sandbox, DISABLE, fork, >B";
	const struct run run = explain(options, sequence);
	const char *table = replaced(ibpbsim("explain %s '%s'", options, sequence).out, " +", " ");

	expect_text(run, "prctl", each_step(run, 0, "ibpb"), "0 1 0 1");
	expect_text(run, "rfc-v2", each_step(run, 1, "ibpb"), "0 1 0 0");
	expect_text(run, "floor", each_step(run, 2, "ibpb"), "0 0 0 1");
	expect_field(run, "steps[1].policies[0].result", "ENODEV");
	expect_field(run, "steps[1].policies[1].result", "0");
	expect_part(table, "| prctl | rfc-v2 | floor");
	expect_part(table, "none, EXPOSED A* B*");
	expect_part(table, "4 prctl: the incoming thread is flagged.");
	expect_part(ibpbsim("explain --format csv %s '%s'", options, sequence).out,
		    "\n4,,0,>B0,B0,sandbox,rfc-v2,B|IBPB,");
}

Test(explain, a_missing_stibp_is_marked_and_the_mark_is_explained)
{
	const char *sequence = "smt=ibrs, fork, DISABLE, cpu1:>B";
	const struct run run = ibpbsim("explain --policy cve-2023-1998 '%s'", sequence);

	expect_part(run.out, ", NO STIBP");
	expect_part(replaced(run.out, "\\s+", " "), "NO STIBP: ");
	expect_field(explain("", sequence), "steps[3].policies[0].beside_sibling", "false");
}

Test(explain, two_images_from_one_address_space_have_two_names)
{
	expect_field(explain("--policy off", "vfork, exec, >A1, exec"),
		     "steps[4].policies[0].trainers", "A A' A''");
}

Test(explain, a_vfork_child_does_not_rename_the_address_space_that_it_borrows)
{
	const char *trace =
		trace_of("run 20; run 10; vfork 40; lazy 40; load; rename ls; exec; run 20");
	const struct run run = ibpbsim("explain --format json --policy off --trace %s --machine %s",
				       scratch_file("trace.txt", trace),
				       scratch_file("host.machine", known_machine));

	expect_field(run, "steps[#-1].step", "switch to");
	expect_part(last_step(run, 0, "trainers"), "a[10]");
}

/* The rows of --decisions for one policy within a window, as "time|cpu". */
static const char *decisions_within(const char *csv, const char *policy, uint64_t from_ns,
				    uint64_t to_ns)
{
	g_auto(GStrv) lines = g_strsplit(csv, "\n", -1);
	const char *found = "";

	for (char **line = lines; *line && **line; line++) {
		g_auto(GStrv) cells = g_strsplit(*line, ",", 4);
		const uint64_t ns = g_ascii_strtoull(cells[1], NULL, 10);

		if (g_str_equal(cells[0], policy) && ns >= from_ns && ns <= to_ns)
			found = formatted("%s%s%s|%s", found, *found ? " " : "", cells[1],
					  cells[2]);
	}
	return found;
}

Test(explain, a_window_of_a_trace_has_the_barriers_that_replay_decides_there)
{
	static const char *const policies[] = { "prctl", "rfc-v2", "floor" };
	static const char *const labels[] = { "", "--protect ping" };
	const char *rows = "--policy prctl --policy rfc-v2 --policy floor";
	const char *path = scratch_path("decisions.csv");

	for_each_case(label, labels) {
		const struct run replay =
			ibpbsim("replay " PINGPONG " %s %s --decisions %s", rows, *label, path);
		const struct run run = ibpbsim("explain --format json --trace " PINGPONG
					       " %s %s --from 5.79 --to 5.81",
					       rows, *label);

		cr_assert(replay.status == 0 && run.status == 0, "%s%s", replay.err, run.err);
		for (int row = 0; row < (int)G_N_ELEMENTS(policies); row++) {
			const char *expected = decisions_within(file_text(path), policies[row],
								5790000000, 5810000000);

			cr_expect(*expected);
			expect_text(
				run, policies[row],
				query(run,
				      formatted("SELECT value ->> 'time_ns', value ->> 'cpu' FROM "
						"json_each(?1, '$.steps') WHERE "
						"value ->> '$.policies[%d].ibpb'",
						row)),
				expected);
		}
	}
}

/* The words for the steps of a shipped trace that match an SQL condition, in alphabetical order. */
static const char *words_in(const char *trace, const char *condition)
{
	return query(
		succeeding(ibpbsim("explain --format json --trace %s", trace)),
		formatted("SELECT DISTINCT value ->> 'step' AS word FROM json_each(?1, '$.steps') "
			  "WHERE %s ORDER BY word",
			  condition));
}

Test(explain, the_steps_of_guests_and_of_the_jit_have_their_own_words)
{
	cr_expect_str_eq(
		words_in("6.1-vmscape-kvm", "word GLOB '*[Vv][MC]*' OR word GLOB 'guest*'"),
		"KVM_RUN VM exit guest runs vCPU load");
	cr_expect_str_eq(words_in("6.1-ibrs-bpf", "word LIKE 'JIT%'"),
			 "JIT allocation JIT flush JIT free");
}

Test(explain, a_window_can_be_narrowed_to_one_cpu)
{
	const struct run run = ibpbsim("explain --format json --trace " PINGPONG " --on-cpu 1");

	expect_text(run, "CPUs",
		    query(run, "SELECT DISTINCT value ->> 'cpu' FROM json_each(?1, '$.steps')"),
		    "1");
	expect_field(run, "steps[0].policies[0].name", "recorded");
}

Test(explain, a_bad_sequence_or_window_is_refused_with_its_fault)
{
	static const char *const cases[][2] = {
		{ "", "either a sequence or --trace" },
		{ "fork --trace " PINGPONG, "either a sequence or --trace" },
		{ "' , '", "the sequence is empty" },
		{ "frok", "unknown step 'frok'" },
		{ "'>TASK'", "stands for a step" },
		{ "B=victim", "unknown role 'victim'" },
		{ "'fork, >C'", "step 2, '>C0': there is no such task" },
		{ "'>A'", "running already" },
		{ "'exit, fork'", "no user task is running" },
		{ "drop", "only a kernel thread or idle" },
		{ "'fork(reuse)'", "no token names a freed address space" },
		{ "'fork, cpu1:>B'", "begin with 'smt'" },
		{ "'fork, smt'", "must come first" },
		{ "'fork, B=protect'", "before the first step" },
		{ "'smt, cpu1:B=protect'", "takes no CPU" },
		{ "fork --from 1", "need --trace" },
		{ PINGPONG, "pass --trace" },
		{ "--trace " PINGPONG " --from 1ms", "--from takes a timestamp" },
		{ "--trace " PINGPONG " --from 100", "no step lies in that window" },
	};

	for_each_case(each, cases)
		expect_refusal(ibpbsim("explain %s", (*each)[0]), (*each)[1]);
}
