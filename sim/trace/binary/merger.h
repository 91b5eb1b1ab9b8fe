/*
 * Puts events that come CPU by CPU into the order of time. What waits beyond a few megabytes goes
 * to a temporary file, since a tool may write gigabytes of one CPU before the next.
 */
#pragma once

#include "sim/base/error.h"
#include "sim/trace/event.h"

struct merger;

struct merger *merger_new(void);
void merger_free(struct merger *merger);

/* A lane is a small number, such as a CPU's. Its events keep their order. */
bool merger_add(struct merger *merger, uint32_t lane_id, const struct event *event, GError **error);

/* Stores up to `room` of the events up to the time `until`. Returns how many, or -1. */
gssize merger_take(struct merger *merger, uint64_t until, struct event *events, size_t room,
		   GError **error);
