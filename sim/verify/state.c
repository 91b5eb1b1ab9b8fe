#include "sim/verify/state.h"

#include <string.h>

/* The parts that hold no mm take few distinct values, so a key has only their numbers. */
struct thread_record {
	struct ibpb_thread rows[SEARCH_ROWS];
	struct intent intent;
	uint16_t mm_records[SEARCH_ROWS];
};

struct cpu_record {
	struct {
		uint32_t last_bits;
		uint32_t spec_ctrl;
		uint32_t own;
		struct ibpb_global global;
		struct ibpb_thread idle;
		uint32_t loaded_mm_record;
	} rows[SEARCH_ROWS];
};

struct packed_task {
	uint16_t record;
	uint8_t mm; /* 0 at an empty position */
	uint8_t process : 7;
	uint8_t reused : 1;
};

struct packed_training {
	uint8_t latest;
	uint8_t some : 4;
	uint8_t several : 4;
};

struct packed_cpu {
	uint16_t record;
	uint8_t current; /* its position plus one, or 0 for a kernel thread */
	uint8_t loaded_mm;
	uint8_t last_mm[SEARCH_ROWS];
	uint8_t own_mm[SEARCH_ROWS];
	struct packed_training by[TRAINERS_COUNT - TRAINERS_SANDBOXES];
	uint8_t exposed;
	struct cpu_history history;
	uint8_t padding;
};

/* A key is the tasks, then the CPUs. */
G_STATIC_ASSERT(SEARCH_MAX_TASKS * sizeof(struct packed_task) +
			WORLD_MAX_CPUS * sizeof(struct packed_cpu) <=
		MAX_KEY_SIZE);
G_STATIC_ASSERT(sizeof(struct packed_cpu) == 16 && sizeof(struct packed_task) == 4);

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
	intern_init(&codec->thread_records, sizeof(struct thread_record));
	intern_init(&codec->cpu_records, sizeof(struct cpu_record));
}

void codec_clear(struct codec *codec)
{
	intern_clear(&codec->thread_records);
	intern_clear(&codec->cpu_records);
}

/* Most moves leave most records as they were, so `last` is tried first. */
static inline uint16_t number_of(struct codec *codec, struct intern *set, const void *record,
				 size_t size, uint16_t last)
{
	if (last < set->count && memcmp(record, intern_item(set, last), size) == 0)
		return last;

	const uint32_t number = intern_add(set, record, intern_hash(set, record));

	codec->overflowed |= number > UINT16_MAX;
	return (uint16_t)number;
}

static uint16_t thread_number(struct codec *codec, uint32_t slot)
{
	const struct task *task = &codec->world->tasks[slot];
	struct thread_record record = { .rows = { task->flags[0], task->flags[1] },
					.intent = task->intent };

	record.intent.seccomp &= codec->keeps_seccomp;
	for (uint32_t row = 0; row < SEARCH_ROWS; row++)
		record.mm_records[row] =
			mm_record(&codec->world->engine->exchanges[row].mm_records, task->mm);
	return number_of(codec, &codec->thread_records, &record, sizeof(record),
			 codec->last_thread_records[slot]);
}

/* All that sets a task apart, but for the numbers of its slot, mm and process. */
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

/* What only the unwatched CPU's own barriers depend on. */
static void forget_token(struct cpu *cpu)
{
	cpu->loaded_mm = cpu->current->mm;
	for (uint32_t row = 0; row < SEARCH_ROWS; row++) {
		cpu->rows[row].last_mm = IBPB_MM_NONE;
		cpu->rows[row].last_bits = 0;
	}
}

/* The latest trainer matters only while it lives, and some row has been trained by it alone. */
static void settle_shadow(struct world *world)
{
	mm_set with_tasks = 0;

	for (uint32_t slot = 0; slot < world->slots; slot++)
		with_tasks |= mm_bit(world->tasks[slot].mm);
	for (uint32_t i = TRAINERS_SANDBOXES; i < TRAINERS_COUNT; i++) {
		struct training *training = &world->engine->cpus[WATCHED_CPU].shadow.by[i];

		if (training->several == training->some || !(with_tasks & mm_bit(training->latest)))
			*training =
				(struct training){ IBPB_MM_NONE, training->some, training->some };
	}
}

static struct packed_cpu pack_cpu(struct codec *codec, uint32_t index, struct renaming *renaming,
				  const uint8_t *positions)
{
	const struct world *world = codec->world;
	const struct engine *engine = world->engine;
	const struct cpu *cpu = &engine->cpus[index];
	struct cpu_record record;
	struct packed_cpu packed = {
		.current = cpu->current->process ? positions[cpu->current - world->tasks] : 0,
		.loaded_mm = rename_mm(renaming, cpu->loaded_mm),
	};

	for (uint32_t row = 0; row < SEARCH_ROWS; row++) {
		record.rows[row].last_bits = cpu->rows[row].last_bits;
		record.rows[row].spec_ctrl = cpu->rows[row].spec_ctrl;
		record.rows[row].own = cpu->rows[row].own;
		record.rows[row].global = engine->globals[row];
		record.rows[row].idle = engine->idle_flags[row];
		record.rows[row].loaded_mm_record =
			mm_record(&engine->exchanges[row].mm_records, cpu->loaded_mm);
		packed.last_mm[row] = rename_mm(renaming, cpu->rows[row].last_mm);
		packed.own_mm[row] = rename_mm(renaming, cpu->rows[row].own_mm);
	}
	packed.record = number_of(codec, &codec->cpu_records, &record, sizeof(record),
				  codec->last_cpu_records[index]);
	if (index != WATCHED_CPU)
		return packed;
	packed.exposed = (uint8_t)cpu->exposed;
	packed.history = world->history;
	for (uint32_t i = 0; i < G_N_ELEMENTS(packed.by); i++) {
		const struct training *training = &cpu->shadow.by[TRAINERS_SANDBOXES + i];

		packed.by[i] =
			(struct packed_training){ rename_mm(renaming, training->latest),
						  training->some & 3, training->several & 3 };
	}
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

	*key = (struct key){ 0 };
	settle_shadow(world);
	for (uint32_t cpu = WATCHED_CPU + 1; cpu < world->cpus; cpu++)
		forget_token(&world->engine->cpus[cpu]);
	for (uint32_t slot = 0; slot < world->slots; slot++)
		records[slot] = thread_number(codec, slot);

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
	const struct thread_record *record = intern_item(&codec->thread_records, packed->record);
	struct task *task = &world->tasks[slot];

	*task = (struct task){ .mm = packed->mm,
			       .cpu = NO_CPU,
			       .intent = record->intent,
			       .flags = world->flags[slot] };
	world->processes[slot].threads = NULL;
	codec->last_thread_records[slot] = packed->record;
	memcpy(task->flags, record->rows, sizeof(record->rows));
	for (uint32_t row = 0; row < SEARCH_ROWS; row++)
		mm_record_set(&world->engine->exchanges[row].mm_records, task->mm,
			      record->mm_records[row]);
	if (packed->mm)
		process_add_thread(&world->processes[packed->process], task);
	world->reused |= (mm_set)packed->reused << packed->mm;
}

static void unpack_cpu(struct codec *codec, uint32_t index, const struct packed_cpu *packed)
{
	struct world *world = codec->world;
	struct engine *engine = world->engine;
	const struct cpu_record *record = intern_item(&codec->cpu_records, packed->record);
	struct cpu *cpu = &engine->cpus[index];

	codec->last_cpu_records[index] = packed->record;
	cpu->current = packed->current ? &world->tasks[packed->current - 1] : &engine->idle;
	cpu->current->cpu = (int32_t)index;
	cpu->loaded_mm = packed->loaded_mm;
	cpu->exposed = packed->exposed;
	if (index == WATCHED_CPU)
		world->history = packed->history;
	for (uint32_t row = 0; row < SEARCH_ROWS; row++) {
		cpu->rows[row] = (struct ibpb_cpu){
			.last_mm = packed->last_mm[row],
			.last_bits = record->rows[row].last_bits,
			.spec_ctrl = record->rows[row].spec_ctrl,
			.own_mm = packed->own_mm[row],
			.own = record->rows[row].own,
		};
		engine->globals[row] = record->rows[row].global;
		engine->idle_flags[row] = record->rows[row].idle;
		mm_record_set(&engine->exchanges[row].mm_records, cpu->loaded_mm,
			      (uint16_t)record->rows[row].loaded_mm_record);
	}
	for (uint32_t i = 0; i < G_N_ELEMENTS(packed->by); i++)
		cpu->shadow.by[TRAINERS_SANDBOXES + i] =
			(struct training){ packed->by[i].latest, packed->by[i].some,
					   packed->by[i].several };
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
