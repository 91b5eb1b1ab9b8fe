/* A total says when it is a lower bound, and names the costs that it leaves out. */
#include <string.h>

#include "tests/support/scenario.h"

#define IBPB "[ibpb]\ncost = 10 us\nsource = made up\n"
#define WARMUP "[warmup]\ncost = 1 us\nsource = made up\n"
#define FLAGGED "[task a]\nrole = flagged\ndo = compute 1 ms\n"

/* Under `on`: three barriers in 3 ms. */
static struct run replay_on(const char *profile, const char *options)
{
	return replay_script(
		"run 10; run 20; run 10; lazy 0",
		formatted("--cpu %s %s", scratch_file("my.profile", profile), options));
}

static void expect_named(const char *left_out, const char *notes, const char *key,
			 const char *words, bool named)
{
	cr_expect_eq(strstr(left_out, formatted("\"%s\"", key)) != NULL, named, "%s in %s", key,
		     left_out);
	if (named)
		expect_part(notes, words);
}

Test(shortfall, a_cost_without_a_figure_is_named_exactly_where_it_arises)
{
	static const struct {
		const char *key;
		const char *words;
		const char *family;
		const char *with;
		const char *without;
	} costs[] = {
		{ "own_stibp", "a task's own slowdown under STIBP", "haswell", "spectre_v2_user=on",
		  "spectre_v2_user=off" },
		{ "own_ssbd", "a task's own slowdown under SSBD", "haswell",
		  "spec_store_bypass_disable=on", "quiet" },
		{ "return_thunks", "return thunks", "zen3", "quiet", "spec_rstack_overflow=off" },
		{ "retpolines", "retpolines", "haswell", "quiet", "spectre_v2=off" },
		{ "history_clearing", "history clearing", "alder-lake", "quiet",
		  "spectre_bhi=off" },
		{ "page_table_isolation", "page-table isolation", "haswell", "quiet", "nopti" },
		{ "buffer_clearing", "buffer clearing", "haswell", "quiet", "mds=off" },
	};

	for_each_case(cost, costs) {
		for (int named = 0; named < 2; named++) {
			const char *options = formatted("--policy prctl --kernel 6.12 --boot %s",
							named ? cost->with : cost->without);
			const struct run run =
				run_on(formatted("[cpu]\nmicroarchitecture = %s\n" ROUND_CPU,
						 cost->family),
				       "[machine]\nthreads = 2\n" FLAGGED, options);
			const struct run replay = replay_on(
				ROUND_CPU,
				formatted("%s --set cpu.cores=0-1 --set "
					  "'kernel.spectre_v2=Mitigation: "
					  "Retpolines; IBPB: conditional; STIBP: conditional' "
					  "--set cpu.microarchitecture=%s",
					  options, cost->family));

			expect_named(column(run, "left_out"), field(run, "notes"), cost->key,
				     cost->words, named);
			expect_named(column(replay, "costs[0].left_out"), field(replay, "notes"),
				     cost->key, cost->words, named);
		}
	}
}

Test(shortfall, a_note_says_which_rows_lack_a_cost)
{
	const struct run run =
		run_text("[machine]\nthreads = 2\n" FLAGGED, "--policy off --policy prctl");

	expect_part(field(run, "notes"), "a task's own slowdown under STIBP (prctl)");
	expect_part(field(run, "notes"), "retpolines (every row)");
	expect_column(run_text(FLAGGED, "--boot mitigations=off"), "left_out", "[]");
}

Test(shortfall, a_barrier_is_a_lower_bound_unless_a_whole_tasks_warm_up_is_priced)
{
	static const char *const cases[][3] = {
		{ IBPB, "", "1" },
		{ IBPB WARMUP, "", "0" },
		{ IBPB WARMUP "branch_sites = 256\n", "", "1" },
		{ IBPB "includes_warmup = yes\n", "", "0" },
		{ IBPB "includes_warmup = yes\nin_loop = yes\n", "", "1" },
		{ IBPB "in_loop = no\n", "", "0" },
		{ IBPB, "--ibpb-cost 5us", "0" },
	};

	for_each_case(each, cases) {
		/* `off` has no barrier to be wrong about. */
		const char *options = formatted("--policy off --policy on %s", (*each)[1]);
		const char *expected = formatted("0 %s", (*each)[2]);

		expect_column(run_on((*each)[0], FLAGGED, options), "at_least", expected);
		expect_column(replay_on((*each)[0], options), "costs[0].at_least", expected);
	}
	expect_column(run_on(IBPB, FLAGGED "warmup = 5 us\n", ""), "at_least", "0");
}

Test(shortfall, every_built_in_barrier_was_timed_in_a_loop)
{
	const struct run run = replay_script("run 10; run 20", "--policy on --cpu all");

	cr_expect_str_eq(query(run, "SELECT DISTINCT value ->> 'at_least' FROM json_each(?1, "
				    "'$.policies[0].costs')"),
			 "1");
}

/* Each command has one barrier of 10 us in 1 ms of work, or three in 3 ms. */
#define RUN "ibpbsim run s --policy off --policy on --cpu ./p"
#define REPLAY "ibpbsim replay t --machine m --policy off --policy on --cpu ./p"

static void write_inputs(const char *profile)
{
	scratch_file("p", profile);
	scratch_file("s", FLAGGED);
	scratch_file("t", trace_of("run 10; run 20; run 10; lazy 0"));
	scratch_file("m", known_machine);
}

static void expect_line(const char *text, const char *pattern)
{
	cr_expect(g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0), "no '%s' in:\n%s",
		  pattern, text);
}

Test(shortfall, tables_and_csv_say_it_beside_the_total)
{
	write_inputs(IBPB);
	expect_line(shell(RUN).out, "^on +at least 10.0 us +at least 0.99");
	expect_line(shell(REPLAY).out, "^on +at least 30.0 us +at least 1%");
	expect_line(shell(REPLAY).out, "^off +0 ");
	expect_part(shell(RUN).out, "leave out these costs");
	expect_part(shell(REPLAY).out, "leave out these costs");
	for (int replay = 0; replay < 2; replay++) {
		const char *csv = shell("%s --format csv", replay ? REPLAY : RUN).out;

		expect_line(csv, ",at_least,left_out\r?$");
		expect_line(csv, ",0,[a-z_ ]*retpolines\r?$");
		expect_line(csv, ",1,warmup [a-z_ ]*retpolines\r?$");
	}
	write_inputs(ROUND_CPU);
	cr_expect_null(strstr(succeeding(shell(RUN "; " REPLAY)).out, "at least"));
}

Test(shortfall, the_database_its_summary_and_its_figures_say_it)
{
	const char *study = RUN " --db a.db > /dev/null; " REPLAY " --db a.db > /dev/null\n"
				"ibpbsim plot tradeoff a.db --run 1 -o f.svg; ibpbsim report a.db "
				"-o page; ibpbsim merge a.db -o b.db";

	write_inputs(IBPB);

	const struct run run = succeeding(shell("%s", study));

	expect_stored("b.db",
		      "SELECT kind, policy, at_least, left_out GLOB 'warmup *retpolines' FROM "
		      "totals ORDER BY run, line",
		      "run|off|0|0 run|on|1|1 replay|off|0|0 replay|on|1|1");
	expect_line(run.out, " on .* at least 30.0 us\\+ .* warmup .*retpolines$");
	expect_part(file_text(scratch_path("f.svg")), "overhead, at least (% of busy time)");
	expect_part(file_text(scratch_path("page/index.html")), "at least 10.0 us+");
	expect_field(shell("ibpbsim merge a.db -o b.db --format json"), "results[1].at_least", "1");

	write_inputs(ROUND_CPU);
	succeeding(shell("rm a.db b.db; %s", study));
	expect_stored("b.db", "SELECT DISTINCT at_least FROM totals", "0");
	expect_part(file_text(scratch_path("f.svg")), "overhead (% of busy time)");
}
