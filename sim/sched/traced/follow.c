/*
 * Who runs next, on the machine that was traced. A trace does not show affinities, nice values or
 * cgroups, but it does show what the real scheduler made of them. So each thread goes to its traced
 * CPU, and of those that are ready, the one whose turn came first in the trace runs next. With no
 * costs this gives the traced schedule back, and after a small disturbance it returns to it.
 *
 * Order alone would let the threads that a cost slows down hold back those that it does not, which
 * no fair scheduler allows. So each thread's waits may add up to only so much more than they did
 * in the trace. Beyond that it is overdue, and goes before the others.
 */
#include "sim/sched/state.h"

/*
 * Below this rank are those that must run at once, by priority. Within a rank, the traced order
 * decides.
 */
enum {
	RANK_WAITS = MAX_PRIORITY + 1
};

/* With less, the ordinary jitter of a busy CPU makes threads overdue, and the order is lost. */
static picoseconds allowed_arrears(const struct simulation *sim)
{
	return 4 * sim->slice + sim->now / 10;
}

static gint by_overdue(gconstpointer one, gconstpointer other, gpointer data G_GNUC_UNUSED)
{
	const picoseconds first = ((const struct actor *)one)->overdue;
	const picoseconds second = ((const struct actor *)other)->overdue;

	return (first > second) - (first < second);
}

/* `wait` is how long it waited in the trace. */
static void enqueue(const struct simulation *sim, struct processor *cpu, struct actor *actor,
		    bool preempts, picoseconds wait)
{
	const bool is_urgent = preempts || (actor->priority && !wait);
	const picoseconds allowed = actor->priority ? 0 : allowed_arrears(sim);

	actor->due = sim->now + wait;
	actor->overdue = actor->due + MAX(allowed, actor->arrears) - actor->arrears;
	run_queue_add(
		&cpu->queue,
		(struct waiter){ is_urgent ? (uint64_t)MAX_PRIORITY - actor->priority : RANK_WAITS,
				 actor->turn_number, actor });
	if (!cpu->by_overdue)
		cpu->by_overdue = g_sequence_new(NULL);
	actor->place_by_overdue =
		g_sequence_insert_sorted(cpu->by_overdue, actor, by_overdue, NULL);
}

static const struct actor *first_overdue(const struct processor *cpu)
{
	return g_sequence_get(g_sequence_get_begin_iter(cpu->by_overdue));
}

static struct actor *dequeue(const struct simulation *sim, struct processor *cpu)
{
	const struct actor *overdue = first_overdue(cpu);
	uint32_t index = 0;

	if (cpu->queue.waiters[0].rank == RANK_WAITS && overdue->overdue < sim->now)
		while (cpu->queue.waiters[index].actor != overdue)
			index++;

	struct actor *actor = run_queue_take(&cpu->queue, index);

	g_sequence_remove(actor->place_by_overdue);
	actor->wait_owed = NEVER;
	actor->arrears = MAX(actor->arrears + sim->now, actor->due) - actor->due;
	return actor;
}

/* Costs may shift a long burst into another thread's way, and the real scheduler would end it. */
static void limit_turn(const struct simulation *sim, struct processor *cpu)
{
	if (cpu->current && !cpu->current->priority && cpu->queue.length)
		cpu->slice_ends = MIN(cpu->slice_ends, MAX(first_overdue(cpu)->overdue + 1,
							   cpu->accounted_at + sim->slice));
}

/* The current thread, if it is runnable, had to `wait` in the trace. */
static void run_next(struct simulation *sim, struct processor *cpu, picoseconds wait)
{
	struct actor *previous = cpu->current;
	struct actor *next = cpu->queue.length ? dequeue(sim, cpu) : NULL;

	if (next != previous) {
		cpu_interrupt(sim, cpu);
		sched_switch_to(sim, cpu, next);
		sched_note_latency(cpu);
	}
	if (previous && previous->state == ACTOR_RUNNABLE)
		enqueue(sim, cpu, previous, false, wait);
	cpu->accounted_at = sim->now;
	cpu->need_resched = false;
	cpu->slice_ends = NEVER;
	limit_turn(sim, cpu);
}

void follow_reschedule(struct simulation *sim, struct processor *cpu)
{
	struct actor *current = cpu->current;
	picoseconds wait = sim->slice;

	if (current && current->wait_owed != NEVER) {
		wait = current->wait_owed;
	} else if (current && current->state == ACTOR_RUNNABLE &&
		   current->deed->kind == DEED_TURN &&
		   current->deed->turn.cause == TURN_DISPLACED) {
		/*
		 * It is displaced before its time, and leaves the rest of this turn for its next.
		 */
		wait = current->deed->turn.wait_ns * PS_PER_NS;
		current->turn_number = current->deed->turn.number;
	}
	run_next(sim, cpu, wait);
}

static bool goes_before(const struct actor *one, const struct actor *other)
{
	return one->priority == other->priority ? one->turn_number < other->turn_number
						: one->priority > other->priority;
}

void follow_arrive(struct simulation *sim, struct actor *actor, bool by_timer)
{
	const struct turn *turn = g_steal_pointer(&actor->turn);
	struct processor *cpu =
		&sim->cpus[g_array_index(sim->scenario->workload->cpus, uint32_t, turn->cpu)];

	actor->state = ACTOR_RUNNABLE;
	actor->priority = turn->priority;

	actor->turn_number = turn->number;
	if (actor->cpu != cpu->index || turn->cause == TURN_FIRST)
		actor->flushes_seen = cpu->flushes;
	actor->cpu = cpu->index;
	cpu_settle(sim, cpu);
	enqueue(sim, cpu, actor, turn->preempts, turn->wait_ns * PS_PER_NS);
	cpu->need_resched |=
		!cpu->current || (turn->preempts && actor->priority >= cpu->current->priority &&
				  cpu->queue.waiters[0].actor == actor);
	if (cpu->need_resched || by_timer)
		cpu_interrupt(sim, cpu);
	/* It is late, and the CPU has gone on without it. */
	if (cpu->current && goes_before(actor, cpu->current))
		cpu->slice_ends = MIN(cpu->slice_ends, actor->due);
	limit_turn(sim, cpu);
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

static bool has_rival(const struct simulation *sim, const struct processor *cpu)
{
	const struct waiter *first = cpu->queue.waiters;

	return cpu->queue.length && (first->rank < RANK_WAITS ||
				     first->actor->turn_number <= cpu->current->turn_number ||
				     first_overdue(cpu)->overdue < sim->now);
}

/* The thread has come to a point where it lost the CPU in the trace, and it still has it. */
void follow_turn(struct simulation *sim, struct processor *cpu, const struct turn *turn)
{
	struct actor *actor = cpu->current;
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
	if (turn->number == actor->turn_number)
		return;
	actor->wait_owed = turn->wait_ns * PS_PER_NS;
	actor->turn_number = turn->number;
	if (turn->cause != TURN_DISPLACED && has_rival(sim, cpu))
		run_next(sim, cpu, actor->wait_owed);
}
