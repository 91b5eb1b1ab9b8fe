/* trace.dat and perf.data. tests/corpus holds the readers to files from the real tools. */
#include <zlib.h>

#include "sim/trace/reader.h"
#include "tests/sim/trace/binary.h"

#define S UINT64_C(1000000000)

/* CPU by CPU, as perf writes a round. In time they alternate. */
static const struct sample schedule[] = {
	{ 1 * S, 0, 0, 10, .state = 0 },     { 3 * S, 0, 10, 20, .state = 1 },
	{ 5 * S, 0, 20, 10, .state = 0x40 }, { 2 * S, 1, 0, 30, .state = 0 },
	{ 4 * S, 1, 30, 40, .state = 0x10 }, { 6 * S, 1, 40, 0, .state = 1 },
};

enum {
	COUNT = G_N_ELEMENTS(schedule)
};

/* Every switch as "SECOND:CPU:NAME>NAME", with a ! if it ends its task; and whether it is whole. */
static const char *events_of(const char *path)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	struct reader *reader = reader_open(&(struct origin){ .path = path }, &error);
	struct event event;

	while (reader && reader_read(reader, &event, 1, &error) > 0) {
		if (event.kind == EVENT_GAP)
			g_string_append_printf(text, "gap:%u ", event.cpu);
		else
			g_string_append_printf(text, "%.9g:%u:%s%s>%s ", (double)event.time_ns / S,
					       event.cpu, event.prev_name.text,
					       event.prev_is_dead ? "!" : "", event.next_name.text);
	}
	g_string_append(text, error				? error->message
			      : reader_facts(reader)->cut_short ? "cut"
								: "whole");
	reader_close(reader);
	return formatted("%s", text->str);
}

static GByteArray *build(uint32_t variant, const struct sample *samples, size_t count)
{
	const struct file_options options = { .narrow = variant & 1,
					      .packed = variant & 2,
					      .version_7 = variant & 4,
					      .pipe = variant & 4,
					      .call_chains = variant & 1 };

	return variant & 8 ? build_perf(samples, count, 3, options)
			   : build_dat(samples, count, options);
}

enum {
	VARIANTS = 16
};

static const char *const expected = "1:0:swapper/0>t10 2:1:swapper/0>t30 3:0:t10>t20 4:1:t30!>t40 "
				    "5:0:t20>t10 6:1:t40>swapper/0 whole";

Test(binary, every_variant_gives_the_schedule_in_the_order_of_time)
{
	for (uint32_t variant = 0; variant < VARIANTS; variant++)
		cr_expect_str_eq(
			events_of(scratch_array("misnamed.txt", build(variant, schedule, COUNT))),
			expected, "variant %u", variant);
}

Test(binary, gzip_and_standard_input_make_no_difference)
{
	for (uint32_t variant = 0; variant < VARIANTS; variant += 4) {
		g_autoptr(GByteArray) bytes = build(variant, schedule, COUNT);
		gzFile file = gzopen(scratch_path("packed"), "w");

		gzwrite(file, bytes->data, bytes->len);
		gzclose(file);
		cr_expect_str_eq(events_of(scratch_path("packed")), expected);
		expect_field(ibpbsim_fed(scratch_path("packed"), "replay - --format json"),
			     "trace.switches", "6");
	}
}

Test(binary, no_cut_goes_unreported)
{
	for (uint32_t variant = 0; variant < VARIANTS; variant += 2) {
		g_autoptr(GByteArray) bytes = build(variant, schedule, COUNT);

		/* A pipe that ends between two records is a shorter recording. */
		for (guint size = bytes->len - 1;
		     size > 8 && size<bytes->len; size -= bytes->len> 4096 ? 97 : 1) {
			const char *events = events_of(scratch_bytes("part", bytes->data, size));

			if (variant < 12 || (size % 8 && variant != 14))
				cr_expect(strstr(events, "cut") != NULL && !strstr(events, "whole"),
					  "variant %u at %u: %s", variant, size, events);
		}
	}
}

Test(binary, loss_is_counted_and_makes_a_gap_on_its_cpu)
{
	struct sample samples[COUNT];

	memcpy(samples, schedule, sizeof(samples));
	samples[4].after_loss = true;
	for (uint32_t variant = 0; variant < VARIANTS; variant += 2) {
		const char *path = scratch_array("lossy", build(variant, samples, COUNT));
		const struct run run = ibpbsim("replay %s --policy on --format json", path);

		cr_expect(g_regex_match_simple("2:1:\\S+ (3:0:\\S+ )?gap:1 (3:0:\\S+ )?4:1",
					       events_of(path), 0, 0),
			  "%s", events_of(path));
		expect_field(run, "trace.lost", "1");
		expect_part(field(run, "policies[0].assumptions"), "Lost-event markers: 1");
	}
}

Test(binary, an_instance_is_read_and_a_second_copy_of_its_events_is_not)
{
	struct sample samples[2 * COUNT];

	for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
		samples[i] = schedule[i % COUNT];
		samples[i].instance = i < COUNT;
	}
	for (uint32_t variant = 0; variant < 8; variant += 4) {
		cr_expect_str_eq(events_of(scratch_array("one", build(variant, samples, COUNT))),
				 expected);
		cr_expect_str_eq(events_of(scratch_array(
					 "both", build(variant, samples, G_N_ELEMENTS(samples)))),
				 expected);
	}
}

Test(binary, a_clock_without_a_unit_gives_no_times)
{
	for (uint32_t version_7 = 0; version_7 < 2; version_7++) {
		const char *path = scratch_array(
			"ticks", build_dat(schedule, COUNT,
					   (struct file_options){ .version_7 = version_7,
								  .clock = "x86-tsc" }));

		expect_field(ibpbsim("replay %s --format json", path), "trace.span_ns", "null");
	}
}

Test(binary, the_kernel_is_known_before_the_first_event)
{
	const struct file_options options = { .names_kernel = true, .pipe = true };
	const char *const paths[] = { scratch_array("a", build_dat(schedule, COUNT, options)),
				      scratch_array("b", build_perf(schedule, COUNT, 3, options)) };

	for_each_case(path, paths) {
		struct reader *reader = reader_open(&(struct origin){ .path = *path }, NULL);

		cr_expect_str_eq(reader_facts(reader)->release, "6.12.9");
		cr_expect_str_eq(reader_facts(reader)->architecture, "x86_64");
		reader_close(reader);
	}
}

Test(binary, perf_gives_processes_kernel_threads_and_cores)
{
	static const int32_t tasks[][3] = {
		{ 10, 10, 1 }, { 20, 10, 10 }, { 30, 30, 1 }, { 40, 40, 2 }, { 0 }
	};
	const struct run listed = ibpbsim(
		"replay %s --policy on --format json",
		scratch_array("a",
			      build_perf(schedule, COUNT, 3,
					 (struct file_options){ .tasks = tasks, .core = "0-1" })));
	const struct run bare = ibpbsim(
		"replay %s --policy on --threat all --format json",
		scratch_array("b", build_perf(schedule, COUNT, 3, (struct file_options){ 0 })));

	/* 10 and 20 are threads, and 40 is the kernel's. Without the list, all are processes. */
	expect_column(listed, "ibpb.switch", "0");
	expect_column(bare, "ibpb.switch", "3");
	expect_column(bare, "exposure.sibling_time_ns", "null");
	expect_column(
		ibpbsim("replay %s --policy off --threat all --format json", scratch_path("a")),
		"exposure.sibling_time_ns", "4000000000");
}

Test(binary, in_a_pid_namespace_tasks_go_by_their_fields_and_threads_stay_together)
{
	static const int32_t local_tasks[][3] = { { 20, 20, 1 }, { 0 } };
	static const struct sample samples[] = {
		{ 1 * S, 0, 0, 10, .state = 0 },
		{ 2 * S, 0, 10, 20, .local_pid = 7, .local_tid = 7 },
		{ 3 * S, 0, 20, 0, .local_pid = 7, .local_tid = 8 },
	};
	const char *path = scratch_array(
		"a", build_perf(samples, 3, 3, (struct file_options){ .tasks = local_tasks }));

	expect_column(ibpbsim("replay %s --policy on --format json", path), "ibpb.switch", "0");
}

Test(binary, a_round_larger_than_memory_comes_out_in_order)
{
	enum {
		MANY = 240000,
		CPUS = 3
	};
	struct sample *samples = g_new0(struct sample, MANY);
	struct event event;
	uint64_t count = 0;

	for (uint32_t i = 0; i < MANY; i++)
		samples[i] =
			(struct sample){ .time_ns = i % (MANY / CPUS) * CPUS + i / (MANY / CPUS),
					 .cpu = i / (MANY / CPUS),
					 .prev = 1,
					 .next = 2 };

	struct reader *reader = reader_open(
		&(struct origin){
			.path = scratch_array(
				"big", build_perf(samples, MANY, 1,
						  (struct file_options){ .no_rounds = true })) },
		NULL);

	while (reader_read(reader, &event, 1, NULL) > 0 && event.time_ns == count)
		count++;
	cr_expect_eq(count, MANY);
	reader_close(reader);
	g_free(samples);
}

Test(binary, a_trace_of_one_process_is_called_that_and_answers_nothing)
{
	static const struct sample samples[] = { { 1 * S, 0, 10, 0, .state = 1 },
						 { 2 * S, 0, 10, 20, .state = 1 },
						 { 3 * S, 0, 10, 0, .state = 1 } };
	const struct run run =
		ibpbsim("replay %s --policy on --format json",
			scratch_array("a", build_perf(samples, 3, 3, (struct file_options){ 0 })));

	expect_field(run, "trace.one_process", "true");
	expect_column(run, "ibpb.total", "null");
	expect_part(field(run, "notes"), "one process only");
}

Test(binary, what_cannot_be_read_is_refused_with_its_cause)
{
	GByteArray *huge = build_dat(schedule, COUNT,
				     (struct file_options){ .version_7 = true, .packed = true });
	GByteArray *swapped = build_dat(schedule, COUNT, (struct file_options){ 0 });

	/* The top byte of the first section's unpacked size, and the byte order. */
	huge->data[32 + 16 + 7] = 0x7f;
	swapped->data[12] = 1;
	expect_refusal(ibpbsim("replay %s", scratch_array("a", huge)),
		       "larger than the limit of 64 MiB");
	expect_refusal(ibpbsim("replay %s", scratch_array("b", swapped)),
		       "big-endian; run: trace-cmd report");
	expect_refusal(
		ibpbsim("replay %s", scratch_array("c", build_perf(schedule, COUNT, 3,
								   (struct file_options){
									   .no_formats = true }))),
		"lacks format descriptions");
}
