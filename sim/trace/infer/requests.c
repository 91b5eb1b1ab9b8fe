/* Who asks for what: pairs each prctl and seccomp call with its result. */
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
	if (!was_disabled && thread->task.intent.disabled && (thread->unknown & FACT_MODE))
		doubt(infer, DOUBT_EARLIER_MODE);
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

/*
 * No event says when in the call the other threads were reached. A fork copies its flags long
 * before its event, so a child may lack those that its parent has by then.
 */
static void note_races(struct infer *infer, const struct thread *caller)
{
	for_each_thread(task, caller->task.process) {
		if (task == &caller->task || task->intent.seccomp ||
		    infer->setup.machine->simulated)
			continue;
		thread_of(task)->may_be_forking = true;
		if (thread_of(task)->switched_ns > caller->request.time_ns)
			doubt(infer, DOUBT_SYNC_RACE);
	}
}

static void make_request(struct infer *infer, struct thread *thread)
{
	const bool was_disabled = thread->task.intent.disabled;

	if (is_sync(&thread->request))
		note_races(infer, thread);
	emit(infer, thread->request);
	infer->evidence->opt_ins += thread->task.intent.disabled;
	note_doubts(infer, thread, was_disabled);
}

void requests_enter(struct infer *infer, struct thread *thread, const struct event *event)
{
	const enum event_kind exit =
		event->kind == EVENT_PRCTL_ENTER ? EVENT_PRCTL_EXIT : EVENT_SECCOMP_EXIT;

	thread->has_request = !infer->setup.labels->len && thread != infer->idle &&
			      decode(infer->setup.machine, event, &thread->request);
	thread->may_be_forking = false;
	thread->request.time_ns = event->time_ns;
	if (!thread->has_request)
		return;
	if (infer->queue->seen[exit]) {
		infer->open_syncs += is_sync(&thread->request);
		return;
	}
	thread->has_request = false;
	if (thread->request.kind == STEP_SECCOMP)
		doubt(infer, DOUBT_NO_RESULT);
	make_request(infer, thread);
}

/* A listener install returns a descriptor, and a failed TSYNC the id of a thread. */
static bool was_installed(const struct step *request, int64_t result)
{
	return result == 0 || (result > 0 && (request->value & SECCOMP_NEW_LISTENER));
}

/* A request takes effect at the end of the call: an install can sleep in the JIT first. */
void requests_exit(struct infer *infer, struct thread *thread, const struct event *event)
{
	const struct step *request = &thread->request;
	const int32_t row = infer->setup.recorded_row;

	if (!thread->has_request)
		return;
	thread->has_request = false;
	infer->open_syncs -= is_sync(request);
	if (request->kind == STEP_SECCOMP) {
		if (was_installed(request, event->result))
			make_request(infer, thread);
		return;
	}
	/* A failed prctl goes on, as another policy may grant it; but none gives a CPU SSBD. */
	if (event->result == -ENXIO && !infer->setup.machine->spec_store_bypass)
		return;
	make_request(infer, thread);
	if (row >= 0 && infer->engine->exchanges[row].result != event->result)
		doubt(infer, DOUBT_OTHER_ANSWER);
}
