/*
 * perf.data: see tools/perf/Documentation/perf.data-file-format.txt in Linux. Like `perf record`,
 * this drains one CPU's buffer after another, so the file is not in order of time.
 */
#include "tools/bench/gen/output.h"
#include "tools/bench/gen/tracepoint.h"
#include "tools/bench/gen/writers.h"

#define MAGIC "PERFILE2"
#define TRACING_DATA_VERSION "0.6"
#define SCHEDULE_ADDRESS UINT64_C(0xffffffff81c00000)

enum record_type {
	RECORD_COMM = 3,
	RECORD_SAMPLE = 9,
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_FINISHED_ROUND = 68,
	RECORD_FEATURE = 80,
};

enum sample_field {
	SAMPLE_IP = 1 << 0,
	SAMPLE_TID = 1 << 1,
	SAMPLE_TIME = 1 << 2,
	SAMPLE_CPU = 1 << 7,
	SAMPLE_PERIOD = 1 << 8,
	SAMPLE_RAW = 1 << 10,
	SAMPLE_IDENTIFIER = 1 << 16,
};

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_NRCPUS = 7,
};

enum {
	TYPE_TRACEPOINT = 2,
	ATTR_COMM = 1 << 9,
	ATTR_SAMPLE_ID_ALL = 1 << 18,
	MISC_KERNEL = 1,
	STREAM_ID = 1,
	ROUND_SWITCHES = 16384,
};

enum {
	FILE_HEADER_SIZE = 104,
	PIPE_HEADER_SIZE = 16,
	SECTION_SIZE = 16,
	ATTR_SIZE = 128,
	ID_SIZE = 8,
	NRCPUS_SIZE = 8,
	RECORD_HEADER_SIZE = 8,
	SAMPLE_ID_SIZE = 32,
	COMM_RECORD_SIZE = RECORD_HEADER_SIZE + 8 + COMM_SIZE + SAMPLE_ID_SIZE,
	RAW_PADDING = 4, /* with the 32-bit length before it, the payload ends on 8 bytes */
	SAMPLE_RECORD_SIZE = RECORD_HEADER_SIZE + 6 * 8 + 4 + SWITCH_PAYLOAD_SIZE + RAW_PADDING,
};

static void put_record_header(GString *out, enum record_type type, uint16_t size)
{
	put_u32(out, type);
	put_u16(out, type == RECORD_SAMPLE ? MISC_KERNEL : 0);
	put_u16(out, size);
}

/* Every task is a process of one thread. */
static void put_pid_and_tid(GString *out, uint32_t pid)
{
	put_u32(out, pid);
	put_u32(out, pid);
}

static void put_origin(GString *out, uint32_t pid, uint64_t ns, uint32_t cpu)
{
	put_pid_and_tid(out, pid);
	put_u64(out, ns);
	put_u32(out, cpu);
	put_u32(out, 0); /* reserved */
}

static void put_comm(GString *out, const struct task *task, uint64_t ns, uint32_t cpu)
{
	put_record_header(out, RECORD_COMM, COMM_RECORD_SIZE);
	put_pid_and_tid(out, task->pid);
	put_bytes(out, task->comm, sizeof(task->comm));
	put_origin(out, task->pid, ns, cpu);
	put_u64(out, STREAM_ID);
}

static void put_switch(GString *out, const struct task_switch *event)
{
	put_record_header(out, RECORD_SAMPLE, SAMPLE_RECORD_SIZE);
	put_u64(out, STREAM_ID);
	put_u64(out, SCHEDULE_ADDRESS);
	put_origin(out, event->prev.pid, event->ns, event->cpu);
	put_u64(out, 1); /* period */
	put_u32(out, SWITCH_PAYLOAD_SIZE + RAW_PADDING);
	put_switch_payload(out, event);
	put_zeros(out, RAW_PADDING);
	if (event->heir) {
		struct task heir = event->prev;

		heir.pid = event->heir;
		put_comm(out, &heir, event->ns, event->cpu);
	}
}

static void put_attr(GString *out)
{
	const size_t end = out->len + ATTR_SIZE;

	put_u32(out, TYPE_TRACEPOINT);
	put_u32(out, ATTR_SIZE);
	put_u64(out, SWITCH_EVENT_ID);
	put_u64(out, 1); /* period */
	put_u64(out, SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU |
			     SAMPLE_PERIOD | SAMPLE_RAW);
	put_u64(out, 0); /* read format */
	put_u64(out, ATTR_COMM | ATTR_SAMPLE_ID_ALL);
	put_zeros(out, end - out->len);
}

static void put_nrcpus(GString *out, const struct plan *plan)
{
	put_u32(out, plan->cpus); /* available */
	put_u32(out, plan->cpus); /* online */
}

static void put_section(GString *out, uint64_t offset, uint64_t size)
{
	put_u64(out, offset);
	put_u64(out, size);
}

/* perf makes these up from /proc before it records, and gives them no time. */
static void write_first_comms(const struct plan *plan)
{
	g_autoptr(GArray) tasks = plan_first_tasks(plan);
	g_autoptr(GString) out = g_string_new(NULL);

	for (uint32_t i = 0; i < tasks->len; i++) {
		put_comm(out, &g_array_index(tasks, struct task, i), 0, 0);
		output_write(out);
	}
}

static uint32_t count_rounds(const struct plan *plan)
{
	return (plan->switches + ROUND_SWITCHES - 1) / ROUND_SWITCHES;
}

static struct totals write_rounds(const struct plan *plan)
{
	g_autoptr(Schedule) schedule = schedule_new(plan);
	g_autoptr(GString) marker = g_string_new(NULL);
	GString **buffers = g_new(GString *, plan->cpus);
	struct task_switch event;

	for (uint32_t cpu = 0; cpu < plan->cpus; cpu++)
		buffers[cpu] = g_string_new(NULL);
	for (uint32_t round = 0; round < count_rounds(plan); round++) {
		for (uint32_t i = 0; i < ROUND_SWITCHES && schedule_next(schedule, &event); i++)
			put_switch(buffers[event.cpu], &event);
		for (uint32_t cpu = 0; cpu < plan->cpus; cpu++)
			output_write(buffers[cpu]);
		put_record_header(marker, RECORD_FINISHED_ROUND, RECORD_HEADER_SIZE);
		output_write(marker);
	}
	for (uint32_t cpu = 0; cpu < plan->cpus; cpu++)
		g_string_free(buffers[cpu], true);
	g_free(buffers);
	return schedule_totals(schedule);
}

/* Goes through the whole schedule for one CPU's switches, so as to store none of the others'. */
static void write_cpu(const struct plan *plan, uint32_t cpu)
{
	g_autoptr(Schedule) schedule = schedule_new(plan);
	g_autoptr(GString) out = g_string_new(NULL);
	struct task_switch event;

	while (schedule_next(schedule, &event)) {
		if (event.cpu != cpu)
			continue;
		put_switch(out, &event);
		output_write(out);
	}
}

/* The header gives the size of the data. A dry run finds it, so the output need not be seekable. */
static struct totals dry_run(const struct plan *plan)
{
	g_autoptr(Schedule) schedule = schedule_new(plan);
	struct task_switch event;

	while (schedule_next(schedule, &event))
		continue;
	return schedule_totals(schedule);
}

/* Writes all that precedes the first switch, and returns the offset at which the data will end. */
static uint64_t begin_file(const struct plan *plan, const struct totals *totals, uint32_t rounds)
{
	const uint64_t comms = (uint64_t)plan->cpus + plan->apps + totals->exits;
	const uint64_t data_size = comms * COMM_RECORD_SIZE +
				   (uint64_t)totals->switches * SAMPLE_RECORD_SIZE +
				   (uint64_t)rounds * RECORD_HEADER_SIZE;
	const uint64_t attrs_start = FILE_HEADER_SIZE + ID_SIZE;
	const uint64_t attrs_size = ATTR_SIZE + SECTION_SIZE;
	g_autoptr(GString) out = g_string_new(MAGIC);

	put_u64(out, FILE_HEADER_SIZE);
	put_u64(out, attrs_size); /* of each, and there is one */
	put_section(out, attrs_start, attrs_size);
	put_section(out, attrs_start + attrs_size, data_size);
	put_section(out, 0, 0); /* event types, which perf no longer uses */
	put_u64(out, 1 << FEATURE_TRACING_DATA | 1 << FEATURE_NRCPUS);
	put_zeros(out, FILE_HEADER_SIZE - out->len);
	put_u64(out, STREAM_ID);
	put_attr(out);
	put_section(out, FILE_HEADER_SIZE, ID_SIZE);
	output_write(out);
	write_first_comms(plan);
	return attrs_start + attrs_size + data_size;
}

static void end_file(const struct plan *plan, uint64_t data_end)
{
	const uint64_t start = data_end + 2 * (uint64_t)SECTION_SIZE;
	g_autoptr(GString) table = g_string_new(NULL);
	g_autoptr(GString) features = g_string_new(NULL);

	put_tracing_data(features, TRACING_DATA_VERSION, plan);
	put_section(table, start, features->len);
	put_section(table, start + features->len, NRCPUS_SIZE);
	put_nrcpus(features, plan);
	output_write(table);
	output_write(features);
}

struct totals write_perf(const struct plan *plan)
{
	const struct totals totals = dry_run(plan);
	const uint64_t data_end = begin_file(plan, &totals, count_rounds(plan));

	write_rounds(plan);
	end_file(plan, data_end);
	return totals;
}

struct totals write_perf_one_round(const struct plan *plan)
{
	const struct totals totals = dry_run(plan);
	const uint64_t data_end = begin_file(plan, &totals, 0);

	for (uint32_t cpu = 0; cpu < plan->cpus; cpu++)
		write_cpu(plan, cpu);
	end_file(plan, data_end);
	return totals;
}

struct totals write_perf_pipe(const struct plan *plan)
{
	g_autoptr(GString) out = g_string_new(MAGIC);
	g_autoptr(GString) tracing = g_string_new(NULL);

	put_u64(out, PIPE_HEADER_SIZE);
	put_record_header(out, RECORD_ATTR, RECORD_HEADER_SIZE + ATTR_SIZE + ID_SIZE);
	put_attr(out);
	put_u64(out, STREAM_ID);
	put_record_header(out, RECORD_FEATURE, RECORD_HEADER_SIZE + sizeof(uint64_t) + NRCPUS_SIZE);
	put_u64(out, FEATURE_NRCPUS);
	put_nrcpus(out, plan);

	/* The tracing data follows its record, whose own size leaves it out. */
	put_tracing_data(tracing, TRACING_DATA_VERSION, plan);
	put_zeros(tracing, round_up(tracing->len, sizeof(uint64_t)) - tracing->len);
	put_record_header(out, RECORD_TRACING_DATA, RECORD_HEADER_SIZE + sizeof(uint32_t));
	put_u32(out, (uint32_t)tracing->len);
	output_write(out);
	output_write(tracing);
	write_first_comms(plan);
	return write_rounds(plan);
}
