#include "sim/verify/world.h"

#include <string.h>

static void note_history(struct world *world, const struct step *step,
			 const struct outcome *outcome)
{
	const struct cpu *cpu = &world->engine->cpus[WATCHED_CPU];
	const bool flushed = outcome->barriers & 1;
	struct cpu_history *history = &world->history;

	history->violated =
		(history->violated && !flushed && !outcome->loads_mm) || (cpu->exposed & 1);
	history->exec_since_token |= step->kind == STEP_EXEC;
	if (outcome->loads_mm && (flushed || cpu->rows[0].last_mm != world->token_before)) {
		history->exec_since_token = false;
		world->reused &= ~mm_bit(outcome->task->mm);
	}
}

static void observe(void *data, const struct engine *engine, const struct step *step,
		    const struct outcome *outcome)
{
	struct world *world = data;
	struct effect *effect = &world->effects[step->cpu];

	effect->barriers |= outcome->barriers;
	effect->entered_exposure |= outcome->entered_exposure;
	effect->loaded_mm |= outcome->loads_mm;
	for (uint32_t row = 0; row < G_N_ELEMENTS(effect->spec_ctrl_writes); row++)
		effect->spec_ctrl_writes[row] += engine->exchanges[row].spec_ctrl_writes;
	if (step->cpu == WATCHED_CPU)
		note_history(world, step, outcome);
	if (step->kind == STEP_PRCTL_SET || step->kind == STEP_PRCTL_GET)
		for_each_row(row, engine->kernel_rows)
			world->results[row] = engine->exchanges[row].result;
	if (world->observer)
		world->observer(world->observer_data, engine, step, outcome);
}

static void take(struct world *world, enum step_kind kind, uint32_t cpu, struct task *task)
{
	engine_step(world->engine, &(struct step){ .kind = kind, .cpu = cpu, .task = task });
}

/*
 * The address spaces that cannot be freed yet. A CPU that runs a kernel thread keeps its last one
 * loaded. That counts only on the watched CPU, since the other may drop it at any time.
 */
static mm_set held_mms(const struct world *world)
{
	mm_set held = mm_bit(world->engine->cpus[WATCHED_CPU].loaded_mm);

	for (uint32_t slot = 0; slot < world->slots; slot++)
		held |= mm_bit(world->tasks[slot].mm);
	return held;
}

static mm_set remembered_on(const struct world *world, uint32_t cpu)
{
	const struct ibpb_cpu *rows = world->engine->cpus[cpu].rows;
	mm_set remembered = 0;

	for_each_row(row, world->engine->kernel_rows)
		remembered |= mm_bit(rows[row].last_mm) | mm_bit(rows[row].own_mm);
	return remembered;
}

/* A freed mm whose address a kernel still holds. */
static ibpb_mm reusable_mm(const struct world *world)
{
	const mm_set freed = remembered_on(world, WATCHED_CPU) & ~held_mms(world);

	return freed ? (ibpb_mm)__builtin_ctzll(freed) : IBPB_MM_NONE;
}

ibpb_mm world_fresh_mm(const struct world *world)
{
	mm_set taken = held_mms(world) | 1;

	for (uint32_t cpu = 0; cpu < world->cpus; cpu++)
		taken |= remembered_on(world, cpu) | mm_bit(world->engine->cpus[cpu].loaded_mm);
	g_assert(~taken);
	return (ibpb_mm)__builtin_ctzll(~taken);
}

static ibpb_mm allocate_mm(struct world *world, bool reuse)
{
	const ibpb_mm mm = reuse ? reusable_mm(world) : world_fresh_mm(world);

	engine_retire_mm(world->engine, mm);
	world->reused = reuse ? world->reused | mm_bit(mm) : world->reused & ~mm_bit(mm);
	return mm;
}

/* `process` is NULL for a new one. */
static struct task *add_task(struct world *world, struct process *process, ibpb_mm mm, char letter)
{
	uint32_t slot = 0;

	if (!process)
		for (process = world->processes; process->threads; process++)
			;
	while (world->tasks[slot].process)
		slot++;
	world->slots = MAX(world->slots, slot + 1);
	world->tasks[slot] = (struct task){ .mm = mm, .cpu = NO_CPU, .flags = world->flags[slot] };
	world->names[slot] = (struct task_name){ letter, world->names_given[letter - 'A']++ };
	process_add_thread(process, &world->tasks[slot]);
	return &world->tasks[slot];
}

static char next_letter(const struct world *world)
{
	char letter = 'A';

	while (letter < 'Z' && world->names_given[letter - 'A'])
		letter++;
	return letter;
}

static void spawn(struct world *world, enum move_kind kind, uint32_t cpu)
{
	const struct task *parent = world->engine->cpus[cpu].current;
	struct task *child;

	if (kind == MOVE_FORK || kind == MOVE_FORK_REUSE)
		child = add_task(world, NULL, allocate_mm(world, kind == MOVE_FORK_REUSE),
				 next_letter(world));
	else
		child = add_task(world, kind == MOVE_THREAD ? parent->process : NULL, parent->mm,
				 world->names[parent - world->tasks].letter);
	take(world, STEP_FORK, cpu, child);
}

/* A task without an mm is a kernel thread to every rule, so one takes its place at once. */
static void end_task(struct world *world, uint32_t cpu, struct task *task)
{
	const bool running = task->cpu != NO_CPU;

	if (running)
		cpu = (uint32_t)task->cpu;
	take(world, STEP_EXIT, cpu, task);
	if (running)
		take(world, STEP_SWITCH, cpu, &world->engine->idle);
	process_remove_thread(task);
	task->process = NULL;
}

static void exec(struct world *world, uint32_t cpu, bool reuse)
{
	struct task *task = world->engine->cpus[cpu].current;
	const ibpb_mm mm = allocate_mm(world, reuse);

	for (struct task *other = world->tasks; other < world->tasks + world->slots; other++)
		if (other != task && other->process == task->process)
			end_task(world, cpu, other);
	engine_step(world->engine, &(struct step){ .kind = STEP_EXEC, .cpu = cpu, .mm = mm });
	take(world, STEP_NEW_IMAGE, cpu, NULL);
}

void world_move(struct world *world, enum move_kind kind, uint32_t cpu, struct task *target)
{
	memset(world->effects, 0, sizeof(world->effects));
	memset(world->results, 0, sizeof(world->results));
	world->token_before = world->engine->cpus[WATCHED_CPU].rows[0].last_mm;
	switch (kind) {
	case MOVE_SWITCH:
		take(world, STEP_SWITCH, cpu, target);
		break;
	case MOVE_KERNEL_THREAD:
	case MOVE_IDLE:
		take(world, STEP_SWITCH, cpu, &world->engine->idle);
		break;
	case MOVE_DROP:
		take(world, STEP_MM_DROP, cpu, NULL);
		break;
	case MOVE_FORK:
	case MOVE_FORK_REUSE:
	case MOVE_THREAD:
	case MOVE_CLONE_VM:
		spawn(world, kind, cpu);
		break;
	case MOVE_EXEC:
	case MOVE_EXEC_REUSE:
		exec(world, cpu, kind == MOVE_EXEC_REUSE);
		break;
	case MOVE_DOMAIN_1:
	case MOVE_DOMAIN_2:
		engine_join_domain(world->engine, (struct step){ .cpu = cpu },
				   world->engine->cpus[cpu].current->process,
				   move_kinds[kind].value);
		break;
	case MOVE_EXIT:
		end_task(world, cpu, world->engine->cpus[cpu].current);
		break;
	default:
		engine_step(world->engine, &(struct step){ .kind = move_kinds[kind].step,
							   .cpu = cpu,
							   .which = move_kinds[kind].which,
							   .value = move_kinds[kind].value });
	}
}

void world_aspects(const struct world *world, uint32_t cpu, uint32_t row, int32_t *aspects)
{
	const struct effect *effect = &world->effects[cpu];

	aspects[ASPECT_IBPB] = (int32_t)(effect->barriers >> row & 1);
	aspects[ASPECT_ERRNO] = -world->results[row];
	aspects[ASPECT_WRITES] = effect->spec_ctrl_writes[row];
	aspects[ASPECT_SPEC_CTRL] = (int32_t)world->engine->cpus[cpu].rows[row].spec_ctrl;
}

uint32_t world_task_count(const struct world *world)
{
	uint32_t count = 0;

	for (uint32_t slot = 0; slot < world->slots; slot++)
		count += world->tasks[slot].process != NULL;
	return count;
}

const char *world_objection(const struct world *world, enum move_kind kind, uint32_t cpu,
			    const struct task *target)
{
	const struct cpu *state = &world->engine->cpus[cpu];
	const bool in_user_task = state->current->mm != IBPB_MM_NONE;

	if (kind == MOVE_SWITCH && (!target || !target->process))
		return "there is no such task";
	if (kind == MOVE_SWITCH)
		return target->cpu != NO_CPU ? "that task is running already" : NULL;
	if (kind == MOVE_KERNEL_THREAD || kind == MOVE_IDLE)
		return NULL;
	if (kind == MOVE_DROP)
		return in_user_task ? "only a kernel thread or idle can drop the mm" : NULL;
	if (!in_user_task)
		return "no user task is running";
	if ((kind == MOVE_FORK_REUSE || kind == MOVE_EXEC_REUSE) && !reusable_mm(world))
		return "no token names a freed address space";
	if (move_kinds[kind].step == STEP_JOIN && state->current->domain == move_kinds[kind].value)
		return "the process is in that domain already";
	return NULL;
}

struct task *world_find(struct world *world, struct task_name name)
{
	for (uint32_t slot = 0; slot < world->slots; slot++)
		if (world->tasks[slot].process && world->names[slot].letter == name.letter &&
		    world->names[slot].number == name.number)
			return &world->tasks[slot];
	return NULL;
}

/* Starts CPU 0 as if it had only ever run this task, with the role that the task has now. */
static void start_with(struct world *world, struct task *task)
{
	take(world, STEP_RESUME, 0, task);
	take(world, STEP_ASSUME_MM, 0, task);
}

static void declare(struct world *world, const struct move *move)
{
	struct task *task = world_find(world, move->target);

	if (!task)
		task = add_task(world, NULL, allocate_mm(world, false), move->target.letter);

	const bool runs = task->cpu != NO_CPU;

	/* It has had the role all along, so no kernel may see it change while the task runs. */
	if (runs)
		take(world, STEP_RESUME, 0, &world->engine->idle);
	engine_step(world->engine, &(struct step){ .kind = STEP_PRESET,
						   .task = task,
						   .preset = preset_for_role(move->role) });
	if (runs)
		start_with(world, task);
}

const char *world_refusal(struct world *world, const struct move *move)
{
	const bool adds_task = move_spawns(move->kind) || move->kind == MOVE_DECLARE;

	if (move->kind >= MOVE_KVM_RUN)
		return "this machine runs tasks only; begin with 'vmx', 'svm' or 'jit'";
	if (move->cpu >= world->cpus)
		return "there is no such CPU; begin with 'smt' to have cpu1";
	if (adds_task && world_task_count(world) == WORLD_MAX_TASKS)
		return "at most 16 tasks can be alive";
	if (move->kind == MOVE_DECLARE)
		return world->has_moved ? "roles are declared before the first step" : NULL;

	const struct task *target = world_find(world, move->target);

	if (move->names_caller && (!target || target != world->engine->cpus[move->cpu].current))
		return "only the running task can call exec, so switch to it first";
	return world_objection(world, move->kind, move->cpu, target);
}

bool world_play(struct world *world, const struct move *move, GError **error)
{
	const char *objection = world_refusal(world, move);

	if (objection)
		return move_refuse(move, objection, error);
	world->has_moved = move->kind != MOVE_DECLARE;
	if (move->kind == MOVE_DECLARE)
		declare(world, move);
	else
		world_move(world, move->kind, move->cpu, world_find(world, move->target));
	return true;
}

struct world *world_new(const struct engine_setup *setup, enum board board)
{
	struct world *world = g_new0(struct world, 1);
	struct engine_setup observed = *setup;

	observed.observer = observe;
	observed.observer_data = world;
	world->engine = engine_new(&observed);
	world->cpus = boards[board].cpus;
	engine_reserve_cpus(world->engine, world->cpus);
	for (uint32_t cpu = 1; cpu < world->cpus; cpu++) {
		if (!board_is_host(board))
			engine_join_core(world->engine, cpu, 0);
		take(world, STEP_CPU_ONLINE, cpu, NULL);
	}
	start_with(world, add_task(world, NULL, world_fresh_mm(world), 'A'));
	world->observer = setup->observer;
	world->observer_data = setup->observer_data;
	return world;
}

void world_free(struct world *world)
{
	if (!world)
		return;
	engine_free(world->engine);
	g_free(world);
}
