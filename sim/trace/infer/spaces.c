/*
 * Who has which address space. No event names an mm, and the exec and exit events fire long
 * after the mm has changed. tlb_flush marks every load of one, so where it is recorded each
 * change is put at its true moment.
 */
#include "sim/trace/infer/kernel_threads.h"
#include "sim/trace/infer/state.h"

static void adopt(struct infer *infer, struct thread *thread, ibpb_mm mm)
{
	emit(infer, (struct step){ .kind = STEP_ADOPT_MM, .task = &thread->task, .mm = mm });
}

static void lose_mm(struct infer *infer, struct thread *thread)
{
	if (!thread->task.mm)
		return;
	thread->former_mm = thread->task.mm;
	emit(infer, (struct step){ .kind = STEP_EXIT, .task = &thread->task });
}

static void swap_mm(struct infer *infer, struct thread *thread)
{
	if (thread->task.mm && !thread->borrows_mm && !infer->setup.machine->simulated)
		infer->cpus[infer->cpu].heir = NO_HEIR_YET;
	group_of(thread)->mm = new_mm(infer);
	thread->kernel = thread->borrows_mm = false;
	thread->mm_is_new = true;
	thread->exec_under_way = true;
	thread->suspicion.fewer = 0;
	emit(infer, (struct step){ .kind = STEP_EXEC, .mm = group_of(thread)->mm });
}

/* The switch loaded an mm for a task that was thought to have none. */
static void find_mm(struct infer *infer, struct thread *thread)
{
	const struct group *owner = g_hash_table_lookup(
		infer->groups, GINT_TO_POINTER(vhost_owner(&thread->task.name)));
	const ibpb_mm known = owner ? owner->mm : thread->former_mm;

	/* Some kernels fire the exit event before the mm is given up. */
	if (!thread->exit_seen)
		doubt(infer, DOUBT_UNEXPLAINED_MM);
	adopt(infer, thread, known ? known : new_mm(infer));
}

/* The switch loaded nothing for a task whose mm was not thought to be loaded. */
static void explain_missing_load(struct infer *infer, struct thread *thread, ibpb_mm loaded)
{
	/* A known task is exiting. A guessed one more often shares the mm, or never had one. */
	if (thread->described || thread->mm_is_new || loaded == IBPB_MM_NONE ||
	    loaded == MM_UNKNOWN)
		lose_mm(infer, thread);
	else
		adopt(infer, thread, loaded);
}

/*
 * A CPU's token from before the trace is taken to name its first user task, unless that task's
 * mm is younger than the trace or had to be loaded. Then it names some unflagged other.
 */
static void settle_token(struct infer *infer, struct thread *next, enum load_evidence load)
{
	infer->cpus[infer->cpu].token_known = true;
	infer->evidence->first_decisions += !infer->setup.machine->simulated;
	if (load == LOAD_SEEN || next->mm_is_new)
		return;
	emit(infer, (struct step){ .kind = STEP_ASSUME_MM, .task = &next->task });
	infer->cpus[infer->cpu].token_intent = next->task.intent;
	if (load == LOAD_UNSETTLED)
		by_set_add(&infer->evidence->more, infer->cpus[infer->cpu].token.either, 1);
}

void spaces_before_switch(struct infer *infer, struct thread *next, enum load_evidence load)
{
	const struct cpu *cpu = &infer->engine->cpus[infer->cpu];
	const bool loads_recorded = infer->queue->seen[EVENT_MM_LOAD] > 0;

	if (!loads_recorded)
		load = LOAD_UNSETTLED;
	if (load == LOAD_SEEN && !next->task.mm && next != infer->idle)
		find_mm(infer, next);
	if (!infer->cpus[infer->cpu].token_known && next->task.mm)
		settle_token(infer, next, load);
	/* A load of the mm that is loaded already is only a lazy CPU catching up. */
	if (!loads_recorded || load == LOAD_SEEN || !next->task.mm ||
	    next->task.mm == cpu->loaded_mm)
		return;
	if (load == LOAD_ABSENT)
		explain_missing_load(infer, next, cpu->loaded_mm);
	else if (!infer->queue->at_end)
		doubt(infer, DOUBT_UNEXPLAINED_MM);
}

/* A load outside a switch: code patching, an exec, or a lazy CPU that drops its mm. */
void spaces_load(struct infer *infer, struct thread *thread, const struct event *event,
		 const struct foresight *foresight)
{
	if (foresight->paired && thread->task.mm) {
		slack_of_decision(infer, infer->cpu, thread,
				  emit(infer, (struct step){ .kind = STEP_CODE_PATCH }));
		/* A filter is compiled before it is installed. */
		thread->switches_in_call = 0;
		return;
	}
	/* Its exit would have shown by now, so it only takes up an ASID that all CPUs share. */
	if (event->in_interrupt && infer->setup.early_exit_event && thread->task.mm &&
	    !thread->exit_seen)
		return;
	if (!event->in_interrupt && !foresight->paired && thread != infer->idle) {
		const enum fate fate = queue_fate(infer->queue);
		const bool may_exec = thread->task.mm && fate != FATE_EXITS;

		if (may_exec &&
		    (fate == FATE_CARRIES_ON || (fate == FATE_UNKNOWN && !infer->queue->at_end)))
			doubt(infer, DOUBT_UNEXPLAINED_MM);
		if (may_exec || fate == FATE_EXECS) {
			swap_mm(infer, thread);
			return;
		}
	}
	/* Only a task without an mm runs lazily, so a user task that drops one is exiting. */
	lose_mm(infer, thread);
	emit(infer, (struct step){ .kind = STEP_MM_DROP });
}

/* Without tlb_flush, the rename inside an exec is the event nearest to the swap. */
void spaces_renamed(struct infer *infer, struct thread *thread)
{
	if (!thread->exec_under_way && thread != infer->idle &&
	    queue_fate(infer->queue) == FATE_EXECS)
		swap_mm(infer, thread);
	if (thread->exec_under_way)
		emit(infer, (struct step){ .kind = STEP_NEW_IMAGE });
}

void spaces_exec_done(struct infer *infer, struct thread *thread)
{
	if (!thread->exec_under_way && thread != infer->idle)
		swap_mm(infer, thread);
	emit(infer, (struct step){ .kind = STEP_NEW_IMAGE });
	thread->exec_under_way = false;
}

void spaces_exit(struct infer *infer, struct thread *thread)
{
	thread->exit_seen = true;
	lose_mm(infer, thread);
}

/* A task that seemed to exit and never did: its loads may just be missing from the trace. */
void spaces_outlived(struct infer *infer, const struct thread *thread)
{
	if (thread->former_mm && !thread->task.mm && !thread->exit_seen)
		doubt(infer, DOUBT_UNEXPLAINED_MM);
}
