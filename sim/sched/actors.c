/* Tasks come and go, block and wake. */
#include "sim/sched/state.h"

struct mailbox *cast_mailbox(const struct cast *cast, uint32_t copy)
{
	return &cast->mailboxes[copy % cast->mailbox_count];
}

static struct actor *allocate(struct simulation *sim)
{
	GPtrArray *spare = sim->spare_actors;
	struct actor *actor;

	if (spare->len) {
		actor = g_ptr_array_steal_index(spare, spare->len - 1);
		*actor = (struct actor){ .slot = actor->slot };
		return actor;
	}
	actor = g_aligned_alloc0(1, sizeof(*actor), CACHE_LINE);
	actor->slot = sim->actors->len;
	g_ptr_array_add(sim->actors, actor);
	agenda_reserve(&sim->timers, sim->actors->len);
	return actor;
}

/* Its random numbers do not depend on the schedule, so every policy sees the same workload. */
struct actor *actor_new(struct simulation *sim, struct cast *cast, uint32_t copy, uint32_t priority)
{
	const struct part *part = cast->part;
	struct actor *actor = allocate(sim);

	actor->cast = cast;
	actor->copy = copy;
	actor->mailbox = cast_mailbox(cast, copy);
	actor->action = &g_array_index(part->actions, struct action, 0);
	actor->priority = (uint8_t)priority;
	crowd_join(sim, actor, cast->affinity);
	actor->woken_at = actor->release = NEVER;
	actor->random = ((uint64_t)sim->request->seed << 32 | (uint64_t)(cast - sim->casts)) *
				0xd1342543de82ef95 +
			cast->result->tasks++;
	actor->warmup_random = ~actor->random;
	actor->pinned = part->one_each || sim->cpu_count == 1;
	if (part->one_each)
		actor->cpu = part->cpus
				     ? g_array_index(part->cpus, uint32_t, copy % part->cpus->len)
				     : copy % sim->cpu_count;
	actor->task = (struct task){
		.tid = ++sim->last_tid, .cpu = NO_CPU, .flags = actor->flags, .name = part->name
	};
	sim->active++;
	return actor;
}

void actor_join_process(struct simulation *sim, struct actor *actor, const struct actor *member)
{
	if (member) {
		process_add_thread(member->task.process, &actor->task);
		actor->task.mm = member->task.mm;
		return;
	}

	struct household *household = g_new0(struct household, 1);
	struct process *process = &household->process;

	process->pid = actor->task.tid;
	process->name = actor->task.name;
	process_add_thread(process, &actor->task);
	actor->task.mm = is_kernel_thread(actor) ? IBPB_MM_NONE : ++sim->last_mm;
}

static void announce(const struct simulation *sim, const struct actor *actor, uint32_t cpu,
		     bool by_timer)
{
	sim->request->on_wakeup(sim->request->observer_data,
				&(struct wakeup){ sim->now / PS_PER_NS, cpu,
						  sim->engine->cpus[cpu].current, by_timer,
						  &actor->task, actor->priority });
}

void actor_make_runnable(struct simulation *sim, struct actor *actor, bool is_new, bool by_timer)
{
	struct processor *cpu = place_task(sim, actor, is_new);

	/* A fork has an event of its own, and a task that is there at the start wakes by itself. */
	if (G_UNLIKELY(sim->request->on_wakeup) && !(is_new && sim->advancing))
		announce(sim, actor, sim->advancing ? sim->advancing->index : cpu->index,
			 !sim->advancing);

	actor->state = ACTOR_RUNNABLE;
	if (is_new)
		actor->flushes_seen = cpu->flushes;
	else
		actor->woken_at = sim->now;
	cpu_settle(sim, cpu);
	if (by_timer)
		cpu_interrupt(sim, cpu);
	sched_enqueue(sim, cpu, actor, !is_new);
	if (cpu != sim->advancing)
		cpu_plan(sim, cpu);
}

/* A thread whose part names no domain is in that of its process. */
static void join_domain(struct simulation *sim, const struct processor *cpu,
			const struct actor *actor)
{
	const ibpb_domain domain = actor->cast->part->domain;

	if (!domain)
		return;
	sim->acting_cpu = cpu->index;
	engine_join_domain(sim->engine,
			   (struct step){ .cpu = cpu->index, .time_ns = sim->now / PS_PER_NS },
			   actor->task.process, domain);
}

static void begin_life(struct simulation *sim, struct actor *actor)
{
	const struct part *part = actor->cast->part;
	const picoseconds start = draw_time(sim, &actor->random, &part->start);

	actor->cast->began = MIN(actor->cast->began, start);

	cpu_step(sim, sim->cpus,
		 &(struct step){ .kind = STEP_PRESET,
				 .task = &actor->task,
				 .preset = preset_for_role(part->role) });
	if (part->loop_start == 0)
		actor->release = start;
	if (!start) {
		actor_make_runnable(sim, actor, true, false);
		return;
	}
	actor->state = ACTOR_SLEEPING;
	if (!actor->pinned)
		actor->cpu = actor->slot % sim->cpu_count;
	agenda_set(&sim->timers, actor->slot, start);
}

void actors_start(struct simulation *sim)
{
	for (uint32_t i = 0; i < sim->scenario->parts->len; i++) {
		struct cast *cast = &sim->casts[i];

		cast->first_slot = sim->actors->len;
		for (uint32_t copy = 0; copy < cast->part->count; copy++) {
			struct actor *actor = actor_new(sim, cast, copy, cast->part->priority);

			if (cast->part->process == i)
				actor_join_process(sim, actor, NULL);
		}
	}
	for (guint slot = 0; slot < sim->actors->len; slot++) {
		struct actor *actor = sim->actors->pdata[slot];
		const struct cast *leaders = &sim->casts[actor->cast->part->process];

		if (leaders != actor->cast)
			actor_join_process(sim, actor,
					   sim->actors->pdata[leaders->first_slot +
							      actor->copy % leaders->part->count]);
		begin_life(sim, actor);
	}
	for (guint slot = 0; slot < sim->actors->len; slot++)
		join_domain(sim, sim->cpus, sim->actors->pdata[slot]);
}

/* A child takes its parent's copy number, and so its place in `cpus = each` and in messages. */
void actor_spawn(struct simulation *sim, struct processor *cpu, struct cast *cast, bool as_thread)
{
	struct actor *parent = cpu->current;
	struct actor *child = actor_new(sim, cast, parent->copy, cast->part->priority);

	if (!cast->part->one_each)
		child->cpu = cpu->index;
	if (!cast->part->one_each && !cast->part->cpus) {
		crowd_join(sim, child, parent->crowd->affinity);
		child->pinned = parent->pinned;
	}
	actor_join_process(sim, child, as_thread ? parent : NULL);
	cast->began = MIN(cast->began, sim->now);
	child->parent = parent;
	parent->children++;
	cpu_step(sim, cpu, &(struct step){ .kind = STEP_FORK, .task = &child->task });
	join_domain(sim, cpu, child);
	actor_make_runnable(sim, child, true, false);
}

/* The switch follows at the same instant, so nobody can wake a task that is still running. */
void actor_block(struct simulation *sim, struct processor *cpu, enum actor_state state)
{
	cpu->current->state = (uint8_t)state;
	cpu->current->cast->last_blocked = sim->now;
	sim->active -= state != ACTOR_SLEEPING;
	sched_reschedule(sim, cpu);
}

void actor_wake(struct simulation *sim, struct actor *actor, bool by_timer)
{
	sim->active += actor->state != ACTOR_SLEEPING;
	if (G_UNLIKELY(sim->stand_ins))
		deeds_wake(sim, actor, by_timer);
	else
		actor_make_runnable(sim, actor, false, by_timer);
}

static void recycle_if_unused(struct simulation *sim, struct actor *actor)
{
	if (actor->state == ACTOR_DEAD && !actor->children)
		g_ptr_array_add(sim->spare_actors, actor);
}

void actor_exit(struct simulation *sim, struct processor *cpu)
{
	struct actor *actor = cpu->current;
	struct actor *parent = actor->parent;

	actor->cast->has_exit = true;
	cpu_step(sim, cpu, &(struct step){ .kind = STEP_EXIT });
	if (parent && --parent->children == 0 && parent->state == ACTOR_WAITING)
		actor_wake(sim, parent, false);
	else if (parent)
		recycle_if_unused(sim, parent);
	actor_block(sim, cpu, ACTOR_DEAD);
}

static void leave_process(struct actor *actor)
{
	struct process *process = g_steal_pointer(&actor->task.process);

	if (!process)
		return;
	process_remove_thread(&actor->task);
	if (!process->threads)
		g_free(process);
}

void actor_reap(struct simulation *sim, struct actor *actor)
{
	leave_process(actor);
	recycle_if_unused(sim, actor);
}

void actors_clear(struct simulation *sim)
{
	for (guint slot = 0; slot < sim->actors->len; slot++) {
		struct actor *actor = sim->actors->pdata[slot];

		leave_process(actor);
		g_slist_free_full(actor->images, g_free);
		g_aligned_free(actor);
	}
	g_ptr_array_unref(sim->actors);
	g_ptr_array_unref(sim->spare_actors);
}
