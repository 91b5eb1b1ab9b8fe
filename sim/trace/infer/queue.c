#include "sim/trace/infer/queue.h"

#include "sim/core/engine.h"

/* Small, so that a batch is annotated while it is still in the L1 cache. */
enum {
	BATCH = 256
};

struct queue *queue_new(void)
{
	struct queue *queue = g_new0(struct queue, 1);

	queue->last_own = g_hash_table_new(NULL, NULL);
	queue->sightings = g_hash_table_new(NULL, NULL);
	queue->last_on_cpu = g_new0(uint64_t, MAX_CPUS);
	return queue;
}

void queue_free(struct queue *queue)
{
	if (!queue)
		return;
	g_hash_table_unref(queue->last_own);
	g_hash_table_unref(queue->sightings);
	g_free(queue->last_on_cpu);
	g_free(queue);
}

static bool is_own_load(const struct event *event, int32_t pid)
{
	return event->kind == EVENT_MM_LOAD && event->pid == pid && !event->in_interrupt;
}

/*
 * The tracepoint of a switch fires before the mm is loaded, and the outgoing task is still
 * current at the load. Interrupts are off in between, as they are while code is patched.
 */
static void link_on_cpu(struct queue *queue, uint32_t slot)
{
	const struct event *event = &queue->events[slot];
	uint64_t *last = &queue->last_on_cpu[event->cpu];

	if (*last > queue->head && event->kind != EVENT_GAP) {
		const struct event *before = &queue->events[(*last - 1) % QUEUE_SIZE];
		struct foresight *earlier = &queue->foresights[(*last - 1) % QUEUE_SIZE];

		if (before->kind == EVENT_SWITCH && earlier->load == LOAD_UNSETTLED) {
			earlier->load = LOAD_ABSENT;
			if (event->kind == EVENT_MM_LOAD && event->pid == before->pid) {
				earlier->load = LOAD_SEEN;
				queue->foresights[slot].absorbed = true;
				return;
			}
		}
		earlier->updates_flags |= event->kind == EVENT_FLAGS_AT_SWITCH;
		if (event->tgid && before->kind == EVENT_SWITCH && event->pid == before->next_pid)
			earlier->next_tgid = event->tgid;
		if (is_own_load(event, before->pid) && is_own_load(before, event->pid) &&
		    !earlier->paired)
			earlier->paired = queue->foresights[slot].paired = true;
	}
	*last = queue->tail + 1;
}

static bool is_linked_by_task(const struct event *event)
{
	if (event->kind == EVENT_SWITCH)
		return event->prev_is_dead;
	return event->kind < EVENT_GAP && !event->in_interrupt;
}

static void link_by_task(struct queue *queue, uint32_t slot)
{
	const gpointer pid = GINT_TO_POINTER(queue->events[slot].pid);
	struct foresight *earlier = g_hash_table_lookup(queue->last_own, pid);

	if (earlier)
		earlier->next_own = (slot - (uint32_t)(earlier - queue->foresights)) % QUEUE_SIZE;
	g_hash_table_insert(queue->last_own, pid, &queue->foresights[slot]);
}

/* With TRAITS for the trait, the key is that of the task's first exec in the queue. */
static gpointer sighting_key(int32_t tid, enum trait trait)
{
	return GSIZE_TO_POINTER((size_t)tid * (TRAITS + 1) + trait);
}

static const struct event *first_sighting(const struct queue *queue, int32_t tid, enum trait trait)
{
	return g_hash_table_lookup(queue->sightings, sighting_key(tid, trait));
}

static bool annotate(struct queue *queue, GError **error)
{
	const uint32_t slot = queue->tail % QUEUE_SIZE;
	const struct event *event = &queue->events[slot];

	if (event->cpu >= MAX_CPUS)
		return fail(error, "the trace names CPU %u; the limit is %d CPUs", event->cpu,
			    MAX_CPUS);
	queue->foresights[slot] = (struct foresight){ 0 };
	queue->seen[event->kind]++;
	if (!is_aside(event->kind) && event->kind != EVENT_TRAIT) {
		link_on_cpu(queue, slot);
		if (is_linked_by_task(event) && !queue->foresights[slot].absorbed)
			link_by_task(queue, slot);
		if (G_UNLIKELY(event->kind == EVENT_EXEC) &&
		    !first_sighting(queue, event->pid, TRAITS))
			g_hash_table_insert(queue->sightings, sighting_key(event->pid, TRAITS),
					    &queue->events[slot]);
	} else if (event->kind == EVENT_TRAIT && event->is_sighting &&
		   !first_sighting(queue, event->owner, event->trait)) {
		g_hash_table_insert(queue->sightings, sighting_key(event->owner, event->trait),
				    &queue->events[slot]);
	}
	queue->tail++;
	return true;
}

static gboolean has_left(gpointer pid G_GNUC_UNUSED, gpointer foresight, gpointer data)
{
	const struct queue *queue = data;
	const uint64_t slot = (uint64_t)((struct foresight *)foresight - queue->foresights);

	return (slot - queue->head) % QUEUE_SIZE >= queue->tail - queue->head;
}

bool queue_fill(struct queue *queue, struct reader *reader, GError **error)
{
	g_hash_table_foreach_remove(queue->last_own, has_left, queue);
	while (!queue->at_end && queue->tail - queue->head < QUEUE_SIZE) {
		const uint32_t slot = queue->tail % QUEUE_SIZE;
		const size_t room =
			MIN(QUEUE_SIZE - (queue->tail - queue->head), QUEUE_SIZE - slot);
		const gssize count =
			reader_read(reader, &queue->events[slot], MIN(room, BATCH), error);

		if (count < 0)
			return false;
		queue->at_end = count == 0;
		for (gssize i = 0; i < count; i++)
			if (!annotate(queue, error))
				return false;
	}
	queue->ready = queue->at_end ? queue->tail : queue->tail - QUEUE_SIZE / 2;
	return true;
}

/* An exec loads its mm, renames the task once, and only then fires its own event. */
enum fate queue_fate(const struct queue *queue)
{
	enum {
		MAX_EVENTS_IN_EXEC = 64
	};
	uint32_t slot = queue->head % QUEUE_SIZE;
	bool renamed = queue->events[slot].kind == EVENT_RENAME;

	for (uint32_t i = 0; i < MAX_EVENTS_IN_EXEC && queue->foresights[slot].next_own; i++) {
		slot = (slot + queue->foresights[slot].next_own) % QUEUE_SIZE;

		const enum event_kind kind = queue->events[slot].kind;

		if (kind == EVENT_EXEC)
			return FATE_EXECS;
		/*
		 * Code patching; or a drop by an interrupt, where the format has no flags to show
		 * that.
		 */
		if (kind == EVENT_MM_LOAD && (queue->foresights[slot].paired || !renamed))
			continue;
		if (renamed)
			break;
		if (kind == EVENT_EXIT || kind == EVENT_SWITCH)
			return FATE_EXITS;
		if (kind != EVENT_RENAME)
			return FATE_CARRIES_ON;
		renamed = true;
	}
	return renamed ? FATE_RENAMED : FATE_UNKNOWN;
}

const char *queue_sighting(const struct queue *queue, int32_t tid, enum trait trait)
{
	const struct event *sighting = first_sighting(queue, tid, trait);
	const struct event *exec = trait >= TRAIT_EXE ? first_sighting(queue, tid, TRAITS) : NULL;

	return sighting && !(exec && exec->time_ns < sighting->time_ns) ? sighting->text : NULL;
}

const char *queue_sighting_of_image(const struct queue *queue, int32_t tid, enum trait trait)
{
	const struct event *sighting = first_sighting(queue, tid, trait);
	uint32_t slot = queue->head % QUEUE_SIZE;
	uint32_t left = sighting ? ((uint32_t)(sighting - queue->events) - slot) % QUEUE_SIZE : 0;

	while (queue->foresights[slot].next_own && queue->foresights[slot].next_own < left) {
		left -= queue->foresights[slot].next_own;
		slot = (slot + queue->foresights[slot].next_own) % QUEUE_SIZE;
		if (queue->events[slot].kind == EVENT_EXEC)
			return NULL;
	}
	return sighting ? sighting->text : NULL;
}

void queue_drop_sighting(struct queue *queue)
{
	const struct event *event = &queue->events[queue->head % QUEUE_SIZE];
	const gpointer key = event->kind == EVENT_EXEC ? sighting_key(event->pid, TRAITS)
						       : sighting_key(event->owner, event->trait);

	if (g_hash_table_lookup(queue->sightings, key) == event)
		g_hash_table_remove(queue->sightings, key);
}
