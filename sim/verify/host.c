#include "sim/verify/host.h"

#include <string.h>

enum {
	PROGRAM_SIZE = 256
};

static struct task *current(const struct host *host, uint32_t cpu)
{
	return host->world->engine->cpus[cpu].current;
}

static bool in_user_mode(const struct task *task)
{
	return task->mm != IBPB_MM_NONE && !task->vcpu.in_run;
}

static void expose(struct host *host, enum victim victim, rowset rows)
{
	host->step_exposure = rows;
	host->move_exposure[victim] |= rows;
}

/* A retpoline keeps the kernel's indirect branches, the JIT's too, from using any training. */
static rowset rows_with_retpolines(const struct engine *engine)
{
	rowset rows = 0;

	for_each_row(row, engine->kernel_rows)
		rows |= (rowset)engine->setup.kernels[row]->retpolines << row;
	return rows;
}

/* A step's barrier comes before whatever the step lets run. */
static void observe(void *data, const struct engine *engine, const struct step *step,
		    const struct outcome *outcome)
{
	struct host *host = data;
	struct residue *residue = &host->residues[step->cpu];
	const rowset rows = engine->kernel_rows;

	host->step_exposure = 0;
	residue_flush(residue, outcome->barriers);
	if (step->kind == STEP_USER_RETURN)
		expose(host, VICTIM_USER, residue_run_user(residue, rows));
	else if (step->kind == STEP_VM_ENTRY)
		expose(host, VICTIM_GUEST,
		       residue_run_guest(residue, rows, outcome->task->vcpu.id));
	else if (host->running)
		expose(host, VICTIM_PROGRAM,
		       residue_run_program(residue, rows,
					   (uint32_t)(host->running - host->programs),
					   host->running->classic) &
			       ~rows_with_retpolines(engine));
	if (host->observer)
		host->observer(host->observer_data, engine, step, outcome);
}

static void take(struct host *host, enum step_kind kind, uint32_t cpu, struct jit_image *image)
{
	engine_step(host->world->engine,
		    &(struct step){ .kind = kind,
				    .cpu = cpu,
				    .image = image,
				    .value = kind == STEP_VM_ENTRY ? GUEST_AS_HOST : 0 });
}

uint32_t host_free_slot(const struct host *host)
{
	uint32_t slot = 0;

	while (slot < JIT_SLOTS && host->programs[slot].size)
		slot++;
	return slot;
}

static void run_guest(struct host *host, uint32_t cpu)
{
	if (!current(host, cpu)->vcpu.in_run)
		take(host, STEP_KVM_RUN, cpu, NULL);
	take(host, STEP_VM_ENTRY, cpu, NULL);
	take(host, STEP_VM_EXIT, cpu, NULL);
}

static void load_program(struct host *host, uint32_t cpu, bool classic)
{
	struct jit_image *image = &host->programs[host_free_slot(host)];

	*image = (struct jit_image){ .size = PROGRAM_SIZE, .classic = classic };
	take(host, STEP_JIT_ALLOC, cpu, image);
}

/* No kernel acts when a program runs, so the step only says that time has passed. */
static void run_program(struct host *host, uint32_t cpu, uint32_t slot)
{
	host->running = &host->programs[slot];
	take(host, STEP_TICK, cpu, NULL);
	host->running = NULL;
}

static void free_program(struct host *host, uint32_t cpu, uint32_t slot)
{
	for (uint32_t each = 0; each < host->world->cpus; each++)
		residue_free_program(&host->residues[each], slot);
	take(host, STEP_JIT_FREE, cpu, &host->programs[slot]);
	host->programs[slot] = (struct jit_image){ 0 };
}

static void move_in_kernel(struct host *host, const struct move *move)
{
	switch (move->kind) {
	case MOVE_KVM_RUN:
		run_guest(host, move->cpu);
		break;
	case MOVE_RETURN:
		break;
	case MOVE_LOAD_CLASSIC:
	case MOVE_LOAD_EBPF:
		load_program(host, move->cpu, move->kind == MOVE_LOAD_CLASSIC);
		break;
	case MOVE_RUN_PROGRAM:
		run_program(host, move->cpu, move->target.number);
		break;
	case MOVE_FREE_PROGRAM:
		free_program(host, move->cpu, move->target.number);
		break;
	default:
		/* A VM serves only the address space that made it. */
		if (move_kinds[move->kind].step == STEP_EXEC)
			current(host, move->cpu)->vcpu = (struct vcpu){ 0 };
		world_play(host->world, move, NULL);
	}
}

void host_move(struct host *host, const struct move *move)
{
	memset(host->move_exposure, 0, sizeof(host->move_exposure));
	if (!board_is_host(host->board) || move->kind == MOVE_DECLARE) {
		world_play(host->world, move, NULL);
		return;
	}
	host->world->has_moved = true;
	if (in_user_mode(current(host, move->cpu)))
		take(host, STEP_KERNEL_ENTRY, move->cpu, NULL);
	move_in_kernel(host, move);
	if (move->kind == MOVE_RETURN || in_user_mode(current(host, move->cpu)))
		take(host, STEP_USER_RETURN, move->cpu, NULL);
}

static const char *objection_to_system_call(const struct task *task)
{
	if (task->mm == IBPB_MM_NONE)
		return "no user task is running";
	return task->vcpu.in_run ? "the thread is inside KVM_RUN; 'return' first" : NULL;
}

const char *host_objection(const struct host *host, const struct move *move)
{
	if (!board_is_host(host->board))
		return world_refusal(host->world, move);
	if (move->cpu >= host->world->cpus)
		return "there is no such CPU; this machine has cpu0 and cpu1";

	const struct task *task = current(host, move->cpu);

	switch (move->kind) {
	case MOVE_KVM_RUN:
		if (!task->vcpu.id && host->world->engine->vcpus_made == RESIDUE_MAX_VCPU)
			return "at most 63 vCPUs can be made";
		return task->vcpu.in_run ? NULL : objection_to_system_call(task);
	case MOVE_RETURN:
		return task->vcpu.in_run ? NULL : "no thread is inside KVM_RUN on this CPU";
	case MOVE_LOAD_CLASSIC:
	case MOVE_LOAD_EBPF:
		return host_free_slot(host) == JIT_SLOTS ? "at most 8 programs can be loaded"
							 : objection_to_system_call(task);
	/* A packet's interrupt runs a filter, and a workqueue frees it, whatever task is there. */
	case MOVE_RUN_PROGRAM:
	case MOVE_FREE_PROGRAM:
		return move->target.number < JIT_SLOTS && host->programs[move->target.number].size
			       ? NULL
			       : "there is no such program";
	case MOVE_SWITCH:
	case MOVE_KERNEL_THREAD:
	case MOVE_IDLE:
	case MOVE_DROP:
	case MOVE_DECLARE:
		return world_refusal(host->world, move);
	default:
		return in_user_mode(task) ? world_refusal(host->world, move)
					  : objection_to_system_call(task);
	}
}

bool host_play(struct host *host, const struct move *move, GError **error)
{
	const char *objection = host_objection(host, move);

	if (objection)
		return move_refuse(move, objection, error);
	host_move(host, move);
	return true;
}

struct host *host_new(const struct engine_setup *setup, enum board board)
{
	struct host *host = g_new0(struct host, 1);
	struct engine_setup observed = *setup;

	observed.observer = observe;
	observed.observer_data = host;
	host->board = board;
	host->observer = setup->observer;
	host->observer_data = setup->observer_data;
	host->world = world_new(&observed, board);
	return host;
}

void host_free(struct host *host)
{
	if (!host)
		return;
	world_free(host->world);
	g_free(host);
}
