#include "sim/machine/task_sections.h"

static struct machine_task *task_for(struct loader *loader, const char *key, GError **error)
{
	uint32_t tid;

	if (strcmp(key, "*") == 0)
		return &loader->others;
	if (!keyfile_integer("a thread id", key, INT32_MAX, &tid, error))
		return NULL;

	struct machine_task *task = g_hash_table_lookup(loader->by_tid, &tid);

	if (!task) {
		task = g_new0(struct machine_task, 1);
		task->tid = (int32_t)tid;
		g_ptr_array_add(loader->machine->tasks, task);
		g_hash_table_add(loader->by_tid, task);
	}
	return task;
}

/* A kernel that grants no requests shows nothing of what a task has asked for. */
static bool read_indirect_branch(struct machine_task *task, const char *value, GError **error)
{
	static const char *const states[] = {
		"conditional enabled",
		"conditional disabled",
		"conditional force disabled",
		"always enabled",
		"always disabled",
		"not affected",
		"unknown",
		"unsupported",
		NULL,
	};
	static const uint8_t requests[] = { 0, IBPB_PR_DISABLE, IBPB_PR_FORCE_DISABLE };
	guint state;

	if (!choose("SpeculationIndirectBranch", *value ? value : "unknown", states, &state, error))
		return false;
	if (state < G_N_ELEMENTS(requests)) {
		task->known |= FACT_INDIRECT_BRANCH;
		task->preset.indirect_branch = requests[state];
	}
	return true;
}

bool read_task(struct loader *loader, const struct keyfile_entry *entry, GError **error)
{
	static const char *const kinds[] = { "user", "kernel", NULL };
	g_auto(GStrv) fields = g_strsplit(entry->value, ";", 4);
	struct machine_task *task = task_for(loader, entry->key, error);
	uint32_t tgid;
	guint kind;

	if (!task)
		return false;
	if (!task->tid || (task->tgid && !loader->is_amending) || g_strv_length(fields) < 4)
		return fail(error,
			    "expected 'tid=tgid;user or kernel;SpeculationIndirectBranch;name', "
			    "once for each tid above 0");
	if (!keyfile_integer("a tgid", fields[0], INT32_MAX, &tgid, error) ||
	    !choose("kind of task", g_strstrip(fields[1]), kinds, &kind, error))
		return false;
	task->tgid = tgid ? (int32_t)tgid : task->tid;
	task->kernel = kind == 1;
	g_strlcpy(task->name.text, g_strchug(fields[3]), NAME_SIZE);
	return read_indirect_branch(task, g_strstrip(fields[2]), error);
}

static void set_fact(struct machine_task *task, enum task_fact fact,
		     const struct machine_task *source)
{
	const struct preset *from = &source->preset;

	task->known |= fact;
	if (fact == FACT_SECCOMP) {
		task->flags_unknown = source->flags_unknown;
		task->preset.seccomp = from->seccomp;
		task->preset.spec_allow = from->spec_allow;
	} else if (fact == FACT_MODE) {
		task->preset.mode = from->mode;
	} else {
		task->preset.store_bypass = from->store_bypass;
	}
}

struct meaning {
	const char *word;
	struct preset preset;
	bool flags_unknown; /* /proc does not show whether a filter was installed with SPEC_ALLOW */
};

enum {
	MOST_WORDS = 8
};

/* The sections that give one fact for each thread. They take all that /proc/PID/status prints. */
static const struct meaning fact_sections[][MOST_WORDS] = {
	{ { .word = "none" },
	  { "strict", .preset.seccomp = true },
	  { "filter", .preset.seccomp = true },
	  { "some-filter", { .seccomp = true }, true },
	  { "spec-allow", .preset = { .seccomp = true, .spec_allow = true } },
	  { .word = "0" },
	  { "1", .preset.seccomp = true },
	  { "2", { .seccomp = true }, true } },
	{ { .word = "default" },
	  { "sandbox", .preset.mode = IBPB_MODE_SANDBOX },
	  { "protect", .preset.mode = IBPB_MODE_PROTECT } },
	{ { .word = "thread vulnerable" },
	  { "thread mitigated", .preset.store_bypass = IBPB_PR_DISABLE },
	  { "thread force mitigated", .preset.store_bypass = IBPB_PR_FORCE_DISABLE },
	  { .word = "vulnerable" },
	  { .word = "globally mitigated" },
	  { .word = "not vulnerable" },
	  { .word = "unknown" } },
};

/* A path or a command line may hold '#' and ';', so those take no comment. */
static bool read_identity(struct loader *loader, const struct keyfile_entry *entry, size_t trait,
			  GError **error)
{
	struct machine_task *task = task_for(loader, entry->key, error);
	const bool is_number = trait == TRAIT_UID || trait == TRAITS;
	uint32_t number = 0;

	if (!task || (is_number &&
		      !keyfile_integer(entry->section, entry->bare,
				       trait == TRAITS ? INT32_MAX : UINT32_MAX, &number, error)))
		return false;
	if (trait == TRAITS) {
		task->identity.parent = (int32_t)number;
		task->identity.has_parent = true;
		return true;
	}

	g_autofree char *value = is_number ? g_strdup_printf("%u", number) : g_strdup(entry->value);

	task->identity.traits[trait] =
		*value ? g_string_chunk_insert_const(loader->machine->traits, value) : NULL;
	return true;
}

bool read_fact(struct loader *loader, const struct keyfile_entry *entry, size_t index,
	       GError **error)
{
	if (index >= G_N_ELEMENTS(fact_sections))
		return read_identity(loader, entry, index - G_N_ELEMENTS(fact_sections), error);

	const struct meaning *meanings = fact_sections[index];
	struct machine_task *task = task_for(loader, entry->key, error);
	const char *words[MOST_WORDS + 1] = { NULL };
	guint word;

	for (size_t i = 0; i < MOST_WORDS; i++)
		words[i] = meanings[i].word;
	if (!task || !choose(entry->section, entry->bare, words, &word, error))
		return false;
	set_fact(task, FACT_SECCOMP << index,
		 &(struct machine_task){ .flags_unknown = meanings[word].flags_unknown,
					 .preset = meanings[word].preset });
	return true;
}

bool complete_tasks(const struct loader *loader, GError **error)
{
	const struct machine *machine = loader->machine;

	for (guint i = 0; i < machine->tasks->len; i++) {
		struct machine_task *task = machine->tasks->pdata[i];

		if (!task->tgid)
			return fail(error, "%s: thread %d is not in [tasks]",
				    machine->path ? machine->path : "--set", task->tid);
		for (uint32_t fact = FACT_SECCOMP; fact <= FACT_STORE_BYPASS; fact <<= 1)
			if (loader->others.known & ~task->known & fact)
				set_fact(task, fact, &loader->others);
		if (task->tid == task->tgid)
			identity_complete(&task->identity, &loader->others.identity);
	}
	return true;
}

uint32_t machine_tasks_showing(const struct machine *machine, enum task_fact fact)
{
	uint32_t count = 0;

	for (guint i = 0; i < machine->tasks->len; i++) {
		const struct machine_task *task = machine->tasks->pdata[i];

		count += !task->kernel && (task->known & fact);
	}
	return count;
}
