#include <math.h>

#include "sim/study/sweep/values.h"
#include "tests/support/command.h"

/* 2 periods, 2 CPUs, 2 policies and 3 seeds make 24 runs, and the trace makes one more. */
#define SWEEP                                                                                      \
	"ibpbsim sweep audio 6.1-on-shell --threat all --policy prctl --policy on --cpu a4-9120c " \
	"--cpu ryzen-3600 "                                                                        \
	"--vary audio.period=1ms,3ms --set 'encoder.loop=compute 1 to 9 ms, sleep 0 to 3 ms' "     \
	"--set scenario.duration=200ms --seeds 3 --format json"
#define CONTENTS                                                                                   \
	"SELECT command, fingerprint, policy, profile, ibpb, cost_ns, (SELECT group_concat(ibpb) " \
	"FROM series"                                                                              \
	" WHERE run = t.run AND line = t.line) FROM totals AS t ORDER BY command, line, profile"

Test(sweep, ranges_expand_to_their_ends)
{
	static const struct {
		const char *text;
		const char *values;
	} cases[] = {
		{ "1..3 ms", "1ms|2ms|3ms" },
		{ "0.1..0.3us by 0.1", "0.1us|0.2us|0.3us" },
		{ " 1 US .. 10 us BY X2", "1us|2us|4us|8us" },
		{ "10..30 ms by 10 ms", "10ms|20ms|30ms" },
		{ "1 to 3 ms, 0..1", "1 to 3 ms|0|1" },
		{ "1, 2,5 ms", "1ms|2ms|5 ms" },
		{ "3..1", NULL },
		{ "0..8 by x2", NULL },
		{ "1..2 by 0", NULL },
		{ "1us..2ms", NULL },
		{ "1,,2", NULL },
		{ "", NULL },
		{ "1..9999999", NULL },
	};

	for_each_case(each, cases) {
		g_auto(GStrv) values = values_expand(each->text, NULL);
		g_autofree char *joined = values ? g_strjoinv("|", values) : NULL;

		cr_expect_eq(g_strcmp0(joined, each->values), 0, "'%s' gave %s", each->text,
			     joined);
	}
}

Test(sweep, three_shards_under_gnu_parallel_merge_to_the_whole)
{
	const struct run whole = succeeding(shell(SWEEP " --db whole.db"));
	const struct run merged =
		succeeding(shell("HOME=$PWD parallel -q " SWEEP
				 " --shard {}/3 --db shard-{}.db ::: 1 2 3 > /dev/null\n"
				 "ibpbsim merge shard-[31].db -o merged.db > /dev/null\n"
				 "ibpbsim merge *d-?.db merged.db -o merged.db --format json"));

	expect_part(whole.err, "25 run, 0 stored earlier, 0 failed");
	expect_stored("shard-2.db", "SELECT count(*) FROM runs", "8");
	expect_stored("merged.db", CONTENTS, stored("whole.db", CONTENTS));
	cr_expect_str_eq(merged.out, whole.out);
}

Test(sweep, a_killed_sweep_resumes_to_the_same_result)
{
	const struct run whole = succeeding(shell(SWEEP " --db whole.db"));
	/* The limit is passed when some runs, and not all, are stored. */
	const struct run resumed = succeeding(shell(
		"touch cut.db; " SWEEP " --db cut.db --jobs 1 &\n"
		"while [ $(wc -c < cut.db) -lt $(($(wc -c < whole.db) * 2 / 3)) ]; do :; done\n"
		"kill -9 $!; wait; " SWEEP " --db cut.db"));

	cr_expect(g_regex_match_simple("Jobs: [1-9]\\d* run, [1-9]\\d* stored earlier", resumed.err,
				       0, 0),
		  "%s", resumed.err);
	expect_stored("cut.db", CONTENTS, stored("whole.db", CONTENTS));
	cr_expect_str_eq(resumed.out, whole.out);
}

Test(sweep, the_interval_is_students_over_the_seeds)
{
	const struct run sweep = succeeding(shell(SWEEP " --db a.db"));
	const char *of = "FROM totals WHERE settings LIKE '%=1ms%' AND policy = 'on' AND profile = "
			 "'a4-9120c'";
	const double mean =
		g_ascii_strtod(stored("a.db", formatted("SELECT avg(ibpb) %s", of)), NULL);
	const double squares =
		g_ascii_strtod(stored("a.db", formatted("SELECT avg(ibpb * ibpb) %s", of)), NULL);

	/* The trace's four lines come first. For 2 degrees of freedom, t is 4.303. */
	expect_field(sweep, "results[5].policy", "on");
	cr_expect_float_eq(number(sweep, "results[5].ibpb"), mean, 1e-6);
	cr_expect_gt(squares, mean * mean);
	cr_expect_float_eq(number(sweep, "results[5].ibpb_margin"),
			   4.303 * sqrt((squares - mean * mean) / 2), 0.02);
	expect_field(sweep, "results[0].ibpb_margin", "null");
}

Test(sweep, failed_jobs_are_named_and_the_rest_are_kept)
{
	const struct run run = shell("ibpbsim sweep audio missing.txt --policy on --vary "
				     "audio.period=5ms,soon --db a.db");

	cr_expect_eq(run.status, 2);
	expect_part(run.err,
		    "failed: ibpbsim replay missing.txt --policy=on: cannot read missing.txt");
	expect_part(run.err, "failed: ibpbsim run audio --set=audio.period=soon --policy=on: ");
	expect_part(run.err, "1 run, 0 stored earlier, 2 failed");
	expect_part(run.out, "audio.period=5ms");
}

Test(sweep, a_changed_input_is_run_again_and_never_averaged_with_the_old)
{
	const char *sweep = "ibpbsim sweep mine --policy prctl --db a.db --format json";

	scratch_file("mine", "[task a]\nrepeat = 3\nloop = prctl disable, prctl enable\n");
	succeeding(shell("%s", sweep));
	expect_part(shell("%s", sweep).err, "0 run, 1 stored earlier");
	scratch_file("mine", "[task a]\nrepeat = 5\nloop = prctl disable, prctl enable\n");
	/* Each DISABLE has a barrier. */
	cr_expect_str_eq(
		query(shell("%s", sweep),
		      "SELECT value ->> 'ibpb' FROM json_each(?1, '$.results') ORDER BY 1"),
		"3 5");
}

Test(sweep, a_trace_is_priced_at_each_cost)
{
	const struct run run = shell("ibpbsim sweep rfc-pingpong-sandbox --policy recorded --vary "
				     "'ibpb-cost=1..10 us by x10' --db a.db --format json");

	expect_field(run, "results[0].cost_ns", "501000");
	expect_field(run, "results[1].cost_ns", "5010000");
}

Test(sweep, options_that_would_do_nothing_are_refused)
{
	expect_refusal(shell("ibpbsim sweep audio"), "--db");
	expect_refusal(shell("ibpbsim sweep audio --db a.db --flag x"), "need a trace");
	expect_refusal(shell("ibpbsim sweep 6.1-on-shell --db a.db --seeds 3"), "need a scenario");
	expect_refusal(shell("ibpbsim sweep audio --db a.db --seeds 0"), "--seeds takes");
	expect_refusal(shell("ibpbsim sweep audio --db a.db --shard 0/3"), "from 1 to N");
	expect_refusal(shell("ibpbsim sweep audio --db a.db --vary period"), "KEY=VALUES");
	expect_refusal(shell("ibpbsim sweep audio --db a.db --cpu all --vary machine.cpu=a,b"),
		       "the same thing");
	expect_refusal(shell("ibpbsim sweep audio --db a.db --policy prtcl"),
		       "did you mean 'prctl'");
	expect_refusal(shell("ibpbsim merge missing.db -o a.db"), "cannot read missing.db");
	cr_expect_not(g_file_test(scratch_path("a.db"), G_FILE_TEST_EXISTS));
}

Test(sweep, results_from_an_edited_profile_are_never_mixed_with_the_old)
{
	const char *sweep = "ibpbsim sweep audio --cpu ./p --db a.db --format json";

	scratch_file("p", "[ibpb]\ncost = 1 us\nsource = made up\n");
	succeeding(shell("%s --policy prctl --policy rfc-v2 --seeds 3", sweep));
	scratch_file("p", "[ibpb]\ncost = 50 us\nsource = made up\n");

	const struct run edited = shell("%s --policy rfc-v2 --seeds 2", sweep);

	expect_field(edited, "results[0].policy", "rfc-v2");
	expect_field(edited, "results[0].runs", "2");
	expect_field(edited, "results[0].saved_ns", "null");

	scratch_file("p", "[ibpb]\ncost = 1 us\nsource = made up\n");
	expect_field(shell("%s --policy prctl --seeds 3", sweep), "results[0].runs", "3");
}

Test(sweep, a_machine_file_that_appears_later_is_used)
{
	const char *sweep = "ibpbsim sweep t.txt --policy on --db a.db";

	scratch_file("t.txt", trace_of("run 10; run 20"));
	succeeding(shell("%s", sweep));
	scratch_file("t.machine", known_machine);
	expect_part(shell("%s", sweep).err, "1 run, 0 stored earlier");
}

/* rfc-v2 has 500 barriers fewer than prctl there. */
Test(sweep, a_saving_has_the_range_of_its_cost_or_none)
{
	scratch_file("p", "[ibpb]\ncost = 1 to 3 us\nsource = made up\n");

	const struct run run = shell("ibpbsim sweep rfc-pingpong-sandbox --policy prctl --policy "
				     "rfc-v2 --cpu ./p --cpu xeon-4114 --db a.db --format json");

	expect_field(run, "results[1].saved_ns", "500000");
	expect_field(run, "results[1].saved_high_ns", "1500000");
	expect_field(run, "results[3].saved_ns", "null");
	succeeding(shell("ibpbsim plot tradeoff a.db --cpu xeon-4114 -o f.svg; grep -q 'IBPBs "
			 "(count)' f.svg"));
}

Test(sweep, plug_ins_of_one_name_are_refused_or_replace_each_other)
{
	succeeding(shell("build() { cc -shared -fPIC -I $TOP/sim/include -x c - -o $1; }\n"
			 "build a.so < $TOP/docs/examples/exec_barrier.c\n"
			 "sed 's/cpu->last_bits || flag/flag/' $TOP/docs/examples/exec_barrier.c | "
			 "build b.so\n"
			 "ibpbsim sweep audio --policy ./a.so --seeds 3 --db a.db"));
	expect_refusal(shell("ibpbsim sweep audio --policy ./a.so --policy ./b.so --db a.db"),
		       "both named 'exec-barrier'");
	expect_field(shell("ibpbsim sweep audio --policy ./b.so --seeds 2 --db a.db --format json"),
		     "results[0].runs", "2");
}
