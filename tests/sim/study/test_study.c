/* Study files, the intervals of ratios, and the tables for documents. */
#include "sim/base/statistics.h"
#include "tests/support/command.h"

#define SWEEP "ibpbsim sweep --study s.study --db a.db --format json"
#define TWO_WORKLOADS                                                            \
	"[study]\npolicies = prctl, on\n"                                        \
	"[workload First One]\nrecordings = runs/*.txt\nmachine = m\nflag = a\n" \
	"[workload second]\nscenario = audio\nscenario.duration = 100 ms\n"
#define RESULTS(columns) "SELECT " columns " FROM json_each(?1, '$.results')"
#define OF(key) "json_extract(value, '$." key "')"

/* a is flagged. Under `on` each switch has a barrier, and under prctl those to and from a. */
static void write_recordings(void)
{
	succeeding(shell("mkdir -p runs"));
	scratch_file("m", known_machine);
	scratch_file("runs/1.txt", trace_of("run 20; run 10; run 20; run 30; run 20"));
	scratch_file("runs/2.txt",
		     trace_of("run 20; run 10; run 20; run 10; run 20; run 30; run 20"));
	scratch_file("s.study", TWO_WORKLOADS);
}

Test(study, each_workload_has_its_own_labels_and_its_recordings_are_averaged)
{
	write_recordings();

	const struct run run = succeeding(shell(SWEEP));
	const double prctl = number(run, "results[0].ibpb");

	cr_expect_str_eq(query(run, RESULTS(OF("workload") "," OF("policy") "," OF("runs"))),
			 "First One|prctl|2 First One|on|2 second|prctl|1 second|on|1");
	cr_expect_eq(prctl, (2 + 4) / 2.0);
	cr_expect_float_eq(number(run, "results[1].ratio"), number(run, "results[1].ibpb") / prctl,
			   1e-9);
	expect_field(run, "results[1].interval_method", "runs");
	expect_field(run, "results[0].ratio_low", "null");
	expect_part(shell(SWEEP).err, "0 run, 4 stored earlier");
}

Test(study, shards_merge_to_the_whole_with_their_names)
{
	write_recordings();

	const struct run whole = succeeding(shell(SWEEP));
	const struct run merged =
		succeeding(shell("for i in 1 2 3; do ibpbsim sweep --study s.study --shard $i/3 "
				 "--db $i.db; done > /dev/null\n"
				 "ibpbsim merge [123].db [123].db -o all.db --format json"));

	cr_expect_str_eq(merged.out, whole.out);
}

Test(study, a_recording_that_is_taken_out_or_made_anew_no_longer_counts)
{
	write_recordings();
	succeeding(shell(SWEEP "; cp a.db old.db; rm runs/2.txt"));

	const struct run fewer = shell(SWEEP);

	expect_field(fewer, "results[0].runs", "1");
	expect_field(fewer, "results[0].ibpb", "2");
	expect_field(shell("ibpbsim merge old.db -o a.db --format json"), "results[0].runs", "1");
	expect_field(shell("ibpbsim merge a.db -o old.db --format json"), "results[0].runs", "1");
	scratch_file("runs/1.txt",
		     trace_of("run 20; run 10; run 20; run 10; run 20; run 10; run 20"));
	expect_field(shell(SWEEP), "results[0].ibpb", "6");
}

Test(study, its_paths_start_from_its_folder_and_its_threats_multiply)
{
	write_recordings();
	succeeding(shell("mkdir sub; mv runs m sub"));
	scratch_file("sub/s.study",
		     "\xef\xbb\xbf[Study]\r\nPolicy = on, prctl, ; all three\r\nbaseline = on\r\n"
		     "threats = promised, all\r\n[workload \"w\"]\r\nrecording = \"runs/1.txt\"\r\n"
		     "machine = m\r\nflag = 'a'\r\ndomain d = b, c\r\n");

	const struct run run =
		succeeding(shell("ibpbsim sweep --study sub/s.study --db a.db --format json"));

	cr_expect_str_eq(query(run, RESULTS("DISTINCT " OF("title") "," OF("baseline"))),
			 "w, threat promised|on w, threat all|on");
	expect_part(field(run, "results[0].options"), "--domain d=b --domain d=c");
}

Test(study, a_faulty_file_is_refused_with_its_line_before_anything_runs)
{
	static const struct {
		const char *text;
		const char *message;
	} cases[] = {
		{ "[study]\npolicies = on\n", "has no [workload NAME]" },
		{ "[workload]\nscenario = audio\n", ":1: expected [study] or [workload NAME]" },
		{ "[workload w]\nflag = a\n", "needs 'recordings' or a 'scenario'" },
		{ "[workload v]\n[workload w]\nscenario = audio\n",
		  "[workload v] needs 'recordings'" },
		{ "[workload w]\nrecordings = none*.dat\n", ":2: there is no file none*.dat" },
		{ "[workload w]\nrecordings = containers, containers\n", "listed twice" },
		{ "[workload w]\nscenario = audio\nrecordings = containers\n",
		  "either recordings or" },
		{ "[workload w]\nscenario = audio\nsandobx = a\n", "did you mean 'sandbox'" },
		{ "[workload w]\nscenario = audio\npolicies = on\n", "belongs in [study]" },
		{ "[workload w]\nscenario = audio\nflag = a\n", "workload w: labels" },
		{ "[workload w]\nrecordings = containers\naudio.period = 1 ms\n",
		  "only the keys of a machine" },
		{ "[workload w]\nscenario = audio\nthreat = al\n", "did you mean 'all'" },
		{ "[study]\npolicies = prtcl\n[workload w]\nscenario = audio\n",
		  "did you mean 'prctl'" },
	};

	for_each_case(each, cases) {
		scratch_file("s.study", each->text);
		expect_refusal(shell(SWEEP), each->message);
	}
	expect_refusal(shell("ibpbsim sweep audio --study isolation --db a.db"),
		       "belong in the study file");
	cr_expect_not(g_file_test(scratch_path("a.db"), G_FILE_TEST_EXISTS));
}

/*
 * The residuals are -1 and 1, so the error is sqrt(2 * 2) / 20. With one degree of freedom t is
 * 12.706.
 */
Test(ratio, over_runs_it_has_students_interval)
{
	const struct count_pair pairs[] = { { 19, 10 }, { 21, 10 } };
	const struct range interval = ratio_interval_over_runs(pairs, 2);

	cr_expect_float_eq(interval.low, 2 - 1.2706, 1e-3);
	cr_expect_float_eq(interval.high, 2 + 1.2706, 1e-3);
}

/*
 * Each switch goes to one of the other processes at random. In one kind of phase a, which is
 * flagged, takes part with b and c, and two switches of three touch it. In the other only b and c
 * run. Both kinds last about 30 switches, so neighbouring stretches of a trace are alike. A phase
 * can end only while a is not running, so the first kind needs a higher chance to last as long.
 */
static const char *phased_trace(uint32_t seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autoptr(GString) script = g_string_new("run 20");
	bool has_a = g_rand_boolean(random);
	int32_t current = 1;

	for (uint32_t i = 0; i < 3000; i++) {
		if (current && g_rand_double(random) < (has_a ? 1.5 : 1) / 30)
			has_a = !has_a;
		current = has_a ? (current + g_rand_int_range(random, 1, 3)) % 3 : 3 - current;
		g_string_append_printf(script, "; run %d", 10 * (current + 1));
	}
	return trace_of(script->str);
}

static uint32_t times_held(struct run run, double truth)
{
	return (uint32_t)g_ascii_strtoull(
		query(run, formatted(RESULTS("count(*)") " WHERE %f BETWEEN " OF(
					     "ratio_low") " AND " OF("ratio_high"),
				     truth)),
		NULL, 10);
}

/* Of 100 right intervals, fewer than 89 hold the truth once in 200 tries. */
Test(ratio, its_interval_holds_the_true_ratio_for_about_95_of_100_seeds)
{
	/* Two thirds of the switches in half of the time. */
	const double truth = 1.0 / 3;

	scratch_file("m", known_machine);
	for (uint32_t seed = 0; seed < 100; seed++)
		scratch_file(formatted("%u.txt", seed), phased_trace(seed));

	const struct run run = succeeding(
		shell("ibpbsim sweep *.txt --machine m --flag a --policy prctl --policy on "
		      "--baseline on --db a.db --format json"));
	const uint32_t held = times_held(run, truth);

	cr_expect(held >= 89 && held <= 99, "%u", held);
	/* An interval that held everything would pass too. */
	cr_expect_lt(times_held(run, 1.3 * truth), 20);
}

Test(ratio, a_trace_too_short_for_blocks_has_no_interval_and_bounds_are_kept_apart)
{
	write_recordings();
	expect_field(shell("ibpbsim sweep runs/1.txt --machine m --flag a --policy prctl --policy "
			   "on --db a.db --format json"),
		     "results[1].ratio_low", "null");

	const struct run run = shell("ibpbsim replay rfc-pingpong-sandbox --policy prctl --policy "
				     "seccomp --format markdown");

	expect_part(run.out, "| IBPBs | bounds | x prctl | 95% interval |");
	expect_part(run.out, "| seccomp | \\~1,001 | 0 to 2,032 | \\~1.00 |");
	expect_part(run.err, "The trace has no seccomp event");
}

Test(documents, a_name_stays_text_in_markdown_and_latex)
{
	scratch_file("s.study", "[study]\npolicies = prctl\n[workload [a|b] *c_ <i>&$x^~\\y{z}% "
				"--]\nscenario = audio\n");
	expect_part(shell("ibpbsim sweep --study s.study --db a.db --format markdown").out,
		    "| \\[a\\|b\\] \\*c\\_ \\<i\\>\\&\\$x\\^\\~\\\\y\\{z\\}% -- |");
	expect_part(
		shell("ibpbsim merge a.db -o a.db --format latex").out,
		"\n{}[a\\textbar{}b] {}*c\\_ \\textless{}i\\textgreater{}\\&\\$x\\textasciicircum{}"
		"\\textasciitilde{}\\textbackslash{}y\\{z\\}\\% -{}- & ");
	expect_part(shell("ibpbsim run audio --policy on --format latex").out, "\\begin{tabular}");
	expect_refusal(shell("ibpbsim replay containers --by cpu --format latex"), "takes no --by");
	expect_refusal(shell("ibpbsim verify --format latex"), "unknown format");
}
