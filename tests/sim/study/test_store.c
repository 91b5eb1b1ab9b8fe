/* --db: what is stored, and that nothing is lost. */
#include "tests/support/command.h"

#define SANDBOX "rfc-pingpong-sandbox"
#define SANDBOX_FILE "$TOP/scenarios/traces/" SANDBOX

/* The kernel that was recorded issued 501 barriers, one of them in the prctl. */
Test(store, a_replay_is_stored_with_its_breakdowns_series_and_provenance)
{
	const struct run plain =
		shell("ibpbsim replay " SANDBOX " --cpu a4-9120c --by cpu --format json");
	const struct run kept = succeeding(shell(
		"ibpbsim replay " SANDBOX " --db a.db --cpu a4-9120c --by cpu --format json"));

	cr_expect_str_eq(kept.out, plain.out);
	expect_stored("a.db",
		      "SELECT ibpb, ibpb_prctl, accuracy, cost_ns, share FROM totals WHERE policy "
		      "= 'recorded'",
		      formatted("501|1|exact|%d.0|null", 501 * 42100));
	expect_stored("a.db",
		      "SELECT split, sum(ibpb) FROM breakdowns WHERE line = 0 GROUP BY split",
		      "cpu|501 labelled pair|501 pair|501 process|501");
	expect_stored("a.db",
		      "SELECT sum(ibpb), count(*) BETWEEN 64 AND 128, sum(width_ns) FROM series "
		      "WHERE line = 0",
		      formatted("501|1|%s", field(kept, "trace.span_ns")));
	expect_stored("a.db", "SELECT command, 'ibpbsim ' || version || char(10) FROM runs",
		      formatted("ibpbsim replay " SANDBOX
				" --cpu a4-9120c --by cpu --format json|%s",
				ibpbsim("--version").out));
	expect_stored("a.db", "SELECT sha256 FROM inputs ORDER BY rowid",
		      shell("printf %%s \"$(sha256sum " SANDBOX_FILE
			    ".{txt.zst,machine} $TOP/models/profiles/a4-9120c.profile | cut -c1-64 "
			    "| xargs)\"")
			      .out);
}

Test(store, standard_input_is_hashed_and_an_unknown_count_is_null)
{
	scratch_file("t", trace_of("run 10; run 20; run 10"));
	succeeding(shell("cat t | ibpbsim replay - --policy prctl --policy on --db a.db"));
	expect_stored("a.db", "SELECT sha256 || '  t' || char(10) FROM inputs",
		      shell("sha256sum t").out);
	expect_stored("a.db", "SELECT policy, ibpb, exposed_entries FROM totals",
		      "prctl|null|null on|3|null");
	expect_stored("a.db", "SELECT line, sum(ibpb) FROM series GROUP BY line", "0|null 1|3");
}

Test(store, a_run_is_stored_as_it_is_printed)
{
	const char *command =
		"ibpbsim run audio --seed 7 --set audio.period=2ms --ibpb-cost 3us --format json";
	const struct run run = succeeding(shell("%s --db a.db", command));

	cr_expect_str_eq(run.out, shell("%s", command).out);
	expect_stored("a.db", "SELECT ibpb FROM results", column(run, "ibpb.total"));
	expect_stored("a.db", "SELECT sum(ibpb) FROM series GROUP BY line",
		      column(run, "ibpb.total"));
	expect_stored("a.db", "SELECT sum(exposed_entries) FROM series GROUP BY line",
		      column(run, "exposure.entries"));
	expect_stored("a.db",
		      "SELECT seed, round(cost_ns / ibpb) FROM totals WHERE policy = 'prctl'",
		      "7|3000.0");
	expect_stored("a.db", "SELECT name, number, unit FROM parameters",
		      "audio.period|2000000.0|ns ibpb-cost|3000.0|ns");
	/* The audio thread is protected, so the RFC flushes on the way in, and prctl both ways. */
	expect_stored("a.db",
		      "SELECT round(ibpb_to_prctl, 2), round(ibpb_to_floor, 2) FROM comparison "
		      "WHERE policy = 'rfc-v2'",
		      "0.5|1.0");
}

Test(store, writers_at_once_all_succeed)
{
	succeeding(
		shell("seq 8 | xargs -P 8 -I N ibpbsim run audio --policy on --seed N --db a.db"));
	expect_stored("a.db", "SELECT count(DISTINCT seed) FROM totals", "8");
}

/* A limit on the file's size stands for the disk. */
Test(store, a_full_disk_loses_neither_earlier_runs_nor_the_printed_result)
{
	succeeding(shell("ibpbsim run audio --policy on --db a.db; cp a.db before.db"));

	const struct run run = shell(
		"ulimit -f $(($(wc -c < a.db) / 1024)); ibpbsim replay 6.1-prctl-churn --db a.db");

	cr_expect_eq(run.status, 2);
	expect_part(run.err, "the result is not stored: a.db: ");
	expect_part(run.out, "matched 1,895 of the kernel's 1,895");
	expect_stored("a.db", "SELECT count(*), (SELECT * FROM pragma_integrity_check) FROM runs",
		      "1|ok");
	succeeding(shell("cmp a.db before.db"));
}

Test(store, a_killed_writer_leaves_no_half_of_a_run)
{
	succeeding(shell("ibpbsim run audio --policy on --db a.db\n"
			 "for try in 1 2 3 4 5; do\n"
			 "  ibpbsim replay 6.1-prctl-churn --cpu all --db a.db > /dev/null &\n"
			 "  while [ ! -e a.db-journal ] && kill -0 $!; do :; done; kill -9 $! || "
			 "true; wait\n"
			 "  ibpbsim merge a.db -o b.db > /dev/null\n"
			 "done"));
	expect_stored("a.db",
		      "SELECT count(*) = sum(run IN (SELECT run FROM notes)), min(kind = 'run' OR "
		      "run > 1),"
		      " (SELECT * FROM pragma_integrity_check) FROM runs",
		      "1|1|ok");
}

Test(store, a_newer_or_foreign_database_is_refused_untouched)
{
	static const char *const commands[] = { "run audio --db",   "replay 6.1-on-shell --db",
						"sweep audio --db", "merge -o new.db",
						"report -o page",   "plot causes -o a.svg" };

	succeeding(shell("ibpbsim run audio --policy on --db newer.db; echo 'my notes' > text.db"));
	stored("newer.db", "PRAGMA user_version = 3");
	stored("foreign.db", "CREATE TABLE runs (run)");
	succeeding(shell("sha256sum *.db > sums"));
	for_each_case(command, commands) {
		expect_refusal(shell("ibpbsim %s newer.db", *command), "schema version 3");
		expect_refusal(shell("ibpbsim %s foreign.db", *command), "not a results database");
		expect_refusal(shell("ibpbsim %s text.db", *command), "not a results database");
	}
	succeeding(shell("sha256sum -c sums"));
}

Test(store, a_failed_run_makes_no_database)
{
	expect_refusal(shell("ibpbsim replay missing --db a.db"), "cannot read missing");
	expect_refusal(shell("ibpbsim run audio --db no/a.db"), "cannot write no/a.db");
	cr_expect_not(g_file_test(scratch_path("a.db"), G_FILE_TEST_EXISTS));
}

/* The file must never be made anew: it stands for the databases that users have. */
#define COPY_VERSION_1 "cp $TOP/tests/released/results-v1.db"

/* All that the file holds, in the columns that version 1 had. */
static const char *version_1_content(const char *name)
{
	g_auto(GStrv) tables = g_strsplit(
		stored("v1.db", "SELECT name FROM sqlite_schema WHERE type = 'table'"), " ", -1);
	const char *content = "";

	for (char **table = tables; *table; table++) {
		const char *columns = stored(
			"v1.db", formatted("SELECT group_concat(name) FROM pragma_table_info('%s')",
					   *table));

		content = formatted(
			"%s\n%s", content,
			stored(name, formatted("SELECT %s FROM %s WHERE run <= 2 ORDER BY %s",
					       columns, *table, columns)));
	}
	return content;
}

Test(store, a_database_of_version_1_is_read_whole_and_left_untouched)
{
	succeeding(shell(COPY_VERSION_1
			 " v1.db; ibpbsim report v1.db -o page\n"
			 "ibpbsim plot tradeoff v1.db -o f.svg; ibpbsim merge v1.db -o new.db\n"
			 "cmp v1.db $TOP/tests/released/results-v1.db"));
	cr_expect_str_eq(version_1_content("new.db"), version_1_content("v1.db"));
	expect_part(file_text(scratch_path("page/results.csv")),
		    SANDBOX ",,,6.1,a4-9120c,recorded,,exact,1,501,");
	/* 501 barriers of 42.1 us, which were timed in a ping-pong. */
	expect_part(file_text(scratch_path("page/index.html")), "at least 21.1 ms");
	expect_part(file_text(scratch_path("f.svg")), "overhead, at least");
}

Test(store, a_database_of_version_1_is_upgraded_whole_when_it_is_written_to)
{
	const char *schema = "SELECT m.name, c.name, c.type FROM sqlite_schema AS m, "
			     "pragma_table_info(m.name) AS c ORDER BY m.name, c.cid";

	succeeding(
		shell("for name in v1 old; do " COPY_VERSION_1 " $name.db; done\n"
		      "for name in old new; do ibpbsim run audio --policy on --db $name.db; done"));
	cr_expect_str_eq(version_1_content("old.db"), version_1_content("v1.db"));
	expect_stored("old.db", "PRAGMA user_version", "2");
	expect_stored("old.db", schema, stored("new.db", schema));
	/* What the old costs left out was not kept. */
	expect_stored("old.db", "SELECT run, at_least, left_out IS NULL FROM totals ORDER BY run",
		      "1|1|1 1|1|1 2|1|1 3|1|0");
}

Test(store, the_two_versions_merge_either_way)
{
	succeeding(
		shell("for name in v1 old; do " COPY_VERSION_1 " $name.db; done\n"
		      "ibpbsim run audio --policy on --db new.db; ibpbsim merge new.db -o old.db\n"
		      "ibpbsim merge v1.db v1.db -o new.db"));
	expect_stored("old.db", "SELECT kind FROM runs ORDER BY run", "replay run run");
	expect_stored("new.db", "SELECT kind FROM runs ORDER BY run", "run replay run");
	expect_stored("new.db", "SELECT ibpb, at_least FROM totals WHERE policy = 'recorded'",
		      "501|1");
}

/* The trace comes through a pipe, so the replay cannot end before the files have been edited. */
Test(store, a_result_belongs_to_the_bytes_that_were_read)
{
	const struct run run = succeeding(
		shell("cp $TOP/models/profiles/a4-9120c.profile p.profile; cp " SANDBOX_FILE
		      ".machine m\n"
		      "printf %%s \"$(sha256sum m p.profile | cut -c1-64 | xargs)\"\n"
		      "{ zstd -dc " SANDBOX_FILE
		      ".txt.zst; yes '#' | head -c 500000; echo '#' | tee -a m >> p.profile; } |\n"
		      "  ibpbsim replay - --machine m --cpu ./p.profile --db a.db > /dev/null"));

	expect_stored("a.db", "SELECT sha256 FROM inputs WHERE role != 'trace' ORDER BY rowid",
		      run.out);
}

Test(store, after_a_merge_the_latest_result_is_the_one_that_was_stored_last)
{
	succeeding(shell("for cost in 1 100 1; do\n"
			 "  printf '[cpu]\\nname = x\\n[ibpb]\\ncost = %%s us\\nsource = none\\n' "
			 "$cost > p.profile\n"
			 "  ibpbsim run audio --policy on --cpu ./p.profile --db a.db; ibpbsim "
			 "merge a.db -o all.db\n"
			 "done; ibpbsim merge a.db -o all.db"));
	expect_stored("all.db", "SELECT round(cost_ns / ibpb) FROM latest", "1000.0");
	expect_stored("all.db", "SELECT count(*) FROM runs", "2");
}

Test(store, the_stored_breakdowns_are_those_that_are_printed)
{
	const struct run run = shell(
		"ibpbsim replay 6.1-prctl-churn --by pair --by process --db a.db --format json");

	expect_stored(
		"a.db",
		"SELECT previous, name, switches, ibpb, spec_ctrl_writes, exposed_entries FROM "
		"breakdowns WHERE split = 'pair' AND line = 2 ORDER BY rowid",
		query(run, "SELECT value ->> 'from', value ->> 'to', value ->> 'switches', value "
			   "->> '$.policies[2].ibpb', "
			   "value ->> '$.policies[2].spec_ctrl_writes', value ->> "
			   "'$.policies[2].exposed_entries' "
			   "FROM json_each(?1, '$.by_pair')"));
	expect_stored("a.db",
		      "SELECT number, name FROM breakdowns WHERE split = 'process' AND line = 0 "
		      "ORDER BY rowid",
		      query(run, "SELECT value ->> 'pid', value ->> 'name' FROM json_each(?1, "
				 "'$.by_process')"));
}
