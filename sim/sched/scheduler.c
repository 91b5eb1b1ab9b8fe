/*
 * Who runs next on a CPU. Real-time tasks go by priority, first in, first out. The others share
 * what is left as under CFS: the one that has had least CPU time runs for a slice.
 */
#include "sim/sched/state.h"

/* Real-time ranks lie below all of the fair class. */
static uint64_t rank_of(const struct actor *actor)
{
	return actor->priority ? (uint64_t)MAX_PRIORITY - actor->priority
			       : MAX_PRIORITY + actor->vruntime;
}

static bool is_fair(uint64_t rank)
{
	return rank >= MAX_PRIORITY;
}

static void account(struct simulation *sim, struct processor *cpu)
{
	struct actor *current = cpu->current;
	uint64_t lowest = cpu->queue.length ? cpu->queue.waiters[0].rank : UINT64_MAX;

	if (current) {
		current->vruntime += sim->now - cpu->accounted_at;
		lowest = MIN(lowest, rank_of(current));
	}
	cpu->accounted_at = sim->now;
	if (is_fair(lowest) && lowest != UINT64_MAX)
		cpu->min_vruntime = MAX(cpu->min_vruntime, lowest - MAX_PRIORITY);
}

/* `change` is 1 or -1. */
static void count_waiter(struct simulation *sim, struct processor *cpu, const struct actor *actor,
			 int32_t change)
{
	struct crowd *crowd = actor->crowd;

	if (actor->pinned)
		return;
	cpu->movable += (uint32_t)change;
	sim->movable_real_time += actor->priority ? (uint32_t)change : 0;
	crowd->waiting += (uint32_t)change;
	crowd->waiters[cpu->index] += (uint32_t)change;
	cpu_set_put(crowd->waiting_on, cpu->index, crowd->waiters[cpu->index] > 0);
}

static void add(struct simulation *sim, struct processor *cpu, struct actor *actor,
		uint64_t arrival)
{
	run_queue_add(&cpu->queue, (struct waiter){ rank_of(actor), arrival, actor });
	count_waiter(sim, cpu, actor, 1);
}

struct actor *sched_dequeue(struct simulation *sim, struct processor *cpu, uint32_t index)
{
	struct actor *actor = run_queue_take(&cpu->queue, index);

	count_waiter(sim, cpu, actor, -1);
	return actor;
}

static bool preempts(const struct simulation *sim, const struct actor *actor,
		     const struct actor *current)
{
	if (actor->priority || current->priority)
		return actor->priority > current->priority;
	return !actor->cast->part->batch && actor->vruntime + sim->slice / 4 < current->vruntime;
}

/* A sleeper gets at most half a slice of credit. The caller plans the CPU. */
void sched_enqueue(struct simulation *sim, struct processor *cpu, struct actor *actor, bool woken)
{
	account(sim, cpu);

	const picoseconds least = cpu->min_vruntime - (woken ? sim->slice / 2 : 0);

	if (actor->cpu == cpu->index) {
		actor->vruntime = MAX(actor->vruntime, least);
	} else {
		/* It arrives cold with or without barriers, so none is to blame. */
		actor->flushes_seen = cpu->flushes;
		actor->vruntime = least;
		actor->cpu = cpu->index;
	}
	/* A task that runs alone goes from slice to slice without an event. */
	if (!cpu->queue.length && cpu->slice_ends < sim->now)
		cpu->slice_ends +=
			(sim->now - cpu->slice_ends + sim->slice - 1) / sim->slice * sim->slice;
	add(sim, cpu, actor, ++sim->arrivals);
	if (!cpu->current)
		place_mark_idle(sim, cpu, false);
	if (!cpu->current || preempts(sim, actor, cpu->current)) {
		cpu->need_resched = true;
		cpu_interrupt(sim, cpu);
	}
}

void sched_move(struct simulation *sim, struct processor *to, struct actor *actor)
{
	cpu_settle(sim, to);
	sched_enqueue(sim, to, actor, false);
	cpu_plan(sim, to);
}

/* Thousands of tasks do not fit in the cache, and many other events come before this CPU's next. */
static void prefetch(const struct actor *actor)
{
	for (size_t offset = 0; offset < offsetof(struct actor, task.next_thread);
	     offset += CACHE_LINE)
		__builtin_prefetch((const char *)actor + offset);
}

void sched_switch_to(struct simulation *sim, struct processor *cpu, struct actor *next)
{
	const bool sleeps = cpu->current && cpu->current->state != ACTOR_RUNNABLE;
	if (next && next->last_sent_to && next->last_sent_to->first_receiver)
		prefetch(next->last_sent_to->first_receiver);
	if (next)
		__builtin_prefetch(next->mailbox);
	if (cpu->queue.length)
		prefetch(cpu->queue.waiters[0].actor);
	if (sim->has_real_time)
		place_mark_running(sim, cpu, false);
	cpu->current = next;
	if (sim->has_real_time)
		place_mark_running(sim, cpu, true);
	sim->result->switches++;
	cpu_stall(sim, cpu, sim->switch_time);
	cpu_step(sim, cpu,
		 &(struct step){ .kind = STEP_SWITCH,
				 .task = next ? &next->task : &sim->engine->idle,
				 .value = sleeps ? OUTGOING_SLEEPS : 0 });
}

void sched_note_latency(const struct processor *cpu)
{
	struct actor *actor = cpu->current;

	if (!actor || actor->woken_at == NEVER)
		return;
	histogram_add(&actor->cast->result->wakeups, cpu->ready_at - actor->woken_at);
	actor->woken_at = NEVER;
}

static void evacuate(struct simulation *sim, struct processor *cpu, struct actor *runnable)
{
	if (cpu->current)
		sched_switch_to(sim, cpu, NULL);
	if (runnable)
		sched_move(sim, place_task(sim, runnable, false), runnable);
	while (cpu->queue.length) {
		struct actor *actor = sched_dequeue(sim, cpu, 0);

		sched_move(sim, place_task(sim, actor, false), actor);
	}
}

/* The arrival of a real-time task that was preempted, and so keeps its turn. */
enum {
	AT_THE_HEAD = 0
};

static void choose_next(struct simulation *sim, struct processor *cpu, struct actor *runnable,
			bool yields)
{
	if (sim->movable_real_time)
		place_pull_real_time(
			sim, cpu,
			MAX(runnable ? runnable->priority : 0U,
			    cpu->queue.length ? cpu->queue.waiters[0].actor->priority : 0U));
	if (!runnable && !cpu->queue.length)
		place_steal(sim, cpu);

	const bool contested = cpu->queue.length > 0;
	const bool keeps_turn = runnable && runnable->priority && !yields;
	const bool goes_on = runnable && (!contested || rank_of(runnable) + !keeps_turn <=
								cpu->queue.waiters[0].rank);
	struct actor *next = goes_on ? runnable : NULL;

	if (contested && !goes_on)
		next = sched_dequeue(sim, cpu, 0);
	if (next != cpu->current)
		sched_switch_to(sim, cpu, next);
	if (!next)
		place_mark_idle(sim, cpu, true);
	cpu->slice_ends = next && !next->priority ? cpu->ready_at + sim->slice : NEVER;
	sched_note_latency(cpu);
	if (!runnable || goes_on)
		return;

	struct processor *target = place_preempted(sim, cpu, runnable);

	if (target != cpu)
		sched_move(sim, target, runnable);
	else
		add(sim, cpu, runnable, keeps_turn ? AT_THE_HEAD : ++sim->arrivals);
}

void sched_reschedule(struct simulation *sim, struct processor *cpu)
{
	struct actor *previous = cpu->current;
	struct actor *runnable = previous && previous->state == ACTOR_RUNNABLE ? previous : NULL;

	if (G_UNLIKELY(sim->follows_trace)) {
		follow_reschedule(sim, cpu);
		return;
	}
	account(sim, cpu);
	if (cpu->going_offline)
		evacuate(sim, cpu, runnable);
	else
		choose_next(sim, cpu, runnable, false);
	cpu->need_resched = false;
	if (cpu->movable)
		place_push(sim, cpu);
	if (previous && previous->state == ACTOR_DEAD)
		actor_reap(sim, previous);
}

/* The task gives up its lead over the next in line. */
void sched_yield_cpu(struct simulation *sim, struct processor *cpu)
{
	struct actor *actor = cpu->current;

	account(sim, cpu);
	if (!cpu->queue.length)
		return;
	if (is_fair(cpu->queue.waiters[0].rank))
		actor->vruntime = MAX(actor->vruntime, cpu->queue.waiters[0].rank - MAX_PRIORITY);
	choose_next(sim, cpu, actor, true);
}
