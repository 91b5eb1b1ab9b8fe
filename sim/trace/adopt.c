#include "sim/trace/adopt.h"

static void adopt_task(struct machine *machine, GHashTable *by_tid,
		       const struct listed_task *listed)
{
	struct machine_task *task = g_hash_table_lookup(by_tid, &listed->tid);

	if (task) {
		task->name = listed->name;
		return;
	}
	task = g_new(struct machine_task, 1);
	*task = (struct machine_task){ listed->tid,
				       listed->tgid,
				       .name = listed->name,
				       .kernel = listed->is_kernel,
				       .kind_unknown = listed->parent < 0,
				       .identity = { .parent = MAX(listed->parent, 0),
						     .has_parent = listed->parent >= 0 &&
								   listed->tid == listed->tgid } };
	memcpy(task->identity.traits, listed->traits, sizeof(listed->traits));
	g_ptr_array_add(machine->tasks, task);
	g_hash_table_add(by_tid, task);
}

void machine_adopt(struct machine *machine, const struct trace_facts *facts)
{
	g_autoptr(GHashTable) by_tid = g_hash_table_new(g_int_hash, g_int_equal);
	const guint count = machine->tasks->len ? 0 : facts->tasks->len;

	for (guint i = 0; i < count; i++)
		adopt_task(machine, by_tid, &g_array_index(facts->tasks, struct listed_task, i));
	if (!machine->release)
		machine->release = g_strdup(facts->release);
	if (!machine->architecture)
		machine->architecture = g_strdup(facts->architecture);
	if (facts->cores && !machine->first_sibling->len &&
	    !machine_read_cores(machine, facts->cores, NULL)) {
		g_array_set_size(machine->first_sibling, 0);
		machine->smt = false;
	}
}
