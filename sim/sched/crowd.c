/*
 * A crowd is all the tasks that have the same CPUs and the same priority. Each knows on which CPUs
 * its tasks wait, so a CPU that looks for work never goes through tasks that it may not take.
 */
#include <string.h>

#include "sim/sched/state.h"

/* The crowds of one set of CPUs. */
struct affinity {
	cpu_set allowed;
	struct crowd *crowds[MAX_PRIORITY + 1];
};

static void free_affinity(gpointer data)
{
	struct affinity *affinity = data;

	for (uint32_t priority = 0; priority <= MAX_PRIORITY; priority++) {
		if (affinity->crowds[priority])
			g_free(affinity->crowds[priority]->waiting_on);
		g_free(affinity->crowds[priority]);
	}
	g_free(affinity);
}

GHashTable *affinities_new(void)
{
	return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
				     free_affinity);
}

struct affinity *affinity_of(struct simulation *sim, const GArray *cpus)
{
	cpu_set allowed = cpu_set_new(sim->cpu_count);
	const size_t size = cpu_set_words(sim->cpu_count) * sizeof(*allowed);

	if (!cpus)
		memcpy(allowed, sim->all, size);
	for (guint i = 0; cpus && i < cpus->len; i++)
		cpu_set_put(allowed, g_array_index(cpus, uint32_t, i), true);

	g_autoptr(GBytes) key = g_bytes_new_take(allowed, size);
	struct affinity *affinity = g_hash_table_lookup(sim->affinities, key);

	if (!affinity) {
		affinity = g_new0(struct affinity, 1);
		affinity->allowed = allowed;
		g_hash_table_insert(sim->affinities, g_bytes_ref(key), affinity);
	}
	return affinity;
}

void crowd_join(struct simulation *sim, struct actor *actor, struct affinity *affinity)
{
	struct crowd **crowd = &affinity->crowds[actor->priority];

	if (!*crowd) {
		*crowd = g_malloc0(sizeof(**crowd) + sim->cpu_count * sizeof(*(*crowd)->waiters));
		(*crowd)->affinity = affinity;
		(*crowd)->allowed = affinity->allowed;
		(*crowd)->priority = actor->priority;
		(*crowd)->waiting_on = cpu_set_new(sim->cpu_count);
		for_each_cpu_in(cpu, affinity->allowed, sim->all, sim->cpu_count)
			g_ptr_array_add(sim->cpus[cpu].crowds, *crowd);
	}
	actor->crowd = *crowd;
}
