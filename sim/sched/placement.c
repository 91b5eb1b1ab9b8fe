/* Which CPU a task goes to. A task stays where it is unless another CPU is idle or much less busy.
 */
#include "sim/sched/state.h"

void place_mark_idle(struct simulation *sim, struct processor *cpu, bool idle)
{
	const uint32_t threads = sim->scenario->threads;
	const uint32_t first = cpu->index - cpu->index % threads;
	bool core_is_idle = true;

	cpu_set_put(sim->idle, cpu->index, idle);
	for (uint32_t i = first; i < first + threads; i++)
		core_is_idle &= cpu_set_has(sim->idle, i) || !cpu_set_has(sim->online, i);
	for (uint32_t i = first; i < first + threads; i++)
		cpu_set_put(sim->idle_cores, i, core_is_idle && cpu_set_has(sim->idle, i));
}

static uint32_t load_of(const struct processor *cpu)
{
	return cpu->queue.length + (cpu->current != NULL);
}

static bool may_run_on(const struct simulation *sim, const struct actor *actor, uint32_t cpu)
{
	return cpu_set_has(actor->allowed, cpu) && cpu_set_has(sim->online, cpu);
}

static int32_t idle_cpu_for(struct simulation *sim, const struct actor *actor)
{
	const int32_t cpu = cpu_set_next(sim->idle_cores, actor->allowed, 0, sim->cpu_count);

	return cpu != NO_CPU ? cpu : cpu_set_next(sim->idle, actor->allowed, 0, sim->cpu_count);
}

static bool would_run_at_once(const struct processor *cpu, const struct actor *actor)
{
	return cpu->current && !cpu->need_resched && priority_of(cpu->current) < priority_of(actor);
}

static int32_t lower_priority_cpu(struct simulation *sim, const struct actor *actor)
{
	if (may_run_on(sim, actor, actor->cpu) && would_run_at_once(&sim->cpus[actor->cpu], actor))
		return (int32_t)actor->cpu;
	for_each_cpu_in(cpu, sim->online, actor->allowed, sim->cpu_count)
		if (would_run_at_once(&sim->cpus[cpu], actor))
			return cpu;
	return NO_CPU;
}

static int32_t least_loaded(struct simulation *sim, const struct actor *actor)
{
	int32_t best = NO_CPU;

	for_each_cpu_in(cpu, sim->online, actor->allowed, sim->cpu_count)
		if (best == NO_CPU || load_of(&sim->cpus[cpu]) < load_of(&sim->cpus[best]))
			best = cpu;
	return best;
}

/* As on Linux, a task whose CPUs are all offline may run anywhere from then on. */
static void mend_affinity(struct simulation *sim, struct actor *actor)
{
	if (!actor->pinned &&
	    cpu_set_next(sim->online, actor->allowed, 0, sim->cpu_count) != NO_CPU)
		return;
	actor->pinned = false;
	actor->allowed = sim->all;
	sim->result->broke_affinity = true;
}

struct processor *place_task(struct simulation *sim, struct actor *actor, bool is_new)
{
	struct processor *home = &sim->cpus[actor->cpu];

	if (actor->pinned && cpu_set_has(sim->online, actor->cpu))
		return home;

	const bool may_stay = may_run_on(sim, actor, actor->cpu);

	if (!may_stay)
		mend_affinity(sim, actor);
	if (may_stay && !is_new && cpu_set_has(sim->idle, actor->cpu))
		return home;

	int32_t cpu = idle_cpu_for(sim, actor);

	if (cpu == NO_CPU && priority_of(actor))
		cpu = lower_priority_cpu(sim, actor);
	if (cpu == NO_CPU && (is_new || !may_stay))
		cpu = least_loaded(sim, actor);
	return cpu == NO_CPU ? home : &sim->cpus[cpu];
}

/* Each time, the CPU compares its load with the next of the others. */
struct processor *place_preempted(struct simulation *sim, struct processor *cpu,
				  struct actor *actor)
{
	if (actor->pinned)
		return cpu;

	struct processor *other = place_task(sim, actor, false);

	if (other != cpu)
		return other;
	cpu->next_to_compare = (cpu->next_to_compare + 1) % sim->cpu_count;
	other = &sim->cpus[cpu->next_to_compare];
	return may_run_on(sim, actor, other->index) && load_of(other) < load_of(cpu) ? other : cpu;
}

/* Tasks that were queued to run at once may have been overtaken. They are near the front. */
void place_push(struct simulation *sim, struct processor *cpu)
{
	enum {
		FRONT = 16
	};

	if (!sim->movable_real_time &&
	    cpu_set_next(sim->idle, sim->all, 0, sim->cpu_count) == NO_CPU)
		return;
	for (uint32_t i = 0; i < MIN(cpu->queue.length, FRONT);) {
		struct actor *actor = cpu->queue.waiters[i].actor;
		struct processor *better = actor->pinned ? cpu : place_task(sim, actor, false);

		if (better != cpu)
			sched_move(sim, better, sched_dequeue(sim, cpu, i));
		else
			i++;
	}
}

/* Takes the most urgent task that waits elsewhere, if its priority is higher than `above`. */
void place_pull_real_time(struct simulation *sim, struct processor *cpu, uint32_t above)
{
	struct processor *source = NULL;
	uint32_t position = 0;

	for_each_cpu_in(index, sim->with_movable, sim->all, sim->cpu_count) {
		struct processor *other = &sim->cpus[index];

		if (priority_of(other->queue.waiters[0].actor) <= above)
			continue;
		/* The first in line on a CPU that is about to switch will run there. */
		for (uint32_t i = other->need_resched; i < other->queue.length; i++) {
			const struct actor *actor = other->queue.waiters[i].actor;

			if (priority_of(actor) > above && !actor->pinned &&
			    cpu_set_has(actor->allowed, cpu->index)) {
				above = priority_of(actor);
				source = other;
				position = i;
			}
		}
	}
	if (source)
		sched_enqueue(sim, cpu, sched_dequeue(sim, source, position), false);
}

/* A CPU that is about to idle takes a task that waits elsewhere. */
void place_steal(struct simulation *sim, struct processor *cpu)
{
	for_each_cpu_in(index, sim->with_movable, sim->all, sim->cpu_count) {
		struct processor *busy = &sim->cpus[index];

		/* Its only waiter may be about to run there. */
		if (load_of(busy) < 2 ||
		    (busy->queue.length == 1 && busy->current->state != ACTOR_RUNNABLE))
			continue;
		for (uint32_t i = busy->queue.length; i-- > 0;) {
			const struct actor *actor = busy->queue.waiters[i].actor;

			if (!actor->pinned && cpu_set_has(actor->allowed, cpu->index)) {
				sched_enqueue(sim, cpu, sched_dequeue(sim, busy, i), false);
				return;
			}
		}
	}
}
