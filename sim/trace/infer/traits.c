/*
 * Follows each process's identity through the trace, and has its labels looked at when that
 * changes.
 *
 * Some changes have no event, and are only sighted afterwards, in /proc or in a sample. Where such
 * a sighting is within the queue's reach, it is taken to hold from the birth or the exec before it.
 */
#include "sim/trace/infer/state.h"

static void changed(struct infer *infer, struct thread *thread)
{
	if (!group_of(thread)->ties)
		return;
	for_each_thread(task, thread->task.process)
		labels_update(infer, thread_of(task));
}

void traits_of_elder(struct infer *infer, struct thread *thread)
{
	struct identity *identity = &group_of(thread)->identity;

	for (uint32_t trait = 0; trait < TRAITS; trait++)
		if (!identity->traits[trait])
			identity->traits[trait] =
				queue_sighting(infer->queue, thread->task.tid, trait);
}

void traits_of_child(struct infer *infer, struct group *child, const struct group *parent,
		     uint64_t clone_flags)
{
	const bool *traced = infer->setup.machine->traced_traits;
	const bool may_differ[TRAITS] = {
		[TRAIT_UID] = !traced[TRAIT_UID],
		[TRAIT_CGROUP] = !traced[TRAIT_CGROUP] || (clone_flags & CLONE_CHOOSES_CGROUP),
		[TRAIT_CMDLINE] = true,
	};
	struct identity *identity = &child->identity;

	*identity = parent->identity;
	identity->parent = parent->process.pid;
	identity->has_parent = true;
	if (clone_flags & CLONE_CHOOSES_CGROUP)
		identity->traits[TRAIT_CGROUP] = NULL;
	for (uint32_t trait = 0; trait < TRAITS; trait++) {
		const char *sighted = queue_sighting(infer->queue, child->process.pid, trait);

		if (may_differ[trait] && sighted)
			identity->traits[trait] = sighted;
	}
}

/* The event has the path that was passed to execve, and a sighting has the file that it led to. */
void traits_exec(struct infer *infer, struct thread *thread, const struct event *event)
{
	struct group *group = group_of(thread);

	queue_drop_sighting(infer->queue);
	if (!group)
		return;

	const char **traits = group->identity.traits;
	const char *file = queue_sighting_of_image(infer->queue, group->process.pid, TRAIT_EXE);

	if (file || g_strcmp0(event->text, "/proc/self/exe") != 0)
		traits[TRAIT_EXE] = file ? file : event->text;
	traits[TRAIT_CMDLINE] =
		queue_sighting_of_image(infer->queue, group->process.pid, TRAIT_CMDLINE);
	changed(infer, thread);
}

/* Where execs are not traced, a new name is the only sign of one. */
void traits_renamed(struct infer *infer, struct thread *thread)
{
	struct group *group = group_of(thread);

	if (thread->task.tid != group->process.pid || infer->queue->seen[EVENT_EXEC] ||
	    infer->setup.machine->traced_traits[TRAIT_EXE])
		return;
	for (uint32_t trait = TRAIT_EXE; trait <= TRAIT_CMDLINE; trait++)
		group->identity.traits[trait] =
			queue_sighting(infer->queue, group->process.pid, trait);
}

void traits_event(struct infer *infer, const struct event *event)
{
	const int32_t tid = event->owner ? event->owner : event->pid;
	struct thread *thread = tid ? census_find(infer, tid) : NULL;

	queue_drop_sighting(infer->queue);
	infer->evidence->traced_traits[event->trait] |= !event->is_sighting;
	if (!thread || !g_strcmp0(group_of(thread)->identity.traits[event->trait], event->text))
		return;
	group_of(thread)->identity.traits[event->trait] = event->text;
	/* Until some CPU has shown an event, the trace has no start for this one to come after. */
	if (infer->evidence->first_ns != UINT64_MAX)
		infer->time_ns = MAX(infer->time_ns, MIN(event->time_ns, infer->evidence->last_ns));
	changed(infer, thread);
}

void traits_filter(struct infer *infer, struct thread *caller, bool to_all_threads)
{
	caller->filter = FILTER_INSTALLED;
	if (!to_all_threads) {
		labels_update(infer, caller);
		return;
	}
	for_each_thread(task, caller->task.process)
		thread_of(task)->filter = FILTER_INSTALLED;
	changed(infer, caller);
}
