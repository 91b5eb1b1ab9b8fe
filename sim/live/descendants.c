#include "sim/live/descendants.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "sim/live/host.h"

struct kinship {
	pid_t process;
	pid_t parent;
};

static pid_t parent_of(const char *process)
{
	g_autofree char *stat = host_read("/", "proc/%s/stat", process);
	/* The line reads "PID (NAME) STATE PARENT", and a name may hold any character. */
	const char *name_end = stat ? strrchr(stat, ')') : NULL;

	return name_end && strlen(name_end) > strlen(") S ")
		       ? (pid_t)g_ascii_strtoll(name_end + strlen(") S "), NULL, 10)
		       : 0;
}

/* Of pid_t. Not every kernel has /proc/PID/task/TID/children, so this reads every process. */
static GArray *list_descendants(void)
{
	g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct kinship));
	GArray *found = g_array_new(FALSE, FALSE, sizeof(pid_t));
	const pid_t self = getpid();

	for (const char *name; proc && (name = g_dir_read_name(proc));)
		if (g_ascii_isdigit(*name)) {
			const struct kinship each = { (pid_t)g_ascii_strtoll(name, NULL, 10),
						      parent_of(name) };

			g_array_append_val(all, each);
		}
	g_array_append_val(found, self);
	for (guint next = 0; next < found->len; next++)
		for (guint i = 0; i < all->len; i++) {
			const struct kinship *each = &g_array_index(all, struct kinship, i);

			if (each->parent == g_array_index(found, pid_t, next) &&
			    each->process != self)
				g_array_append_val(found, each->process);
		}
	return g_array_remove_index(found, 0);
}

void descendants_signal(int number)
{
	g_autoptr(GArray) processes = list_descendants();

	for (guint i = 0; i < processes->len; i++)
		kill(g_array_index(processes, pid_t, i), number);
}

struct census census_new(void)
{
	return (struct census){ g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL), false };
}

void census_clear(struct census *census)
{
	g_hash_table_unref(census->totals);
	g_hash_table_unref(census->crossings);
}

/*
 * A thread can follow a sibling only as often as its siblings are switched out. So the busiest
 * thread's switches, less those of all the others, were to or from something else.
 */
static void look_at(struct census *census, pid_t process, const char *cpu)
{
	g_autofree char *folder = g_strdup_printf("/proc/%d/task", process);
	g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
	uint64_t busiest = 0;
	uint64_t total = 0;

	for (const char *thread; threads && (thread = g_dir_read_name(threads));) {
		g_autofree char *status = host_read(folder, "%s/status", thread);
		g_autofree char *allowed = host_field(status, "Cpus_allowed_list");
		const uint64_t switches = host_number(status, "voluntary_ctxt_switches") +
					  host_number(status, "nonvoluntary_ctxt_switches");

		census->has_strayed |= allowed && !g_str_equal(allowed, cpu);
		busiest = MAX(busiest, switches);
		total += switches;
	}

	const uint64_t others = total - busiest;

	/* Once a thread has ended, its count is gone, and its siblings would seem to be alone. */
	if (total >=
	    GPOINTER_TO_SIZE(g_hash_table_lookup(census->totals, GINT_TO_POINTER(process)))) {
		g_hash_table_insert(census->totals, GINT_TO_POINTER(process),
				    GSIZE_TO_POINTER(total));
		g_hash_table_insert(census->crossings, GINT_TO_POINTER(process),
				    GSIZE_TO_POINTER(busiest - MIN(others, busiest)));
	}
}

void census_take(struct census *census, uint32_t cpu)
{
	g_autoptr(GArray) processes = list_descendants();
	g_autofree char *cpu_text = g_strdup_printf("%u", cpu);

	for (guint i = 0; i < processes->len; i++)
		look_at(census, g_array_index(processes, pid_t, i), cpu_text);
}

double census_crossings(const struct census *census)
{
	GHashTableIter each;
	double total = 0;

	g_hash_table_iter_init(&each, census->crossings);
	for (gpointer count; g_hash_table_iter_next(&each, NULL, &count);)
		total += (double)GPOINTER_TO_SIZE(count);
	return total;
}
