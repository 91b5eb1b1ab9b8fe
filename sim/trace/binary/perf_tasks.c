#include "sim/trace/binary/perf_tasks.h"

#include "sim/trace/traits.h"

enum {
	WORD = sizeof(uint64_t),
	MOST_REMEMBERED = 1 << 16,
};

void perf_tasks_clear(struct perf_tasks *tasks)
{
	g_clear_pointer(&tasks->cgroups, g_hash_table_unref);
	g_clear_pointer(&tasks->last_cgroups, g_hash_table_unref);
}

static const char *text_from(const struct perf_record *record, size_t offset,
			     struct trace_facts *facts)
{
	if (offset >= record->size)
		return NULL;

	const char *text = (const char *)record->body + offset;

	return trait_keep(facts->traits, text, strnlen(text, record->size - offset));
}

/* Mappings come in the order of their addresses, and a program lies below its libraries. */
static void note_mapping(const struct perf_tasks *tasks, const struct perf_record *record,
			 struct trace_facts *facts)
{
	const size_t file = (record->type == RECORD_MMAP ? 4 : 8) * (size_t)WORD;
	struct listed_task *leader =
		tasks->leader ? &g_array_index(facts->tasks, struct listed_task, tasks->leader - 1)
			      : NULL;

	if (leader && !leader->traits[TRAIT_EXE] && record->size > file + 1 &&
	    (int32_t)load_32(record->body) == leader->tid && record->body[file] == '/' &&
	    record->body[file + 1] != '/')
		leader->traits[TRAIT_EXE] = text_from(record, file, facts);
}

bool perf_tasks_list(struct perf_tasks *tasks, const struct perf_record *record,
		     struct trace_facts *facts, GError **error)
{
	if (record->type == RECORD_MMAP || record->type == RECORD_MMAP2) {
		note_mapping(tasks, record, facts);
		return true;
	}

	struct cursor cursor = cursor_in_memory(record->body, record->size);
	struct listed_task task = { .tgid = (int32_t)cursor_number(&cursor, sizeof(int32_t)),
				    .parent = -1 };

	if (record->type == RECORD_FORK)
		task.parent = (int32_t)cursor_number(&cursor, sizeof(int32_t));
	task.tid = (int32_t)cursor_number(&cursor, sizeof(int32_t));
	if (record->type == RECORD_FORK) {
		tasks->forked = task;
		return true;
	}
	cursor_string(&cursor, task.name.text, sizeof(task.name.text));
	if (tasks->forked.tid == task.tid)
		task.parent = tasks->forked.parent;
	task.is_kernel = descends_from_kthreadd(&task);
	if (cursor.overrun || task.tid <= 0 || task.tgid <= 0)
		return true;
	g_array_append_val(facts->tasks, task);
	if (task.tid == task.tgid)
		tasks->leader = facts->tasks->len;
	return facts->tasks->len <= MAX_LIVE_TASKS ||
	       fail(error, "it lists more than the limit of %d tasks", MAX_LIVE_TASKS);
}

void perf_tasks_add_cgroup(struct perf_tasks *tasks, const struct perf_record *record,
			   struct trace_facts *facts)
{
	const char *path = text_from(record, WORD, facts);

	if (!tasks->cgroups) {
		tasks->cgroups = g_hash_table_new(NULL, NULL);
		tasks->last_cgroups = g_hash_table_new(NULL, NULL);
	}
	if (path && g_hash_table_size(tasks->cgroups) < MOST_REMEMBERED)
		g_hash_table_insert(tasks->cgroups, GSIZE_TO_POINTER(load_64(record->body)),
				    (gpointer)path);
}

/* The id is found from the sample's end, since parts of any length come before it. */
const char *perf_tasks_new_cgroup(struct perf_tasks *tasks, const struct sample_layout *layout,
				  const struct perf_record *sample, int32_t pid)
{
	enum {
		SAMPLE_AUX = 1 << 20,
		SAMPLE_CGROUP = 1 << 21,
		SAMPLE_PAGE_SIZES = 3 << 22,
	};
	const size_t from_end =
		WORD * (1 + (size_t)__builtin_popcountll(layout->sample_type & SAMPLE_PAGE_SIZES));

	if ((layout->sample_type & (SAMPLE_CGROUP | SAMPLE_AUX)) != SAMPLE_CGROUP ||
	    from_end > sample->size)
		return NULL;

	char *path = g_hash_table_lookup(
		tasks->cgroups, GSIZE_TO_POINTER(load_64(sample->body + sample->size - from_end)));

	if (path == g_hash_table_lookup(tasks->last_cgroups, GINT_TO_POINTER(pid)))
		return NULL;
	if (g_hash_table_size(tasks->last_cgroups) == MOST_REMEMBERED)
		g_hash_table_remove_all(tasks->last_cgroups);
	g_hash_table_insert(tasks->last_cgroups, GINT_TO_POINTER(pid), path);
	return path;
}
