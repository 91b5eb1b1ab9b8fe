/* Perfetto's traces: real ones with the kernel's own count beside them, and small built ones. */
#include "sim/trace/catalogue.h"
#include "sim/trace/reader.h"
#include "tests/sim/trace/binary.h"
#include "tests/sim/trace/protobuf.h"

#define RECORDINGS "tests/sim/trace/recordings/perfetto-6.12-"

#define PACKET(fields) "1{" fields " 10:2}"
#define BUNDLE(cpu, fields) PACKET("1{1:" cpu " " fields "}")
#define EVENT(time, pid, message) "2{1:" time " 2:" pid " " message "}"
#define SWITCH(time, from, to) \
	EVENT(time, from, "4{1't" from "' 2:" from " 3:120 4:1 5't" to "' 6:" to " 7:120}")
/* To t10 or t20, whose names have the indexes 0 and 1. */
#define COMPACT(times, states, pids, names) \
	"4{5't10' 5't20' 1[" times "] 2[" states "] 3[" pids "] 6[" names "]}"
#define TO_10(time) COMPACT(time, "1", "10", "0")
#define TO_20(time) COMPACT(time, "1", "20", "1")
#define CONFIG(ftrace) "1{10:1 33{2{1{1'linux.ftrace' 2:1 100{" ftrace "}}}}}"
#define TOTALS(buffers) "1{10:1 35{" buffers "}}"
#define KERNEL(release, architecture) "1{10:1 45{1{3'" release "' 4'" architecture "'}}}"

static const char *built(const char *text)
{
	return scratch_array("trace", build_protobuf(text));
}

static void describe(GString *text, const struct event *event)
{
	if (event->kind == EVENT_GAP)
		g_string_append_printf(text, "gap:%u ", event->cpu);
	else if (event->kind == EVENT_SWITCH)
		g_string_append_printf(text, "%d:%u:%s/%d%s>%s ", (int)event->time_ns, event->cpu,
				       event->prev_name.text, event->pid,
				       event->prev_is_dead ? "!" : "", event->next_name.text);
	else if (event->kind == EVENT_PRCTL_ENTER)
		g_string_append_printf(text, "prctl(%d,%d,%d) ", (int)event->arguments[0],
				       (int)event->arguments[1], (int)event->arguments[2]);
	else if (event->kind == EVENT_PRCTL_EXIT)
		g_string_append_printf(text, "=%d ", (int)event->result);
	else
		g_string_append_printf(text, "%s ", event_kind_name(event->kind));
}

/* Each switch as "TIME:CPU:NAME/PID>NAME", other events by name, and then any signs of loss. */
static const char *events_in(const char *path)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	struct reader *reader = reader_open(&(struct origin){ .path = path }, &error);
	struct event event;

	while (reader && reader_read(reader, &event, 1, &error) > 0)
		describe(text, &event);
	cr_assert_null(error, "%s", error->message);

	const struct trace_facts *facts = reader_facts(reader);

	g_string_append_printf(
		text, "%.*s%s%s%s%s", 5 * (int)facts->lost_markers, "lost lost lost ",
		facts->damaged_lines ? "damaged " : "", facts->overwritten ? "overwritten " : "",
		facts->cut_short ? "cut " : "", facts->has_unread_tail ? "tail" : "");
	reader_close(reader);
	return formatted("%s", g_strchomp(text->str));
}

static void expect_events(const char *trace, const char *expected)
{
	const char *actual = events_in(built(trace));

	cr_expect_str_eq(actual, expected, "%s gives '%s', not '%s'", trace, actual, expected);
}

/* The switches were counted with protoc, and the barriers by kprobes in the traced kernel. */
Test(perfetto, recordings_give_the_kernels_own_barriers)
{
	const struct run whole =
		ibpbsim("replay " RECORDINGS "deflate-probes.pftrace --policy prctl --format json");
	const struct run raw = ibpbsim_fed(RECORDINGS "raw-syscalls.pftrace",
					   "replay - --policy prctl --format json");

	expect_field(whole, "trace.format", "perfetto");
	expect_field(whole, "trace.switches", "4008");
	expect_field(whole, "trace.lost", "0");
	expect_field(whole, "trace.chain_breaks", "0");
	expect_column(whole, "ibpb.switch", "1979");
	expect_column(whole, "ibpb.prctl", "91");
	expect_field(raw, "trace.switches", "3846");
	expect_column(raw, "ibpb.prctl", "94");
	/* This one lacks tlb_flush. */
	cr_expect_float_eq(number(raw, "policies[0].ibpb.switch"), 2175, 0.03 * 2175);
}

Test(perfetto, a_recording_with_small_buffers_shows_its_loss)
{
	const struct run run = ibpbsim("replay " RECORDINGS "lossy.pftrace --format json");

	expect_field(run, "trace.switches", "1615");
	expect_field(run, "trace.lost", "6");
	expect_field(run, "trace.chain_breaks", "0");
}

#define TWO_CPUS                                                     \
	BUNDLE("0", SWITCH("1", "0", "10") SWITCH("30", "10", "20")) \
	BUNDLE("0", SWITCH("50", "20", "0")) BUNDLE("1", SWITCH("20", "0", "30"))

Test(perfetto, cpus_are_merged_by_time_however_the_packets_are_packed)
{
	static const char *const traces[] = { TWO_CPUS, "1{50z{" TWO_CPUS "}}",
					      "1{133s{" TWO_CPUS "}}",
					      "1{50z{1{10:1}}} 1{50z{}} 1{133s{" TWO_CPUS "}}" };

	for_each_case(trace, traces)
		expect_events(*trace, "1:0:t0/0>t10 20:1:t0/0>t30 30:0:t10/10>t20 50:0:t20/20>t0");
}

Test(perfetto, a_switch_is_read_with_its_fields_in_any_order)
{
	expect_events(BUNDLE("0", "2{4{6:20 5't20' 4:32 2:10 1't10'} 2:10 1:7}"),
		      "7:0:t10/10!>t20");
}

#define FLUSH "327{1'tlb_flush' 2{1'reason' 4:0}}"

Test(perfetto, a_compact_switch_takes_its_outgoing_task_from_the_events_around_it)
{
	expect_events(BUNDLE("0", COMPACT("5 2", "1 16", "10 20", "0 1")) BUNDLE("0", TO_10("9")),
		      "5:0:/0>t10 7:0:t10/10!>t20 9:0:t20/20>t10");
	expect_events(BUNDLE("0", EVENT("6", "30", FLUSH) TO_10("5")), "5:0:/30>t10 tlb_flush");
	/* A thread that execs takes its leader's id, and a new name. */
	expect_events(BUNDLE("0", EVENT("6", "9", "236{1:9 2't10' 3'new'}")
					  COMPACT("5 2", "1 1", "10 20", "0 1")),
		      "5:0:/0>t10 task_rename 7:0:new/9>t20");
}

Test(perfetto, at_one_instant_the_outgoing_task_exits_before_its_switch_and_loads_after)
{
	expect_events(BUNDLE("0", EVENT("7", "10", "238{}") EVENT("7", "10", FLUSH)
					  COMPACT("5 2", "1 1", "10 20", "0 1")),
		      "5:0:/0>t10 sched_process_exit 7:0:t10/10>t20 tlb_flush");
}

Test(perfetto, a_dead_tasks_state_depends_on_the_release)
{
	const char *bundle = BUNDLE("0", COMPACT("5 2", "1 64", "10 20", "0 1"));

	expect_events(formatted(KERNEL("4.9.1", "x86_64") "%s", bundle),
		      "5:0:/0>t10 7:0:t10/10!>t20");
	expect_events(formatted(KERNEL("4.19.1", "x86_64") "%s", bundle),
		      "5:0:/0>t10 7:0:t10/10>t20");
}

#define CALL(enter, leave) TO_10("5") EVENT("6", "10", enter) EVENT("7", "10", leave)
#define RAW_CALL(id) CALL("329{1:" id " 2:53 2:1 2:4 2:0 2:0 2:99}", "330{1:" id " 2:-1}")
#define ONLY_REQUESTS CONFIG("18'sys_prctl'")

Test(perfetto, a_prctl_is_the_same_in_every_encoding)
{
	static const char *const traces[] = {
		BUNDLE("0",
		       CALL("327{1'sys_enter_prctl' 2{1'__syscall_nr' 4:157} 2{1'option' 5:53} "
			    "2{1'arg2' 5:1} 2{1'arg3' 5:4} 2{1'arg4' 5:0} 2{1'arg5' 5:0}}",
			    "327{1'sys_exit_prctl' 2{1'ret' 4:-1}}")),
		/* The numbers are the trace's own, and their descriptors may come late. */
		BUNDLE("0", CALL("70000{2:53 3:1 4:4 5:0 6:0}", "65536{9:-1}")) BUNDLE(
			"1", "11{1:65536 2{1'sys_exit_prctl' 2{1'ret' 3:9}}} "
			     "11{1:70000 2{1'sys_enter_prctl' 2{1'option' 3:2} 2{1'arg2' 3:3} "
			     "2{1'arg3' 3:4} 2{1'arg4' 3:5} 2{1'arg5' 3:6}}}"),
		ONLY_REQUESTS BUNDLE("0", RAW_CALL("157")) TOTALS(""),
		ONLY_REQUESTS KERNEL("6.6", "aarch64") BUNDLE("0", RAW_CALL("167")) TOTALS(""),
	};

	for_each_case(trace, traces)
		expect_events(*trace, "5:0:/0>t10 prctl(53,1,4) =-1");
}

Test(perfetto, raw_system_calls_are_kernel_entries_only_if_all_were_recorded)
{
	expect_events(BUNDLE("0", RAW_CALL("157")),
		      "5:0:/0>t10 sys_enter prctl(53,1,4) =-1 sys_exit");
	expect_events(ONLY_REQUESTS BUNDLE("0", RAW_CALL("1")) TOTALS(""), "5:0:/0>t10");
}

#define FIRST BUNDLE("0", "10:0 " TO_10("5"))
#define SECOND BUNDLE("0", "10:5 " TO_20("9"))
#define INTACT "5:0:/0>t10 9:0:t10/10>t20"
#define BROKEN "5:0:/0>t10 gap:0 9:0:/0>t20"

Test(perfetto, every_sign_of_loss_is_named_and_nothing_else_is)
{
	static const char *const cases[][2] = {
		{ "1{1{1:0 " TO_10("5") "} 10:2 42:1}" SECOND "1{10:7 42:1}", INTACT },
		{ FIRST BUNDLE("0", "10:5 4{7[6 1]}") BUNDLE("0", "10:7 " TO_20("9")), INTACT },
		{ FIRST BUNDLE("0", "3:1 10:5 " TO_20("9")), BROKEN " lost" },
		{ FIRST BUNDLE("0", "10:7 " TO_20("9")), BROKEN " lost" },
		{ FIRST "1{1{1:0 10:7 " TO_20("9") "} 10:2 42:1}", BROKEN " lost" },
		{ BUNDLE("0", "8{} " TO_10("5")) SECOND, BROKEN " damaged" },
		{ FIRST BUNDLE("0", COMPACT("6 1", "1 1", "10", "0 0")) SECOND, BROKEN " damaged" },
		{ FIRST BUNDLE("0", EVENT("5", "10", "65540{}")) SECOND, INTACT " damaged" },
		{ FIRST BUNDLE("0", EVENT("5", "10", "235{1:11}")) SECOND, INTACT " damaged" },
		{ FIRST "1{50'no zlib'}" SECOND, BROKEN " damaged" },
		{ BUNDLE("0", "10:3 " TO_10("5")) SECOND, INTACT " overwritten" },
		{ FIRST SECOND PACKET("34{1:1 2{3:4}}") PACKET("34{1:2 2{3:4}}"), INTACT },
		{ FIRST SECOND PACKET("34{1:1 2{3:4}}") PACKET("34{1:2 2{3:5}}"),
		  INTACT " overwritten" },
		{ CONFIG("") FIRST SECOND TOTALS("1{3:1 18:1} 1{}"), INTACT },
		{ CONFIG("") FIRST SECOND TOTALS("1{} 1{3:1}"), INTACT " overwritten" },
		{ CONFIG("") FIRST SECOND TOTALS("1{} 1{18:1}"), INTACT " cut" },
		{ CONFIG("") FIRST SECOND, INTACT " cut" },
		{ CONFIG("") FIRST SECOND TOTALS("") CONFIG("") TOTALS(""), INTACT },
		{ CONFIG("") FIRST SECOND TOTALS("") CONFIG("") FIRST, INTACT " tail" },
	};

	for_each_case(each, cases)
		expect_events((*each)[0], (*each)[1]);
}

Test(perfetto, reading_goes_on_after_a_zeroed_page_and_no_cut_goes_unreported)
{
	g_autofree char *bytes = NULL;
	gsize size = 0;

	cr_assert(g_file_get_contents(RECORDINGS "raw-syscalls.pftrace", &bytes, &size, NULL));
	for (gsize cut = 8192; cut < size; cut += 4093)
		expect_part(events_in(scratch_bytes("part", bytes, cut)), " cut");
	for (gsize page = 4096; page + 4096 < size; page += 4096) {
		g_autofree char *copy = g_memdup2(bytes, size);

		memset(copy + page, 0, 4096);

		const struct run run =
			ibpbsim("replay %s --format json", scratch_bytes("holed", copy, size));

		cr_expect_gt(number(run, "trace.unreadable"), 0);
		cr_expect_gt(number(run, "trace.switches"), 3846 * 0.75);
	}
}

Test(perfetto, a_second_source_or_machine_does_not_double_the_switches)
{
	expect_events(FIRST "1{1{1:0 " TO_10("5") "} 10:3}" SECOND, INTACT);
	expect_events(FIRST "1{1{1:0 " TO_10("7") "} 10:3 98:44}" SECOND, INTACT);
	expect_events("1{1{1:0 " TO_10("7") "} 10:3 98:44}", "7:0:/0>t10");
}

#define ROUND                                                                              \
	BUNDLE("0", SWITCH("1", "0", "10") SWITCH("2", "10", "11") SWITCH("3", "11", "40") \
			    SWITCH("4", "40", "10"))

Test(perfetto, the_process_tree_gives_threads_kernel_threads_and_names)
{
	const char *options = "--policy on --format json";
	const char *tree =
		"1{10:3 2{2{1:11 3:10} 1{1:10 2:1 3'/opt/server --x=/y'} 1{1:40 2:2 3'k'}}}";
	const char *idle_leader = BUNDLE("0", SWITCH("1", "0", "11") SWITCH("2", "11", "0"));

	expect_column(ibpbsim("replay %s %s", built(ROUND), options), "ibpb.switch", "3");
	expect_column(ibpbsim("replay %s %s", built(formatted(ROUND "%s", tree)), options),
		      "ibpb.switch", "0");
	succeeding(
		ibpbsim("replay %s --protect server", built(formatted("%s%s", idle_leader, tree))));
}

Test(perfetto, a_task_that_is_born_in_the_trace_is_not_listed_as_older)
{
	const char *path = built(KERNEL("6.12.9", "x86_64") BUNDLE(
		"0",
		TO_10("5") EVENT("6", "10", "235{1:11 2'a' 3:0}")) "1{10:3 2{1{1:10 2:1}}} 1{10:3 "
								   "2{1{1:11 2:10} 1{1:12 2:1}}}");
	struct reader *reader = reader_open(&(struct origin){ .path = path }, NULL);
	const struct trace_facts *facts = reader_facts(reader);

	cr_expect_str_eq(facts->release, "6.12.9");
	cr_expect_str_eq(facts->architecture, "x86_64");
	cr_assert_eq(facts->tasks->len, 2);
	cr_expect_eq(g_array_index(facts->tasks, struct listed_task, 1).tid, 12);
	reader_close(reader);
}

Test(perfetto, a_trace_without_switches_is_refused_with_what_to_record)
{
	expect_refusal(ibpbsim("replay %s", built(CONFIG("") TOTALS(""))), "sched/sched_switch");
}
