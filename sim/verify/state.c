#include "sim/verify/state.h"

#include <string.h>

/*
 * A saved thread or CPU takes few distinct values. Each value is stored once, as a record, and a
 * key holds only the number of the record.
 */
struct packed_task {
	uint16_t record;
	uint8_t mm; /* 0 at an empty position */
	uint8_t process : 7;
	uint8_t reused : 1;
};

struct packed_cpu {
	uint16_t record;
	uint8_t current; /* its position plus one, or 0 for a kernel thread */
	struct saved_mms mms;
	struct saved_shadow shadow;
	struct cpu_history history;
	uint8_t padding;
};

/* A key holds the tasks in their standard order, and then the CPUs. */
G_STATIC_ASSERT(SEARCH_MAX_TASKS * sizeof(struct packed_task) +
			WORLD_MAX_CPUS * sizeof(struct packed_cpu) <=
		MAX_KEY_SIZE);
G_STATIC_ASSERT(sizeof(struct packed_cpu) == 16 && sizeof(struct packed_task) == 4);
G_STATIC_ASSERT((int)SEARCH_ROWS == SAVED_ROWS);

void codec_init(struct codec *codec, struct world *world, uint32_t max_tasks)
{
	const struct engine_setup *setup = &world->engine->setup;

	g_assert(setup->rows == SEARCH_ROWS && max_tasks <= SEARCH_MAX_TASKS);
	*codec = (struct codec){
		.world = world,
		.max_tasks = max_tasks,
		.keeps_seccomp = setup->seccomp_opts_in,
		.key_size = world->cpus * sizeof(struct packed_cpu) +
			    (max_tasks + max_tasks % 2) * sizeof(struct packed_task),
	};
	for (uint32_t row = 0; row < SEARCH_ROWS; row++)
		codec->keeps_seccomp |= seccomp_flags_tasks(&setup->kernels[row]->config);
	intern_init(&codec->thread_records, sizeof(struct saved_thread));
	intern_init(&codec->cpu_records, sizeof(struct saved_cpu));
}

void codec_clear(struct codec *codec)
{
	intern_clear(&codec->thread_records);
	intern_clear(&codec->cpu_records);
}

/*
 * Returns the number of a record, which is added if it is new. Most moves leave most records as
 * they were, so the number `last` is tried first.
 */
static inline uint16_t number_of(struct codec *codec, struct intern *set, const void *record,
				 size_t size, uint16_t last)
{
	if (last < set->count && memcmp(record, intern_item(set, last), size) == 0)
		return last;

	const uint32_t number = intern_add(set, record, intern_hash(set, record));

	codec->overflowed |= number > UINT16_MAX;
	return (uint16_t)number;
}

static void save_thread(const struct codec *codec, const struct task *task,
			struct saved_thread *saved)
{
	engine_save_thread(codec->world->engine, task, saved);
	saved->intent.seccomp &= codec->keeps_seccomp;
}

static uint16_t thread_number(struct codec *codec, uint32_t slot)
{
	struct saved_thread record;

	save_thread(codec, &codec->world->tasks[slot], &record);
	return number_of(codec, &codec->thread_records, &record, sizeof(record),
			 codec->last_thread_records[slot]);
}

/*
 * The value by which tasks are sorted. It is made of what does not depend on numbering: where the
 * task runs, how its address space relates to CPU 0, the records of the tasks that share that
 * address space, and its own record. The slot comes last, only to break ties.
 */
static uint64_t signature(const struct world *world, const struct task *task,
			  const uint16_t *records)
{
	const struct cpu *cpu = &world->engine->cpus[0];
	const uint32_t place = task->cpu == NO_CPU ? WORLD_MAX_CPUS : (uint32_t)task->cpu;
	const uint32_t ties = (uint32_t)(task->mm != cpu->loaded_mm) << 3 |
			      (uint32_t)(task->mm == cpu->rows[ROW_POLICY].last_mm) << 2 |
			      (uint32_t)(task->mm == cpu->shadow.by[TRAINERS_SANDBOXES].latest)
				      << 1 |
			      (task->process != cpu->current->process);
	uint32_t company = 0;

	for (uint32_t slot = 0; slot < world->slots; slot++)
		company += (uint32_t)(world->tasks[slot].mm == task->mm) * (records[slot] + 1U) *
			   (world->tasks[slot].process == task->process ? 17 : 1);
	return (uint64_t)place << 60 | (uint64_t)ties << 56 | (uint64_t)company << 24 |
	       (uint64_t)records[task - world->tasks] << 8 | (uint64_t)(task - world->tasks);
}

static uint32_t sort_tasks(struct codec *codec, const uint16_t *records)
{
	const struct world *world = codec->world;
	uint64_t sorted[SEARCH_MAX_TASKS];
	uint32_t count = 0;

	for (uint32_t slot = 0; slot < world->slots; slot++) {
		if (!world->tasks[slot].process)
			continue;

		const uint64_t next = signature(world, &world->tasks[slot], records);
		uint32_t at = count++;

		for (; at > 0 && sorted[at - 1] > next; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = next;
	}
	for (uint32_t i = 0; i < count; i++)
		codec->order[i] = (uint8_t)sorted[i];
	return count;
}

static struct packed_cpu pack_cpu(struct codec *codec, uint32_t index, struct renaming *renaming,
				  const uint8_t *positions)
{
	const struct world *world = codec->world;
	const struct task *current = world->engine->cpus[index].current;
	struct packed_cpu packed = { .current = current->process ? positions[current - world->tasks]
								 : 0 };
	struct saved_cpu record;

	engine_save_cpu(world->engine, index, renaming, &record, &packed.mms);
	packed.record = number_of(codec, &codec->cpu_records, &record, sizeof(record),
				  codec->last_cpu_records[index]);
	if (index != WATCHED_CPU)
		return packed;
	packed.history = world->history;
	engine_save_shadow(world->engine, index, renaming, &packed.shadow);
	return packed;
}

static size_t cpu_offset(const struct codec *codec, uint32_t cpu)
{
	return codec->key_size - (cpu + 1) * sizeof(struct packed_cpu);
}

void codec_pack(struct codec *codec, struct key *key)
{
	struct world *world = codec->world;
	struct renaming renaming = { 0 };
	uint16_t records[SEARCH_MAX_TASKS] = { 0 };
	uint8_t positions[SEARCH_MAX_TASKS] = { 0 };
	uint8_t leaders[SEARCH_MAX_TASKS] = { 0 }; /* a process is known by its first position */
	mm_set live = 0;

	*key = (struct key){ 0 };
	for (uint32_t slot = 0; slot < world->slots; slot++) {
		records[slot] = thread_number(codec, slot);
		live |= mm_bit(world->tasks[slot].mm);
	}
	engine_settle_shadow(world->engine, WATCHED_CPU, live);
	for (uint32_t cpu = WATCHED_CPU + 1; cpu < world->cpus; cpu++)
		engine_forget_token(world->engine, cpu);

	const uint32_t count = sort_tasks(codec, records);

	for (uint32_t i = 0; i < count; i++) {
		const struct task *task = &world->tasks[codec->order[i]];
		uint8_t *leader = &leaders[task->process - world->processes];

		positions[codec->order[i]] = (uint8_t)(i + 1);
		*leader = *leader ? *leader : (uint8_t)(i + 1);

		const struct packed_task packed = {
			.record = records[codec->order[i]],
			.mm = rename_mm(&renaming, task->mm),
			.process = (*leader - 1U) % SEARCH_MAX_TASKS,
			.reused = (world->reused & mm_bit(task->mm)) != 0,
		};

		memcpy(key->bytes + i * sizeof(packed), &packed, sizeof(packed));
	}
	for (uint32_t cpu = 0; cpu < world->cpus; cpu++) {
		const struct packed_cpu packed = pack_cpu(codec, cpu, &renaming, positions);

		memcpy(key->bytes + cpu_offset(codec, cpu), &packed, sizeof(packed));
	}
}

static void unpack_task(struct codec *codec, uint32_t slot, const struct packed_task *packed)
{
	struct world *world = codec->world;
	struct task *task = &world->tasks[slot];

	*task = (struct task){ .cpu = NO_CPU, .flags = world->flags[slot] };
	world->processes[slot].threads = NULL;
	codec->last_thread_records[slot] = packed->record;
	engine_restore_thread(world->engine, task, packed->mm,
			      intern_item(&codec->thread_records, packed->record));
	if (packed->mm)
		process_add_thread(&world->processes[packed->process], task);
	world->reused |= (mm_set)packed->reused << packed->mm;
}

static void unpack_cpu(struct codec *codec, uint32_t index, const struct packed_cpu *packed)
{
	struct world *world = codec->world;
	struct engine *engine = world->engine;
	struct task *current = packed->current ? &world->tasks[packed->current - 1] : &engine->idle;

	codec->last_cpu_records[index] = packed->record;
	engine_restore_cpu(engine, index, current, intern_item(&codec->cpu_records, packed->record),
			   &packed->mms);
	engine_restore_shadow(engine, index, &packed->shadow);
	if (index == WATCHED_CPU)
		world->history = packed->history;
}

void codec_unpack(struct codec *codec, const void *key)
{
	const uint8_t *bytes = key;
	struct world *world = codec->world;

	world->slots = codec->max_tasks;
	world->reused = 0;
	for (uint32_t slot = 0; slot < codec->max_tasks; slot++) {
		struct packed_task packed;

		memcpy(&packed, bytes + slot * sizeof(packed), sizeof(packed));
		unpack_task(codec, slot, &packed);
	}
	for (uint32_t cpu = 0; cpu < world->cpus; cpu++) {
		struct packed_cpu packed;

		memcpy(&packed, bytes + cpu_offset(codec, cpu), sizeof(packed));
		unpack_cpu(codec, cpu, &packed);
	}
}

void codec_save_caller(const struct codec *codec, uint32_t cpu, struct caller *caller)
{
	const struct engine *engine = codec->world->engine;

	caller->renaming = (struct renaming){ 0 };
	save_thread(codec, engine->cpus[cpu].current, &caller->thread);
	engine_save_cpu(engine, cpu, &caller->renaming, &caller->cpu, &caller->mms);
}

bool codec_caller_changed(struct codec *codec, uint32_t cpu, struct caller *before)
{
	struct engine *engine = codec->world->engine;
	struct task *task = engine->cpus[cpu].current;
	struct caller after;

	save_thread(codec, task, &after.thread);
	if (memcmp(&before->thread, &after.thread, sizeof(after.thread)) != 0)
		return true;
	/* The request may have installed a filter that keys leave out. */
	engine_restore_thread(engine, task, task->mm, &before->thread);
	engine_save_cpu(engine, cpu, &before->renaming, &after.cpu, &after.mms);
	return memcmp(&before->cpu, &after.cpu, sizeof(after.cpu)) != 0 ||
	       memcmp(&before->mms, &after.mms, sizeof(after.mms)) != 0;
}
