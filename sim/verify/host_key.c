#include "sim/verify/host_key.h"

#include <string.h>

/* Counts from 1, and leaves 0 for none. */
static uint8_t place(int64_t cpu)
{
	return (uint8_t)(cpu + 1);
}

/* vCPUs are numbered from 1 without a hole, and the other threads follow them. */
static void order_threads(const struct world *world, const struct task **order)
{
	uint32_t next = world->engine->vcpus_made;

	for (const struct task *task = world->tasks; task < world->tasks + world->slots; task++)
		order[task->vcpu.id ? task->vcpu.id - 1 : next++] = task;
}

static void describe_thread(const struct task *task, struct renaming *renaming,
			    struct thread_key *key)
{
	memcpy(key->rows, task->flags, sizeof(key->rows));
	key->mm = rename_mm(renaming, task->mm);
	key->cpu = place(task->cpu);
	key->vcpu_cpu = task->vcpu.id ? place(task->vcpu.cpu) : 0;
	key->in_run = task->vcpu.in_run;
}

static void describe_cpu(const struct cpu *cpu, const struct leftovers *left, uint32_t row,
			 struct renaming *renaming, struct cpu_key *key)
{
	key->kernel = cpu->rows[row];
	key->kernel.last_mm = rename_mm(renaming, cpu->rows[row].last_mm);
	key->kernel.own_mm = rename_mm(renaming, cpu->rows[row].own_mm);
	key->loaded_mm = rename_mm(renaming, cpu->loaded_mm);
	key->vcpu = (uint8_t)cpu->hosts[row].vcpu;
	key->msr = (uint8_t)spec_ctrl_msr(&cpu->rows[row], &cpu->hosts[row]);
	key->ibpb_exit_to_user = cpu->hosts[row].ibpb_exit_to_user;
	key->guests = (uint8_t)left->guests;
	key->programs = left->programs;
	key->freed = left->freed;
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
	for (uint32_t i = 0; i < HOST_MAX_THREADS && order[i]; i++)
		describe_thread(order[i], &renaming, &key->threads[i]);
	for (uint32_t row = 0; row < SEARCH_ROWS; row++) {
		for (uint32_t cpu = 0; cpu < world->cpus; cpu++)
			describe_cpu(&engine->cpus[cpu], &host->residues[cpu].rows[row], row,
				     &renaming, &key->cpus[cpu][row]);
		key->globals[row] = engine->globals[row];
		key->idle[row] = engine->idle_flags[row];
		key->dirty[row] = engine->jit_heaps[row].packs[0].dirty;
	}
	for (uint32_t slot = 0; slot < JIT_SLOTS; slot++) {
		key->loaded |= (uint8_t)((host->programs[slot].size > 0) << slot);
		key->classic |= (uint8_t)(host->programs[slot].classic << slot);
	}
}
