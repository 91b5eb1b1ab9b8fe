#include "sim/sched/run_queue.h"

#include <glib.h>
#include <stdbool.h>

static bool precedes(const struct waiter *one, const struct waiter *other)
{
	return (one->rank < other->rank) |
	       ((one->rank == other->rank) & (one->arrival < other->arrival));
}

static void rise(struct waiter *waiters, uint32_t hole, struct waiter waiter)
{
	for (; hole > 0 && precedes(&waiter, &waiters[(hole - 1) / 2]); hole = (hole - 1) / 2)
		waiters[hole] = waiters[(hole - 1) / 2];
	waiters[hole] = waiter;
}

void run_queue_add(struct run_queue *queue, struct waiter waiter)
{
	if (queue->length == queue->room) {
		queue->room = MAX(4, 2 * queue->room);
		queue->waiters = g_renew(struct waiter, queue->waiters, queue->room);
	}
	rise(queue->waiters, queue->length++, waiter);
}

/* The hole sinks to the bottom, and the last waiter rises from there. */
struct actor *run_queue_take(struct run_queue *queue, uint32_t index)
{
	struct waiter *waiters = queue->waiters;
	struct actor *actor = waiters[index].actor;
	const uint32_t length = --queue->length;

	if (index == length)
		return actor;
	for (uint32_t child; (child = 2 * index + 1) < length; index = child) {
		child += (child + 1 < length) & precedes(&waiters[child + 1], &waiters[child]);
		waiters[index] = waiters[child];
	}
	rise(waiters, index, waiters[length]);
	return actor;
}

void run_queue_clear(struct run_queue *queue)
{
	g_free(queue->waiters);
}
