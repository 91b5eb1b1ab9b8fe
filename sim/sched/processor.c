/*
 * A CPU's time. Each has one event in the agenda. An event takes steps until one costs time; that
 * time cannot be interrupted, and is followed by the task's own work, which can.
 */
#include "sim/sched/state.h"

void cpu_settle(struct simulation *sim, struct processor *cpu)
{
	if (cpu->ready_at > sim->now)
		return;

	struct actor *actor = cpu->current;

	if (actor && cpu->work_ends != NEVER) {
		const picoseconds elapsed = sim->now - cpu->ready_at;
		const picoseconds done =
			cpu->slowed_by ? costs_slow_down(sim, cpu, elapsed) : elapsed;

		const picoseconds gone =
			sim->now >= cpu->work_ends ? actor->left : MIN(done, actor->left);

		actor->left -= gone;
		if (actor->warmup_left)
			costs_warmed_for(sim, cpu, gone);
		cpu->work_ends = NEVER;
	}
	cpu->ready_at = sim->now;
}

static picoseconds next_event(const struct simulation *sim, struct processor *cpu)
{
	const struct actor *actor = cpu->current;

	cpu->work_ends = NEVER;
	if (cpu->offline)
		return NEVER;
	if (cpu->idle_state != NOT_IDLE)
		return rest_deepens_at(sim, cpu);
	if (!actor || cpu->need_resched || !actor->left || cpu->mode != actor->work_mode)
		return cpu->ready_at;
	cpu->work_ends =
		cpu->ready_at +
		(cpu->slowed_by ? (picoseconds)((double)actor->left *
							costs_slowdown(actor->cast->slowdowns,
								       cpu->slowed_by) +
						0.5)
				: actor->left);
	return cpu->queue.length ? MIN(cpu->work_ends, MAX(cpu->slice_ends, cpu->ready_at))
				 : cpu->work_ends;
}

/* The CPU must have been settled. */
void cpu_plan(struct simulation *sim, struct processor *cpu)
{
	agenda_set(&sim->events, cpu->index, next_event(sim, cpu));
}

/* A step that costs other CPUs time reaches them by an interrupt. Returns when all are done. */
picoseconds cpu_interrupt_disturbed(struct simulation *sim)
{
	picoseconds done = sim->now;
	while (sim->disturbed->len) {
		struct processor *other =
			g_ptr_array_steal_index(sim->disturbed, sim->disturbed->len - 1);

		other->disturbed = false;
		cpu_interrupt(sim, other);
		cpu_plan(sim, other);
		done = MAX(done, other->ready_at);
	}
	return done;
}

void cpu_step(struct simulation *sim, struct processor *cpu, struct step *step)
{
	step->cpu = sim->acting_cpu = cpu->index;
	step->time_ns = sim->now / PS_PER_NS;
	engine_step(sim->engine, step);
}

static void enter_kernel(struct simulation *sim, struct processor *cpu)
{
	cpu->mode = MODE_KERNEL;
	sim->result->kernel_entries++;
	if (sim->steps_at_entry)
		cpu_step(sim, cpu, &(struct step){ .kind = STEP_KERNEL_ENTRY });
}

void cpu_exit_guest(struct simulation *sim, struct processor *cpu)
{
	if (cpu->mode != MODE_GUEST)
		return;
	cpu->mode = MODE_KERNEL;
	sim->result->vm_exits++;
	cpu_stall(sim, cpu, sim->vm_exit_time);
	cpu_step(sim, cpu, &(struct step){ .kind = STEP_VM_EXIT });
}

/* From the kernel. */
void cpu_enter_mode(struct simulation *sim, struct processor *cpu, enum mode mode)
{
	if (mode == cpu->mode)
		return;
	cpu->mode = mode;
	if (mode == MODE_GUEST)
		cpu_step(sim, cpu,
			 &(struct step){ .kind = STEP_VM_ENTRY,
					 .value = cpu->current->cast->part->guest_spec_ctrl });
	else if (sim->steps_at_entry)
		cpu_step(sim, cpu, &(struct step){ .kind = STEP_USER_RETURN });
	if (cpu->current->flushes_seen != cpu->flushes)
		costs_warm_up(sim, cpu);
}

/*
 * The return from the last call is put off until now, in case the task is switched out first.
 * Returns false if the task has to warm up before it gets as far as this call.
 */
bool cpu_enter_syscall(struct simulation *sim, struct processor *cpu)
{
	if (is_kernel_thread(cpu->current))
		return true;
	cpu_enter_mode(sim, cpu, MODE_USER);
	if (cpu->current->left)
		return false;
	enter_kernel(sim, cpu);
	cpu_stall(sim, cpu, sim->syscall_time);
	return true;
}

/* Leaves the CPU in the kernel. The caller plans it. */
void cpu_interrupt(struct simulation *sim, struct processor *cpu)
{
	cpu_settle(sim, cpu);
	if (cpu->mode == MODE_USER)
		enter_kernel(sim, cpu);
	else if (cpu->idle_state != NOT_IDLE)
		rest_end(sim, cpu);
	else
		cpu_exit_guest(sim, cpu);
}

/* Work that ends just as the slice does is done, and must not wait a turn to be counted. */
static bool is_wrapping_up(const struct actor *actor)
{
	return actor && !actor->left &&
	       (actor->action->verb == VERB_END_OF_LOOP || actor->action->verb == VERB_NEXT_DEED);
}

/* Returns false if there is nothing more to do at this instant. */
static bool act(struct simulation *sim, struct processor *cpu)
{
	const struct actor *actor = cpu->current;

	if (cpu->need_resched && !is_wrapping_up(actor)) {
		cpu_interrupt(sim, cpu);
		sched_reschedule(sim, cpu);
	} else if (!actor) {
		rest_begin(sim, cpu);
		return false;
	} else if (actor->left) {
		cpu_enter_mode(sim, cpu, actor->work_mode);
		return false;
	} else {
		action_perform(sim, cpu);
	}
	return true;
}

void cpu_advance(struct simulation *sim, struct processor *cpu)
{
	cpu_settle(sim, cpu);
	sim->advancing = cpu;
	cpu->need_resched |= cpu->queue.length && sim->now >= cpu->slice_ends;
	while (cpu->ready_at == sim->now && !sim->error && act(sim, cpu))
		cpu_interrupt_disturbed(sim);
	sim->advancing = NULL;
	cpu_plan(sim, cpu);
}
