/* Damage and disorder, in any format, are named and never pass as exact. */
#include "sim/trace/reader.h"
#include "tests/sim/trace/binary.h"

#define RECORDING "$TOP/scenarios/traces/6.1-prctl-churn"
#define RELEASED "$TOP/tests/released/recording-v1.dat.zst"
#define REPLAY "ibpbsim replay --policy on --format json "

static void expect_named(struct run run, const char *part)
{
	expect_column(run, "accuracy", "estimated");
	expect_column(run, "ibpb_bounds", "null");
	expect_part(field(run, "notes"), part);
}

Test(damage, zeroed_pages_at_the_end_of_a_recording_are_unreadable)
{
	expect_column(shell("zstd -dc " RELEASED " > a.dat; " REPLAY "a.dat"), "accuracy", "exact");

	const struct run run =
		shell("truncate -s -8192 a.dat; truncate -s +8192 a.dat; " REPLAY "a.dat");

	expect_field(run, "trace.unreadable", "2");
	expect_named(run, "could not be read");
}

Test(damage, zeros_in_a_text_are_unreadable_however_many_they_are)
{
	scratch_file("a", trace_of("run 10; run 20"));
	scratch_file("b", replaced(trace_of("cpu 1; run 30; run 11"), " 1\\.", " 2."));

	const struct run run =
		shell("{ cat a; head -c 300000 /dev/zero; echo; grep -v '^#' b; } | " REPLAY "-");

	expect_field(run, "trace.switches", "4");
	expect_field(run, "trace.unreadable", "1");
	expect_field(shell("{ cat a; head -c 9 /dev/zero; } | " REPLAY "-"), "trace.unreadable",
		     "1");
}

static const struct sample schedule[] = { { 1000, 0, 0, 10, .state = 0 },
					  { 2000, 0, 10, 20, .state = 1 } };

static const char *binary_file(uint32_t variant)
{
	const struct file_options options = { .version_7 = variant & 1,
					      .pipe = variant & 1,
					      .packed = variant & 2 };

	return scratch_array("a", variant & 4 ? build_perf(schedule, 2, 2, options)
					      : build_dat(schedule, 2, options));
}

Test(damage, a_zeroed_count_of_compressed_chunks_does_not_hide_a_cpu)
{
	static const struct sample two_cpus[] = { { 1000, 0, 0, 10, .state = 0 },
						  { 2000, 1, 0, 20, .state = 0 } };
	/* One chunk, which unpacks to 4096 bytes; its packed size lies between. */
	static const uint8_t one[] = { 1, 0, 0, 0 };
	static const uint8_t page[] = { 0, 0x10, 0, 0 };
	GByteArray *bytes =
		build_dat(two_cpus, 2, (struct file_options){ .version_7 = true, .packed = true });
	uint8_t *count = bytes->data;

	while (memcmp(count, one, 4) != 0 || memcmp(count + 8, page, 4) != 0)
		cr_assert_lt(++count + 12, bytes->data + bytes->len);
	*count = 0;

	const struct run run = shell(REPLAY "%s", scratch_array("a", bytes));

	expect_field(run, "trace.switches", "1");
	expect_field(run, "trace.unreadable", "1");
}

Test(damage, bytes_after_the_end_of_a_binary_file_are_named)
{
	for (uint32_t variant = 0; variant < 8; variant++) {
		expect_field(shell(REPLAY "%s", binary_file(variant)), "trace.unread_tail",
			     "false");

		const struct run run =
			shell("cat a a > b; head -c 20000 /dev/zero >> b; " REPLAY "b");

		expect_field(run, "trace.switches", "2");
		expect_field(run, "trace.unread_tail", "true");
	}
	expect_named(shell("cat " RELEASED " " RELEASED " | " REPLAY "-"), "two files are joined");
}

Test(damage, joined_texts_are_named_whichever_way_their_times_run)
{
	const char *first = trace_of("run 10; run 20; lazy 0");
	const char *later = replaced(first, " 1\\.", " 2.");
	const struct run twice =
		replay_text(formatted("%s%s", first, replaced(first, "^#.*\n", "")), known_machine,
			    "--policy on");

	expect_named(twice, "run backwards");
	expect_field(twice, "trace.span_ns", "null");
	expect_named(replay_text(formatted("%s# tracer: nop\n%s", first, later), known_machine,
				 "--policy on"),
		     "Several traces are joined");
	/* A header with nothing under it, as atrace leaves, is no second trace. */
	expect_column(
		replay_text(formatted("%s# tracer: nop\n", first), known_machine, "--policy on"),
		"accuracy", "exact");
}

Test(damage, a_clock_that_runs_backwards_gives_no_times)
{
	const char *trace =
		replaced(trace_of("run 10; run 20; run 10; run 20"), " 1\\.(00[12])", " 100.\\1");
	const struct run run =
		replay_text(trace, known_machine, "--policy on --cpu a4-9120c --threat all");

	expect_named(run, "Times that run backwards on one CPU: 1.");
	expect_column(run, "ibpb.total", "4");
	expect_field(run, "trace.span_ns", "null");
	expect_column(run, "costs[0].share", "null");
	expect_column(run, "exposure.time_ns", "null");
	expect_part(ibpbsim("inspect %s", scratch_file("t", trace)).out,
		    "1 times that run backwards");
}

Test(damage, a_small_step_back_is_named_and_keeps_the_times)
{
	const struct run run = replay_text(
		replaced(trace_of("run 10; run 20; run 10"), " 1\\.002000", " 1.000999"),
		known_machine, "--policy on");

	expect_named(run, "run backwards");
	expect_field(run, "trace.span_ns", "1000000");
}

Test(damage, lines_that_are_grouped_by_cpu_are_named)
{
	expect_named(shell("zstd -dc " RECORDING
			   ".txt.zst > t; for cpu in 0 1; do grep -F \"[00$cpu]\" t; done | " REPLAY
			   "- --machine " RECORDING ".machine"),
		     "out of order between CPUs");
}

Test(damage, a_binary_file_that_is_edited_while_it_is_read_is_refused)
{
	const char *path = binary_file(0);
	struct reader *reader = reader_open(&(struct origin){ .path = path }, NULL);
	g_autoptr(GError) error = NULL;
	struct event event;

	succeeding(shell("touch -d yesterday a"));
	while (reader_read(reader, &event, 1, &error) > 0)
		;
	cr_assert_not_null(error);
	expect_part(error->message, "was changed while it was being read");
	reader_close(reader);
}
