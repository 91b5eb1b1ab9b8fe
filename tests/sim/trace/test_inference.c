/* Each answer is worked out from switch_mm_irqs_off(), cond_mitigation() and ib_prctl_set(). */
#include "tests/support/command.h"

struct story {
	const char *script;
	const char *barriers; /* the thread that follows each, marked if it is inside a request */
};

static void expect_barriers(const char *policy, const struct story *story)
{
	const char *path = scratch_path("decisions.csv");
	const struct run run =
		replay_script(story->script, formatted("--policy %s --decisions %s", policy, path));
	const char *lines =
		replaced(file_text(path), "^(?:[^,]*,){3}(\\w+),(\\w+),.*\n", " \\1:\\2");

	expect_text(run, story->script, replaced(lines, "^ cause:tid ?|switch:", ""),
		    story->barriers);
	expect_text(run, story->script, column(run, "accuracy"), "exact");
}

#define expect_stories(policy, ...)                                    \
	do {                                                           \
		static const struct story stories[] = { __VA_ARGS__ }; \
		for_each_case(story, stories)                          \
			expect_barriers((policy), story);              \
	} while (0)

Test(inference, only_a_change_of_address_space_reaches_the_rule)
{
	expect_stories("on", { "run 10; run 20; run 10", "10 20 10" },
		       { "run 10; lazy 11; lazy 5; lazy 0; lazy 10", "10" },
		       { "run 10; fork 40; run 40; run 10", "10 40 10" },
		       { "run 10; thread 40; lazy 40; lazy 10", "10" },
		       { "run 10; lazy 5; fork 40; lazy 40; lazy 10", "10" });
}

Test(inference, a_lazy_cpu_that_drops_its_mm_or_catches_up_keeps_its_token)
{
	expect_stories("on", { "run 10; lazy 0; ipi; run 10", "10" },
		       { "run 10; lazy 0; run 10", "10" });
}

Test(inference, exec_makes_a_new_address_space_and_leaves_the_old_token)
{
	expect_stories("on", { "run 20; load; rename ls; exec; lazy 0; lazy 20", "20" },
		       { "run 20; load; rename ls; exec; lazy 0; ipi; run 20", "20 20" },
		       { "run 10; lazy 5; fork 40; lazy 40; load; rename ls; exec; run 20; run 40",
			 "10 20 40" });
}

Test(inference, a_vfork_child_shares_the_mm_until_the_load_inside_its_exec)
{
	expect_stories(
		"on",
		{ "run 20; vfork 40; lazy 40; load; rename ls; exec; run 20; run 40", "20 40" },
		{ "run 20; vfork 40; lazy 40; load; run 20; run 40; rename ls; exec", "20 40" });
}

Test(inference, a_thread_that_execs_takes_over_the_id_of_its_leader)
{
	expect_stories(
		"on",
		{ "run 10; exit; dead; lazy 11; become 10; load; rename ls; exec; run 20; run 10",
		  "10 20 10" },
		{ "cpu 1; run 10; exit; cpu 0; run 11; become 10; load; rename ls; exec;"
		  "cpu 1; become 11; dead; lazy 0; cpu 0; run 20; run 10",
		  "10 11 20 10" },
		{ "run 11; cpu 1; run 10; exit; become 11; dead; lazy 0;"
		  "cpu 0; become 10; load; rename ls; exec; run 20; run 10",
		  "11 10 20 10" });
}

Test(inference, an_exiting_task_runs_without_an_mm_before_its_exit_event)
{
	expect_stories("on", { "run 30; run 20; lazy 30; exit; dead; lazy 20", "30 20" });
}

Test(inference, a_reused_pid_is_another_address_space_without_the_old_flags)
{
	expect_stories("on", { "run 20; exit; dead; lazy 0; cpu 1; run 10; fork 20; cpu 0; run 20",
			       "20 10 20" });
	expect_stories("prctl",
		       { "run 20; disable; exit; dead; run 10; fork 20; run 20", "prctl:20" });
}

Test(inference, a_flag_is_inherited_and_reaches_the_token_at_the_next_load)
{
	expect_stories("prctl", { "run 10; disable; run 20; run 10; run 20", "prctl:10 10 20" },
		       { "run 10; disable; fork 40; run 40", "prctl:10 40" });
}

Test(inference, code_patching_runs_the_rule_and_is_no_exec)
{
	expect_stories("prctl", { "run 10; disable; load; load; run 20", "prctl:10 10 20" });
	expect_stories("on", { "run 10; load; load; lazy 11", "10" });
}

Test(inference, a_prctl_that_the_traced_kernel_refused_still_reaches_other_policies)
{
	expect_stories("prctl", { "run 10; prctl 1 4 -1; run 20; run 10", "prctl:10 10" });
}

Test(inference, only_a_successful_seccomp_install_without_spec_allow_flags_a_task)
{
	expect_stories("seccomp", { "run 10; seccomp 0 0; run 20; run 10", "prctl:10 10" },
		       { "run 10; seccomp 8 3; run 20; run 10", "prctl:10 10" },
		       { "run 10; seccomp 0 -22; run 20; run 10", "" },
		       { "run 10; seccomp 1 11; run 20; run 10", "" },
		       { "run 10; seccomp 4 0; run 20; run 10", "" });
	expect_stories("prctl", { "run 10; seccomp 0 0; run 20; run 10", "" });
}

/* The other thread's TIF bit is set only after the rule has run at its next switch. */
Test(inference, tsync_flags_the_other_threads_from_their_second_run)
{
	expect_stories("seccomp",
		       { "run 10; seccomp 1 0; run 20; run 11; run 20; run 11", "prctl:10 11" },
		       { "run 10; seccomp 0 0; run 20; run 11; run 20; run 11", "prctl:10" });
}

/* A round has nine events, so the edge of the queue falls at ever different places in one. */
Test(inference, a_trace_longer_than_the_look_ahead_queue_stays_exact)
{
	g_autoptr(GString) script = g_string_new(NULL);

	for (int round = 0; round < 20000; round++)
		g_string_append(script,
				"run 10; fork 40; run 40; load; rename ls; exec; exit; dead;");

	const struct run run = replay_script(script->str, "--policy on");

	expect_column(run, "ibpb.total", "40000");
	expect_column(run, "accuracy", "exact");
}

Test(inference, without_a_machine_file_names_and_the_tgid_column_tell_who_has_an_mm)
{
	const char *trace = replaced(trace_of("run 20; run 10; lazy 5; lazy 11; lazy 0"),
				     "^.*tlb_flush.*\n", "");

	/* The first task is taken to have been there before. */
	expect_column(replay_text(trace, NULL, "--policy on"), "ibpb.total", "2");
	expect_column(replay_text(replaced(trace, "-(1[01]) +\\[", "-\\1 (     10) ["), NULL,
				  "--policy on"),
		      "ibpb.total", "1");
}

/* Under the sanitizers, this finds a thread that is used after it has been reaped or renumbered. */
Test(inference, events_in_an_impossible_order_lose_no_switch)
{
	static const char *const verbs[] = { "run",    "lazy",	  "become", "fork", "vfork",
					     "thread", "dead",	  "load",   "ipi",  "exec",
					     "exit",   "disable", "rename", "lost" };
	static const int tids[] = { 0, 5, 10, 11, 20, 40 };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GString) script = g_string_new(NULL);
	int switches = 0;

	for (int i = 0; i < 20000; i++) {
		const int32_t verb = g_rand_int_range(random, 0, G_N_ELEMENTS(verbs));

		g_string_append_printf(script, "cpu %d;", g_rand_int_range(random, 0, 2));
		g_string_append_printf(script, "%s %d;", verbs[verb],
				       tids[g_rand_int_range(random, 0, G_N_ELEMENTS(tids))]);
		switches += verb < 2;
	}

	const struct run run = replay_script(script->str, "--by process --by pair");

	expect_text(
		run, "switches",
		query(run, "SELECT sum(value ->> 'switches') FROM json_each(?1, '$.by_process')"),
		formatted("%d", switches));
}
