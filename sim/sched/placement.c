/*
 * Which CPU a task goes to. A task stays where it is unless another CPU is idle or much less busy.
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

void place_mark_running(struct simulation *sim, const struct processor *cpu, bool running)
{
	if (!cpu->current)
		return;
	cpu_set_put(sim->running_at[cpu->current->priority], cpu->index, running);
	sim->runners[cpu->current->priority] += running ? 1 : UINT32_MAX;
}

static uint32_t load_of(const struct processor *cpu)
{
	return cpu->queue.length + (cpu->current != NULL);
}

static bool may_run_on(const struct simulation *sim, const struct actor *actor, uint32_t cpu)
{
	return cpu_set_has(actor->crowd->allowed, cpu) && cpu_set_has(sim->online, cpu);
}

static int32_t idle_cpu_for(struct simulation *sim, const struct actor *actor)
{
	const int32_t cpu = cpu_set_next(sim->idle_cores, actor->crowd->allowed, 0, sim->cpu_count);

	return cpu != NO_CPU ? cpu
			     : cpu_set_next(sim->idle, actor->crowd->allowed, 0, sim->cpu_count);
}

static bool would_run_at_once(const struct processor *cpu, const struct actor *actor)
{
	return cpu->current && !cpu->need_resched && cpu->current->priority < actor->priority;
}

static int32_t lower_priority_cpu(struct simulation *sim, const struct actor *actor)
{
	if (may_run_on(sim, actor, actor->cpu) && would_run_at_once(&sim->cpus[actor->cpu], actor))
		return (int32_t)actor->cpu;
	uint32_t first = sim->cpu_count;

	for (uint32_t priority = 0; priority < actor->priority; priority++) {
		if (!sim->runners[priority])
			continue;
		for_each_cpu_in(cpu, sim->running_at[priority], actor->crowd->allowed,
				sim->cpu_count) {
			if (sim->cpus[cpu].need_resched || !cpu_set_has(sim->online, (uint32_t)cpu))
				continue;
			first = MIN(first, (uint32_t)cpu);
			break;
		}
	}
	return first < sim->cpu_count ? (int32_t)first : NO_CPU;
}

static int32_t least_loaded(struct simulation *sim, const struct actor *actor)
{
	int32_t best = NO_CPU;

	for_each_cpu_in(cpu, sim->online, actor->crowd->allowed, sim->cpu_count)
		if (best == NO_CPU || load_of(&sim->cpus[cpu]) < load_of(&sim->cpus[best]))
			best = cpu;
	return best;
}

/* As on Linux, a task whose CPUs are all offline may run anywhere from then on. */
static void mend_affinity(struct simulation *sim, struct actor *actor)
{
	if (!actor->pinned &&
	    cpu_set_next(sim->online, actor->crowd->allowed, 0, sim->cpu_count) != NO_CPU)
		return;
	actor->pinned = false;
	crowd_join(sim, actor, affinity_of(sim, NULL));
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

	if (cpu == NO_CPU && actor->priority)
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

static bool may_take(const struct processor *cpu, const struct actor *actor)
{
	return !actor->pinned && cpu_set_has(actor->crowd->allowed, cpu->index);
}

/* The first in line on a CPU that is about to switch will run there. */
static bool can_spare_urgent(const struct processor *cpu, const struct crowd *crowd)
{
	const struct actor *first = cpu->queue.waiters[0].actor;

	return crowd->waiters[cpu->index] >
	       (cpu->need_resched && !first->pinned && first->crowd == crowd);
}

/* Its only waiter may be about to run there. */
static bool can_spare_any(const struct processor *cpu, const struct crowd *crowd G_GNUC_UNUSED)
{
	return load_of(cpu) >= 2 &&
	       (cpu->queue.length > 1 || cpu->current->state == ACTOR_RUNNABLE);
}

/* The first CPU that can spare a task of the crowd, or the number of CPUs. */
static uint32_t first_to_spare(const struct simulation *sim, const struct crowd *crowd,
			       bool (*can_spare)(const struct processor *, const struct crowd *))
{
	if (crowd->waiting)
		for_each_cpu_in(index, crowd->waiting_on, sim->all, sim->cpu_count)
			if (can_spare(&sim->cpus[index], crowd))
				return (uint32_t)index;
	return sim->cpu_count;
}

/* Takes the most urgent task that waits elsewhere, if its priority is higher than `above`. */
void place_pull_real_time(struct simulation *sim, struct processor *cpu, uint32_t above)
{
	uint32_t best = above + 1;
	uint32_t source = sim->cpu_count;

	for (guint i = 0; i < cpu->crowds->len; i++) {
		const struct crowd *crowd = cpu->crowds->pdata[i];
		const uint32_t index = crowd->priority >= best
					       ? first_to_spare(sim, crowd, can_spare_urgent)
					       : sim->cpu_count;

		if (index < (crowd->priority > best ? sim->cpu_count : source)) {
			best = crowd->priority;
			source = index;
		}
	}
	if (source == sim->cpu_count)
		return;

	struct processor *other = &sim->cpus[source];
	uint32_t place = other->need_resched;

	while (other->queue.waiters[place].actor->priority != best ||
	       !may_take(cpu, other->queue.waiters[place].actor))
		place++;
	sched_enqueue(sim, cpu, sched_dequeue(sim, other, place), false);
}

/* A CPU that is about to idle takes a task that waits elsewhere. */
void place_steal(struct simulation *sim, struct processor *cpu)
{
	uint32_t source = sim->cpu_count;

	for (guint i = 0; i < cpu->crowds->len; i++) {
		const uint32_t index = first_to_spare(sim, cpu->crowds->pdata[i], can_spare_any);

		source = MIN(source, index);
	}
	if (source == sim->cpu_count)
		return;

	struct processor *busy = &sim->cpus[source];
	uint32_t place = busy->queue.length - 1;

	while (!may_take(cpu, busy->queue.waiters[place].actor))
		place--;
	sched_enqueue(sim, cpu, sched_dequeue(sim, busy, place), false);
}
