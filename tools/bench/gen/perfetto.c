/*
 * A Perfetto trace. The CPUs are drained in turn into a bundle each, and the process tree follows
 * them all, as it does when it has a buffer of its own.
 */
#include <string.h>

#include "tools/bench/gen/output.h"
#include "tools/bench/gen/writers.h"

enum {
	/* Perfetto makes a bundle of at most 32 pages, which hold this many switches. */
	BUNDLE_SWITCHES = 32 * 60,
	DRAIN_NS = 100 * 1000 * 1000,
	FTRACE_SEQUENCE = 2,
	TREE_SEQUENCE = 3,
};

/* The lists of compact_sched, in the order of their numbers. */
enum list {
	LIST_TIMES = 1,
	LIST_STATES,
	LIST_PIDS,
	LIST_PRIORITIES,
	LIST_NAMES,
	LIST_NAME_INDEXES,
	LISTS,
};

static void put_varint(GString *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		put_u8(out, value | 0x80);
	put_u8(out, value);
}

static void put_value(GString *out, uint32_t number, uint64_t value)
{
	put_varint(out, number << 3);
	put_varint(out, value);
}

static void put_field(GString *out, uint32_t number, const char *bytes, size_t size)
{
	put_varint(out, number << 3 | 2);
	put_varint(out, size);
	put_bytes(out, bytes, size);
}

static void put_text(GString *out, uint32_t number, const char *text)
{
	put_field(out, number, text, strlen(text));
}

/* Perfetto writes a message before it knows its length, and leaves four bytes for that. */
static size_t open_message(GString *out, uint32_t number)
{
	put_varint(out, number << 3 | 2);
	put_zeros(out, 4);
	return out->len;
}

/* It takes three of them back if one will do. */
static void close_message(GString *out, size_t start)
{
	const size_t size = out->len - start;

	for (uint32_t i = 0; i < 4; i++)
		out->str[start - 4 + i] =
			(char)((size >> 7 * i & 0x7f) | (i < 3 && size >= 0x80 ? 0x80 : 0));
	if (size < 0x80)
		g_string_erase(out, (gssize)start - 3, 3);
}

static void put_plain(GString *out, const GArray *switches)
{
	for (guint i = 0; i < switches->len; i++) {
		const struct task_switch *each = &g_array_index(switches, struct task_switch, i);
		const size_t event = open_message(out, 2);

		put_value(out, 1, each->ns);
		put_value(out, 2, each->prev.pid);

		const size_t fields = open_message(out, 4);

		put_text(out, 1, each->prev.comm);
		put_value(out, 2, each->prev.pid);
		put_value(out, 3, DEFAULT_PRIO);
		put_value(out, 4, each->prev_state);
		put_text(out, 5, each->next.comm);
		put_value(out, 6, each->next.pid);
		put_value(out, 7, DEFAULT_PRIO);
		close_message(out, fields);
		close_message(out, event);
	}
}

static void put_compact(GString *out, const GArray *switches)
{
	g_autoptr(GHashTable) indexes = g_hash_table_new(g_str_hash, g_str_equal);
	const size_t compact = open_message(out, 4);
	GString *lists[LISTS];
	uint64_t last_ns = 0;

	for (uint32_t list = LIST_TIMES; list < LISTS; list++)
		lists[list] = g_string_new(NULL);
	for (guint i = 0; i < switches->len; i++) {
		struct task_switch *each = &g_array_index(switches, struct task_switch, i);
		gpointer index;

		if (!g_hash_table_lookup_extended(indexes, each->next.comm, NULL, &index)) {
			index = GUINT_TO_POINTER(g_hash_table_size(indexes));
			g_hash_table_insert(indexes, each->next.comm, index);
			put_text(out, LIST_NAMES, each->next.comm);
		}
		put_varint(lists[LIST_TIMES], each->ns - last_ns);
		put_varint(lists[LIST_STATES], each->prev_state);
		put_varint(lists[LIST_PIDS], each->next.pid);
		put_varint(lists[LIST_PRIORITIES], DEFAULT_PRIO);
		put_varint(lists[LIST_NAME_INDEXES], GPOINTER_TO_UINT(index));
		last_ns = each->ns;
	}
	for (uint32_t list = LIST_TIMES; list < LISTS; list++) {
		if (list != LIST_NAMES)
			put_field(out, list, lists[list]->str, lists[list]->len);
		g_string_free(lists[list], TRUE);
	}
	close_message(out, compact);
}

struct cpu_buffer {
	GArray *switches;
	uint64_t drained_ns;
};

static void drain(struct cpu_buffer *buffers, uint32_t cpus, bool is_compact)
{
	g_autoptr(GString) out = g_string_new(NULL);

	for (uint32_t cpu = 0; cpu < cpus; cpu++) {
		GArray *switches = buffers[cpu].switches;

		if (!switches->len)
			continue;

		const size_t packet = open_message(out, 1);
		const size_t bundle = open_message(out, 1);

		put_value(out, 1, cpu);
		put_value(out, 10, buffers[cpu].drained_ns);
		(is_compact ? put_compact : put_plain)(out, switches);
		close_message(out, bundle);
		put_value(out, 10, FTRACE_SEQUENCE);
		close_message(out, packet);
		output_write(out);
		buffers[cpu].drained_ns =
			g_array_index(switches, struct task_switch, switches->len - 1).ns;
		g_array_set_size(switches, 0);
	}
}

static void write_tree(const struct plan *plan)
{
	g_autoptr(GArray) tasks = plan_first_tasks(plan);
	g_autoptr(GString) out = g_string_new(NULL);
	const size_t packet = open_message(out, 1);
	const size_t tree = open_message(out, 2);

	for (guint i = 0; i < tasks->len; i++) {
		const struct task *task = &g_array_index(tasks, struct task, i);
		const size_t process = open_message(out, 1);

		put_value(out, 1, task->pid);
		put_value(out, 2, g_str_has_prefix(task->comm, "app-") ? 1 : 2); /* its parent */
		put_text(out, 3, task->comm);
		close_message(out, process);
	}
	close_message(out, tree);
	put_value(out, 10, TREE_SEQUENCE);
	close_message(out, packet);
	output_write(out);
}

static struct totals write_bundles(const struct plan *plan, bool is_compact)
{
	g_autoptr(Schedule) schedule = schedule_new(plan);
	struct cpu_buffer *buffers = g_new0(struct cpu_buffer, plan->cpus);
	struct task_switch event;
	uint64_t drained_ns = 0;

	for (uint32_t cpu = 0; cpu < plan->cpus; cpu++)
		buffers[cpu].switches = g_array_new(FALSE, FALSE, sizeof(event));
	while (schedule_next(schedule, &event)) {
		GArray *switches = g_array_append_val(buffers[event.cpu].switches, event);

		if (switches->len == BUNDLE_SWITCHES || event.ns > drained_ns + DRAIN_NS) {
			drain(buffers, plan->cpus, is_compact);
			drained_ns = event.ns;
		}
	}
	drain(buffers, plan->cpus, is_compact);
	for (uint32_t cpu = 0; cpu < plan->cpus; cpu++)
		g_array_unref(buffers[cpu].switches);
	g_free(buffers);
	write_tree(plan);
	return schedule_totals(schedule);
}

struct totals write_perfetto(const struct plan *plan)
{
	return write_bundles(plan, true);
}

struct totals write_perfetto_plain(const struct plan *plan)
{
	return write_bundles(plan, false);
}
