/*
 * Reading /proc takes a while, and tasks change meanwhile. The later list is believed: a request
 * that it shows too early is soon put right by its event, while one that the earlier list had
 * missed would never be. The earlier list adds the tasks that have ended since.
 */
#include "sim/live/snapshot.h"

#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/machine/flaws.h"

struct listed {
	int32_t tid;
	char *task; /* the value in [tasks], less the name */
	char *name;
	char *seccomp; /* /proc's number */
	char *store_bypass;
	char *identity[TRAITS + 1]; /* of a leader: its traits, and then its parent */
};

static void free_listed(gpointer data)
{
	struct listed *listed = data;

	g_free(listed->task);
	g_free(listed->name);
	g_free(listed->seccomp);
	g_free(listed->store_bypass);
	for (size_t i = 0; i <= TRAITS; i++)
		g_free(listed->identity[i]);
	g_free(listed);
}

static void add_thread(GHashTable *tasks, const char *root, const char *pid, const char *tid,
		       bool with_cmdlines)
{
	g_autofree char *status = host_read(root, "proc/%s/task/%s/status", pid, tid);
	g_autofree char *size = host_field(status, "VmSize");
	g_autofree char *branch = host_field(status, "SpeculationIndirectBranch");
	char *name = host_field(status, "Name");

	if (!name)
		return;

	struct listed *listed = g_new(struct listed, 1);

	*listed = (struct listed){
		(int32_t)strtol(tid, NULL, 10),
		g_strjoin(";", pid, size ? "user" : "kernel", branch ? branch : "unknown", NULL),
		name,
		host_field(status, "Seccomp"),
		host_field(status, "Speculation_Store_Bypass"),
		{ NULL },
	};
	for (uint32_t i = 0; g_str_equal(pid, tid) && i <= TRAITS; i++)
		if (i != TRAIT_CMDLINE || with_cmdlines)
			listed->identity[i] = i < TRAITS ? trait_of_process(root, pid, i)
							 : host_field(status, "PPid");
	g_hash_table_replace(tasks, &listed->tid, listed);
}

GHashTable *tasks_list(const char *root, bool with_cmdlines)
{
	GHashTable *tasks = g_hash_table_new_full(g_int_hash, g_int_equal, NULL, free_listed);
	g_autofree char *proc = g_build_filename(root, "proc", NULL);
	g_autoptr(GDir) processes = g_dir_open(proc, 0, NULL);

	for (const char *pid; processes && (pid = g_dir_read_name(processes));) {
		g_autofree char *path = g_build_filename(proc, pid, "task", NULL);
		g_autoptr(GDir) threads = g_ascii_isdigit(*pid) ? g_dir_open(path, 0, NULL) : NULL;

		for (const char *tid; threads && (tid = g_dir_read_name(threads));)
			add_thread(tasks, root, pid, tid, with_cmdlines);
	}
	return tasks;
}

bool tasks_have_global_ids(void)
{
	const ino_t first_namespace = 0xeffffffc; /* PROC_PID_INIT_INO */
	GStatBuf status;

	return g_stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == first_namespace;
}

static gint by_tid(gconstpointer one, gconstpointer other)
{
	return ((const struct listed *)one)->tid - ((const struct listed *)other)->tid;
}

static GList *all_tasks(const struct snapshot *snapshot)
{
	if (!snapshot->after)
		return NULL;

	g_autoptr(GList) earlier = g_hash_table_get_values(snapshot->before);
	GList *tasks = g_hash_table_get_values(snapshot->after);

	for (const GList *link = earlier; link; link = link->next)
		if (!g_hash_table_contains(snapshot->after, link->data))
			tasks = g_list_prepend(tasks, link->data);
	return g_list_sort(tasks, by_tid);
}

static uint32_t count_unsettled(const struct snapshot *snapshot, const GList *tasks)
{
	uint32_t count = 0;

	for (; tasks; tasks = tasks->next) {
		const struct listed *now = tasks->data;
		const struct listed *then = g_hash_table_lookup(snapshot->before, &now->tid);

		count += then && (!g_str_equal(then->task, now->task) ||
				  g_strcmp0(then->seccomp, now->seccomp) ||
				  g_strcmp0(then->store_bypass, now->store_bypass));
	}
	return count;
}

/* Takes the value, which may be NULL. */
static void put(GString *out, const char *key, char *value)
{
	if (value)
		g_string_append_printf(out, "%s=%s\n", key, g_strdelimit(value, "\n", ' '));
	g_free(value);
}

static void put_kernel(GString *out, const struct snapshot *snapshot)
{
	g_autofree char *cmdline = host_read(snapshot->root, "proc/cmdline");

	g_string_append(out, "[kernel]\n");
	put(out, "release", host_read(snapshot->root, "proc/sys/kernel/osrelease"));
	put(out, "cmdline", cmdline ? snapshot->options_of(cmdline) : NULL);
	for (size_t flaw = 0; flaw <= FLAW_SPECTRE_V1; flaw++)
		put(out, flaw_names[flaw], host_mitigation(snapshot->root, flaw_names[flaw]));
	if (snapshot->ibpb_mode_prctl)
		g_string_append_printf(out, "ibpb_mode_prctl=%u\n", snapshot->ibpb_mode_prctl);
}

/* An offline CPU has no siblings to show. Each core is given by the first of its CPUs. */
static char *cores_of(const char *root)
{
	g_autofree char *online = host_read(root, "sys/devices/system/cpu/online");
	GString *cores = g_string_new(NULL);
	const char *last = online ? online + strlen(online) : NULL;

	while (last && last > online && g_ascii_isdigit(last[-1]))
		last--;
	for (unsigned long cpu = 0; last && cpu <= strtoul(last, NULL, 10); cpu++) {
		g_autofree char *siblings = host_read(
			root, "sys/devices/system/cpu/cpu%lu/topology/thread_siblings_list", cpu);

		if (siblings && *siblings && strtoul(siblings, NULL, 10) == cpu)
			g_string_append_printf(cores, "%s%s", cores->len ? ";" : "", siblings);
	}
	return g_string_free(cores, !cores->len);
}

/* Of the hundreds, those that a replay reads. */
static char *flags_in(const char *cpuinfo)
{
	static const char *const wanted[] = { "hypervisor",    "ibpb",	      "stibp", "ssbd",
					      "ibrs_enhanced", "v_spec_ctrl", NULL };
	g_autofree char *all = host_field(cpuinfo, "flags");
	g_auto(GStrv) flags = g_strsplit(all ? all : "", " ", -1);
	GString *found = g_string_new(NULL);

	for (char **flag = flags; *flag; flag++)
		if (g_strv_contains(wanted, *flag))
			g_string_append_printf(found, "%s%s", found->len ? " " : "", *flag);
	return g_string_free(found, !found->len);
}

static void put_cpu(GString *out, const struct snapshot *snapshot)
{
	g_autofree char *cpuinfo = host_read(snapshot->root, "proc/cpuinfo");
	g_autofree char *driver =
		host_read(snapshot->root, "sys/devices/system/cpu/cpuidle/current_driver");
	const struct microarchitecture *family = host_microarchitecture(cpuinfo);

	g_string_append(out, "\n[cpu]\n");
	put(out, "architecture", host_read(snapshot->root, "proc/sys/kernel/arch"));
	put(out, "vendor", host_field(cpuinfo, "vendor_id"));
	put(out, "family", host_field(cpuinfo, "cpu family"));
	put(out, "model", host_field(cpuinfo, "model"));
	put(out, "flags", flags_in(cpuinfo));
	put(out, "cores", cores_of(snapshot->root));
	/* The name, unlike the numbers, also says that the family's idle states are in use. */
	if (family->hardware.idle_table != IDLE_TABLE_NONE && g_strcmp0(driver, "intel_idle") == 0)
		put(out, "microarchitecture", g_strdup(family->name));
	g_string_append_printf(out, "emulated=%d\nssbd_in_spec_ctrl=%d\n", snapshot->emulated,
			       snapshot->ssbd_in_spec_ctrl);
}

static void put_tasks(GString *out, const GList *tasks)
{
	g_autoptr(GString) seccomp = g_string_new("\n[seccomp]\n*=none\n");
	g_autoptr(GString) store_bypass = g_string_new("\n[store_bypass]\n*=thread vulnerable\n");

	g_string_append(out, "\n[tasks]\n");
	for (; tasks; tasks = tasks->next) {
		const struct listed *task = tasks->data;

		g_string_append_printf(out, "%d=%s;%s\n", task->tid, task->task, task->name);
		if (task->seccomp && *task->seccomp != '0')
			g_string_append_printf(seccomp, "%d=%s\n", task->tid,
					       *task->seccomp == '1' ? "strict" : "some-filter");
		if (task->store_bypass && g_str_has_prefix(task->store_bypass, "thread ") &&
		    g_str_has_suffix(task->store_bypass, "mitigated"))
			g_string_append_printf(store_bypass, "%d=%s\n", task->tid,
					       task->store_bypass);
	}
	g_string_append_printf(out, "%s%s", seccomp->str, store_bypass->str);
}

static void put_identities(GString *out, const struct snapshot *snapshot, const GList *tasks)
{
	for (uint32_t i = 0; i <= TRAITS; i++) {
		g_autoptr(GString) lines = g_string_new(NULL);

		for (const GList *link = tasks; link; link = link->next) {
			const struct listed *now = link->data;
			const struct listed *then =
				g_hash_table_lookup(snapshot->before, &now->tid);
			const char *value =
				now->identity[i] || !then ? now->identity[i] : then->identity[i];

			if (value)
				g_string_append_printf(lines, "%d=%s\n", now->tid, value);
		}
		if (lines->len)
			g_string_append_printf(out, "\n[%s]\n%s",
					       i < TRAITS ? trait_names[i] : "parent", lines->str);
	}
}

char *snapshot_machine_file(const struct snapshot *snapshot)
{
	g_autoptr(GList) tasks = all_tasks(snapshot);
	GString *out = g_string_new(NULL);

	put_kernel(out, snapshot);
	put_cpu(out, snapshot);
	g_string_append_printf(out, "\n[trace]\nprctl=%d\nseccomp=%d\nbpf=%d\nunsettled=%u\n",
			       snapshot->traced_prctl, snapshot->traced_seccomp,
			       snapshot->traced_jit, count_unsettled(snapshot, tasks));
	for (uint32_t trait = 0; trait < TRAITS; trait++)
		if (snapshot->traced_traits[trait])
			g_string_append_printf(out, "%s=1\n", trait_names[trait]);
	put_tasks(out, tasks);
	put_identities(out, snapshot, tasks);
	return g_string_free(out, FALSE);
}

char *snapshot_names(const struct snapshot *snapshot)
{
	g_autoptr(GList) tasks = all_tasks(snapshot);
	GString *out = g_string_new(NULL);

	for (const GList *link = tasks; link; link = link->next) {
		const struct listed *task = link->data;

		if (*task->name)
			g_string_append_printf(out, "%d %.15s\n", task->tid, task->name);
	}
	return g_string_free(out, FALSE);
}
