/* What each of a script's actions does. */
#include "sim/sched/state.h"

enum {
	/* More actions than this at one instant are taken for a loop in which no time passes. */
	MOST_AT_ONCE = 1000000,
	MOST_AT_ONCE_FOR_A_TASK = 20,
	MAX_IMAGES = 1 << 22,
};

static void work(struct simulation *sim, struct actor *actor, const struct action *action,
		 enum mode mode)
{
	actor->left = draw_time(sim, &actor->random, &action->time);
	actor->work_mode = (uint8_t)(is_kernel_thread(actor) ? MODE_KERNEL : mode);
}

static void sleep_until(struct simulation *sim, struct processor *cpu, picoseconds time)
{
	if (time <= sim->now)
		return;
	agenda_set(&sim->timers, cpu->current->slot, time);
	actor_block(sim, cpu, ACTOR_SLEEPING);
}

/* A late job does not move the releases after it. */
static void end_loop(struct simulation *sim, struct actor *actor)
{
	const struct part *part = actor->cast->part;
	struct part_result *result = actor->cast->result;

	result->operations++;
	if (part->period.low) {
		result->deadlines++;
		result->missed += sim->now > actor->release + draw_time(sim, NULL, &part->deadline);
		actor->release += draw_time(sim, NULL, &part->period);
	}
	if (!part->repeat || ++actor->loops < part->repeat)
		actor->action = &g_array_index(part->actions, struct action, part->loop_start);
}

static void spawn(struct simulation *sim, struct processor *cpu, const struct action *action)
{
	if (sim->actors->len - sim->spare_actors->len >= MAX_TASKS)
		fail(&sim->error, "%s: more than %d tasks are alive", action->where, MAX_TASKS);
	else
		actor_spawn(sim, cpu, &sim->casts[action->target], action->verb == VERB_THREAD);
}

static void exec(struct simulation *sim, struct processor *cpu, const struct action *action)
{
	if (cpu->current->task.process->threads->next_thread) {
		fail(&sim->error,
		     "%s: an exec that would kill other threads is not simulated; 'wait' for them "
		     "first",
		     action->where);
		return;
	}
	cpu_step(sim, cpu, &(struct step){ .kind = STEP_EXEC, .mm = ++sim->last_mm });
	cpu_step(sim, cpu, &(struct step){ .kind = STEP_NEW_IMAGE });
}

static void install_filter(struct simulation *sim, struct processor *cpu, uint32_t flags)
{
	struct household *household = (struct household *)cpu->current->task.process;

	cpu_step(sim, cpu,
		 &(struct step){ .kind = STEP_SECCOMP,
				 .value = flags,
				 .others_filtered = household->all_filtered });
	household->all_filtered |= (flags & SECCOMP_TSYNC) != 0;
}

/* The JIT writes the image as any other kernel text, through a temporary mm. */
static void load_program(struct simulation *sim, struct processor *cpu, const struct action *action)
{
	if (sim->images == MAX_IMAGES) {
		fail(&sim->error, "%s: more than %d BPF programs are loaded; 'unload' them",
		     action->where, MAX_IMAGES);
		return;
	}

	struct jit_image *image = g_new(struct jit_image, 1);

	*image = (struct jit_image){ .id = ++sim->last_image,
				     .size = action->size,
				     .classic = action->verb == VERB_SECCOMP };
	sim->images++;
	cpu->current->images = g_slist_prepend(cpu->current->images, image);
	cpu_step(sim, cpu, &(struct step){ .kind = STEP_JIT_ALLOC, .image = image });
	costs_wait_for_ipis(sim, cpu);
	cpu_step(sim, cpu, &(struct step){ .kind = STEP_CODE_PATCH });
	cpu_step(sim, cpu, &(struct step){ .kind = STEP_CODE_PATCH });
	if (image->classic)
		install_filter(sim, cpu, action->value);
}

/* Linux frees them later, from a workqueue. */
static void unload_programs(struct simulation *sim, struct processor *cpu)
{
	GPtrArray *batch = sim->freed_images;

	for (GSList *link = cpu->current->images; link; link = link->next)
		g_ptr_array_add(batch, link->data);
	g_clear_slist(&cpu->current->images, NULL);
	if (batch->len < sim->scenario->jit_free_batch)
		return;
	for (guint i = 0; i < batch->len; i++)
		cpu_step(sim, cpu,
			 &(struct step){ .kind = STEP_JIT_FREE, .image = batch->pdata[i] });
	sim->images -= batch->len;
	g_ptr_array_set_size(batch, 0);
}

static void hotplug(struct simulation *sim, const struct action *action)
{
	if (action->verb == VERB_ONLINE && !sim->kernel->config.smt_active &&
	    action->target % sim->scenario->threads)
		fail(&sim->error, "%s: CPU %u cannot come online under nosmt", action->where,
		     action->target);
	else if (!rest_set_online(sim, &sim->cpus[action->target], action->verb == VERB_ONLINE))
		fail(&sim->error, "%s: CPU %u is the last one online", action->where,
		     action->target);
}

static void finish(struct simulation *sim, struct processor *cpu, const struct action *action)
{
	struct actor *actor = cpu->current;

	switch (action->verb) {
	case VERB_COMPUTE:
		work(sim, actor, action, MODE_USER);
		break;
	case VERB_GUEST:
		cpu_exit_guest(sim, cpu);
		break;
	case VERB_END_OF_LOOP:
		end_loop(sim, actor);
		break;
	case VERB_SYSCALL:
		work(sim, actor, action, MODE_KERNEL);
		break;
	case VERB_SLEEP:
		sleep_until(sim, cpu, sim->now + draw_time(sim, &actor->random, &action->time));
		break;
	case VERB_AWAIT_PERIOD:
		actor->release = actor->release == NEVER ? sim->now : actor->release;
		sleep_until(sim, cpu, actor->release);
		break;
	case VERB_YIELD:
		sched_yield_cpu(sim, cpu);
		break;
	case VERB_SEND:
	case VERB_REPLY:
		message_send(sim, actor, action);
		break;
	case VERB_RECEIVE:
		message_receive(sim, cpu);
		break;
	case VERB_FORK:
	case VERB_THREAD:
		spawn(sim, cpu, action);
		break;
	case VERB_WAIT:
		if (actor->children)
			actor_block(sim, cpu, ACTOR_WAITING);
		break;
	case VERB_EXEC:
		exec(sim, cpu, action);
		break;
	case VERB_EXIT:
		unload_programs(sim, cpu);
		actor_exit(sim, cpu);
		break;
	case VERB_PRCTL:
		cpu_step(sim, cpu,
			 &(struct step){ .kind = STEP_PRCTL_SET,
					 .which = action->which,
					 .value = action->value });
		break;
	case VERB_SECCOMP:
	case VERB_EBPF:
		load_program(sim, cpu, action);
		break;
	case VERB_UNLOAD:
		unload_programs(sim, cpu);
		break;
	default:
		hotplug(sim, action);
	}
}

/* One guest action after another stays inside KVM_RUN. */
static void begin_guest(struct simulation *sim, struct processor *cpu)
{
	struct actor *actor = cpu->current;

	if (!actor->task.vcpu.in_run) {
		if (!cpu_enter_syscall(sim, cpu))
			return;
		cpu_step(sim, cpu, &(struct step){ .kind = STEP_KVM_RUN });
	}
	actor->begun = true;
	work(sim, actor, actor->action, MODE_GUEST);
	cpu_enter_mode(sim, cpu, MODE_GUEST);
}

/* A system call takes effect once the way into the kernel has been paid for. */
void action_perform(struct simulation *sim, struct processor *cpu)
{
	struct actor *actor = cpu->current;
	const struct action *action = actor->action;

	if (action->verb == VERB_NEXT_DEED) {
		deed_perform(sim, cpu);
		return;
	}
	if (++sim->acts_at_once >
	    MOST_AT_ONCE + (uint64_t)MOST_AT_ONCE_FOR_A_TASK * sim->actors->len) {
		fail(&sim->error,
		     "%s: no time passes in the loop of '%s'; add a 'compute', or give [machine] a "
		     "time for 'switch' or 'syscall'",
		     action->where, actor->task.name.text);
		return;
	}
	if (!actor->begun && action->verb == VERB_GUEST) {
		begin_guest(sim, cpu);
		return;
	}
	if (!actor->begun && action->verb >= FIRST_SYSCALL) {
		if (!cpu_enter_syscall(sim, cpu))
			return;
		actor->begun = cpu->ready_at > sim->now;
		if (actor->begun)
			return;
	}
	actor->begun = false;
	actor->times_done = actor->times_done < action->repeats ? actor->times_done + 1 : 0;
	actor->action += !actor->times_done;
	finish(sim, cpu, action);
}
