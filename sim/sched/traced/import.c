/* Writes down each thread's deeds, as a replay shows them. */
#include "sim/sched/traced/workload.h"
#include "sim/trace/replay/replay.h"

/* CFS's granularity for wake-ups. A thread that waited longer has waited for a slice to end. */
#define PROMPT_PREEMPTION_NS 750000

struct waking {
	bool is_seen;
	uint32_t waker; /* NOBODY for an interrupt */
	uint32_t number;
	uint64_t time_ns;
};

/* A thread, with what matters only while the trace is being read. */
struct trail {
	struct traced_thread thread;
	uint32_t index;
	int32_t tid;
	const struct task *task; /* NULL before inference knows it, and after */
	int32_t cpu;		 /* where it runs, or NO_CPU */
	int32_t last_cpu;
	uint64_t since_ns; /* up to which it has deeds */
	enum mode mode;
	enum turn_cause cause; /* of its next turn */
	struct waking waking;
	uint32_t wakeups_made;
	uint64_t flushes_seen;
	GSList *steps_while_away; /* their indexes, the last first */
};

struct lane {
	struct trail *current; /* NULL for idle */
	uint64_t left_idle_ns;
	uint64_t turn_began_ns;
	uint64_t last_ns;
	uint64_t flushes;
	bool is_used;
};

struct importer {
	struct workload *workload;
	GHashTable *by_task;
	GHashTable *by_tid;
	GHashTable *images; /* from the id of one to its index, plus one */
	uint64_t start_ns;  /* UINT64_MAX until the first turn or wake-up */
	uint32_t turns;
	uint32_t deeds;
	bool has_wakings;
	struct lane lanes[MAX_CPUS];
};

static bool is_too_long(const struct importer *importer)
{
	return importer->deeds >= MAX_DEEDS || importer->workload->threads->len > MAX_TASKS ||
	       importer->workload->processes->len > MAX_PARTS;
}

static void add(struct importer *importer, struct trail *trail, struct deed deed)
{
	g_array_append_val(trail->thread.deeds, deed);
	importer->deeds++;
}

static struct trail *new_trail(struct importer *importer, int32_t tid)
{
	struct trail *trail = g_new(struct trail, 1);

	*trail = (struct trail){ { .deeds = g_array_new(FALSE, FALSE, sizeof(struct deed)) },
				 importer->workload->threads->len,
				 tid,
				 .cpu = NO_CPU,
				 .last_cpu = NO_CPU,
				 .mode = MODE_USER };
	g_ptr_array_add(importer->workload->threads, trail);
	g_hash_table_insert(importer->by_tid, GINT_TO_POINTER(tid), trail);
	return trail;
}

static struct trail *trail_named(struct importer *importer, int32_t tid)
{
	struct trail *trail = g_hash_table_lookup(importer->by_tid, GINT_TO_POINTER(tid));

	return trail ? trail : new_trail(importer, tid);
}

/* A wake-up may name a thread before any step does. A fork always makes a new one. */
static struct trail *trail_of(struct importer *importer, const struct task *task, bool is_born)
{
	struct trail *trail = g_hash_table_lookup(importer->by_task, task);

	if (trail)
		return trail;
	trail = trail_named(importer, task->tid);
	if (trail->task || trail->thread.deeds->len || is_born)
		trail = new_trail(importer, task->tid);
	trail->task = task;
	trail->thread.mm = task->mm;
	g_hash_table_insert(importer->by_task, (gpointer)task, trail);
	return trail;
}

/* A fork without clone flags shows only at the child's first turn whether it made a process. */
static void join_process(struct importer *importer, struct trail *trail)
{
	struct process *process = trail->task->process;

	if (!process->account) {
		process->account = g_new0(struct traced_process, 1);
		g_ptr_array_add(importer->workload->processes, process->account);
	}
	trail->thread.process = process->account;
}

static void work_until(struct importer *importer, struct trail *trail, uint64_t now_ns)
{
	if (now_ns <= trail->since_ns)
		return;
	add(importer, trail,
	    (struct deed){ DEED_WORK, trail->task->mm ? trail->mode : MODE_KERNEL,
			   .ns = now_ns - trail->since_ns });
	trail->thread.process->work_ns += now_ns - trail->since_ns;
	trail->since_ns = now_ns;
}

static void end_turn(struct importer *importer, struct trail *trail, uint64_t now_ns,
		     enum turn_cause cause)
{
	struct lane *lane = &importer->lanes[trail->cpu];
	struct traced_process *process = trail->thread.process;

	work_until(importer, trail, now_ns);
	process->pid = trail->task->process->pid;
	process->name = trail->task->process->name;
	process->is_user |= trail->thread.mm || trail->task->mm;

	trail->cause = cause;
	trail->waking.is_seen &= cause == TURN_WOKEN;
	trail->cpu = NO_CPU;
	lane->current = NULL;
}

static bool was_asleep(const struct trail *trail)
{
	return trail->cause == TURN_FIRST || trail->cause == TURN_WOKEN;
}

static uint64_t ready_ns(const struct trail *trail, uint64_t now_ns)
{
	const uint64_t woken_ns = trail->waking.is_seen ? trail->waking.time_ns : now_ns;

	return MIN(was_asleep(trail) ? MAX(woken_ns, trail->since_ns) : trail->since_ns, now_ns);
}

static void add_sleep(struct importer *importer, struct trail *trail, uint64_t ready)
{
	struct workload *workload = importer->workload;
	const struct waking *waking = &trail->waking;
	const uint64_t since_ns = MAX(trail->since_ns, importer->start_ns);
	const bool has_waker = waking->is_seen && waking->waker != NOBODY;

	if (trail->cause == TURN_WOKEN) {
		workload->sleeps++;
		workload->unexplained_sleeps += !waking->is_seen;
		workload->timed_sleeps += !has_waker;
	}
	if (has_waker)
		add(importer, trail,
		    (struct deed){ DEED_AWAIT, .thread = waking->waker, .number = waking->number });
	/* A wake-up may overtake the switch away, which then takes place all the same. */
	if (!has_waker || waking->time_ns <= trail->since_ns)
		add(importer, trail,
		    (struct deed){ DEED_SLEEP, .ns = ready - MIN(since_ns, ready) });
}

static void add_steps_while_away(struct importer *importer, struct trail *trail)
{
	g_autoptr(GSList) steps = g_slist_reverse(g_steal_pointer(&trail->steps_while_away));

	for (const GSList *link = steps; link; link = link->next)
		add(importer, trail,
		    (struct deed){ DEED_STEP, .step = GPOINTER_TO_UINT(link->data) });
}

/* As in a simulation, a thread warms up once after any flushes, and a move is not their fault. */
static void add_warmup_to_toll(struct importer *importer, struct trail *trail, uint32_t cpu)
{
	struct lane *lane = &importer->lanes[cpu];

	if (importer->turns >= importer->workload->tolls->len)
		return;

	struct toll *toll = &g_array_index(importer->workload->tolls, struct toll, importer->turns);

	if (trail && trail->last_cpu != (int32_t)cpu)
		trail->flushes_seen = lane->flushes;
	lane->flushes += toll->actions[COST_IBPB];
	if (trail) {
		toll->actions[COST_WARMUP] =
			trail->task->mm && trail->flushes_seen != lane->flushes;
		trail->flushes_seen = lane->flushes;
	}
}

static void begin_turn(struct importer *importer, struct trail *trail, const struct step *step,
		       struct turn turn)
{
	struct lane *lane = &importer->lanes[step->cpu];
	const uint64_t now_ns = lane->last_ns;
	const uint64_t ready = ready_ns(trail, now_ns);
	const uint64_t queued = turn.preempts ? now_ns : MAX(ready, lane->left_idle_ns);

	if (!trail->thread.process)
		join_process(importer, trail);
	if (was_asleep(trail))
		add_sleep(importer, trail, ready);
	else if (trail->steps_while_away)
		add(importer, trail, (struct deed){ DEED_SLEEP, .ns = 0 });
	add_steps_while_away(importer, trail);

	turn.delay_ns = queued - ready;
	turn.wait_ns = now_ns - queued;
	turn.cpu = (uint16_t)step->cpu;
	turn.priority = trail->thread.priority;
	turn.cause = trail->cause & 3;
	add(importer, trail, (struct deed){ DEED_TURN, .turn = turn });
	trail->cpu = trail->last_cpu = (int32_t)step->cpu;
	trail->since_ns = now_ns;
	trail->waking.is_seen = false;
	lane->current = trail;
	lane->is_used = true;
	/* An exec gives a thread its leader's id. */
	if (trail->tid != trail->task->tid) {
		trail->tid = trail->task->tid;
		g_hash_table_insert(importer->by_tid, GINT_TO_POINTER(trail->tid), trail);
	}
}

static bool preempts(const struct trail *next, const struct trail *previous, uint64_t now_ns)
{
	return next && was_asleep(next) && next->thread.priority >= previous->thread.priority &&
	       (next->thread.priority || now_ns - ready_ns(next, now_ns) <= PROMPT_PREEMPTION_NS);
}

static void on_turn(struct importer *importer, const struct step *step, const struct task *task)
{
	struct lane *lane = &importer->lanes[step->cpu];
	struct trail *next = task->tid ? trail_of(importer, task, false) : NULL;
	const bool is_switch = step->kind == STEP_SWITCH;
	const uint64_t seen_until_ns = lane->last_ns;
	/* A turn that took no time could not be told from the next by its time. */
	const uint64_t now_ns = MAX(MAX(lane->last_ns, step->time_ns), lane->turn_began_ns + 1);
	struct turn turn = { .number = ++importer->turns };

	lane->last_ns = lane->turn_began_ns = now_ns;
	add_warmup_to_toll(importer, next, step->cpu);

	if (is_switch || next)
		importer->start_ns = MIN(importer->start_ns, now_ns);
	/* Where switches are missing, a thread can seem to arrive before it has left. */
	if (next && next->cpu != NO_CPU && next != lane->current)
		end_turn(importer, next, next->since_ns, TURN_WOKEN);
	if (!lane->current || !is_switch)
		lane->left_idle_ns = now_ns;
	if (lane->current && (!is_switch || step->value == OUTGOING_SLEEPS)) {
		end_turn(importer, lane->current, is_switch ? now_ns : seen_until_ns, TURN_WOKEN);
	} else if (lane->current) {
		turn.preempts = next != lane->current && preempts(next, lane->current, now_ns);
		end_turn(importer, lane->current, now_ns,
			 turn.preempts ? TURN_DISPLACED : TURN_GAVE_WAY);
	}
	if (next)
		begin_turn(importer, next, step, turn);
}

static void wake(struct importer *importer, struct trail *waker, struct trail *trail,
		 uint64_t now_ns)
{
	trail->waking = (struct waking){ true, NOBODY, .time_ns = now_ns };
	if (!waker || waker == trail)
		return;
	work_until(importer, waker, now_ns);
	add(importer, waker, (struct deed){ DEED_WAKE, .thread = trail->index });
	trail->waking.waker = waker->index;
	trail->waking.number = ++waker->wakeups_made;
}

static void on_wakeup(void *data, const struct event *event)
{
	struct importer *importer = data;

	importer->has_wakings |= event->kind == EVENT_WAKING;
	if (is_too_long(importer) || !event->subject ||
	    (importer->has_wakings && event->kind == EVENT_WOKEN))
		return;

	struct trail *trail = trail_named(importer, event->subject);

	importer->start_ns = MIN(importer->start_ns, event->time_ns);
	trail->thread.priority =
		(uint8_t)(MAX_PRIORITY - CLAMP(event->kernel_priority, 0, MAX_PRIORITY));
	wake(importer, event->in_interrupt ? NULL : importer->lanes[event->cpu].current, trail,
	     event->time_ns);
}

/* An image that the trace does not number cannot be found again. */
static uint32_t index_of_image(struct importer *importer, const struct step *step)
{
	GArray *images = importer->workload->images;
	const struct jit_image *image = step->image;

	if (step->kind == STEP_JIT_FREE)
		return image ? GPOINTER_TO_UINT(g_hash_table_lookup(importer->images, &image->id)) -
				       1
			     : NOBODY;
	g_array_append_val(
		images, ((struct jit_image){ image->id, image->size, .classic = image->classic }));
	g_hash_table_insert(importer->images, g_memdup2(&image->id, sizeof(image->id)),
			    GUINT_TO_POINTER(images->len));
	return images->len - 1;
}

static void add_step(struct importer *importer, struct trail *trail, const struct step *step,
		     uint32_t subject)
{
	GArray *steps = importer->workload->steps;
	struct traced_step kept = { *step, subject };

	kept.step.task = NULL;
	kept.step.image = NULL;
	if (trail->cpu == NO_CPU) {
		trail->steps_while_away =
			g_slist_prepend(trail->steps_while_away, GUINT_TO_POINTER(steps->len));
	} else {
		work_until(importer, trail, step->time_ns);
		add(importer, trail, (struct deed){ DEED_STEP, .step = steps->len });
	}
	g_array_append_val(steps, kept);
	/* It takes the room of two more. */
	importer->deeds += 2;
}

static void change_mode(struct importer *importer, struct trail *trail, const struct step *step,
			enum mode mode)
{
	if (trail->cpu == NO_CPU)
		return;
	work_until(importer, trail, step->time_ns);
	add(importer, trail, (struct deed){ DEED_MODE, .mode = trail->mode = mode });
	importer->workload->has_modes = true;
}

static void on_fork(struct importer *importer, const struct step *step)
{
	struct trail *parent = importer->lanes[step->cpu].current;
	struct trail *child = trail_of(importer, step->task, true);

	if (!parent)
		return;
	child->thread.priority = parent->thread.priority;
	add_step(importer, parent, step, child->index);
	wake(importer, parent, child, step->time_ns);
}

static void on_reap(struct importer *importer, const struct step *step)
{
	struct trail *trail = g_hash_table_lookup(importer->by_task, step->task);

	if (!trail)
		return;
	if (trail->cpu != NO_CPU)
		end_turn(importer, trail, step->time_ns, TURN_WOKEN);
	g_hash_table_remove(importer->by_task, step->task);
	trail->task = NULL;
}

static void on_step_of(struct importer *importer, struct trail *trail, const struct step *step)
{
	switch (step->kind) {
	case STEP_KERNEL_ENTRY:
	case STEP_VM_EXIT:
		change_mode(importer, trail, step, MODE_KERNEL);
		break;
	case STEP_USER_RETURN:
		change_mode(importer, trail, step, MODE_USER);
		break;
	case STEP_VM_ENTRY:
		change_mode(importer, trail, step, MODE_GUEST);
		break;
	case STEP_JIT_ALLOC:
	case STEP_JIT_FREE:
		add_step(importer, trail, step, index_of_image(importer, step));
		break;
	case STEP_KVM_RUN:
		add_step(importer, trail, step, NOBODY);
		trail->mode = MODE_KERNEL;
		break;
	case STEP_TICK:
		if (trail->cpu != NO_CPU)
			end_turn(importer, trail, step->time_ns, TURN_WOKEN);
		break;
	/* The simulation, or its engine, makes these itself. */
	case STEP_ASSUME_MM:
	case STEP_IDLE_ENTER:
	case STEP_IDLE_EXIT:
	case STEP_SECCOMP_SYNC:
	case STEP_VCPU_LOAD:
	case STEP_JIT_FLUSH:
	case STEP_CPU_OFFLINE:
		break;
	default:
		add_step(importer, trail, step, NOBODY);
	}
}

static void observe(void *data, const struct engine *engine G_GNUC_UNUSED, const struct step *step,
		    const struct outcome *outcome)
{
	struct importer *importer = data;
	struct lane *lane = &importer->lanes[step->cpu];

	if (is_too_long(importer))
		return;
	importer->workload->has_hotplug |= step->kind == STEP_CPU_OFFLINE;
	if (begins_turn(step))
		on_turn(importer, step, outcome->task);
	else if (step->kind == STEP_FORK)
		on_fork(importer, step);
	else if (step->kind == STEP_REAP)
		on_reap(importer, step);
	else if (outcome->task->tid)
		on_step_of(importer, trail_of(importer, outcome->task, false), step);
	lane->last_ns = MAX(lane->last_ns, step->time_ns);
}

static gint by_work(gconstpointer one, gconstpointer other)
{
	const uint64_t first = (*(struct traced_process *const *)one)->work_ns;
	const uint64_t second = (*(struct traced_process *const *)other)->work_ns;

	return (first < second) - (first > second);
}

static void close_trails(struct importer *importer)
{
	struct workload *workload = importer->workload;

	g_ptr_array_sort(workload->processes, by_work);
	for (guint i = 0; i < workload->processes->len; i++)
		((struct traced_process *)workload->processes->pdata[i])->index = i;
	for (guint i = 0; i < workload->threads->len; i++) {
		struct trail *trail = workload->threads->pdata[i];

		g_slist_free(trail->steps_while_away);
		if (trail->thread.deeds->len)
			add(importer, trail, (struct deed){ .kind = DEED_END });
	}
}

/* A simulated core's threads have neighbouring numbers. A core on which nothing ran is left out. */
static void lay_out_cpus(const struct importer *importer, const GArray *first_sibling)
{
	struct workload *workload = importer->workload;
	g_autofree uint32_t *cores = g_new0(uint32_t, MAX_CPUS);
	g_autofree uint32_t *threads = g_new0(uint32_t, MAX_CPUS);
	g_autofree uint32_t *firsts = g_new0(uint32_t, MAX_CPUS);

	g_array_set_size(workload->cpus, MAX_CPUS);

	uint32_t *places = (uint32_t *)workload->cpus->data;

	for (uint32_t cpu = 0; cpu < MAX_CPUS; cpu++) {
		const int32_t listed = cpu < first_sibling->len
					       ? g_array_index(first_sibling, int32_t, cpu)
					       : NO_CPU;
		const uint32_t first = firsts[cpu] = listed == NO_CPU ? cpu : (uint32_t)listed;

		places[cpu] = threads[first]++;
		workload->threads_per_core = MAX(workload->threads_per_core, threads[first]);
		if (importer->lanes[cpu].is_used && !cores[first])
			cores[first] = ++workload->cores;
	}
	for (uint32_t cpu = 0; cpu < MAX_CPUS; cpu++)
		places[cpu] += (cores[firsts[cpu]] - 1) * workload->threads_per_core;
}

static bool check(const struct importer *importer, const struct replay *replay, GError **error)
{
	const char *path = replay->request->trace_path;
	const uint64_t *events = replay->evidence.events;

	if (is_too_long(importer))
		return fail(error,
			    "%s is too long to simulate: the limits are about %d switches, %d "
			    "threads and %d processes; replay has none",
			    path, MAX_DEEDS / 5, MAX_TASKS, MAX_PARTS);
	if (!events[EVENT_WAKING] && !events[EVENT_WOKEN] && importer->workload->sleeps)
		return fail(
			error,
			"%s has no wake-ups, so it does not show who waits for whom; record "
			"sched:sched_waking too, as 'ibpbsim record' and 'perf sched record' do",
			path);
	if (!trace_has_times(&replay->facts))
		return fail(error,
			    "%s has no usable times, so the length of its work is unknown; record "
			    "with a clock that counts nanoseconds",
			    path);
	if (!importer->workload->cores)
		return fail(error, "no task runs in %s", path);
	return importer->workload->span_ns <= LONGEST_TIME / PS_PER_NS / 2 ||
	       fail(error, "%s is longer than the limit of %d s", path,
		    (int)(LONGEST_TIME / PS_PER_S / 2));
}

struct replay *workload_import(struct workload *workload, struct replay_request *request,
			       GError **error)
{
	g_autofree struct importer *importer = g_new0(struct importer, 1);
	g_autoptr(GHashTable) by_task = importer->by_task = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) by_tid = importer->by_tid = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) images = importer->images =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);

	importer->workload = workload;
	importer->start_ns = UINT64_MAX;
	request->observer = observe;
	request->on_wakeup = on_wakeup;
	request->observer_data = importer;

	struct replay *replay = replay_run(request, error);

	close_trails(importer);
	if (!replay)
		return NULL;
	workload->span_ns = replay->to_ns - MIN(importer->start_ns, replay->to_ns);
	lay_out_cpus(importer, request->machine->first_sibling);
	if (!check(importer, replay, error))
		g_clear_pointer(&replay, replay_free);
	return replay;
}
