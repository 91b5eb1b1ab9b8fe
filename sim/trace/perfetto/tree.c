#include "sim/trace/perfetto/tree.h"

enum {
	TREE_PROCESS = 1,
	TREE_THREAD = 2,

	PROCESS_PID = 1,
	PROCESS_PARENT = 2,
	PROCESS_ARGUMENT = 3,
	PROCESS_UID = 5,
	PROCESS_IS_KERNEL = 8,

	THREAD_TID = 1,
	THREAD_NAME = 2,
	THREAD_TGID = 3,

	PID_LIMIT = 1 << 22, /* the kernel's */
	/*
	 * Memory must not follow the trace's length. Any further task is one that nothing
	 * describes.
	 */
	MOST_LATE_TASKS = 1 << 14,
};

struct entry {
	struct listed_task task;
	bool is_late; /* it is not in the first tree */
};

struct tree {
	struct trait_pool *traits;
	GPtrArray *entries;
	GHashTable *by_tid;
	bool has_first;
	uint32_t late_count;
	uint8_t born[PID_LIMIT / 8];
};

struct tree *tree_new(struct trait_pool *traits)
{
	struct tree *tree = g_new0(struct tree, 1);

	tree->traits = traits;
	tree->entries = g_ptr_array_new_with_free_func(g_free);
	tree->by_tid = g_hash_table_new(NULL, NULL);
	return tree;
}

void tree_free(struct tree *tree)
{
	if (!tree)
		return;
	g_ptr_array_unref(tree->entries);
	g_hash_table_unref(tree->by_tid);
	g_free(tree);
}

void tree_note_birth(struct tree *tree, int32_t tid)
{
	if (tid && tid < PID_LIMIT)
		tree->born[tid / 8] |= (uint8_t)(1U << tid % 8);
}

static bool was_born(const struct tree *tree, int32_t tid)
{
	return tid < PID_LIMIT && (tree->born[tid / 8] >> tid % 8 & 1);
}

const struct listed_task *tree_find(const struct tree *tree, int32_t tid)
{
	return g_hash_table_lookup(tree->by_tid, GINT_TO_POINTER(tid));
}

/* A task is listed again when it changes, so its first entry is the nearest to the start. */
static void add_task(struct tree *tree, const struct listed_task *task)
{
	if (!task->tid || !task->tgid || tree_find(tree, task->tid) ||
	    (tree->has_first && (was_born(tree, task->tid) || tree->late_count == MOST_LATE_TASKS)))
		return;

	struct entry *entry = g_new(struct entry, 1);

	*entry = (struct entry){ *task, tree->has_first };
	tree->late_count += entry->is_late;
	g_ptr_array_add(tree->entries, entry);
	g_hash_table_insert(tree->by_tid, GINT_TO_POINTER(task->tid), entry);
}

static int32_t pid_in(struct wire wire, uint64_t number)
{
	return (int32_t)(wire_find(wire, number).value & INT32_MAX);
}

/*
 * A process is listed with its arguments and not its name, which the kernel took from the program's
 * file. Some programs, such as Chromium, rewrite all their arguments as one.
 */
static struct name name_of_program(struct wire argument)
{
	struct wire name = argument;

	if (!wire_size(argument) || (*argument.at != '/' && *argument.at != '.'))
		return wire_name(argument);
	for (name.end = name.at; name.end < argument.end && *name.end != ' '; name.end++)
		if (*name.end == '/')
			name.at = name.end + 1;
	return wire_name(name);
}

static const char *cmdline_of(const struct tree *tree, struct wire process)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (struct wire_field argument;
	     text->len < LONGEST_TRAIT && wire_seek(&process, PROCESS_ARGUMENT, &argument);)
		if (wire_size(argument.bytes))
			g_string_append_len(g_string_append(text, text->len ? " " : ""),
					    (const char *)argument.bytes.at,
					    (gssize)MIN(wire_size(argument.bytes), LONGEST_TRAIT));
	return trait_keep(tree->traits, text->str, text->len);
}

bool tree_next_process(const struct tree *tree, struct wire *content, struct listed_task *task)
{
	struct wire_field field;

	if (!wire_seek(content, TREE_PROCESS, &field))
		return false;

	const struct wire process = field.bytes;
	const struct wire_field is_kernel = wire_find(process, PROCESS_IS_KERNEL);
	const struct wire_field uid = wire_find(process, PROCESS_UID);

	*task = (struct listed_task){
		.tid = pid_in(process, PROCESS_PID),
		.tgid = pid_in(process, PROCESS_PID),
		.parent = pid_in(process, PROCESS_PARENT),
		.name = name_of_program(wire_find(process, PROCESS_ARGUMENT).bytes),
		.traits[TRAIT_UID] =
			uid.number ? trait_keep_uid(tree->traits, (uint32_t)uid.value) : NULL,
		.traits[TRAIT_CMDLINE] = cmdline_of(tree, process),
	};
	task->is_kernel = is_kernel.number ? is_kernel.value : descends_from_kthreadd(task);
	return true;
}

static void add_thread(struct tree *tree, struct wire thread)
{
	const struct listed_task task = {
		.tid = pid_in(thread, THREAD_TID),
		.tgid = pid_in(thread, THREAD_TGID),
		.parent = -1,
		.name = wire_name(wire_find(thread, THREAD_NAME).bytes),
	};
	struct entry *leader = g_hash_table_lookup(tree->by_tid, GINT_TO_POINTER(task.tid));

	/* A leader that is listed as a thread too has its true name there. */
	if (leader && task.name.text[0] && !tree->has_first)
		leader->task.name = task.name;
	add_task(tree, &task);
}

bool tree_add(struct tree *tree, struct wire content)
{
	struct wire threads = content;
	struct wire_field field;

	for (struct listed_task task; tree_next_process(tree, &content, &task);)
		add_task(tree, &task);
	while (wire_seek(&threads, TREE_THREAD, &field))
		add_thread(tree, field.bytes);
	tree->has_first = true;
	return !content.is_damaged;
}

void tree_list(const struct tree *tree, GArray *tasks)
{
	for (guint i = 0; i < tree->entries->len; i++) {
		const struct entry *entry = tree->entries->pdata[i];
		struct listed_task task = entry->task;
		const struct listed_task *leader = tree_find(tree, task.tgid);

		if (leader)
			task.parent = leader->parent;
		if (!entry->is_late || !was_born(tree, task.tid))
			g_array_append_val(tasks, task);
	}
}
