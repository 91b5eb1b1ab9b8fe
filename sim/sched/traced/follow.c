/*
 * Who runs next, on the machine that was traced. A trace does not show affinities, nice values or
 * cgroups, but it does show what the real scheduler made of them. So each thread goes to its traced
 * CPU, and is due there after as long a wait as it had in the trace. The thread that is due first
 * runs next. With no costs this gives the traced schedule back, and with costs it gives way.
 */
#include "sim/sched/state.h"

/* Real-time ranks are the lowest, as in scheduler.c. Within a rank, the time when due decides. */
enum {
	RANK_PREEMPTS = MAX_PRIORITY,
	RANK_WAITS,
};

static struct waiter waiter_for(struct actor *actor, bool preempts, picoseconds due)
{
	const uint64_t fair_rank = preempts ? RANK_PREEMPTS : RANK_WAITS;

	return (struct waiter){ actor->priority ? (uint64_t)MAX_PRIORITY - actor->priority
						: fair_rank,
				due, actor };
}

/* Costs may shift a long burst into another thread's way, and the real scheduler would end it. */
static void plan_preemption(const struct simulation *sim, struct processor *cpu)
{
	const struct waiter *first = cpu->queue.waiters;

	cpu->slice_ends = NEVER;
	if (!cpu->current || !cpu->queue.length)
		return;
	if (first->actor->priority > cpu->current->priority)
		cpu->slice_ends = first->arrival;
	else if (!cpu->current->priority)
		cpu->slice_ends = MAX(first->arrival, cpu->accounted_at) + sim->slice / 4;
}

/* The current thread, if it is runnable, is due again after `wait`. */
static void run_first(struct simulation *sim, struct processor *cpu, picoseconds wait)
{
	struct actor *previous = cpu->current;
	struct actor *next = cpu->queue.length ? run_queue_take(&cpu->queue, 0) : NULL;

	if (next != previous) {
		cpu_interrupt(sim, cpu);
		sched_switch_to(sim, cpu, next);
		sched_note_latency(cpu);
	}
	if (previous && previous->state == ACTOR_RUNNABLE)
		run_queue_add(&cpu->queue, waiter_for(previous, false, sim->now + wait));
	cpu->accounted_at = cpu->ready_at;
	cpu->need_resched = false;
	plan_preemption(sim, cpu);
}

void follow_reschedule(struct simulation *sim, struct processor *cpu)
{
	const bool is_overdue = cpu->queue.length && cpu->queue.waiters[0].rank == RANK_WAITS;

	run_first(sim, cpu, is_overdue || !cpu->current ? sim->slice : cpu->current->patience);
}

void follow_arrive(struct simulation *sim, struct actor *actor, bool by_timer)
{
	const struct turn *turn = g_steal_pointer(&actor->turn);
	struct processor *cpu =
		&sim->cpus[g_array_index(sim->scenario->workload->cpus, uint32_t, turn->cpu)];

	actor->state = ACTOR_RUNNABLE;
	actor->priority = turn->priority;
	actor->patience = 0;
	if (actor->cpu != cpu->index || turn->cause == TURN_FIRST)
		actor->flushes_seen = cpu->flushes;
	actor->cpu = cpu->index;
	cpu_settle(sim, cpu);
	run_queue_add(&cpu->queue,
		      waiter_for(actor, turn->preempts, sim->now + turn->wait_ns * PS_PER_NS));
	cpu->need_resched |=
		!cpu->current || (turn->preempts && actor->priority >= cpu->current->priority &&
				  cpu->queue.waiters[0].actor == actor);
	if (cpu->need_resched || by_timer)
		cpu_interrupt(sim, cpu);
	plan_preemption(sim, cpu);
	if (cpu != sim->advancing)
		cpu_plan(sim, cpu);
}

void follow_wake(struct simulation *sim, struct actor *actor, const struct turn *turn,
		 bool by_timer)
{
	actor->turn = turn;
	actor->state = ACTOR_SLEEPING;
	if (turn->delay_ns)
		agenda_set(&sim->timers, actor->slot, sim->now + turn->delay_ns * PS_PER_NS);
	else
		follow_arrive(sim, actor, by_timer);
}

/* The thread has come to a point where it lost the CPU in the trace, and it still has it. */
void follow_turn(struct simulation *sim, struct processor *cpu, const struct turn *turn)
{
	struct actor *actor = cpu->current;
	const picoseconds wait = turn->wait_ns * PS_PER_NS;
	const bool stays =
		g_array_index(sim->scenario->workload->cpus, uint32_t, turn->cpu) == cpu->index;
	/* If it has had no need to sleep, it has no need to wait for the CPU to wake up either. */
	const picoseconds delay = turn->cause == TURN_WOKEN ? 0 : turn->delay_ns * PS_PER_NS;

	if (!stays || delay) {
		actor->turn = turn;
		agenda_set(&sim->timers, actor->slot, sim->now + delay);
		actor_block(sim, cpu, ACTOR_SLEEPING);
		return;
	}
	actor->patience = wait;
	if (turn->cause == TURN_GAVE_WAY && cpu->queue.length &&
	    (cpu->queue.waiters[0].rank < RANK_WAITS ||
	     cpu->queue.waiters[0].arrival <= sim->now + wait))
		run_first(sim, cpu, wait);
}
