/* What the CPUs do besides running tasks: idle, hotplug, kernel entries, guests and the JIT. */
#include "sim/trace/infer/state.h"

static bool has_seen(const struct infer *infer, enum event_kind kind)
{
	return infer->queue->seen[kind] > 0;
}

/* With context tracking, nothing about entries and returns needs to be guessed. */
static bool guesses_entries(const struct infer *infer)
{
	return !has_seen(infer, EVENT_USER_ENTER) && !has_seen(infer, EVENT_USER_EXIT);
}

/* Returns the rows that issue a barrier. */
static rowset return_to_user(struct infer *infer, struct thread *thread)
{
	thread->whereabouts = IN_USER_MODE;
	return thread->task.mm ? emit(infer, (struct step){ .kind = STEP_USER_RETURN }).barriers
			       : 0;
}

/* No event marks the return from an interrupt, so it is taken when the next entry shows it. */
static void enter_kernel(struct infer *infer, struct thread *thread, enum whereabouts whereabouts)
{
	if (thread->whereabouts != IN_USER_MODE)
		return_to_user(infer, thread);
	if (thread->task.mm)
		emit(infer, (struct step){ .kind = STEP_KERNEL_ENTRY });
	thread->whereabouts = whereabouts;
}

static void guess_entry(struct infer *infer, struct thread *thread, enum event_kind kind)
{
	if (kind == EVENT_SYSCALL_ENTER)
		enter_kernel(infer, thread, IN_SYSCALL);
	else if (kind == EVENT_INTERRUPT && thread->whereabouts != IN_SYSCALL)
		enter_kernel(infer, thread, IN_INTERRUPT);
	else if (kind != EVENT_INTERRUPT && thread->whereabouts != IN_USER_MODE)
		return_to_user(infer, thread);
}

/*
 * A thread may have loaded its vCPU, and be switched out before the entry that would show it. Doing
 * so again is free, until it moves or a guest runs there.
 */
void hardware_before_switch(struct infer *infer, struct thread *prev)
{
	const struct engine *engine = infer->engine;
	const struct vcpu *vcpu = &prev->task.vcpu;
	const uint64_t spell = infer->cpus[infer->cpu].guest_entries * MAX_CPUS + infer->cpu + 1;
	bool is_loaded = vcpu->id && vcpu->cpu == infer->cpu;

	for_each_row(row, engine->kernel_rows)
		is_loaded &= engine->cpus[infer->cpu].hosts[row].vcpu == vcpu->id;
	prev->unseen_vcpu_loads += !vcpu->in_run && !is_loaded && prev->last_spell != spell;
	prev->last_spell = spell;
}

/* If the task stays in the kernel after all, VMSCAPE's barrier may wait for another guest's. */
void hardware_after_switch(struct infer *infer, struct thread *next)
{
	if (next->whereabouts != IN_SYSCALL && guesses_entries(infer))
		by_set_add(&infer->evidence->fewer, return_to_user(infer, next), 1);
}

static void enter_guest(struct infer *infer, struct thread *thread, uint64_t spec_ctrl)
{
	thread->whereabouts = IN_SYSCALL;
	/* Making a vCPU and destroying it load it too. */
	infer->evidence->unseen_vcpu_loads +=
		thread->unseen_vcpu_loads + (thread->task.vcpu.id ? 0 : 2);
	thread->unseen_vcpu_loads = 0;
	infer->cpus[infer->cpu].guest_entries++;
	if (!thread->task.vcpu.in_run)
		emit(infer, (struct step){ .kind = STEP_KVM_RUN });
	emit(infer, (struct step){ .kind = STEP_VM_ENTRY, .value = spec_ctrl });
}

/* An image that cannot be told from others takes the least room, in the first pack, for good. */
static void allocate_image(struct infer *infer, const struct event *event)
{
	struct jit_image image = {
		event->value, event->value ? event->size : 0, event->classic, { 0 }
	};

	infer->evidence->classic_programs += image.classic;
	emit(infer, (struct step){ .kind = STEP_JIT_ALLOC, .image = &image });
	if (image.id)
		g_hash_table_add(infer->images, g_memdup2(&image, sizeof(image)));
}

static void free_image(struct infer *infer, uint64_t id)
{
	emit(infer, (struct step){ .kind = STEP_JIT_FREE,
				   .image = g_hash_table_lookup(infer->images, &id) });
	g_hash_table_remove(infer->images, &id);
}

/* The event is on the CPU that gives the order. */
static void hotplug(struct infer *infer, const struct event *event)
{
	const bool online = event->kind == EVENT_CPU_ONLINE;

	if (event->value >= MAX_CPUS)
		return;
	infer->cpu = (uint32_t)event->value;
	engine_reserve_cpus(infer->engine, infer->cpu + 1);
	if (online)
		infer_restart_cpu(infer);
	else
		emit(infer, (struct step){ .kind = STEP_CPU_OFFLINE });
}

/* State 0 is polling. */
static void idle(struct infer *infer, uint64_t state)
{
	if (state == IDLE_STATE_EXIT)
		emit(infer, (struct step){ .kind = STEP_IDLE_EXIT });
	else if (state > 0)
		emit(infer, (struct step){ .kind = STEP_IDLE_ENTER, .value = state - 1 });
}

void hardware_event(struct infer *infer, struct thread *thread, const struct event *event)
{
	infer->follows_returns |=
		event->kind <= EVENT_KVM_RETURN || event->kind >= EVENT_SYSCALL_ENTER;
	switch (event->kind) {
	case EVENT_VM_ENTRY:
		enter_guest(infer, thread, event->value);
		break;
	case EVENT_VM_EXIT:
		emit(infer, (struct step){ .kind = STEP_VM_EXIT });
		break;
	case EVENT_NESTED_EXIT:
		by_set_add(&infer->evidence->fewer,
			   emit(infer, (struct step){ .kind = STEP_NESTED_EXIT }).barriers, 1);
		break;
	case EVENT_JIT_ALLOC:
		allocate_image(infer, event);
		break;
	case EVENT_JIT_FREE:
		free_image(infer, event->value);
		break;
	case EVENT_CPU_ONLINE:
	case EVENT_CPU_OFFLINE:
		hotplug(infer, event);
		break;
	case EVENT_IDLE:
		idle(infer, event->value);
		break;
	case EVENT_END:
		break;
	case EVENT_USER_EXIT:
		emit(infer, (struct step){ .kind = STEP_KERNEL_ENTRY });
		break;
	case EVENT_USER_ENTER:
		emit(infer, (struct step){ .kind = STEP_USER_RETURN });
		break;
	default:
		if (guesses_entries(infer))
			guess_entry(infer, thread, event->kind);
	}
}
