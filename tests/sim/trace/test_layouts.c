/* A text that holds all that we need is read, and any other is refused by name. */
#include "sim/trace/reader.h"
#include "tests/support/command.h"

#define RECORDING "scenarios/traces/6.1-prctl-churn"
#define COLUMNS "^ *(.*)-(\\d+) +\\[0*(\\d+)\\] (\\S+) +([0-9.]+): (.*)"

Test(layouts, each_gives_the_kernels_own_barriers)
{
	static const char *const layouts[] = {
		/* function_graph with funcgraph-abstime and funcgraph-proc */
		" \\5 | \\3) \\1-\\2 |   |  /* \\6 */\n \\5 | \\3) \\1-\\2 | 1 us |  f();",
		/* trace-cmd report --ts-diff, -R in version 3.4, and --raw-ts */
		"      \\1-\\2   [00\\3]   \\5: (+1000)  \\6",
		"      \\1-\\2   [00\\3]-0x1   \\5: \\6",
		"      \\1-\\2   [00\\3]\\5: \\6",
		/* perf script -F tid,cpu,time,event,trace, and with pid */
		"\\2 [00\\3]   \\5: system:\\6",
		"0/\\2 [00\\3]   \\5: system:\\6",
	};
	const char *text = file_text(RECORDING ".txt.zst");
	const char *machine = file_text(RECORDING ".machine");
	const char *expected = field(replay_text(text, machine, "--policy recorded"), "probes");

	for_each_case(layout, layouts) {
		const struct run run =
			replay_text(replaced(text, COLUMNS, *layout), machine, "--policy recorded");

		expect_text(run, *layout, field(run, "probes"), expected);
		expect_field(run, "trace.unreadable", "0");
	}
}

Test(layouts, without_a_column_of_tasks_the_switches_say_who_runs)
{
	static const char *const layouts[] = { "  \\5 |   \\3)               |  /* \\6 */",
					       "[00\\3]   \\5: system:\\6" };

	for_each_case(layout, layouts) {
		const struct run run = replay_text(
			replaced(trace_of("run 10; disable; run 20; run 10"), COLUMNS, *layout),
			known_machine, "--policy prctl");

		/* The CPU learns of the flag only when the task is next switched in. */
		expect_column(run, "ibpb.switch", "1");
		expect_column(run, "ibpb.prctl", "1");
		expect_column(run, "accuracy", "estimated");
	}
}

#define FIELDS                                                                          \
	"prev_comm=a prev_pid=1 prev_prio=120 prev_state=S ==> next_comm=b next_pid=2 " \
	"next_prio=120\n"

Test(layouts, what_lacks_something_is_refused_with_what_to_run)
{
	static const char *const cases[][2] = {
		{ "a 1/1 100.000000: sched:sched_switch: " FIELDS,
		  "without the field cpu; run: perf script -F" },
		{ "a 1 [000] sched:sched_switch: " FIELDS, "without the field time" },
		{ "a 1 [000] 100.000000: " FIELDS, "without the field event" },
		{ "a 1 [000] 100.000000: sched:sched_switch: \n", "without the field trace" },
		{ " 0)   |  /* sched_switch: " FIELDS, "options/funcgraph-{abstime" },
		{ "sched_switch: " FIELDS, "options/context-info" },
		{ "a-1 [000] d..2. 1.5: sched_switch: prev_comm=a prev_pid=0x1 (1) prev_prio=0x78 "
		  "(120)\n",
		  "options/fields" },
		{ "[10:00:00.000000000] (+0.001) host sched_switch: { cpu_id = 0 }, { prev_tid = 1 "
		  "}\n",
		  "LTTng" },
		{ "a-1 [000] d..2. 1.5: sched_switch: from a to b\n", "lines such as 'a-1 [000]" },
	};

	for_each_case(each, cases)
		expect_refusal(replay_text((*each)[0], NULL, ""), (*each)[1]);
}

/* 0x3d0f00 makes a thread. Read as hexadecimal, its decimal digits would make a process. */
Test(layouts, traceconvs_clone_flags_are_decimal)
{
	const char *text = replaced(trace_of("run 10; thread 12; run 12; run 10"),
				    "clone_flags=\\w+", "clone_flags=4001536");
	const char *converted = replaced(text, COLUMNS, "\\1-\\2 (-----) [00\\3] .... \\5: \\6");
	const struct run run = replay_text(replaced(converted, ".*tlb_flush.*\n", ""),
					   known_machine, "--policy on");

	expect_column(run, "ibpb.switch", "0");
	expect_part(field(run, "notes"), "from traceconv");
}

Test(layouts, perf_scripts_header_names_the_kernel)
{
	const char *path =
		scratch_file("t", "# ========\n# os release : 6.12.9-amd64\n# arch : x86_64\n");
	struct reader *reader = reader_open(&(struct origin){ .path = path }, NULL);

	cr_expect_str_eq(reader_facts(reader)->release, "6.12.9-amd64");
	cr_expect_str_eq(reader_facts(reader)->architecture, "x86_64");
	reader_close(reader);
}

static const char *events_in(const char *text)
{
	struct reader *reader =
		reader_open(&(struct origin){ .path = scratch_file("t", text) }, NULL);
	g_autoptr(GString) all = g_string_new(NULL);
	struct event event;

	while (reader_read(reader, &event, 1, NULL) > 0)
		if (event.kind == EVENT_SWITCH)
			g_string_append_printf(all, "%" G_GUINT64_FORMAT " %u %s %d %d %s %d\n",
					       event.time_ns, event.cpu, event.prev_name.text,
					       event.pid, event.prev_is_dead, event.next_name.text,
					       event.next_pid);
	reader_close(reader);
	return formatted("%s", all->str);
}

/* A second space after the event's name keeps a line from the short cut. */
Test(layouts, the_short_cut_for_usual_lines_reads_what_the_full_parser_does)
{
	static const char *const changes[][2] = {
		{ "^$", "" },
		{ "(\\.\\d{6}):", "\\g<1>789:" },
		{ "\n", "\r\n" },
		{ "comm=load ", "comm=a=b\xc3\xa9 " },
		{ "comm=load ", "comm= " },
		{ "comm=load ", "comm=fifteen-letters " },
		{ "comm=load ", "comm=x next_pid=1 " },
		{ "_pid=(\\d*7) ", "_pid=123456\\1 " },
		{ "_pid=(\\d*7) ", "_pid=\\1x " },
		{ "prev_state=D", "prev_state=D|K" },
		{ "prio=0", "prio=-1" },
		{ "(next_pid=\\d*3) .*\n", "\\1" },
	};

	for_each_case(change, changes) {
		const char *text =
			replaced(file_text(RECORDING ".txt.zst"), (*change)[0], (*change)[1]);

		cr_expect(
			g_str_equal(events_in(text),
				    events_in(replaced(text, "sched_switch: ", "sched_switch:  "))),
			"%s", (*change)[1]);
	}
}
