/* The tasks that wait for one CPU: a binary heap, with the next to run first. */
#pragma once

#include <stdint.h>

struct waiter {
	uint64_t rank;
	uint64_t arrival; /* decides between equal ranks */
	struct actor *actor;
};

struct run_queue {
	struct waiter *waiters;
	uint32_t length;
	uint32_t room;
};

void run_queue_add(struct run_queue *queue, struct waiter waiter);
struct actor *run_queue_take(struct run_queue *queue, uint32_t index);
void run_queue_clear(struct run_queue *queue);
