/* What each deed of a traced thread does in a simulation. */
#include "sim/sched/state.h"

/* A traced thread's progress through its deeds. */
struct stand_in {
	struct actor *actor; /* NULL if the thread never ran */
	uint32_t wakeups_made;
	picoseconds paid; /* the traced kernel's tolls that have yet to come off its work */
	double slowed;	  /* by the traced kernel, in this turn */
};

struct traced_image {
	struct jit_image image;
	bool is_loaded;
};

static const struct workload *workload_of(const struct simulation *sim)
{
	return sim->scenario->workload;
}

static struct stand_in *stand_in_of(const struct simulation *sim, const struct actor *actor)
{
	return &sim->stand_ins[actor->copy];
}

/* Costs can change the order of two threads' steps, so an image may be freed before it is made. */
static void take_jit_step(struct simulation *sim, struct processor *cpu, struct step *step,
			  uint32_t index)
{
	struct traced_image *image = index == NOBODY ? NULL : &sim->traced_images[index];

	if (image && step->kind == STEP_JIT_ALLOC)
		*image = (struct traced_image){
			g_array_index(workload_of(sim)->images, struct jit_image, index), true
		};
	if (image && image->is_loaded)
		step->image = &image->image;
	cpu_step(sim, cpu, step);
	costs_wait_for_ipis(sim, cpu);
}

static void take_step(struct simulation *sim, struct processor *cpu, struct actor *actor,
		      const struct deed *deed)
{
	const struct traced_step *kept =
		&g_array_index(workload_of(sim)->steps, struct traced_step, deed->step);
	struct step step = kept->step;

	if (step.kind == STEP_JIT_ALLOC || step.kind == STEP_JIT_FREE) {
		take_jit_step(sim, cpu, &step, kept->subject);
		return;
	}
	if (step.kind == STEP_FORK && !(actor = sim->stand_ins[kept->subject].actor))
		return;
	step.task = &actor->task;
	cpu_step(sim, cpu, &step);
}

static void deduct_toll(struct simulation *sim, struct actor *actor, const struct turn *turn)
{
	if (turn->number >= workload_of(sim)->tolls->len)
		return;

	const struct toll *toll =
		&g_array_index(workload_of(sim)->tolls, struct toll, turn->number);
	const struct tariff *tariff = &sim->traced_tariff;
	struct stand_in *stand_in = stand_in_of(sim, actor);
	double slowdowns[FACTORS];

	for (uint32_t kind = 0; kind < TIMED_COSTS; kind++) {
		stand_in->paid += toll->actions[kind] * tariff->prices[kind];
		sim->result->tolls += toll->actions[kind] * tariff->prices[kind];
	}
	for (uint32_t factor = 0; factor < FACTORS; factor++)
		slowdowns[factor] = 1 + (MAX(tariff->slowdowns[factor], 1) - 1) *
						toll->restricted[factor] / UINT8_MAX;
	stand_in->slowed = costs_slowdown(slowdowns, (1U << FACTORS) - 1);
}

static void work(struct simulation *sim, struct processor *cpu, const struct deed *deed)
{
	struct actor *actor = cpu->current;
	struct stand_in *stand_in = stand_in_of(sim, actor);
	const picoseconds traced = deed->ns * PS_PER_NS;
	const picoseconds toll = MIN(stand_in->paid, traced);

	stand_in->paid -= toll;
	actor->left = stand_in->slowed > 1
			      ? (picoseconds)((double)(traced - toll) / stand_in->slowed)
			      : traced - toll;
	actor->work_mode = (uint8_t)deed->mode;
	if (cpu->mode != deed->mode)
		cpu_interrupt(sim, cpu);
}

static bool has_happened(const struct simulation *sim, const struct deed *await)
{
	return sim->stand_ins[await->thread].wakeups_made >= await->number;
}

static void wake(struct simulation *sim, struct actor *waker, struct actor *actor)
{
	stand_in_of(sim, waker)->wakeups_made++;
	if (actor && actor->state == ACTOR_RECEIVING && has_happened(sim, actor->deed - 1))
		actor_wake(sim, actor, false);
}

void deeds_wake(struct simulation *sim, struct actor *actor, bool by_timer)
{
	if (actor->turn) {
		follow_arrive(sim, actor, by_timer);
		return;
	}
	/* It was woken before it had left its CPU in the trace. Here it has left already. */
	actor->deed += actor->deed->kind == DEED_SLEEP;
	for (; actor->deed->kind == DEED_STEP; actor->deed++)
		take_step(sim, &sim->cpus[actor->cpu], actor, actor->deed);

	const struct turn *turn = &actor->deed++->turn;

	deduct_toll(sim, actor, turn);
	if (sim->follows_trace)
		follow_wake(sim, actor, turn, by_timer);
	else
		actor_make_runnable(sim, actor, turn->cause == TURN_FIRST, by_timer);

	actor->woken_at = turn->cause == TURN_WOKEN ? sim->now : NEVER;
}

/* The trace may not show the system call in which it blocks. */
static void block(struct simulation *sim, struct processor *cpu, enum actor_state state)
{
	cpu_interrupt(sim, cpu);
	actor_block(sim, cpu, state);
}

void deed_perform(struct simulation *sim, struct processor *cpu)
{
	struct actor *actor = cpu->current;
	const struct deed *deed = actor->deed++;

	switch (deed->kind) {
	case DEED_WORK:
		work(sim, cpu, deed);
		break;
	case DEED_MODE:
		if (cpu->mode != deed->mode)
			cpu_interrupt(sim, cpu);
		cpu_enter_mode(sim, cpu, deed->mode);
		break;
	case DEED_STEP:
		cpu_interrupt(sim, cpu);
		take_step(sim, cpu, actor, deed);
		break;
	case DEED_WAKE:
		wake(sim, actor, sim->stand_ins[deed->thread].actor);
		break;
	case DEED_AWAIT:
		if (!has_happened(sim, deed))
			block(sim, cpu, ACTOR_RECEIVING);
		break;
	case DEED_SLEEP:
		agenda_set(&sim->timers, actor->slot, sim->now + deed->ns * PS_PER_NS);
		block(sim, cpu, ACTOR_SLEEPING);
		break;
	case DEED_TURN:
		deduct_toll(sim, actor, &deed->turn);
		if (sim->follows_trace)
			follow_turn(sim, cpu, &deed->turn);
		break;
	case DEED_END:
		sim->result->tolls_not_found += stand_in_of(sim, actor)->paid;
		block(sim, cpu, ACTOR_DEAD);
	}
}

/* Each thread begins by waiting: for its parent's fork, a wake-up, or its first turn. */
static void start_thread(struct simulation *sim, uint32_t index, struct actor **leaders)
{
	const struct traced_thread *thread = workload_of(sim)->threads->pdata[index];
	const struct deed *first = &g_array_index(thread->deeds, struct deed, 0);
	struct cast *cast = &sim->casts[thread->process->index];
	struct actor **leader = &leaders[thread->process->index];
	struct actor *actor = sim->stand_ins[index].actor =
		actor_new(sim, cast, index, thread->priority);

	actor_join_process(sim, actor, *leader);
	*leader = actor;
	cast->began = 0;
	sim->has_real_time |= thread->priority && !sim->follows_trace;
	actor->task.mm = thread->mm;
	actor->deed = first + 1;
	actor->state = first->kind == DEED_SLEEP ? ACTOR_SLEEPING : ACTOR_RECEIVING;
	if (first->kind == DEED_SLEEP)
		agenda_set(&sim->timers, actor->slot, first->ns * PS_PER_NS);
	else
		sim->active--;
}

void deeds_start(struct simulation *sim)
{
	const struct workload *workload = workload_of(sim);
	struct actor **leaders = g_new0(struct actor *, workload->processes->len);

	sim->stand_ins = g_new0(struct stand_in, workload->threads->len);
	sim->traced_images = g_new0(struct traced_image, workload->images->len);
	for (uint32_t i = 0; i < workload->threads->len; i++)
		if (((const struct traced_thread *)workload->threads->pdata[i])->deeds->len)
			start_thread(sim, i, leaders);
	g_free(leaders);
}
