/*
 * Who asks for what: pairs each prctl and seccomp call with its result, and finds the moment at
 * which it took effect. That matters if the caller is switched out in between, as a preemptible
 * kernel allows. `record` marks the moment. In any other trace it has to be guessed.
 */
#include <errno.h>

#include "sim/trace/infer/state.h"

enum {
	PRCTL_SET_SECCOMP = 22,
	PRCTL_SET_SPECULATION = 53,
	SECCOMP_OP_FILTER = 1, /* 0 is strict mode; higher ones only ask questions */
	SECCOMP_NEW_LISTENER = 1 << 3,
};

/* PR_SPEC_IBPB_MODE was posted as 2, which has since become the L1D flush. */
static uint64_t canonical_which(const struct machine *machine, uint64_t which)
{
	if (machine->ibpb_mode_prctl == NO_MODE_PRCTL)
		return which;
	if (which == machine->ibpb_mode_prctl)
		return IBPB_PR_IBPB_MODE;
	return which == IBPB_PR_IBPB_MODE ? UINT64_MAX : which;
}

static bool decode(const struct machine *machine, const struct event *event, struct step *step)
{
	const uint64_t *arguments = event->arguments;
	const uint32_t operation = (uint32_t)arguments[0];

	if (event->kind == EVENT_SECCOMP_ENTER) {
		*step = (struct step){ .kind = STEP_SECCOMP, .value = (uint32_t)arguments[1] };
		return operation <= SECCOMP_OP_FILTER;
	}
	if (operation == PRCTL_SET_SECCOMP) {
		*step = (struct step){ .kind = STEP_SECCOMP };
		return true;
	}
	*step = (struct step){
		.kind = STEP_PRCTL_SET,
		.which = canonical_which(machine, arguments[1]),
		.value = arguments[2],
		.stray_arguments = arguments[3] || arguments[4],
	};
	return operation == PRCTL_SET_SPECULATION;
}

static bool is_sync(const struct step *request)
{
	return request->kind == STEP_SECCOMP && (request->value & SECCOMP_TSYNC);
}

static void note_doubts(struct infer *infer, struct thread *thread, bool was_disabled)
{
	const struct step *request = &thread->request;

	if (request->kind == STEP_PRCTL_SET && request->which == IBPB_PR_IBPB_MODE &&
	    !was_disabled && request->value <= IBPB_MODE_PROTECT)
		thread->unknown &= ~(uint32_t)FACT_MODE;
	if (!was_disabled && thread->task.intent.disabled && (thread->unknown & FACT_MODE)) {
		doubt(infer, DOUBT_EARLIER_MODE);
		thread->suspicion.either |= infer->setup.reaches->modes.barriers;
	}
	if (request->kind != STEP_SECCOMP)
		return;
	thread->unknown &= ~(uint32_t)FACT_SECCOMP;
	if (!is_sync(request))
		return;
	for_each_thread(task, thread->task.process) {
		if (thread_of(task)->unknown & FACT_SECCOMP)
			doubt(infer, DOUBT_EARLIER_SYNC);
		thread_of(task)->unknown &= ~(uint32_t)FACT_SECCOMP;
	}
}

/* No event says when in the call TSYNC reaches each of the other threads. */
static void begin_sync(struct infer *infer, const struct thread *caller)
{
	infer->open_syncs++;
	for_each_thread(task, caller->task.process) {
		if (task == &caller->task || task->intent.seccomp ||
		    infer->setup.machine->simulated)
			continue;
		thread_of(task)->passing_doubt |= infer->setup.reaches->seccomp.barriers;
		thread_of(task)->doubt_is_ending = false;
	}
}

/* A thread that has switched meanwhile may have taken up its flags one switch sooner or later. */
static void end_sync(struct infer *infer, const struct thread *caller, bool installed)
{
	infer->open_syncs--;
	for_each_thread(task, caller->task.process) {
		struct thread *thread = thread_of(task);
		const bool raced = installed && thread->switched_ns > caller->request.time_ns;

		if (thread == caller || !thread->passing_doubt)
			continue;
		if (raced)
			doubt(infer, DOUBT_SYNC_RACE);
		if (raced || thread->has_request)
			thread->doubt_is_ending = true;
		else
			thread->passing_doubt = 0;
	}
}

/* Returns the rows in which it changes what the switch rule, or the floor, goes by. */
static rowset make_request(struct infer *infer, struct thread *thread)
{
	const struct engine *engine = infer->engine;
	const struct intent before = thread->task.intent;
	struct ibpb_thread flags[MAX_ROWS];
	rowset changed = 0;

	for_each_row(row, engine->kernel_rows)
		flags[row] = thread->flags[row];
	if (is_sync(&thread->request) && !infer->setup.machine->simulated)
		for_each_thread(task, thread->task.process)
			thread_of(task)->may_be_forking |=
				task != &thread->task && !task->intent.seccomp;
	emit(infer, thread->request);
	thread->request_made = true;
	if (infer->setup.recorded_row >= 0)
		thread->answer = engine->exchanges[infer->setup.recorded_row].result;
	infer->evidence->opt_ins += thread->task.intent.disabled;
	note_doubts(infer, thread, before.disabled);
	for_each_row(row, engine->kernel_rows)
		changed |= (rowset)(((flags[row].tif ^ thread->flags[row].tif) &
				     ~(uint32_t)IBPB_SSBD) != 0)
			   << row;
	if (role_of(before) != role_of(thread->task.intent))
		changed |= engine->all_rows & ~engine->kernel_rows;
	changed &= infer->setup.reaches->flags.barriers;
	if (changed)
		slack_of_stale_token(infer, infer->cpu);
	return changed;
}

static void note_preemption(struct infer *infer, rowset changed)
{
	if (changed)
		doubt(infer, DOUBT_PREEMPTED);
	infer->evidence->preempted_rows |= changed;
}

static bool moments_are_known(const struct infer *infer)
{
	return infer->queue->seen[EVENT_FLAGS_SET] || infer->setup.machine->simulated;
}

/* Without its result, an install may have failed. Its barrier and its flags are then in doubt. */
static void make_blind_request(struct infer *infer, struct thread *thread)
{
	const rowset rows = infer->setup.reaches->seccomp.barriers;

	thread->has_request = false;
	make_request(infer, thread);
	if (thread->request.kind != STEP_SECCOMP)
		return;
	doubt(infer, DOUBT_NO_RESULT);
	by_set_add(&infer->evidence->fewer, rows, 1);
	for_each_thread(task, thread->task.process)
		if (task == &thread->task || is_sync(&thread->request))
			thread_of(task)->suspicion.either |= rows;
}

void requests_enter(struct infer *infer, struct thread *thread, const struct event *event)
{
	const enum event_kind exit =
		event->kind == EVENT_PRCTL_ENTER ? EVENT_PRCTL_EXIT : EVENT_SECCOMP_EXIT;
	const bool is_request =
		thread != infer->idle && decode(infer->setup.machine, event, &thread->request);

	thread->has_request = is_request && !infer->roles_are_labelled;
	thread->is_installing = is_request && thread->request.kind == STEP_SECCOMP;
	if (thread->is_installing && !infer->queue->seen[exit])
		traits_filter(infer, thread, is_sync(&thread->request));
	thread->request_made = thread->may_be_forking = false;
	thread->switches_in_call = 0;
	thread->request.time_ns = event->time_ns;
	if (thread->has_request && !infer->queue->seen[exit])
		make_blind_request(infer, thread);
	else if (thread->has_request && is_sync(&thread->request))
		begin_sync(infer, thread);
}

/* A kernel reaches the marker only for a request that it grants. */
void requests_take_effect(struct infer *infer, struct thread *thread)
{
	if (thread->has_request && !thread->request_made)
		make_request(infer, thread);
}

static bool has_update_pending(const struct infer *infer, const struct thread *thread)
{
	const int32_t row = infer->setup.recorded_row;

	return row >= 0 && (thread->flags[row].tif & IBPB_SPEC_FORCE_UPDATE);
}

/* Only its result would tell whether the CPU has SSBD. */
static bool needs_result(const struct infer *infer, const struct step *request)
{
	return request->which == IBPB_PR_STORE_BYPASS &&
	       !infer->setup.machine->flaws[FLAW_STORE_BYPASS].text;
}

/*
 * The caller is about to be switched out. A prctl is short, and most often has changed the flags by
 * then. An install takes long to compile its filter, and most often has not.
 */
void requests_interrupted(struct infer *infer, struct thread *thread, bool updates_flags)
{
	const struct step *request = &thread->request;

	thread->switches_in_call++;
	if (thread->request_made || request->kind == STEP_SECCOMP)
		return;
	if (moments_are_known(infer)) {
		if (updates_flags && !has_update_pending(infer, thread))
			make_request(infer, thread);
	} else if (!needs_result(infer, request)) {
		const rowset changed = make_request(infer, thread);

		note_preemption(infer, changed);
		thread->passing_doubt |= changed;
		slack_either_way(infer, changed & infer->setup.reaches->minimal, 1);
	}
}

/* A listener install returns a descriptor, and a failed TSYNC the id of a thread. */
static bool was_installed(const struct step *request, int64_t result)
{
	return result == 0 || (result > 0 && (request->value & SECCOMP_NEW_LISTENER));
}

static void finish_install(struct infer *infer, struct thread *thread, bool installed)
{
	const rowset changed = installed && !thread->request_made ? make_request(infer, thread) : 0;

	if (thread->switches_in_call && !moments_are_known(infer)) {
		note_preemption(infer, changed);
		slack_either_way(infer, changed, 2 * (uint64_t)thread->switches_in_call);
	}
	if (is_sync(&thread->request))
		end_sync(infer, thread, installed);
}

void requests_exit(struct infer *infer, struct thread *thread, const struct event *event)
{
	if (thread->is_installing && was_installed(&thread->request, event->result))
		traits_filter(infer, thread, is_sync(&thread->request));
	thread->is_installing = false;
	if (!thread->has_request)
		return;
	thread->has_request = false;
	/* Another thread's TSYNC may have a doubt of its own about this one. */
	if (infer->open_syncs)
		thread->doubt_is_ending |= thread->passing_doubt && thread->task.intent.seccomp;
	else if (!thread->doubt_is_ending)
		thread->passing_doubt = 0;
	if (thread->request.kind == STEP_SECCOMP) {
		finish_install(infer, thread, was_installed(&thread->request, event->result));
		return;
	}
	/* A failed prctl goes on, as another policy may grant it; but none gives a CPU SSBD. */
	if (event->result == -ENXIO && needs_result(infer, &thread->request))
		return;
	if (!thread->request_made)
		make_request(infer, thread);
	if (infer->setup.recorded_row >= 0 && thread->answer != event->result)
		doubt(infer, DOUBT_OTHER_ANSWER);
}
