/* Who runs where: follows each CPU from event to event, and hands the rest to its experts. */
#include <string.h>

#include "sim/trace/infer/state.h"

static struct thread *current_on(const struct infer *infer, uint32_t cpu)
{
	struct task *task = infer->engine->cpus[cpu].current;

	return task == &infer->engine->idle ? infer->idle : thread_of(task);
}

static inline uint32_t bits_of(struct intent intent)
{
	uint32_t bits;

	G_STATIC_ASSERT(sizeof(intent) == sizeof(bits));
	memcpy(&bits, &intent, sizeof(bits));
	return bits;
}

static inline void run(struct infer *infer, enum step_kind kind, uint32_t cpu,
		       struct thread *thread, uint64_t value)
{
	const struct step step = {
		.kind = kind,
		.cpu = cpu,
		.time_ns = infer->time_ns,
		.task = &thread->task,
		.value = value,
	};

	for (; thread->doubts_on_run; thread->doubts_on_run &= thread->doubts_on_run - 1)
		doubt(infer, (enum doubt)__builtin_ctz(thread->doubts_on_run));
	current_on(infer, cpu)->running--;
	thread->running++;

	const struct decision decision = engine_step(infer->engine, &step);
	struct cpu_view *view = &infer->cpus[cpu];
	const uint32_t changes = bits_of(view->token_intent) ^ bits_of(thread->task.intent);
	/* As masks, since the compiler would branch on truth values, and these vary at random. */
	const uint32_t if_loads = -(uint32_t)decision.loads_mm;
	const uint32_t if_user = -(uint32_t)(thread->task.mm != IBPB_MM_NONE);

	if (G_UNLIKELY(thread->suspicion.either | thread->suspicion.fewer | thread->passing_doubt |
		       view->token.either | view->token.fewer | (uint32_t)view->heir))
		slack_of_decision(infer, cpu, thread, decision);
	if (G_UNLIKELY(changes & ~if_loads & if_user))
		slack_of_stale_token(infer, cpu);
	memcpy(&view->token_intent,
	       &(uint32_t){ bits_of(view->token_intent) ^ (changes & if_loads) }, sizeof(uint32_t));
}

void infer_forget_cpu(struct infer *infer, uint32_t cpu)
{
	run(infer, STEP_RESUME, cpu, infer->idle, 0);
	infer->cpus[cpu].task_known = false;
}

void infer_restart_cpu(struct infer *infer)
{
	run(infer, STEP_CPU_ONLINE, infer->cpu, infer->idle, AFTER_HOTPLUG);
	infer->cpus[infer->cpu].task_known = infer->cpus[infer->cpu].token_known = true;
}

static inline struct thread *thread_named(struct infer *infer, int32_t tid, int32_t tgid,
					  const struct name *name)
{
	struct thread **recent = &infer->recent[(uint32_t)tid % RECENT_THREADS];

	if (G_LIKELY(*recent && (*recent)->task.tid == tid))
		return *recent;

	struct thread *thread = census_find(infer, tid);

	return *recent = thread ? thread : census_guess(infer, tid, tgid, name);
}

static bool is_unlisted(const GArray *first_sibling, uint32_t cpu)
{
	if (cpu >= first_sibling->len)
		return first_sibling->len > 0;
	return g_array_index(first_sibling, int32_t, cpu) == NO_CPU;
}

/* The task that the event says is running, whatever the events before it said. */
static struct thread *resume(struct infer *infer, const struct event *event)
{
	static const struct name nameless;
	struct cpu_view *view = &infer->cpus[event->cpu];
	struct thread *thread = current_on(infer, event->cpu);

	/* Only a CPU's first event can be the earliest; a later one's time may be garbage. */
	if (!view->task_known)
		infer->evidence->first_ns = MIN(infer->evidence->first_ns, event->time_ns);
	if (view->task_known && census_renumber(infer, thread, event->pid))
		return thread;
	if (view->task_known) {
		doubt(infer, DOUBT_BROKEN_CHAIN);
		infer->evidence->unseen_ns += event->time_ns - MIN(event->time_ns, view->last_ns);
	}
	if (is_unlisted(infer->setup.machine->first_sibling, event->cpu))
		doubt(infer, DOUBT_UNLISTED_CPU);
	thread = thread_named(infer, event->pid, event->tgid,
			      event->kind == EVENT_SWITCH ? &event->prev_name : &nameless);
	run(infer, STEP_RESUME, event->cpu, thread, 0);
	view->task_known = true;
	view->token.either =
		infer->setup.machine->simulated ? 0 : infer->setup.reaches->schedule.barriers;
	slack_either_way(
		infer,
		view->token.either & infer->setup.reaches->minimal & infer->engine->kernel_rows, 1);
	view->token_intent = thread->task.intent;
	view->token_known = thread->task.mm != IBPB_MM_NONE;
	if (view->token_known)
		emit(infer, (struct step){ .kind = STEP_ASSUME_MM });
	return thread;
}

static void note_name(struct infer *infer, struct thread *thread, const struct name *name)
{
	uint64_t had[2];
	uint64_t has[2];

	memcpy(had, &thread->task.name, sizeof(had));
	memcpy(has, name, sizeof(has));
	/* Idle has another name on each CPU. A mask leaves it out, as a branch would be random. */
	if (((had[0] ^ has[0]) | (had[1] ^ has[1])) & -(uint64_t)(thread != infer->idle))
		census_rename(infer, thread, name);
}

static void note_outgoing(struct evidence *evidence, const struct event *event)
{
	if (G_LIKELY(evidence->idle_has_left))
		return;
	evidence->idle_has_left = !event->pid;
	evidence->first_tgid = evidence->first_tgid ? evidence->first_tgid : event->tgid;
	evidence->several_have_left |= !event->tgid || event->tgid != evidence->first_tgid;
}

static void on_switch(struct infer *infer, struct thread *prev, const struct event *event,
		      const struct foresight *foresight)
{
	struct thread *next =
		thread_named(infer, event->next_pid, foresight->next_tgid, &event->next_name);

	if (G_UNLIKELY(!infer->cpus[event->cpu].has_switch)) {
		infer->evidence->cpus++;
		infer->cpus[event->cpu].has_switch = true;
	}
	note_name(infer, prev, &event->prev_name);
	note_name(infer, next, &event->next_name);
	note_outgoing(infer->evidence, event);
	if (G_UNLIKELY(next->may_be_thread))
		census_settle_child(infer, next, foresight->next_tgid);
	if (G_UNLIKELY(prev->has_request))
		requests_interrupted(infer, prev, foresight->updates_flags);
	if (G_UNLIKELY(infer->queue->seen[EVENT_VM_ENTRY]))
		hardware_before_switch(infer, prev);
	spaces_before_switch(infer, next, foresight->load);
	run(infer, STEP_SWITCH, event->cpu, next, event->prev_sleeps ? OUTGOING_SLEEPS : 0);
	next->switches++;
	if (G_UNLIKELY(infer->open_syncs))
		prev->switched_ns = next->switched_ns = event->time_ns;
	if (infer->follows_returns)
		hardware_after_switch(infer, next);
	if (event->prev_is_dead && prev != infer->idle && prev != next &&
	    !(event->or_parked && prev->kernel)) {
		infer->evidence->deaths++;
		census_reap(infer, prev);
	}
}

static void on_rename(struct infer *infer, struct thread *thread, const struct event *event)
{
	struct thread *subject = event->subject ? census_find(infer, event->subject) : thread;

	if (subject == thread)
		spaces_renamed(infer, thread);
	if (subject)
		census_rename(infer, subject, &event->name);
}

static void on_other(struct infer *infer, struct thread *thread, const struct event *event,
		     const struct foresight *foresight)
{
	switch (event->kind) {
	case EVENT_MM_LOAD:
		spaces_load(infer, thread, event, foresight);
		break;
	case EVENT_NEW_TASK:
	case EVENT_FORK:
		census_birth(infer, thread, event);
		break;
	case EVENT_RENAME:
		on_rename(infer, thread, event);
		break;
	case EVENT_EXEC:
		spaces_exec_done(infer, thread);
		traits_exec(infer, thread, event);
		break;
	case EVENT_EXIT:
		spaces_exit(infer, thread);
		break;
	case EVENT_PRCTL_ENTER:
	case EVENT_SECCOMP_ENTER:
		requests_enter(infer, thread, event);
		break;
	case EVENT_PRCTL_EXIT:
	case EVENT_SECCOMP_EXIT:
		requests_exit(infer, thread, event);
		break;
	case EVENT_FLAGS_SET:
		requests_take_effect(infer, thread);
		break;
	case EVENT_FLAGS_AT_SWITCH:
		break;
	default:
		hardware_event(infer, thread, event);
	}
}

/* Events as frequent as these name no task, and are not worth a guess about one. */
static bool is_stray(const struct infer *infer, const struct event *event)
{
	if (!infer->cpus[event->cpu].task_known)
		return !census_find(infer, event->pid);
	return current_on(infer, event->cpu)->task.tid != event->pid;
}

static void on_event(struct infer *infer, const struct event *event,
		     const struct foresight *foresight)
{
	struct cpu_view *view = &infer->cpus[event->cpu];

	if (is_aside(event->kind)) {
		infer->setup.on_aside(infer->setup.aside_data, event);
		return;
	}
	if (G_UNLIKELY(event->kind == EVENT_TRAIT)) {
		traits_event(infer, event);
		return;
	}
	engine_reserve_cpus(infer->engine, event->cpu + 1);
	if (event->kind == EVENT_GAP) {
		infer_forget_cpu(infer, event->cpu);
		return;
	}
	/*
	 * A CPU's first load may end a switch from before the trace, in the outgoing task's name.
	 */
	if (event->kind == EVENT_MM_LOAD && (foresight->absorbed || !view->task_known))
		return;
	if (event->kind >= EVENT_IDLE && is_stray(infer, event))
		return;
	infer->cpu = event->cpu;
	infer->time_ns = event->time_ns;

	infer->evidence->last_ns = MAX(infer->evidence->last_ns, event->time_ns);

	struct thread *thread = current_on(infer, event->cpu);

	if (!view->task_known || thread->task.tid != event->pid)
		thread = resume(infer, event);
	view->last_ns = event->time_ns;
	if (event->kind == EVENT_SWITCH)
		on_switch(infer, thread, event, foresight);
	else
		on_other(infer, thread, event, foresight);
}

static void lay_out_cores(struct engine *engine, const GArray *first_sibling)
{
	engine_reserve_cpus(engine, MAX(first_sibling->len, 1));
	for (uint32_t cpu = 0; cpu < first_sibling->len; cpu++) {
		const int32_t first = g_array_index(first_sibling, int32_t, cpu);

		if (first != NO_CPU && first != (int32_t)cpu)
			engine_join_core(engine, cpu, (uint32_t)first);
	}
}

/* Lets the observer count each CPU's time up to the end of the trace. */
static void close_cpus(struct infer *infer)
{
	infer->time_ns = infer->evidence->last_ns;
	for (uint32_t cpu = 0; cpu < infer->engine->cpu_count; cpu++) {
		infer->cpu = cpu;
		emit(infer, (struct step){ .kind = STEP_TICK });
	}
}

bool infer_trace(const struct infer_setup *setup, struct reader *reader, struct evidence *evidence,
		 GError **error)
{
	struct infer *infer = g_new0(struct infer, 1);
	struct queue *queue = queue_new();
	bool ok = queue_fill(queue, reader, error);

	*evidence = (struct evidence){ .first_ns = UINT64_MAX };
	infer->setup = *setup;
	infer->engine = setup->engine;
	infer->evidence = evidence;
	infer->queue = queue;
	infer->roles_are_labelled = labels_give_roles(setup->labels);
	infer->images = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	lay_out_cores(infer->engine, setup->machine->first_sibling);
	census_start(infer);
	while (ok && queue->head < queue->ready) {
		for (; queue->head < queue->ready; queue->head++)
			on_event(infer, &queue->events[queue->head % QUEUE_SIZE],
				 &queue->foresights[queue->head % QUEUE_SIZE]);
		if (g_hash_table_size(infer->threads) > MAX_LIVE_TASKS)
			ok = fail(error, "more tasks are alive in the trace than the limit of %d",
				  MAX_LIVE_TASKS);
		if (setup->on_progress)
			setup->on_progress(reader_progress(reader));
		ok = ok && queue_fill(queue, reader, error);
	}
	close_cpus(infer);
	census_finish(infer);
	memcpy(evidence->events, queue->seen, sizeof(evidence->events));
	ok = ok && labels_check(infer, error);
	queue_free(queue);
	g_hash_table_unref(infer->images);
	g_free(infer);
	return ok;
}
