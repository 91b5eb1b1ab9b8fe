/* Scenarios as people type them. */
#include "tests/support/scenario.h"

static const char tidy[] =
	"[scenario]\nduration = 20 ms\n[machine]\ncores = 2\nkernel = "
	"6.12\nboot = spectre_v2=ibrs\nswitch = 2 us\n"
	"[task audio]\nrole = protect\nperiod = 1 ms\ncpus = 0-1\nloop = "
	"compute 100 to 200 us, send mixer\n"
	"[task mixer]\ncount = 2\npool = yes\nloop = receive, 2 x syscall, prctl disable, "
	"seccomp tsync 1 KiB\n";

Test(scenario_file, the_way_of_typing_makes_no_difference)
{
	g_autofree char *upper = g_ascii_strup(tidy, -1);
	const char *const variants[] = {
		replaced(tidy, "\n", "\r\n"),
		formatted("\xef\xbb\xbf%s", tidy),
		upper,
		replaced(replaced(tidy, "[ ,]", " \\0\t "), "^", "  "),
		replaced(replaced(tidy, " = ", "="), "(\\d) ([um]s|x)", "\\1\\2"),
		replaced(tidy, "\n", "  # a remark, with = and [x]\n"),
		replaced(tidy, "(=.*)\n", "\\1 ; another\n; and a line\n"),
		replaced(tidy, "(=.*)\n", "\\1 #1 of many\n"),
		replaced(tidy, " = (.*)", " = \"\\1\""),
		replaced(tidy, " us", " \u00b5s"),
		replaced(tidy, " us", " \u03bcS"),
		replaced(replaced(tidy, "2 us", "2000 ns"), "20 ms", "0.02 s"),
		replaced(tidy, "100 to 200 us", "0.1 to 0.2 ms"),
	};
	const char *expected = field(run_text(tidy, ""), "policies");

	cr_assert_gt(number(run_text(tidy, ""), "policies[0].ibpb.total"), 0);
	for_each_case(variant, variants) {
		const struct run run = run_text(*variant, "");

		cr_assert_eq(run.status, 0, "%s%s", run.err, *variant);
		cr_expect_str_eq(field(run, "policies"), expected, "%s", *variant);
	}
}

Test(scenario_file, a_mistake_gets_file_line_and_cause)
{
	static const struct {
		const char *lines;
		const char *message;
	} mistakes[] = {
		{ "lop = compute 1 ms",
		  ":3: unknown key 'lop' (did you mean 'loop'?); choose from: do, loop" },
		{ "do = yield", ":3: 'do' is repeated in [task a]" },
		{ "loop = compute 5", ":3: '5' lacks a unit" },
		{ "loop = compute", ":3: 'compute' needs a time" },
		{ "loop = sleep -1 ms", ":3: expected a number that is not negative" },
		{ "start = -1 ms", ":3: expected a number that is not negative" },
		{ "loop = compute 1,5 ms", ":3: '1' lacks a unit" },
		{ "loop = compute 99999 s", ":3: '99999 s' is too long" },
		{ "loop = compute 5 cycles", ":3: a time in cycles needs a clock" },
		{ "loop = yield; sleep 1 ms", ":3: put commas between actions" },
		{ "loop = jump", ":3: unknown action 'jump'" },
		{ "loop = receive yield", ":3: 'receive' takes nothing more" },
		{ "loop = send b", ":3: unknown task 'b'; choose from: a" },
		{ "loop = receive", ":3: deadlock: 'a' receives, and no task sends to it" },
		{ "loop = prctl on", ":3: unknown request 'on'" },
		{ "period = 0 ms", ":3: this must be at least 1 ns" },
		{ "period = 1 to 2 ms", ":3: this takes one time" },
		{ "period = 1 ms", ":2: [task a] needs a 'loop'" },
		{ "cpus = 1", ":3: there is no CPU 1" },
		{ "priority = 100", ":3: priority must be a whole number from 0 to 99" },
		{ "process = a", ":3: 'a' must be another task" },
		{ "count = 0", ": from 1 to 1000000 tasks must be there" },
		{ "loop = fork b\n[task b]\nrole = sandbox\ndo = yield",
		  ":5: [task b] is started by another" },
		{ "[task]\ndo = yield", ":4: unknown section 'task'" },
		{ "[task a very long name]\ndo = yield", ":4: a task is named as in" },
		{ "[machine]\ncores = 0", ":4: cores must be a whole number from 1" },
		{ "[machine]\nkernel = 2.6", ":4: unknown kernel '2.6'" },
		{ "[machine]\nboot = spectre=on", ":4: unknown boot option 'spectre'" },
		{ "[scenario]\ncompare = nosmt | nosmt=x", ":4: nosmt takes" },
	};

	for_each_case(mistake, mistakes)
		expect_refusal(
			run_text(formatted("[task a]\ndo = compute 1 ms\n%s\n", mistake->lines),
				 ""),
			formatted("my.scenario%s", mistake->message));
}

Test(scenario_file, a_change_takes_the_place_of_a_line_or_is_refused)
{
	const char *scenario = "[task a]\ndo = compute 1 ms\n";

	expect_column(run_text(scenario, "--set 'A.Do = compute 2 ms'"), "elapsed_ns", "2000000");
	expect_column(run_text(scenario, "--set a.count=3"), "elapsed_ns", "3000000");
	expect_refusal(run_text(scenario, "--set b.count=3"),
		       "--set 'b.count=3': unknown section 'b'");
	expect_refusal(run_text(scenario, "--set a.count"), "expected SECTION.KEY=VALUE");
	expect_refusal(run_text(scenario, "--set a.count=2 --set a.count=3"), "set twice");
}

Test(scenario_file, its_cpu_may_be_a_file_beside_it_and_its_clock_converts_cycles)
{
	const char *path = scratch_file("s", "[machine]\ncpu = beside\nclock = 2 GHz\n[task a]\ndo "
					     "= compute 1000 cycles, prctl disable\n");

	scratch_file("beside", "[ibpb]\ncost = 4000 cycles\nsource = made up\n");
	expect_column(ibpbsim("run %s --policy prctl --format json", path), "elapsed_ns", "2500");
	expect_refusal(ibpbsim("run audio --cpu epyc-9755"), "no clock");
	expect_refusal(ibpbsim("run nothing"), "unknown scenario 'nothing'; choose from: audio");
}

Test(scenario_file, a_name_stays_text_in_every_format)
{
	const char *path = scratch_file("s", "[task =\"%s\x1b\xff]\nloop = compute 1 ms\n");

	expect_task(ibpbsim("run %s --policy on --format json", path), 0, "name",
		    "=\"%s\\x1b\\xff");
	expect_part(ibpbsim("run %s --format csv", path).out, ",\"'=\"\"%s\\x1b\\xff\",1000,");
	expect_part(ibpbsim("run %s", path).out, "Task =\"%s\\x1b\\xff");
}
