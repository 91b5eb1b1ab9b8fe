/* Large scenarios: what is refused, and that the rest is simulated rightly in little memory. */
#include "tests/support/scenario.h"

/* AddressSanitizer reserves terabytes of address space. */
#ifdef __SANITIZE_ADDRESS__
#define CAP ""
#else
#define CAP "ulimit -v 2000000; "
#endif

/* `script` prints the scenario. */
static struct run run_capped(const char *script)
{
	return shell("{ %s; } > s; " CAP "ibpbsim run s --policy prctl --format json", script);
}

#define SECTIONS(count) "seq " count " | sed 's/.*/[task t&]\\ndo = yield/'"

Test(limits, a_scenario_past_a_limit_is_refused_with_that_limit)
{
	static const char *const cases[][2] = {
		/* A section is known by its first key. */
		{ SECTIONS("100001"), "s:200002: a scenario has at most 100000 [task] sections" },
		{ "printf '[task a]\\ndo = '; yes yield | head -1000001 | paste -sd,",
		  "s:2: a scenario lists at most 1000000 actions" },
		{ "printf '[task a]\\ndo = 10001 x yield'", "from 1 to 10000" },
		{ "printf '[task %s]\\ncount = 500001\\ndo = yield\\n' a b", "to 1000000 tasks" },
		/* 12,208 times 2,048 is just over the limit. */
		{ "printf '[machine]\\ncores = 2048\\n'; " SECTIONS("12208"),
		  "sections times that of CPUs may be at most 25000000" },
		{ "printf '[task a]\\ndo = yield\\ncpus = '; yes 0-2047 | head -12208 | paste -sd,",
		  "s:3: the tasks together may list at most 25000000 CPUs" },
	};

	for_each_case(each, cases)
		expect_refusal(run_capped((*each)[0]), (*each)[1]);
}

Test(limits, a_sweep_past_a_limit_is_refused_with_that_limit)
{
	const char *sweep = CAP "timeout 60 ibpbsim sweep pingpong --db a.db";

	expect_refusal(shell("%s --seeds 1000000", sweep), "the limit of 999999 values");
	expect_refusal(shell("%s --seeds 2000 --vary ibpb-cost=1..501us", sweep),
		       "more than 1000000 jobs");
	cr_expect_not(g_file_test(scratch_path("a.db"), G_FILE_TEST_EXISTS));
}

/* Written out, these 50 million actions would not fit. */
Test(limits, repeats_are_not_expanded)
{
	const struct run run = succeeding(
		run_capped("printf '[scenario]\\nduration = 25 ms\\n[task a]\\nloop = '; "
			   "yes '10000 x compute 1 us' | head -5000 | paste -sd,"));

	expect_column(run, "busy_ns", "25000000");
	expect_task(run, 0, "operations", "0");
}

Test(limits, a_repeated_action_is_as_if_it_were_written_out)
{
	const char *brief =
		"[task a]\nrole = flagged\nrepeat = 4\n"
		"loop = 2 x compute 1 to 9 us, 3 x send b, 3 x receive, 2 x fork c, wait\n"
		"[task b]\nloop = 3 x receive, 2 x sleep 1 us, 3 x reply\n"
		"[task c]\ndo = 2 x guest 1 us, 2 x syscall 1 us\n";
	const char *full = replaced(replaced(brief, "2 x ([^,\n]*)", "\\1, \\1"), "3 x ([^,\n]*)",
				    "\\1, \\1, \\1");

	expect_task(run_text(brief, ""), 0, "operations", "4");
	cr_expect_str_eq(field(run_text(brief, ""), "policies"),
			 field(run_text(full, ""), "policies"));
}

Test(limits, a_deadlock_within_a_repeat_names_its_line)
{
	expect_refusal(run_text("[task a]\ndo = send b\nloop = receive, send b\n"
				"[task b]\nloop = 2 x receive, send a\n",
				""),
		       formatted("'b' waits for a message (%s:5)", scratch_path("my.scenario")));
}

/* Each of 1,000 sections takes 1 us, so a lap takes 1 ms. */
Test(limits, a_long_ring_runs_with_one_message_and_is_a_deadlock_without)
{
	g_autoptr(GString) ring = g_string_new("[scenario]\nduration = 5500 us\n");

	for (int i = 0; i < 1000; i++)
		g_string_append_printf(ring, "[task t%d]\nloop = receive, compute 1 us, send t%d\n",
				       i, (i + 1) % 1000);

	const struct run run = run_text(ring->str, "--set t0.messages=1");

	expect_task(run, 0, "operations", "6");
	expect_task(run, 999, "operations", "5");
	expect_refusal(run_text(ring->str, ""), "deadlock: 't0' waits");
}

/* The second TSYNC finds no thread without a filter, but in another process it does. */
Test(limits, tsync_reaches_the_threads_of_each_process)
{
	const char *process = "[task p]\ndo = sleep 1 ms, compute 4 ms\nssbd_slowdown = 2\n"
			      "[task p-w]\nprocess = p\ncount = 3\ndo = seccomp tsync\n";
	const struct run run =
		run_text(formatted("%s%s", process, replaced(process, "(task |= )p\\b", "\\1q")),
			 "--kernel 5.12 --policy seccomp");

	expect_column(run, "lost_ns.own_ssbd", "8000000");
}
