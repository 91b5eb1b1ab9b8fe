/* Turns what the kernel does into lost time. */
#include "sim/sched/state.h"

static double middle(const struct cost *cost)
{
	return (cost->each.low + cost->each.high) / 2;
}

static bool runs_guests(const struct scenario *scenario)
{
	for (guint i = 0; i < scenario->parts->len; i++)
		if (part_has_verb(scenario_part(scenario, i), VERB_GUEST))
			return true;
	return false;
}

static void choose_slowdowns(struct cast *cast, const struct tariff *tariff)
{
	const double own[COST_KINDS] = { [COST_OWN_STIBP] = cast->part->stibp_slowdown,
					 [COST_OWN_SSBD] = cast->part->ssbd_slowdown };

	for (uint32_t kind = TIMED_COSTS; kind < COST_KINDS; kind++)
		cast->slowdowns[kind - TIMED_COSTS] =
			own[kind] > 0 ? own[kind] : tariff->slowdowns[kind - TIMED_COSTS];
}

static struct tariff tariff_of(const struct profile *profile)
{
	struct tariff tariff = { 0 };

	for (uint32_t kind = 0; profile && kind < TIMED_COSTS; kind++)
		tariff.prices[kind] = (picoseconds)MIN(
			middle(&profile->costs[kind]) * PS_PER_NS + 0.5, (double)LONGEST_TIME);
	for (uint32_t kind = TIMED_COSTS; profile && kind < COST_KINDS; kind++)
		tariff.slowdowns[kind - TIMED_COSTS] = middle(&profile->costs[kind]);
	return tariff;
}

void costs_init(struct simulation *sim)
{
	const struct profile *profile = sim->request->profile;
	const struct profile *traced = sim->request->traced_profile;
	const struct workload *workload = sim->scenario->workload;

	sim->tariff = tariff_of(profile);
	sim->traced_tariff = tariff_of(traced);
	/* Such a warm-up is unpriced for a traced thread, which has no count of its sites. */
	if (traced && traced->branch_sites)
		sim->traced_tariff.prices[COST_WARMUP] = 0;
	for (uint32_t kind = 0; profile && kind < TIMED_COSTS; kind++)
		sim->priced[kind] = profile->costs[kind].given;
	sim->priced[COST_WARMUP] |= profile && profile->costs[COST_IBPB].includes_warmup;
	for (uint32_t i = 0; i < sim->result->part_count; i++)
		choose_slowdowns(&sim->casts[i], &sim->tariff);
	sim->steps_at_entry =
		workload ? workload->has_modes
			 : sim->request->observer || sim->kernel->entry_barrier ||
				   sim->kernel->config.kernel_mode == IBPB_KERNEL_IBRS ||
				   runs_guests(sim->scenario);
}

static void book(struct simulation *sim, struct processor *cpu, enum cost_kind kind,
		 picoseconds time)
{
	sim->result->lost[kind] += time;
	if (cpu->current)
		cpu->current->cast->result->lost += time;
	else
		sim->lost_in_idle += time;
}

/* What would be paid after the end of the run is not lost in it. */
static void pay(struct simulation *sim, struct processor *cpu, enum cost_kind kind,
		picoseconds time)
{
	book(sim, cpu, kind, MIN(time, sim->end - MIN(cpu->ready_at, sim->end)));
	cpu_stall(sim, cpu, time);
}

static void charge(struct simulation *sim, struct processor *cpu, enum cost_kind kind,
		   uint32_t count)
{
	if (!count)
		return;
	if (cpu->index != sim->acting_cpu && !cpu->disturbed) {
		cpu_settle(sim, cpu);
		cpu->disturbed = true;
		g_ptr_array_add(sim->disturbed, cpu);
	}
	if (sim->priced[kind])
		pay(sim, cpu, kind, count * sim->tariff.prices[kind]);
	else
		sim->result->unpriced[kind] += count;
}

static picoseconds warmup_of(struct simulation *sim, struct actor *actor)
{
	const struct part *part = actor->cast->part;
	const uint32_t priced_sites =
		sim->request->profile ? sim->request->profile->branch_sites : 0;

	if (part->has_warmup)
		return draw_time(sim, &actor->warmup_random, &part->warmup);
	sim->result->unpriced[COST_WARMUP] +=
		!sim->priced[COST_WARMUP] || (priced_sites && !part->has_branch_sites);
	if (!priced_sites)
		return sim->tariff.prices[COST_WARMUP];
	return (picoseconds)MIN((double)sim->tariff.prices[COST_WARMUP] * part->branch_sites /
					priced_sites,
				(double)LONGEST_TIME);
}

/*
 * Every task that runs after a flush pays, and once however many flushes came between. It is the
 * task's own code that runs slowly, so this is work, and can be preempted.
 */
void costs_warm_up(struct simulation *sim, struct processor *cpu)
{
	struct actor *actor = cpu->current;
	const picoseconds time = warmup_of(sim, actor);

	actor->flushes_seen = cpu->flushes;
	if (!time)
		return;
	actor->left += time - actor->warmup_left;
	actor->warmup_left = time;
	actor->work_mode = (uint8_t)cpu->mode;
}

void costs_warmed_for(struct simulation *sim, struct processor *cpu, picoseconds work)
{
	const picoseconds time = MIN(work, cpu->current->warmup_left);

	cpu->current->warmup_left -= time;
	book(sim, cpu, COST_WARMUP, time);
}

/* The flush is synchronous: the sender waits for the slowest CPU, which may have been asleep. */
void costs_wait_for_ipis(struct simulation *sim, struct processor *cpu)
{
	const picoseconds done = cpu_interrupt_disturbed(sim);

	if (done > cpu->ready_at)
		pay(sim, cpu, COST_IPI, done - cpu->ready_at);
}

G_STATIC_ASSERT(OWN_SSBD == 1 << (COST_OWN_SSBD - TIMED_COSTS));

/* What a factor adds to the time of some work, as a share of that. */
static double excess(const double *slowdowns, uint32_t restrictions, enum cost_kind kind)
{
	const uint32_t factor = kind - TIMED_COSTS;

	return restrictions >> factor & 1 ? MAX(slowdowns[factor], 1) - 1 : 0;
}

/* IBRS and STIBP restrict the same predictor, from either thread, so only the worst counts. */
static enum cost_kind worst_on_branches(const double *slowdowns, uint32_t restrictions)
{
	enum cost_kind worst = COST_SIBLING_IBRS;

	for (uint32_t kind = COST_SIBLING_STIBP; kind <= COST_OWN_STIBP; kind++)
		if (excess(slowdowns, restrictions, kind) > excess(slowdowns, restrictions, worst))
			worst = kind;
	return worst;
}

double costs_slowdown(const double slowdowns[FACTORS], uint32_t restrictions)
{
	return 1 + excess(slowdowns, restrictions, worst_on_branches(slowdowns, restrictions)) +
	       excess(slowdowns, restrictions, COST_OWN_SSBD);
}

picoseconds costs_slow_down(struct simulation *sim, struct processor *cpu, picoseconds elapsed)
{
	const double *slowdowns = cpu->current->cast->slowdowns;
	const uint32_t slowed_by = cpu->slowed_by;
	const picoseconds done =
		MIN((picoseconds)((double)elapsed / costs_slowdown(slowdowns, slowed_by) + 0.5),
		    elapsed);
	const enum cost_kind worst = worst_on_branches(slowdowns, slowed_by);
	const picoseconds to_ssbd =
		excess(slowdowns, slowed_by, worst) > 0
			? MIN((picoseconds)((double)done *
					    excess(slowdowns, slowed_by, COST_OWN_SSBD)),
			      elapsed - done)
			: elapsed - done;
	/* A sibling's IBRS hides its STIBP. */
	const uint32_t shown =
		slowed_by & SIBLING_IBRS ? slowed_by & ~(uint32_t)SIBLING_STIBP : slowed_by;

	book(sim, cpu, worst, elapsed - done - to_ssbd);
	book(sim, cpu, COST_OWN_SSBD, to_ssbd);
	for (uint32_t factor = 0; factor < FACTORS; factor++)
		if (shown >> factor & 1 && slowdowns[factor] == 0)
			sim->result->unpriced[TIMED_COSTS + factor] += elapsed;
	return done;
}

static void restrict_siblings(struct simulation *sim, struct processor *cpu)
{
	const uint32_t restricts = engine_restrictions_on_siblings(sim->engine, cpu->index, 0);

	if (restricts == cpu->restricts)
		return;
	cpu->restricts = (uint8_t)restricts;
	for_each_sibling(index, sim->engine, cpu->index) {
		struct processor *sibling = &sim->cpus[index];

		cpu_settle(sim, sibling);
		sibling->slowed_by &= OWN_STIBP | OWN_SSBD;
		for_each_sibling(other, sim->engine, index)
			sibling->slowed_by |= sim->cpus[other].restricts;
		cpu_plan(sim, sibling);
	}
}

/* TSYNC can change the flags of a task that is at work on another CPU. */
static void restrict_task(struct simulation *sim, struct processor *cpu)
{
	const uint32_t slowed_by = (cpu->slowed_by & (SIBLING_IBRS | SIBLING_STIBP)) |
				   engine_own_restrictions(sim->engine, cpu->index, 0);
	const bool is_at_work = cpu->work_ends != NEVER && slowed_by != cpu->slowed_by;

	if (G_UNLIKELY(is_at_work))
		cpu_settle(sim, cpu);
	cpu->slowed_by = (uint8_t)slowed_by;
	if (G_UNLIKELY(is_at_work))
		cpu_plan(sim, cpu);
}

void costs_observe(void *data, const struct engine *engine, const struct step *step,
		   const struct outcome *outcome)
{
	struct simulation *sim = data;
	struct processor *cpu = &sim->cpus[step->cpu];
	const struct timed_actions actions = timed_actions_of(engine, outcome);
	const uint32_t barriers = actions.counts[COST_IBPB];

	if (G_UNLIKELY(sim->request->with_series))
		series_observe(sim->result->series, &sim->tally, step->time_ns);
	tally_observe(&sim->tally, engine, step, outcome);
	if (sim->request->observer)
		sim->request->observer(sim->request->observer_data, engine, step, outcome);
	cpu->flushes += barriers;
	if (cpu->current)
		cpu->current->cast->result->barriers += barriers;
	charge(sim, cpu, COST_IBPB, barriers);
	charge(sim, cpu, COST_SPEC_CTRL_WRITE, actions.counts[COST_SPEC_CTRL_WRITE]);
	charge(sim, cpu, COST_RSB_FILL, actions.counts[COST_RSB_FILL]);
	charge(sim, cpu, COST_RSB_CALL, actions.counts[COST_RSB_CALL]);
	charge(sim, cpu, COST_IPI, actions.counts[COST_IPI]);
	restrict_task(sim, cpu);
	if (sim->scenario->threads > 1)
		restrict_siblings(sim, cpu);
}
