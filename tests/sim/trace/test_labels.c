#include "tests/support/command.h"

/* A flagged run among plain ones costs a barrier on entry and another on leaving. */
Test(labels, a_label_covers_a_process_its_threads_and_its_descendants)
{
	static const struct {
		const char *pattern;
		const char *script;
		const char *barriers;
		const char *descendants;
	} cases[] = {
		{ "a", "run 20; run 11; run 20", "2", "0" },
		{ "a-io", "run 20; run 10; run 20", "2", "0" },
		{ "'a*'", "run 20; run 10; run 20", "2", "0" },
		{ "10", "run 20; run 11; run 20", "2", "0" },
		{ "a", "run 10; thread 40; run 20; run 40; run 20", "4", "0" },
		{ "a", "run 10; fork 40; run 40; load; rename ls; exec; fork 41; run 20; run 41",
		  "4", "2" },
		/* The name comes after its first run has begun, and the parent is not covered. */
		{ "web", "run 10; fork 40; run 40; rename web; run 20; run 10; run 40; run 20", "2",
		  "0" },
		{ "a-name-longer-than-the-kernel-keeps",
		  "run 20; rename a-name-longer-t; run 10; run 20", "1", "0" },
	};

	for_each_case(each, cases) {
		const struct run run = replay_script(
			each->script, formatted("--policy prctl --flag %s", each->pattern));

		expect_text(run, each->script, column(run, "ibpb.total"), each->barriers);
		expect_column(run, "ibpb.prctl", "0");
		expect_field(run, "labels[0].processes", "1");
		expect_field(run, "labels[0].descendants", each->descendants);
	}
}

Test(labels, they_replace_every_recorded_opt_in)
{
	const struct run run =
		replay_script("run 20; disable; run 30; seccomp 0 0; run 20; run 30; run 10",
			      "--policy prctl --policy seccomp --flag a");

	expect_column(run, "ibpb.total", "1 1");
}

/* Only leaving the sandbox needs a barrier, and the same one serves for entering the victim. */
Test(labels, policies_without_modes_treat_every_label_as_a_flag)
{
	const char *script = "run 10; run 20; run 30; run 10; lazy 0";
	const struct run run =
		replay_script(script, "--sandbox a --protect b --policy off --policy prctl "
				      "--policy rfc-v2 --policy floor");

	expect_column(run, "ibpb.total", "0 4 1 1");
	expect_column(run, "exposure.entries", "2 0 0 0");
	expect_column(run, "exposure.time_ns", "2000000 0 0 0");
	expect_column(replay_script(script, "--sandbox a --protect b --policy off --threat pairs"),
		      "exposure.entries", "1");
}

Test(labels, the_report_says_what_each_matched)
{
	const struct run run = replay_script("run 10; run 20", "--protect '[bc]' --format table");

	expect_part(run.out, "--protect '[bc]' matched 2 processes (b[20], c[30])");
	expect_part(replay_script("run 10; run 20", "--protect c --format table").out,
		    "no labelled task ran");
}

Test(labels, one_that_matches_no_user_process_is_an_error)
{
	static const char *const patterns[] = { "nobody", "99", "kworker*", "5", "A" };

	for_each_case(pattern, patterns)
		expect_refusal(replay_script("run 10; lazy 5",
					     formatted("--flag a --sandbox '%s'", *pattern)),
			       formatted("--sandbox '%s' matches no user process", *pattern));
}
