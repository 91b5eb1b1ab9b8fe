#include "sim/machine/machine.h"

#include <string.h>

#include "sim/base/keyfile.h"
#include "sim/core/engine.h"

/* /proc does not show whether a filter was installed with SPEC_ALLOW. */
#define SOME_FILTER "some-filter"

struct loader {
	struct machine *machine;
	GHashTable *by_tid;
	struct machine_task others; /* what "*" keys say */
};

/* Any other text, such as the boot option of the same name, would read as "no mitigation". */
static bool check_sysfs_line(const struct keyfile_entry *entry, GError **error)
{
	static const char *const starts[] = { "Mitigation", "Vulnerable", "Not affected" };

	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
		if (g_ascii_strncasecmp(entry->value, starts[i], strlen(starts[i])) == 0)
			return true;
	return !*entry->value ||
	       fail(error,
		    "expected the line in /sys/devices/system/cpu/vulnerabilities/%s, which starts "
		    "with Mitigation, Vulnerable or Not affected; not '%.60s'",
		    entry->key, entry->value);
}

static bool read_kernel(struct loader *loader, const struct keyfile_entry *entry, GError **error)
{
	static const char *const keys[] = { "release",	  "cmdline",
					    "spectre_v2", "spec_store_bypass",
					    "vmscape",	  "ibpb_mode_prctl",
					    NULL };
	struct machine *machine = loader->machine;
	char **const strings[] = { &machine->release, &machine->cmdline, &machine->spectre_v2,
				   &machine->spec_store_bypass, &machine->vmscape };
	guint key;

	if (!choose("key", entry->key, keys, &key, error))
		return false;
	if (key < G_N_ELEMENTS(strings)) {
		/* An empty cmdline says something; an empty sysfs line was not there to read. */
		if (*entry->value || strings[key] == &machine->cmdline)
			*strings[key] = g_strdup(entry->value);
		return !g_str_has_prefix(entry->key, "spec") || check_sysfs_line(entry, error);
	}
	if (!keyfile_integer(entry->key, entry->bare, INT32_MAX, &machine->ibpb_mode_prctl, error))
		return false;
	return machine->ibpb_mode_prctl > IBPB_PR_INDIRECT_BRANCH ||
	       fail(error, "ibpb_mode_prctl must be 2 or more: 0 and 1 have other meanings");
}

static bool add_to_core(struct machine *machine, const char *range, int32_t *first, GError **error)
{
	const int32_t none = NO_CPU;
	uint32_t low = 0;
	uint32_t high = 0;

	if (!keyfile_cpu_range(range, MAX_CPUS - 1, &low, &high, error))
		return false;
	while (machine->first_sibling->len <= high)
		g_array_append_val(machine->first_sibling, none);
	for (uint32_t cpu = low; cpu <= high; cpu++) {
		int32_t *slot = &g_array_index(machine->first_sibling, int32_t, cpu);

		if (*slot != NO_CPU)
			return fail(error, "CPU %u is listed twice", cpu);
		machine->smt |= *first != NO_CPU;
		*slot = *first = *first == NO_CPU ? (int32_t)cpu : *first;
	}
	return true;
}

bool machine_read_cores(struct machine *machine, const char *value, GError **error)
{
	g_auto(GStrv) cores = g_strsplit(value, ";", -1);

	for (char **core = cores; *core; core++) {
		g_auto(GStrv) ranges = g_strsplit(g_strstrip(*core), ",", -1);
		int32_t first = NO_CPU;

		for (char **range = ranges; *range; range++)
			if (!add_to_core(machine, *range, &first, error))
				return false;
	}
	return true;
}

static bool read_cpu(struct loader *loader, const struct keyfile_entry *entry, GError **error)
{
	enum {
		VENDOR,
		CORES,
		MICROARCHITECTURE,
		EMULATED
	};
	static const char *const keys[] = {
		"vendor", "cores", "microarchitecture", "emulated", "ssbd_in_spec_ctrl", NULL
	};
	struct machine *machine = loader->machine;
	guint key;

	if (!choose("key", entry->key, keys, &key, error))
		return false;
	if (key == VENDOR) {
		g_autofree char *vendor = g_ascii_strdown(entry->value, -1);

		machine->amd = strstr(vendor, "amd") || strstr(vendor, "hygon");
		return true;
	}
	if (key == MICROARCHITECTURE)
		return (machine->microarchitecture = microarchitecture_named(entry->bare, error)) !=
		       NULL;
	if (key == CORES)
		return machine_read_cores(machine, entry->value, error);
	return keyfile_boolean(entry->bare,
			       key == EMULATED ? &machine->emulated : &machine->ssbd_in_spec_ctrl,
			       error);
}

static bool read_trace(struct loader *loader, const struct keyfile_entry *entry, GError **error)
{
	static const char *const keys[] = { "prctl",	 "seccomp",   "bpf",
					    "simulated", "unsettled", NULL };
	struct machine *machine = loader->machine;
	bool *const truths[] = { &machine->traced_prctl, &machine->traced_seccomp,
				 &machine->traced_jit, &machine->simulated };
	guint key;

	if (!choose("key", entry->key, keys, &key, error))
		return false;
	return key < G_N_ELEMENTS(truths) ? keyfile_boolean(entry->bare, truths[key], error)
					  : keyfile_integer(entry->key, entry->bare, INT32_MAX,
							    &machine->unsettled, error);
}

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

static bool read_task(struct loader *loader, const struct keyfile_entry *entry, GError **error)
{
	static const char *const kinds[] = { "user", "kernel", NULL };
	g_auto(GStrv) fields = g_strsplit(entry->value, ";", 4);
	struct machine_task *task = task_for(loader, entry->key, error);
	uint32_t tgid;
	guint kind;

	if (!task)
		return false;
	if (!task->tid || task->tgid || g_strv_length(fields) < 4)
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

/* The sections that give one fact for each thread: their words, and what each word means. */
static const struct fact_section {
	const char *words[6];
	struct preset meanings[5];
} fact_sections[] = {
	{ { "none", "strict", "filter", SOME_FILTER, "spec-allow" },
	  { { 0 },
	    { .seccomp = true },
	    { .seccomp = true },
	    { .seccomp = true },
	    { .seccomp = true, .spec_allow = true } } },
	{ { "default", "sandbox", "protect" },
	  { { 0 }, { .mode = IBPB_MODE_SANDBOX }, { .mode = IBPB_MODE_PROTECT } } },
	{ { "thread vulnerable", "thread mitigated", "thread force mitigated" },
	  { { 0 },
	    { .store_bypass = IBPB_PR_DISABLE },
	    { .store_bypass = IBPB_PR_FORCE_DISABLE } } },
};

static bool read_fact(struct loader *loader, const struct keyfile_entry *entry, size_t index,
		      GError **error)
{
	const struct fact_section *section = &fact_sections[index];
	struct machine_task *task = task_for(loader, entry->key, error);
	guint word;

	if (!task || !choose(entry->section, entry->bare, section->words, &word, error))
		return false;
	set_fact(task, FACT_SECCOMP << index,
		 &(struct machine_task){ .flags_unknown =
						 g_str_equal(section->words[word], SOME_FILTER),
					 .preset = section->meanings[word] });
	return true;
}

static bool read_entry(void *data, const struct keyfile_entry *entry, GError **error)
{
	static const char *const sections[] = { "kernel",  "cpu",	"trace",	"tasks",
						"seccomp", "ibpb_mode", "store_bypass", NULL };
	static bool (*const readers[])(struct loader *, const struct keyfile_entry *,
				       GError **) = { read_kernel, read_cpu, read_trace,
						      read_task };
	guint section;

	if (!choose("section", entry->section, sections, &section, error))
		return false;
	return section < G_N_ELEMENTS(readers)
		       ? readers[section](data, entry, error)
		       : read_fact(data, entry, section - G_N_ELEMENTS(readers), error);
}

static bool complete_tasks(const struct loader *loader, GError **error)
{
	const struct machine *machine = loader->machine;

	for (guint i = 0; i < machine->tasks->len; i++) {
		struct machine_task *task = machine->tasks->pdata[i];

		if (!task->tgid)
			return fail(error, "%s: thread %d is not in [tasks]", machine->path,
				    task->tid);
		for (uint32_t fact = FACT_SECCOMP; fact <= FACT_STORE_BYPASS; fact <<= 1)
			if (loader->others.known & ~task->known & fact)
				set_fact(task, fact, &loader->others);
	}
	return true;
}

struct machine *machine_new(void)
{
	struct machine *machine = g_new0(struct machine, 1);

	machine->ssbd_in_spec_ctrl = true;
	machine->first_sibling = g_array_new(FALSE, FALSE, sizeof(int32_t));
	machine->tasks = g_ptr_array_new_with_free_func(g_free);
	return machine;
}

struct machine *machine_read(const char *path, const char *text, GError **error)
{
	G_STATIC_ASSERT(offsetof(struct machine_task, tid) == 0); /* a task is its own key */
	g_autoptr(GHashTable) by_tid = g_hash_table_new(g_int_hash, g_int_equal);
	struct loader loader = { .machine = machine_new(), .by_tid = by_tid };

	loader.machine->path = g_strdup(path);
	if ((text ? keyfile_parse(path, text, read_entry, &loader, error)
		  : keyfile_read(path, read_entry, &loader, error)) &&
	    complete_tasks(&loader, error))
		return loader.machine;
	machine_free(loader.machine);
	return NULL;
}

void machine_free(struct machine *machine)
{
	if (!machine)
		return;
	g_free(machine->path);
	g_free(machine->release);
	g_free(machine->cmdline);
	g_free(machine->spectre_v2);
	g_free(machine->spec_store_bypass);
	g_free(machine->vmscape);
	g_array_unref(machine->first_sibling);
	g_ptr_array_unref(machine->tasks);
	g_free(machine);
}

char *machine_path_beside(const char *trace_path)
{
	g_autofree char *stem = g_strdup(trace_path);
	char *slash = strrchr(stem, '/');
	char *base = slash ? slash + 1 : stem;

	/* Names hold dots of their own, as in 6.1-on.txt.zst, so only words are peeled off. */
	for (;;) {
		char *path = g_strconcat(stem, ".machine", NULL);
		char *dot = strrchr(base, '.');

		if (g_file_test(path, G_FILE_TEST_EXISTS))
			return path;
		g_free(path);
		if (!dot || !g_ascii_isalpha(dot[1]))
			return NULL;
		*dot = '\0';
	}
}
