/* Reads a scenario file, with any changes from the command line. */
#include <string.h>

#include "sim/base/quantity.h"
#include "sim/core/engine.h"
#include "sim/sched/scenario/reading.h"
#include "sim/sched/traced/workload.h"

enum {
	MAX_THREADS = 4
};

static bool keep_setting(struct reading *reading, const char *text, struct setting *setting)
{
	*setting = (struct setting){ reading_keep(reading, text), reading->where };
	return true;
}

static bool read_general(struct reading *reading, const struct keyfile_entry *entry, GError **error)
{
	enum {
		ABOUT,
		DURATION,
		POLICIES
	};
	static const char *const keys[] = { "about", "duration", "policies", "compare", NULL };
	struct scenario *scenario = reading->scenario;
	guint key;

	if (!choose("key", entry->key, keys, &key, error))
		return false;
	if (key == ABOUT) {
		scenario->about = reading_keep(reading, entry->value);
		return true;
	}
	if (key == DURATION)
		return read_positive_time(reading, entry->bare, &scenario->duration, error);
	return keep_setting(reading, entry->bare,
			    key == POLICIES ? &scenario->policies : &scenario->compare);
}

static bool read_machine(struct reading *reading, const struct keyfile_entry *entry, GError **error)
{
	enum {
		CPU,
		KERNEL,
		BOOT,
		MICROARCHITECTURE,
		CLOCK,
		CORES,
		THREADS,
		JIT_FREE_BATCH,
		SLICE,
		SWITCH
	};
	static const char *const keys[] = { "cpu",   "kernel", "boot",	  "microarchitecture",
					    "clock", "cores",  "threads", "jit_free_batch",
					    "slice", "switch", "syscall", "vm_exit",
					    NULL };
	struct scenario *scenario = reading->scenario;
	struct setting *const settings[] = { &scenario->cpu, &scenario->kernel, &scenario->boot };
	struct duration *const times[] = { &scenario->switch_time, &scenario->syscall_time,
					   &scenario->vm_exit_time };
	const char *text = entry->bare;
	guint key;

	if (!choose("key", entry->key, keys, &key, error))
		return false;
	switch (key) {
	case CPU:
	case KERNEL:
	case BOOT:
		return keep_setting(reading, text, settings[key]);
	case MICROARCHITECTURE:
		scenario->microarchitecture = microarchitecture_named(text, error);
		return scenario->microarchitecture != NULL;
	case CLOCK:
		return quantity_read_clock(text, &scenario->ghz, error);
	case CORES:
		return read_count(entry->key, text, MAX_CPUS / MAX_THREADS, &scenario->cores,
				  error);
	case THREADS:
		return read_count(entry->key, text, MAX_THREADS, &scenario->threads, error);
	case JIT_FREE_BATCH:
		return read_count(entry->key, text, MAX_TASKS, &scenario->jit_free_batch, error);
	case SLICE:
		return read_positive_time(reading, text, &scenario->slice, error);
	default:
		return read_duration(reading, text, false, times[key - SWITCH], error);
	}
}

/* `owner` is "scenario", "machine" or a task's name. */
static bool read_owned(struct reading *reading, const char *owner, bool is_task,
		       const struct keyfile_entry *entry, GError **error)
{
	if (is_task)
		return read_part_entry(reading, owner, entry, error);
	if (g_str_equal(owner, "scenario"))
		return read_general(reading, entry, error);
	if (g_str_equal(owner, "machine"))
		return read_machine(reading, entry, error);
	return fail(error, "unknown section '%.60s'; choose from: scenario, machine, task NAME",
		    owner);
}

static bool read_entry(void *data, const struct keyfile_entry *entry, GError **error)
{
	struct reading *reading = data;
	const bool is_task = g_str_has_prefix(entry->section, "task ");
	const char *owner = entry->section + (is_task ? strlen("task ") : 0);
	g_autofree char *where = g_strdup_printf("%s:%u", reading->scenario->id, entry->line);
	g_autofree char *path = g_strconcat(owner, ".", entry->key, NULL);

	reading->where = reading_keep(reading, where);
	if (!g_hash_table_contains(reading->changes, path))
		return read_owned(reading, owner, is_task, entry, error);
	return !is_task || declare_part(reading, owner, error);
}

static char *path_of(const char *change)
{
	g_autofree char *path = g_strndup(change, strcspn(change, "="));

	return g_ascii_strdown(g_strstrip(path), -1);
}

static bool apply_change(struct reading *reading, const char *change, GError **error)
{
	g_autofree char *where = g_strdup_printf("--set '%s'", change);
	g_autofree char *owner = path_of(change);
	char *dot = strrchr(owner, '.');

	if (!dot || !strchr(change, '='))
		return fail(error, "%s: expected SECTION.KEY=VALUE or TASK.KEY=VALUE", where);
	if (g_hash_table_lookup(reading->changes, owner) != change)
		return fail(error, "%s: that key is set twice", where);
	*dot = '\0';

	g_autofree char *value = g_strstrip(g_strdup(strchr(change, '=') + 1));
	const struct keyfile_entry entry = { owner, dot + 1, value, value, 0, owner };

	reading->where = reading_keep(reading, where);
	if (read_owned(reading, owner,
		       g_hash_table_contains(reading->scenario->parts_by_name, owner), &entry,
		       error))
		return true;
	g_prefix_error(error, "%s: ", where);
	return false;
}

static struct duration fixed(picoseconds time)
{
	return (struct duration){ time, time, false };
}

static struct reading begin_reading(const char *id, char *const *changes)
{
	struct scenario *scenario = g_new(struct scenario, 1);
	struct reading reading = { scenario, .changes = g_hash_table_new_full(
						     g_str_hash, g_str_equal, g_free, NULL) };

	*scenario = (struct scenario){
		.duration = fixed(PS_PER_S),
		.cores = 1,
		.threads = 1,
		.jit_free_batch = 1,
		.slice = fixed(3 * PS_PER_MS),
		.parts = g_ptr_array_new_with_free_func(part_free),
		.parts_by_name = g_hash_table_new(g_str_hash, g_str_equal),
		.domains = domains_new(),
		.texts = g_string_chunk_new(1024),
	};
	scenario->id = reading_keep(&reading, id);
	for (char *const *change = changes; change && *change; change++)
		g_hash_table_insert(reading.changes, path_of(*change), *change);
	return reading;
}

static struct scenario *end_reading(struct reading *reading, bool ok)
{
	g_hash_table_unref(reading->changes);
	if (!ok)
		g_clear_pointer(&reading->scenario, scenario_free);
	return reading->scenario;
}

struct scenario *scenario_load(const char *id, const struct builtin_file *builtins,
			       char *const *changes, GError **error)
{
	struct reading reading = begin_reading(id, changes);
	bool ok = keyfile_load("scenario", id, builtins, read_entry, &reading, error);

	for (; ok && changes && *changes; changes++)
		ok = apply_change(&reading, *changes, error);
	return end_reading(&reading, ok && link_parts(reading.scenario, error));
}

static bool change_traced_machine(struct reading *reading, const char *change, GError **error)
{
	static const char *const keys[] = { "machine.cores", "machine.slice", "machine.clock",
					    NULL };
	g_autofree char *path = path_of(change);

	if (!g_strv_contains(keys, path))
		return fail(error,
			    "--set '%s': a trace takes machine.cores, machine.slice, machine.clock "
			    "and the keys of a machine file",
			    change);
	reading->scenario->has_own_scheduler |= !g_str_equal(path, "machine.clock");
	return apply_change(reading, change, error);
}

struct scenario *scenario_of_trace(const char *path, struct workload *workload,
				   char *const *changes, GError **error)
{
	struct reading reading = begin_reading(path, changes);
	struct scenario *scenario = reading.scenario;
	bool ok = true;

	scenario->workload = workload;
	scenario->duration = fixed(LONGEST_TIME);
	scenario->cores = workload->cores;
	scenario->threads = workload->threads_per_core;
	for (guint i = 0; i < workload->processes->len; i++) {
		const struct traced_process *process = workload->processes->pdata[i];
		struct part *part = &add_part(scenario, scenario->id)->part;

		part->name = process->name;
		part->pid = process->pid;
		part->kernel = !process->is_user;
		g_array_append_val(part->actions, ((struct action){ .verb = VERB_NEXT_DEED }));
	}
	for (; ok && changes && *changes; changes++)
		ok = change_traced_machine(&reading, *changes, error);
	return end_reading(&reading,
			   ok && ((uint64_t)scenario->cores * scenario->threads <= MAX_CPUS ||
				  fail(error, "a machine has at most %d CPUs", MAX_CPUS)));
}

void scenario_free(struct scenario *scenario)
{
	if (!scenario)
		return;
	g_hash_table_unref(scenario->parts_by_name);
	g_ptr_array_unref(scenario->parts);
	g_ptr_array_unref(scenario->domains);
	g_string_chunk_free(scenario->texts);
	workload_free(scenario->workload);
	g_free(scenario);
}
