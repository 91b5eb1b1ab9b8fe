#include <string.h>
#include <zstd.h>

#include "tests/support/command.h"

#define RECORDING "scenarios/traces/6.1-prctl-churn"
#define SCRIPT "run 10; run 20; run 10; lazy 0"

Test(reader, plain_text_zstd_and_standard_input_agree)
{
	const char *options = "--machine " RECORDING ".machine --format json";
	const char *paths[] = { RECORDING ".txt.zst",
				scratch_file("plain", file_text(RECORDING ".txt.zst")) };
	const char *expected = field(ibpbsim("replay %s %s", paths[0], options), "policies");

	expect_field(ibpbsim("replay %s %s", paths[1], options), "policies", expected);
	for_each_case(path, paths)
		expect_field(ibpbsim_fed(*path, "replay - %s", options), "policies", expected);
}

Test(reader, every_layout_of_the_columns_gives_the_same_counts)
{
	static const struct {
		const char *from;
		const char *to;
	} layouts[] = {
		{ " d\\.\\.2\\.", "" },
		{ " d\\.\\.2\\.", " d...2.." },
		{ " \\[000\\]", " (-------) [000]" },
		{ "-(\\d+) +\\[", "-\\1 (   \\1) [" },
		{ "^ +", "" },
		{ "^ *[a-z]+-", "           <...>-" },
		{ "000: ", "000000: " },
		{ "\n", "\r\n" },
		{ "\\A", "\xef\xbb\xbf" },
		{ "\\A", "TRACE:\n" },
		{ "\n", "\n => sched_switch+0x1\n\n" },
		{ "prev_state=S", "prev_state=D|K" },
		{ "prev_state=S", "prev_state=R+" },
		{ "prio=120", "prio=-1" },
	};

	for_each_case(layout, layouts) {
		const struct run run =
			replay_text(replaced(trace_of(SCRIPT), layout->from, layout->to),
				    known_machine, "--policy on");

		expect_text(
			run, layout->to,
			query(run,
			      "SELECT ?1 ->> '$.trace.switches', ?1 ->> '$.trace.span_ns', "
			      "?1 ->> '$.policies[0].ibpb.total', ?1 ->> '$.policies[0].accuracy'"),
			"4|3000000|3|exact");
	}
}

Test(reader, a_name_may_look_like_any_other_part_of_the_line)
{
	static const char *const names[] = {
		"two  spaces",	"x-7 [002] 1.5:", "[003]", "a:1-2", " prev_pid=7",
		"x next_pid=9", "==> next_comm=", "#1",	   "(12)",  "123456789012345"
	};

	for_each_case(name, names) {
		const char *trace =
			replaced(trace_of(SCRIPT), "comm=b ", formatted("comm=%s ", *name));
		const struct run run =
			replay_text(replaced(trace, "^ +b-", formatted("%16s-", *name)),
				    known_machine, "--policy on --by process");

		expect_text(run, *name,
			    query(run, "SELECT value ->> 'name' FROM json_each(?1, '$.by_process') "
				       "WHERE value ->> 'pid' = 20"),
			    *name);
		expect_field(run, "trace.cpus", "1");
		expect_column(run, "ibpb.total", "3");
		expect_column(run, "accuracy", "exact");
	}
}

Test(reader, system_call_arguments_may_carry_the_0x_of_recent_kernels)
{
	const char *trace = replaced(trace_of("run 10; disable"), "option: 35", "option: 0x35");

	expect_column(replay_text(trace, known_machine, "--policy prctl"), "ibpb.prctl", "1");
}

Test(reader, a_clock_without_a_unit_gives_counts_and_no_times)
{
	const struct run run = replay_text(replaced(trace_of(SCRIPT), " 1\\.", " 1"), known_machine,
					   "--policy on --threat all --cpu intel-2018");

	expect_column(run, "ibpb.total", "3");
	expect_field(run, "trace.span_ns", "null");
	expect_column(run, "exposure.time_ns", "null");
	expect_column(run, "costs[0].share", "null");
}

Test(reader, lost_event_markers_are_counted_with_or_without_a_number)
{
	const char *trace = formatted("%sCPU:1 [LOST EVENTS]\n", trace_of("run 10; lost; run 20"));

	expect_field(replay_text(trace, known_machine, ""), "trace.lost", "2");
}

Test(reader, a_line_cut_inside_a_pid_does_not_invent_a_task)
{
	const char *trace =
		replaced(trace_of("run 10; run 20; run 30"), "0 next_prio=120\n.*\n\\z", "");
	const struct run run = replay_text(trace, known_machine, "--policy on");

	expect_field(run, "trace.switches", "2");
	expect_part(column(run, "assumptions"), "cut short");
}

Test(reader, zstd_frames_in_a_row_are_one_trace_and_a_cut_frame_is_reported)
{
	const char *parts[] = { trace_of("run 10; lazy 0"), trace_of("cpu 1; run 20; lazy 0") };
	char packed[2048];
	size_t size = 0;

	for_each_case(part, parts)
		size += ZSTD_compress(packed + size, sizeof(packed) - size, *part, strlen(*part),
				      1);
	expect_field(ibpbsim("replay %s --format json", scratch_bytes("whole", packed, size)),
		     "trace.switches", "4");
	expect_part(
		field(ibpbsim("replay %s --format json", scratch_bytes("cut", packed, size - 9)),
		      "notes"),
		"cut short");
}

Test(reader, a_damaged_recording_is_replayed_and_never_called_exact)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	const char *whole = file_text(RECORDING ".txt.zst");

	for (int round = 0; round < 8; round++) {
		const int32_t size = g_rand_int_range(random, 50000, 300000);
		g_autofree char *trace = g_strndup(whole, (gsize)size);

		for (int i = 0; i < 500; i++)
			trace[g_rand_int_range(random, 2000, size)] =
				(char)g_rand_int_range(random, 1, 256);
		expect_column(
			replay_text(trace, NULL, "--policy off --policy on --by process --by pair"),
			"accuracy", "estimated estimated");
	}
}
