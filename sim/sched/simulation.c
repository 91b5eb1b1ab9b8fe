/* Sets a simulation up, and takes its events in order of time. */
#include "sim/sched/state.h"

/* SplitMix64 (Steele, Lea and Flood, 2014). A GRand for each task would take 2.5 KB. */
static uint64_t next_random(uint64_t *state)
{
	uint64_t bits = *state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

picoseconds draw_time(const struct simulation *sim, uint64_t *random,
		      const struct duration *duration)
{
	picoseconds time = duration->low;

	if (random && duration->high != time)
		time += next_random(random) % (duration->high - time + 1);
	if (duration->in_cycles)
		time = (picoseconds)MIN((double)time / sim->request->ghz + 0.5,
					(double)LONGEST_TIME);
	return time;
}

static void set_up_casts(struct simulation *sim)
{
	sim->result->part_count = sim->scenario->parts->len;
	sim->result->parts = g_new0(struct part_result, sim->result->part_count);
	sim->casts = g_new0(struct cast, sim->result->part_count);
	for (uint32_t i = 0; i < sim->result->part_count; i++) {
		const struct part *part = scenario_part(sim->scenario, i);
		struct cast *cast = &sim->casts[i];

		*cast = (struct cast){ part, &sim->result->parts[i], affinity_of(sim, part->cpus),
				       .mailbox_count = part->pool ? 1 : MAX(part->count, 1) };
		cast->mailboxes = g_new0(struct mailbox, cast->mailbox_count);
		cast->mailboxes[0].messages = part->messages;
		cast->began = NEVER;
		if (part_has_verb(part, VERB_REPLY))
			cast->senders = g_new0(GQueue, cast->mailbox_count);
		sim->has_real_time |= part->priority > 0;
	}
}

/* The machine has been up for long, so each CPU's token names some plain task of the past. */
static void set_up_cpus(struct simulation *sim)
{
	const uint32_t threads = sim->scenario->threads;

	sim->cpus = g_new0(struct processor, sim->cpu_count);
	agenda_reserve(&sim->events, sim->cpu_count);
	engine_reserve_cpus(sim->engine, sim->cpu_count);
	for (uint32_t i = 0; i < sim->cpu_count; i++) {
		/* nosmt brings the siblings up, and parks them. */
		const bool parked = i % threads && !sim->kernel->config.smt_active;

		sim->cpus[i] = (struct processor){ .index = i,
						   .work_ends = NEVER,
						   .slice_ends = NEVER,
						   .min_vruntime = sim->slice,
						   .crowds = g_ptr_array_new(),
						   .going_offline = parked,
						   .idle_state = NOT_IDLE,
						   .next_to_compare = i,
						   .last_idle_stay = NEVER };

		cpu_set_put(sim->online, i, !parked);
		if (i % threads)
			engine_join_core(sim->engine, i, i - i % threads);
	}
	for (struct processor *cpu = sim->cpus; cpu < sim->cpus + sim->cpu_count; cpu++) {
		cpu_step(sim, cpu, &(struct step){ .kind = STEP_RESUME });
		place_mark_idle(sim, cpu, !cpu->going_offline);
		if (cpu->going_offline)
			rest_begin(sim, cpu);
		cpu_plan(sim, cpu);
	}
}

static void set_up(struct simulation *sim)
{
	const struct simulation_request *request = sim->request;
	const struct scenario *scenario = sim->scenario;
	cpu_set *const sets[] = { &sim->all, &sim->online, &sim->idle, &sim->idle_cores };

	sim->end = draw_time(sim, NULL, &scenario->duration);
	sim->slice = MAX(draw_time(sim, NULL, &scenario->slice), 1);
	sim->switch_time = draw_time(sim, NULL, &scenario->switch_time);
	sim->syscall_time = draw_time(sim, NULL, &scenario->syscall_time);
	sim->vm_exit_time = draw_time(sim, NULL, &scenario->vm_exit_time);
	sim->engine =
		engine_new(&(struct engine_setup){ .kernels = { sim->kernel },
						   .rows = 1U + request->with_floor,
						   .threat = request->threat,
						   .seccomp_opts_in = request->seccomp_opts_in,
						   .observer = costs_observe,
						   .observer_data = sim });
	sim->disturbed = g_ptr_array_new();
	sim->actors = g_ptr_array_new();
	sim->spare_actors = g_ptr_array_new();
	sim->freed_images = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
		*sets[i] = cpu_set_new(sim->cpu_count);
	for (uint32_t i = 0; i < sim->cpu_count; i++)
		cpu_set_put(sim->all, i, true);
	for (uint32_t priority = 0; priority <= MAX_PRIORITY; priority++)
		sim->running_at[priority] = cpu_set_new(sim->cpu_count);
	sim->affinities = affinities_new();
	tally_init(&sim->tally);
	if (request->with_series)
		sim->result->series = series_new(1U + request->with_floor, 0);
	set_up_casts(sim);
	costs_init(sim);
	set_up_cpus(sim);
	if (scenario->workload)
		deeds_start(sim);
	else
		actors_start(sim);
}

static double share_done(const struct simulation *sim)
{
	const struct workload *workload = sim->scenario->workload;

	return MIN((double)sim->now /
			   (double)(workload ? workload->span_ns * PS_PER_NS + 1 : sim->end),
		   1);
}

/*
 * At equal times a CPU goes before a timer, so work that ends on the dot is not preempted. In a
 * trace, a wake-up comes before the switch that has the same time.
 */
static void take_events(struct simulation *sim)
{
	enum {
		EVENTS_FOR_A_REPORT = 1 << 16
	};

	for (uint32_t taken = 1; sim->active && !sim->error; taken++) {
		const struct appointment event = agenda_first(&sim->events);
		const struct appointment timer = agenda_first(&sim->timers);
		const picoseconds next = MIN(event.time, timer.time);

		if (event.time > sim->end && timer.time >= sim->end) {
			sim->now = sim->end;
			return;
		}
		if (G_UNLIKELY(taken % EVENTS_FOR_A_REPORT == 0))
			gauge_raise(sim->request->done, share_done(sim));
		sim->acts_at_once *= next == sim->now;
		sim->now = next;
		if (event.time + sim->follows_trace <= timer.time) {
			cpu_advance(sim, &sim->cpus[event.id]);
		} else {
			agenda_set(&sim->timers, (uint32_t)timer.id, NEVER);
			actor_wake(sim, sim->actors->pdata[timer.id], true);
		}
	}
}

/* Jobs that are unfinished at the end have missed their deadline if it has passed. */
static void count_overdue(struct simulation *sim, const struct actor *actor)
{
	const struct part *part = actor->cast->part;

	if (!part->period.low || actor->state == ACTOR_DEAD || actor->release == NEVER)
		return;

	const picoseconds due = actor->release + draw_time(sim, NULL, &part->deadline);
	uint64_t overdue =
		due <= sim->now ? (sim->now - due) / MAX(draw_time(sim, NULL, &part->period), 1) + 1
				: 0;

	if (part->repeat)
		overdue = MIN(overdue, part->repeat - actor->loops);
	actor->cast->result->deadlines += overdue;
	actor->cast->result->missed += overdue;
}

static void close_lives(struct simulation *sim)
{
	for (guint slot = 0; slot < sim->actors->len; slot++) {
		const struct actor *actor = sim->actors->pdata[slot];
		struct cast *cast = actor->cast;

		count_overdue(sim, actor);
		if (actor->woken_at != NEVER && actor->woken_at < sim->now)
			histogram_add(&cast->result->wakeups, sim->now - actor->woken_at);
		if (actor->state != ACTOR_DEAD && !cast->result->left_waiting)
			cast->last_blocked = sim->now;
	}
	for (struct cast *cast = sim->casts; cast < sim->casts + sim->result->part_count; cast++)
		cast->result->lifetime = cast->last_blocked - MIN(cast->began, cast->last_blocked);
}

static void sum_up(struct simulation *sim)
{
	struct simulation_result *result = sim->result;
	const struct counts *floor = &sim->tally.rows[1];

	for (struct processor *cpu = sim->cpus; cpu < sim->cpus + sim->cpu_count; cpu++) {
		cpu_settle(sim, cpu);
		cpu_step(sim, cpu, &(struct step){ .kind = STEP_TICK });
	}
	close_lives(sim);
	tally_settle(&sim->tally);
	result->counts = sim->tally.rows[0];
	result->elapsed = sim->now;
	result->busy_ns = sim->tally.busy_ns + sim->lost_in_idle / PS_PER_NS;
	result->has_roles = sim->tally.has_roles;
	if (result->series)
		series_finish(result->series, &sim->tally, sim->now / PS_PER_NS);
	if (!sim->request->with_floor)
		return;
	for (uint32_t bin = 0; result->series && bin < result->series->bins; bin++) {
		struct running_total *totals = result->series->totals[bin];

		totals[0] = (struct running_total){ totals[0].ibpb + totals[1].ibpb,
						    totals[1].exposed_entries };
	}
	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
		result->counts.ibpb[cause] += floor->ibpb[cause];
	result->counts.exposed_entries = floor->exposed_entries;
	result->counts.exposed_ns = floor->exposed_ns;
}

static void tear_down(struct simulation *sim)
{
	const cpu_set sets[] = { sim->all, sim->online, sim->idle, sim->idle_cores };

	actors_clear(sim);
	for (uint32_t i = 0; i < sim->result->part_count; i++) {
		for (uint32_t j = 0; sim->casts[i].senders && j < sim->casts[i].mailbox_count; j++)
			g_queue_clear(&sim->casts[i].senders[j]);
		g_free(sim->casts[i].senders);

		g_free(sim->casts[i].mailboxes);
	}
	for (uint32_t i = 0; i < sim->cpu_count; i++) {
		run_queue_clear(&sim->cpus[i].queue);
		g_clear_pointer(&sim->cpus[i].by_overdue, g_sequence_free);
		g_ptr_array_unref(sim->cpus[i].crowds);
	}
	for (uint32_t priority = 0; priority <= MAX_PRIORITY; priority++)
		g_free(sim->running_at[priority]);
	g_hash_table_unref(sim->affinities);
	for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
		g_free(sets[i]);
	g_free(sim->stand_ins);
	g_free(sim->traced_images);
	g_free(sim->casts);
	g_free(sim->cpus);
	g_ptr_array_unref(sim->disturbed);
	g_ptr_array_unref(sim->freed_images);
	agenda_clear(&sim->events);
	agenda_clear(&sim->timers);
	tally_clear(&sim->tally);
	engine_free(sim->engine);
}

/* A traced thread waits only for what came before in the trace, so there is no deadlock to find. */
static bool check_end(const struct simulation *sim, GError **error)
{
	if (!sim->scenario->workload)
		return deadlock_check(sim, error);
	return sim->now < sim->end ||
	       fail(error, "with these costs, %s would run for longer than the limit of %d s",
		    sim->scenario->id, (int)(LONGEST_TIME / PS_PER_S));
}

bool simulate(const struct simulation_request *request, struct simulation_result *result,
	      GError **error)
{
	struct simulation sim = { .request = request,
				  .scenario = request->scenario,
				  .kernel = &request->kernel,
				  .result = result,
				  .cpu_count = scenario_cpus(request->scenario),
				  .last_tid = FIRST_TID - 1,
				  .follows_trace = simulation_follows_trace(request) };

	*result = (struct simulation_result){ 0 };
	set_up(&sim);
	take_events(&sim);
	if (!sim.error && check_end(&sim, &sim.error))
		sum_up(&sim);
	tear_down(&sim);
	if (sim.error)
		g_propagate_error(error, sim.error);
	return !sim.error;
}

void simulation_result_clear(struct simulation_result *result)
{
	for (uint32_t i = 0; i < result->part_count; i++)
		histogram_clear(&result->parts[i].wakeups);
	g_free(result->parts);
	g_free(result->series);
}

picoseconds simulation_lost(const struct simulation_result *result)
{
	picoseconds lost = 0;

	for (uint32_t kind = 0; kind < COST_KINDS; kind++)
		lost += result->lost[kind];
	return lost;
}

uint64_t simulation_unpriced_actions(const struct simulation_result *result)
{
	uint64_t count = result->counts.extras[EXTRA_LATE_INTERRUPTS];

	for (uint32_t kind = 0; kind < TIMED_COSTS; kind++)
		count += kind == COST_WARMUP ? 0 : result->unpriced[kind];
	return count;
}
