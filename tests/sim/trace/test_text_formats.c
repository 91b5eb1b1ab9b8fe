/* The text that trace-cmd, perf and Android print. Each form is made from a real recording's. */
#include "tests/support/command.h"

#define RECORDING "scenarios/traces/6.12-smt-churn"
#define PADDED_COLUMNS "(.*)-(\\d+) +\\[0*(\\d+)\\] (\\S+) +([0-9.]+): "
#define COLUMNS "^ *" PADDED_COLUMNS

static const char *as_plugin(const char *text)
{
	return replaced(text,
			"prev_comm=(.*) prev_pid=(\\d+) prev_prio=(\\S+) prev_state=(\\S+) ==> "
			"next_comm=(.*) next_pid=(\\d+) next_prio=(\\S+)",
			"    \\1:\\2 [\\3] \\4 ==> \\5:\\6 [\\7]");
}

/* Other than the kernel, these tools print a system call as any other event. */
static const char *with_named_calls(const char *text)
{
	text = replaced(replaced(text, "^#.*\n", ""), ": sys_(prctl|seccomp)\\((.*)\\)",
			": sys_enter_\\1:  \\2");
	return replaced(text, ": sys_(prctl|seccomp) -> ", ": sys_exit_\\1: ");
}

static const char *as_raw(const char *text)
{
	text = replaced(replaced(text, "prev_state=[XZ] ==>", "prev_state=32"),
			"prev_state=[A-Za-z+]+ ==>", "prev_state=1");
	text = replaced(text, "pages:(\\S+) reason:.*\\((\\d)\\)", " reason=\\2 pages=\\1");
	text = replaced(text, "(option|arg\\d|op|flags|uargs): (\\w+),?", "\\1=0x\\2");
	return replaced(replaced(text, "(sys_enter_\\w+:)", "\\1 __syscall_nr=157"),
			"(sys_exit_\\w+:) ", "\\1 __syscall_nr=157 ret=");
}

Test(text_formats, one_schedule_gives_the_same_result_in_every_form)
{
	const char *ftrace = replaced(file_text(RECORDING ".txt.zst"),
				      "(option|arg\\d|op|flags|uargs): 0x", "\\1: ");
	const char *machine = file_text(RECORDING ".machine");
	const char *named = with_named_calls(ftrace);
	const char *report =
		replaced(as_plugin(named), "^" PADDED_COLUMNS, "\\1-\\2 [00\\3] \\5: ");
	const char *const forms[][2] = {
		{ "trace-cmd-report", formatted("cpus=4\n%s", report) },
		{ "trace-cmd-report",
		  formatted("cpus=4\n%s", replaced(report, "^.+", "one: \\0\ntwo: \\0")) },
		{ "trace-cmd-report", formatted("version = 6\ncpus=4\n%s", as_raw(named)) },
		{ "trace-cmd-report",
		  formatted("cpus=4\n%s",
			    replaced(as_plugin(named), COLUMNS, "\\1-\\2    \\3\\4 \\5: ")) },
		{ "perf-script", replaced(named, COLUMNS, "\\1 \\2 [00\\3] \\5:     system:") },
		{ "perf-script",
		  replaced(replaced(as_plugin(named), COLUMNS, "\\1 \\2 [00\\3] \\5:  1  system:"),
			   "\n", "\n\tffff perf_trace_sched_switch: (k)\n\n") },
		{ "ftrace-text", formatted("capturing trace... done\nTRACE:\n%s",
					   replaced(ftrace, "\n", "\r\n")) },
		{ "systrace-html",
		  formatted(
			  "<!DOCTYPE html>\n<script>\n%s%300000s\n</script>\n <script "
			  "class=\"trace-data\" type=\"application/text\">\n%s </script>\n</html>",
			  trace_of("run 10"), "long", ftrace) },
		{ "systrace-html",
		  formatted("<html><script>\n var linuxPerfData = \"\\\n%s\";\n</script></html>\n",
			    replaced(ftrace, "\n", "\\\\n\\\\\n")) },
	};
	const char *expected = field(replay_text(ftrace, machine, ""), "policies");

	for_each_case(form, forms) {
		const struct run run = replay_text((*form)[1], machine, "");

		expect_field(run, "trace.format", (*form)[0]);
		expect_field(run, "probes.switch.matched", "1634");
		cr_expect_str_eq(field(run, "policies"), expected, "form %td", form - forms);
	}
}

#define PERF(task, time, text) task " [000] 1." time ": sched:" text "\n"
#define SWITCH(from, state, to) \
	"sched_switch: t" from ":" from " [120] " state " ==> t" to ":" to " [120]"

Test(text_formats, a_fork_without_flags_makes_a_thread_if_its_tgid_says_so)
{
	const char *trace = PERF("swapper 0/0", "1", SWITCH("0", "R", "10")) PERF(
		"t10 10/10", "2", "sched_process_fork: comm=t10 pid=10 child_comm=t10 child_pid=11")
		PERF("t10 10/10", "3", SWITCH("10", "S", "11"))
			PERF(":-1 10/-1", "4", SWITCH("11", "X", "10"));

	expect_column(replay_text(trace, NULL, "--policy on"), "ibpb.switch", "0");
	expect_column(replay_text(replaced(trace, "10/-1", "11/11"), NULL, "--policy on"),
		      "ibpb.switch", "2");
}

Test(text_formats, in_a_pid_namespace_an_event_is_of_the_task_that_runs)
{
	const char *trace = PERF("swapper 0/0", "1", SWITCH("0", "R", "700"))
		PERF("t700 5/5", "2", SWITCH("700", "S", "701"))
			PERF("t701 5/6", "3", "sched_process_exec: filename=x pid=701 old_pid=701")
				PERF("t701 5/6", "4", SWITCH("701", "S", "0"));
	const struct run run = replay_text(trace, NULL, "--policy on --threat all");

	expect_field(run, "trace.chain_breaks", "0");
	expect_column(run, "ibpb.switch", "0");
	expect_column(run, "exposure.entries", "1");
}

Test(text_formats, every_tools_marker_of_loss_counts)
{
	static const char *const markers[] = { "CPU:0 [LOST 7 EVENTS]\n",
					       "CPU:0 [7 EVENTS DROPPED]\n",
					       "one: CPU:0 [EVENTS DROPPED]\n" };

	for_each_case(marker, markers)
		expect_field(replay_text(formatted("%s%s", trace_of("run 10"), *marker), NULL, ""),
			     "trace.lost", "1");
	expect_field(replay_text(PERF("swapper 0", "1",
				      SWITCH("0", "R",
					     "10")) "t10 10 [000] 1.2: PERF_RECORD_LOST lost 7\n",
				 NULL, ""),
		     "trace.lost", "1");
	expect_field(replay_text(formatted("<html>\n<script class=\"trace-data\">\n%s",
					   trace_of("run 10")),
				 NULL, ""),
		     "trace.cut_short", "true");
}

Test(inspect, says_what_a_trace_holds_and_can_answer)
{
	const char *trace = scratch_file(
		"t", trace_of("run 10; run 20; lazy 5; run 20; lost; run 30; rename \033[2J"));
	const struct run run = ibpbsim("inspect %s --format json", trace);
	const struct run whole = ibpbsim("inspect " RECORDING ".txt.zst --format json");

	expect_field(run, "events.sched_switch", "5");
	expect_field(run, "trace.lost", "1");
	expect_field(run, "processes[0]", "{\"name\":\"b\",\"switches\":2}");
	expect_text(run, "names",
		    query(run, "SELECT count(*) FROM json_each(?1, '$.processes') WHERE value ->> "
			       "'name' GLOB '*worker*' OR value ->> 'name' = 'idle'"),
		    "0");
	expect_field(run, "answers[1].accuracy", "unknown");
	expect_part(field(run, "answers[1].reasons"), "record syscalls:sys_enter_prctl");
	expect_field(whole, "answers[1].accuracy", "exact");
	expect_part(ibpbsim("inspect %s", trace).out, "\\x1b[2J");
	expect_part(ibpbsim("inspect %s --format csv", trace).out, "name,switches\nb,2\n");
}

#define LINE(task, cpu, time, payload) task " [00" cpu "] 1." time ": " payload "\n"
#define TWO                                                  \
	LINE("  <idle>-0", "0", "1", SWITCH("0", "R", "10")) \
	LINE("  t10-10", "0", "2", SWITCH("10", "S", "0"))
#define FAKE LINE("  t7-7", "1", "3", SWITCH("7", "S", "8"))

Test(text_formats, awkward_files_give_their_two_switches_and_no_loss)
{
	static const char *const traces[] = {
		"<!-- x -->\n<script>\n" FAKE
		"</script><script type=\"t\" class=\"trace-data\">\n" TWO "</script><script>\n" FAKE
		"</script></html>",
		"<head>\n<script class=\"trace-data\">" TWO
		"</script>\n<script class=\"trace-data\">{}</script>\n</html>\n",
		LINE("               -10", "0", "1", SWITCH("10", "S", "20"))
			LINE("              a -20", "0", "2", SWITCH("20", "S", "0")),
		PERF("#w 10", "1", SWITCH("10", "S", "20"))
			PERF("\tw 20", "2", SWITCH("20", "S", "0")),
		PERF("{\"a\"} 10", "1", SWITCH("10", "S", "20"))
			PERF("<html> 20", "2", SWITCH("20", "S", "0")),
		PERF("a 10", "1", "sched_switch/call-graph=fp/: a:10 [120] S ==> b:20 [120]")
			PERF("b 20", "2", "sched_switch:k: b:20 [120] S ==> c:0 [120]"),
		/* Two instances: on different CPUs, and with one a copy of the other. */
		LINE("   a:               t7-7", "0", "1", SWITCH("7", "S", "0"))
			LINE("long:               t8-8", "1", "2", SWITCH("8", "S", "0"))
				LINE("   a:               t8-8", "1", "2", SWITCH("8", "S", "0")),
	};

	for_each_case(trace, traces) {
		const struct run run = replay_text(*trace, NULL, "");

		expect_text(
			run, *trace,
			query(run,
			      "SELECT ?1 ->> '$.trace.switches', ?1 ->> '$.trace.chain_breaks', ?1 "
			      "->> '$.trace.unreadable', ?1 ->> '$.trace.cut_short'"),
			"2|0|0|0");
	}
}

Test(text_formats, a_line_that_is_cut_and_joined_to_the_next_is_unreadable)
{
	expect_field(replay_text(replaced(trace_of("run 10; lazy 5; lazy 0"), "next_pid=5.*\n",
					  "next_pid=5"),
				 NULL, ""),
		     "trace.unreadable", "1");
}

Test(text_formats, threads_that_hand_over_to_each_other_are_still_one_process)
{
	const char *round = PERF("a 10/10", "1", SWITCH("10", "S", "11"))
		PERF("a 10/11", "1", SWITCH("11", "S", "10"));
	const char *trace = formatted("%s%s" PERF("a 10/10", "1", SWITCH("10", "S", "0")) "%s",
				      round, round, round);

	expect_field(replay_text(trace, NULL, ""), "trace.one_process", "true");
}
