#include "sim/verify/host_key.h"

#include <string.h>

/* vCPUs are numbered from 1 without a hole, and the other threads follow them. */
static void order_threads(const struct world *world, const struct task **order)
{
	uint32_t next = world->engine->vcpus_made;

	for (const struct task *task = world->tasks; task < world->tasks + world->slots; task++)
		order[task->vcpu.id ? task->vcpu.id - 1 : next++] = task;
}

void host_key_of(const struct host *host, struct host_key *key)
{
	const struct world *world = host->world;
	const struct engine *engine = world->engine;
	const struct task *order[HOST_MAX_THREADS] = { NULL };
	struct renaming renaming = { 0 };

	g_assert(world->slots <= HOST_MAX_THREADS);
	/* The padding is compared too. */
	memset(key, 0, sizeof(*key));
	order_threads(world, order);
	for (uint32_t i = 0; i < HOST_MAX_THREADS && order[i]; i++) {
		engine_save_thread(engine, order[i], &key->threads[i].saved);
		key->threads[i].mm = rename_mm(&renaming, order[i]->mm);
		key->threads[i].cpu = (uint8_t)(order[i]->cpu - NO_CPU);
	}
	for (uint32_t cpu = 0; cpu < world->cpus; cpu++) {
		struct cpu_key *part = &key->cpus[cpu];

		engine_save_cpu(engine, cpu, &renaming, &part->saved, &part->mms);
		memcpy(part->leftovers, host->residues[cpu].rows, sizeof(part->leftovers));
	}
	key->dirty = engine_save_jit(engine);
	for (uint32_t slot = 0; slot < JIT_SLOTS; slot++) {
		key->loaded |= (uint8_t)((host->programs[slot].size > 0) << slot);
		key->classic |= (uint8_t)(host->programs[slot].classic << slot);
	}
}
