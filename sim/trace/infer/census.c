/* Who exists: threads and their processes, from the machine file, births or first sight. */
#include <string.h>

#include "sim/trace/infer/kernel_threads.h"
#include "sim/trace/infer/roster.h"
#include "sim/trace/infer/state.h"

static struct group *new_group(struct infer *infer, int32_t tgid, ibpb_mm mm)
{
	struct group *group = g_new0(struct group, 1);

	group->process.pid = tgid;
	group->mm = mm;
	g_hash_table_insert(infer->groups, GINT_TO_POINTER(tgid), group);
	return group;
}

static void forget_tid(struct infer *infer, const struct thread *thread)
{
	g_hash_table_remove(infer->threads, GINT_TO_POINTER(thread->task.tid));
	infer->recent[(uint32_t)thread->task.tid % RECENT_THREADS] = NULL;
}

static void note_end(const struct infer *infer, const struct group *group)
{
	infer->evidence->by_role[group->role]++;
	infer->evidence->by_domain[group->domain]++;
	if (infer->setup.roster)
		roster_add(infer->setup.roster,
			   &(struct roster_entry){ group->process.pid, group->process.name,
						   group->identity, group->has_filter,
						   group->switches });
}

static void release_if_empty(struct infer *infer, struct group *group)
{
	const gpointer tgid = GINT_TO_POINTER(group->process.pid);

	if (group->process.threads)
		return;
	if (g_hash_table_lookup(infer->groups, tgid) == group)
		g_hash_table_remove(infer->groups, tgid);
	if (group->is_user)
		note_end(infer, group);
	g_free(group->ties);
	g_free(group);
}

static struct thread *allocate_thread(const struct infer *infer)
{
	struct thread *thread =
		g_malloc0(sizeof(*thread) + infer->engine->setup.rows * sizeof(*thread->flags));

	thread->task.cpu = NO_CPU;
	thread->task.flags = thread->flags;
	return thread;
}

static struct thread *new_thread(struct infer *infer, struct group *group, int32_t tid,
				 const struct name *name)
{
	struct thread *thread = allocate_thread(infer);

	thread->task.tid = tid;
	thread->task.mm = group->mm;
	thread->task.name = *name;
	thread->kernel = group->mm == IBPB_MM_NONE;
	if (!group->process.threads || tid == group->process.pid)
		group->process.name = *name;
	process_add_thread(&group->process, &thread->task);
	g_hash_table_insert(infer->threads, GINT_TO_POINTER(tid), thread);
	return thread;
}

/* A thread that is older than the trace, or whose birth was not recorded. */
static struct thread *add_elder(struct infer *infer, const struct machine_task *facts)
{
	struct group *group = g_hash_table_lookup(infer->groups, GINT_TO_POINTER(facts->tgid));

	if (!group)
		group = new_group(infer, facts->tgid, IBPB_MM_NONE);
	if (!group->mm && !facts->kernel)
		group->mm = new_mm(infer);

	struct thread *thread = new_thread(infer, group, facts->tid, &facts->name);

	/* A leader that has exited shows as a kernel thread among its live siblings. */
	thread->kernel = facts->kernel;
	thread->task.mm = facts->kernel ? IBPB_MM_NONE : group->mm;
	identity_complete(&group->identity, &facts->identity);
	traits_of_elder(infer, thread);
	if (facts->known & FACT_SECCOMP)
		thread->filter = facts->preset.seccomp ? FILTER_INSTALLED : FILTER_NONE;
	return thread;
}

static void restore_requests(struct infer *infer, struct thread *thread,
			     const struct machine_task *facts)
{
	struct preset preset = facts->preset;
	const bool forced = preset.indirect_branch == IBPB_PR_FORCE_DISABLE;
	const bool seccomp_known = facts->known & FACT_SECCOMP;

	thread->unknown = ~facts->known;
	if (infer->setup.machine->ibpb_mode_prctl == NO_MODE_PRCTL)
		thread->unknown &= ~(uint32_t)FACT_MODE;
	if (thread->unknown & FACT_INDIRECT_BRANCH)
		thread->doubts_on_run |= 1U << DOUBT_EARLIER_FLAG;
	if (!seccomp_known && !infer->setup.recorded_seccomp)
		thread->doubts_on_run |= 1U << DOUBT_EARLIER_SECCOMP;
	/* A kernel in seccomp mode has forced every task whose filter lacked SPEC_ALLOW. */
	if (facts->flags_unknown && infer->setup.recorded_seccomp)
		preset.spec_allow = !forced;
	else if (facts->flags_unknown)
		thread->doubts_on_run |= 1U << DOUBT_EARLIER_ALLOW;
	if (preset.indirect_branch && (thread->unknown & FACT_MODE))
		thread->doubts_on_run |= 1U << DOUBT_EARLIER_MODE;
	/* Under spectre_v2_user=seccomp, a filter and a prctl leave the same mark. */
	if (forced && infer->setup.recorded_seccomp && (preset.seccomp || !seccomp_known)) {
		thread->doubts_on_run |= 1U << DOUBT_EARLIER_FORCE;
		if (preset.seccomp && !preset.spec_allow)
			preset.indirect_branch = 0;
	}
	slack_of_doubts(infer, thread);
	infer->evidence->opt_ins += facts->preset.indirect_branch != 0;
	emit(infer, (struct step){ .kind = STEP_PRESET, .task = &thread->task, .preset = preset });
}

void census_start(struct infer *infer)
{
	const GPtrArray *tasks = infer->setup.machine->tasks;

	infer->threads = g_hash_table_new(NULL, NULL);
	infer->groups = g_hash_table_new(NULL, NULL);
	infer->idle = allocate_thread(infer);
	infer->idle->task.name = infer->engine->idle.name;
	infer->idle->kernel = true;
	for (guint i = 0; i < tasks->len; i++) {
		struct machine_task facts = *(const struct machine_task *)tasks->pdata[i];

		if (facts.kind_unknown)
			facts.kernel =
				facts.tid == facts.tgid && looks_like_kernel_thread(&facts.name);

		struct thread *thread = add_elder(infer, &facts);

		thread->described = true;
		if (facts.kind_unknown)
			thread->doubts_on_run |= 1U << DOUBT_GUESSED_KIND;
		if (!facts.kernel && !infer->roles_are_labelled)
			restore_requests(infer, thread, &facts);
	}
	for (guint i = 0; infer->setup.labels->len && i < tasks->len; i++)
		labels_elder(
			infer,
			census_find(infer, ((const struct machine_task *)tasks->pdata[i])->tid));
}

struct thread *census_find(const struct infer *infer, int32_t tid)
{
	return tid ? g_hash_table_lookup(infer->threads, GINT_TO_POINTER(tid)) : infer->idle;
}

struct thread *census_guess(struct infer *infer, int32_t tid, int32_t tgid, const struct name *name)
{
	const struct machine_task facts = {
		.tid = tid,
		.tgid = tgid ? tgid : tid,
		.kernel = looks_like_kernel_thread(name),
		.name = *name,
	};
	struct thread *thread = add_elder(infer, &facts);

	doubt(infer, DOUBT_GUESSED_TASK);
	labels_elder(infer, thread);
	/* It may be a thread of any process, and so have that one's label. */
	if (!tgid && !facts.kernel && infer->setup.labels->len)
		thread->suspicion.either = infer->setup.reaches->labels.barriers;
	if (!facts.kernel && (!tgid || tgid == tid))
		thread->suspicion.fewer = infer->setup.reaches->schedule.barriers;
	if (!facts.kernel && !infer->roles_are_labelled)
		restore_requests(infer, thread, &facts);
	return thread;
}

void census_birth(struct infer *infer, struct thread *parent, const struct event *event)
{
	const bool typed = event->kind == EVENT_NEW_TASK;
	const uint64_t flags = typed ? event->clone_flags : 0;
	struct thread *child = census_find(infer, event->subject);
	struct group *group = group_of(parent);

	/* Where both events are recorded, sched_process_fork repeats task_newtask. */
	if (child && child->newborn && !typed) {
		child->newborn = false;
		return;
	}
	if (!group || child == parent || child == infer->idle)
		return;
	if (child)
		census_reap(infer, child);

	const bool shares_mm = (flags & CLONE_SHARES_VM) || !parent->task.mm;

	if (!(flags & CLONE_IS_THREAD)) {
		group = new_group(infer, event->subject,
				  shares_mm ? parent->task.mm : new_mm(infer));
		traits_of_child(infer, group, group_of(parent), flags);
	}
	child = new_thread(infer, group, event->subject, &event->name);
	child->described = typed && parent->described;
	child->newborn = typed;
	child->may_be_thread = !typed;
	child->mm_is_new = !shares_mm || parent->mm_is_new;
	child->borrows_mm = shares_mm && !(flags & CLONE_IS_THREAD);
	if (!shares_mm && infer->cpus[infer->cpu].heir == NO_HEIR_YET)
		infer->cpus[infer->cpu].heir = event->subject;
	child->unknown = parent->unknown;
	child->filter = parent->kernel ? FILTER_NONE : parent->filter;
	child->suspicion = parent->suspicion;
	if (!typed)
		child->suspicion.fewer = infer->setup.reaches->schedule.barriers;
	/* A fork copies its flags long before its event, and a TSYNC may have come in between. */
	if (parent->may_be_forking || (parent->passing_doubt && !parent->has_request)) {
		doubt(infer, DOUBT_SYNC_RACE);
		child->suspicion.either |= infer->setup.reaches->seccomp.barriers;
	}
	parent->may_be_forking = false;
	emit(infer, (struct step){ .kind = STEP_FORK, .task = &child->task });
	labels_birth(infer, child, group_of(parent));
}

/* A fork without clone flags was taken to make a process. Its first run may show otherwise. */
void census_settle_child(struct infer *infer, struct thread *child, int32_t tgid)
{
	struct group *own = group_of(child);
	struct group *group = g_hash_table_lookup(infer->groups, GINT_TO_POINTER(tgid));

	child->may_be_thread = false;
	if (!tgid)
		doubt(infer, DOUBT_UNTYPED_FORK);
	else if (!group || group == own)
		doubt(infer, DOUBT_UNSEEN_VFORK);
	if (!group || group == own || !group->mm || child->running ||
	    own->process.threads->next_thread)
		return;
	process_remove_thread(&child->task);
	emit(infer, (struct step){ .kind = STEP_REAP, .task = &child->task });
	labels_uncount(infer, own);
	release_if_empty(infer, own);
	process_add_thread(&group->process, &child->task);
	child->mm_is_new = false;
	child->suspicion.fewer = thread_of(child->task.next_thread)->suspicion.fewer;
	emit(infer, (struct step){ .kind = STEP_ADOPT_MM, .task = &child->task, .mm = group->mm });
	labels_update(infer, child);
}

void census_rename(struct infer *infer, struct thread *thread, const struct name *name)
{
	struct process *process = thread->task.process;

	if (!process)
		return;
	/*
	 * A task may be listed under its program's name, so the name of its first run is no news.
	 */
	if (thread->switches)
		traits_renamed(infer, thread);
	thread->task.name = *name;
	if (thread->task.tid == process->pid || !process->name.text[0])
		process->name = *name;
	labels_update(infer, thread);
}

/*
 * de_thread(): a thread that execs swaps ids with its leader, without an event. Either of the
 * two may be the first to show up under the other's id.
 */
bool census_renumber(struct infer *infer, struct thread *thread, int32_t tid)
{
	const struct process *process = thread->task.process;
	struct thread *other = census_find(infer, tid);
	const int32_t old_tid = thread->task.tid;

	if (!process || (other && other->task.process != process))
		return false;
	if (tid == process->pid ? other && !other->exit_seen
				: old_tid != process->pid || !other || !thread->exit_seen)
		return false;
	forget_tid(infer, thread);
	if (other) {
		forget_tid(infer, other);
		other->task.tid = old_tid;
		g_hash_table_insert(infer->threads, GINT_TO_POINTER(old_tid), other);
	}
	thread->task.tid = tid;
	g_hash_table_insert(infer->threads, GINT_TO_POINTER(tid), thread);
	return true;
}

void census_reap(struct infer *infer, struct thread *thread)
{
	struct group *group = group_of(thread);

	for (uint32_t cpu = 0; thread->running && cpu < infer->engine->cpu_count; cpu++)
		if (infer->engine->cpus[cpu].current == &thread->task)
			infer_forget_cpu(infer, cpu);
	group->switches += thread->switches;
	group->is_user |= !thread->kernel;
	group->has_filter |= thread->filter == FILTER_INSTALLED;
	process_remove_thread(&thread->task);
	emit(infer, (struct step){ .kind = STEP_REAP, .task = &thread->task });
	forget_tid(infer, thread);
	g_free(thread);
	release_if_empty(infer, group);
}

/* In the order of the process's list: any other would search that list for every thread. */
static void reap_process(gpointer process, gpointer infer)
{
	struct task *next = ((struct process *)process)->threads;

	while (next) {
		struct thread *thread = thread_of(next);

		next = next->next_thread;
		census_reap(infer, thread);
	}
}

void census_finish(struct infer *infer)
{
	g_autoptr(GList) threads = g_hash_table_get_values(infer->threads);
	g_autoptr(GPtrArray) processes = g_ptr_array_new();

	for (const GList *link = threads; link; link = link->next) {
		struct thread *thread = link->data;

		spaces_outlived(infer, thread);
		if (thread->task.process->threads == &thread->task)
			g_ptr_array_add(processes, thread->task.process);
	}
	g_ptr_array_foreach(processes, reap_process, infer);
	g_hash_table_unref(infer->threads);
	g_hash_table_unref(infer->groups);
	for (uint32_t cpu = 0; cpu < infer->engine->cpu_count; cpu++)
		infer->engine->cpus[cpu].current = &infer->engine->idle;
	g_free(infer->idle);
}
