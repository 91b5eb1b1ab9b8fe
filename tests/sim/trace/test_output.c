#include <string.h>

#include "tests/support/command.h"

#define RECORDING "scenarios/traces/6.12-smt-churn.txt.zst"

Test(output, the_table_and_csv_show_the_counts_of_the_real_kernel)
{
	const struct run table = ibpbsim("replay " RECORDING);
	const struct run csv = ibpbsim("replay " RECORDING " --format csv");
	const char *words = replaced(table.out, " +", " ");

	expect_part(words, "\nrecorded 1,723 1,634 89 1,840 ");
	expect_part(words, "matched 1,723 of the kernel's 1,723 barriers, with 0 extra");
	cr_expect_str_empty(table.err);
	expect_part(csv.out, "\nrecorded,exact,1634,89,0,0,0,0,1723,1840,");
	expect_part(csv.err, "matched 1,723");
	expect_text(csv, "the lines without 26 fields",
		    replaced(csv.out, "^([^,\n]*,){25}[^,\n]*\n", ""), "");
}

Test(output, every_breakdown_sums_to_the_totals)
{
	static const char *const splits[] = { "cpu", "process", "pair" };
	static const char *const figures[][2] = { { "ibpb", "ibpb.total" },
						  { "spec_ctrl_writes", "spec_ctrl_writes" },
						  { "exposed_entries", "exposure.entries" } };
	const struct run run =
		ibpbsim("replay " RECORDING " --by cpu --by process --by pair --format json");

	for_each_case(split, splits) {
		const char *lines = formatted("json_each(?1, '$.by_%s') AS line", *split);

		expect_text(
			run, *split,
			query(run, formatted("SELECT sum(value ->> 'switches') FROM %s", lines)),
			"4189");
		for_each_case(figure, figures) {
			const char *sql = formatted("SELECT sum(policy.value ->> '%s') FROM %s, "
						    "json_each(line.value, '$.policies') AS policy "
						    "GROUP BY policy.key ORDER BY policy.key",
						    (*figure)[0], lines);

			expect_text(run, *split, query(run, sql), column(run, (*figure)[1]));
		}
	}
}

Test(output, a_barrier_belongs_to_the_process_that_follows_it)
{
	const char *script = "run 10; run 20; lazy 5; run 11; run 20; cpu 1; run 30";

	expect_part(replay_script(script, "--policy on --by cpu --format csv").out,
		    "\n0,5,on,exact,4,0,\n1,1,on,exact,1,0,\n");
	expect_part(replay_script(script, "--policy on --by process --format csv").out,
		    "\n10,a,0,2,on,exact,2,0,\n20,b,0,2,on,exact,2,0,\n");
	expect_part(replay_script(script, "--policy on --by pair --format csv").out,
		    "\na,b,0,2,on,exact,2,0,\n");
}

Test(output, decisions_give_each_barrier_with_the_time_of_its_event)
{
	const char *path = scratch_path("decisions.csv");
	const struct run run =
		replay_script("cpu 1; run 10; disable; run 20",
			      formatted("--policy prctl --policy on --decisions %s", path));

	expect_text(run, "decisions", replaced(file_text(path), "^((?:[^,]*,){5}[^,]*).*", "\\1"),
		    "policy,time_ns,cpu,cause,tid,name\n"
		    "on,1001000000,1,switch,10,a\n"
		    "prctl,1002000000,1,prctl,10,a\n"
		    "on,1003000000,1,switch,20,b\n");
}

Test(output, a_failed_replay_leaves_earlier_decisions_alone)
{
	const char *earlier = "policy,time_ns,cpu,cause,tid,name,reason\nearlier";
	const char *path = scratch_file("decisions.csv", earlier);

	expect_refusal(replay_script("run 10", formatted("--flag nobody --decisions %s", path)),
		       "nobody");
	cr_expect_str_eq(file_text(path), earlier);
}

Test(output, a_task_name_stays_text_in_every_format)
{
	static const struct {
		const char *name;
		const char *shown;
		const char *csv;
	} names[] = {
		{ "\033[2Jx", "\\x1b[2Jx", ",\\x1b[2Jx," },
		{ "caf\xc3", "caf\\xc3", ",caf\\xc3," },
		{ "caf\xc3\xa9", "caf\xc3\xa9", ",caf\xc3\xa9," },
		{ "x,\"y\"\\", "x,\"y\"\\", ",\"x,\"\"y\"\"\\\"," },
		{ "=1+1", "=1+1", ",'=1+1," },
		{ "%s%n", "%s%n", ",%s%n," },
	};
	const char *path = scratch_path("decisions.csv");

	for_each_case(each, names) {
		const char *script = formatted("run 20; rename %s; run 10; run 20", each->name);
		const struct run json = replay_script(
			script, formatted("--policy on --by process --decisions %s", path));
		const struct run table =
			replay_script(script, "--flag 20 --by process --by pair --format table");

		expect_field(json, "by_process[0].name", each->shown);
		expect_part(file_text(path), each->csv);
		expect_part(replay_script(script, "--by process --format csv").out, each->csv);
		expect_part(table.out, formatted("%s[20]", each->shown));
		cr_expect(g_utf8_validate(table.out, -1, NULL) && !strchr(table.out, '\033'));
	}
}
