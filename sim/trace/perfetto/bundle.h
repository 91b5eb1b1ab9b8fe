/*
 * A bundle holds one CPU's events from one reading of the kernel's buffer. Switches may come as
 * messages like any other event, or compactly, as parallel lists. See ftrace_event_bundle.proto.
 */
#pragma once

#include "sim/trace/catalogue.h"
#include "sim/trace/perfetto/wire.h"

enum {
	BUNDLE_EVENT = 2,
	BUNDLE_DESCRIPTOR = 11,
};

/* The lists of compact_sched, which have an item for each switch. */
struct compact_switches {
	uint64_t time_ns;  /* of the last that was taken */
	struct wire times; /* each is the difference from the one before */
	struct wire states;
	struct wire pids;
	struct wire name_indexes;
};

/* And those that have an item for each waking. Early versions have no flags. */
struct compact_wakings {
	uint64_t time_ns;
	struct wire times;
	struct wire pids;
	struct wire priorities;
	struct wire flags;
};

struct bundle {
	uint32_t cpu;
	bool follows_loss; /* in the kernel's buffer */
	bool has_error;	   /* Perfetto skipped a part of some page */
	bool has_unknown_clock;
	uint64_t previous_end_ns; /* the CPU's last event before it; 0 if none, or not given */
	struct wire events;	  /* the bundle from its first BUNDLE_EVENT on */
	struct wire descriptors;  /* and from its first BUNDLE_DESCRIPTOR on */
	struct wire compact;
	struct compact_switches switches;
	struct compact_wakings wakings;
};

/* Returns false if it is damaged. */
bool bundle_open(struct bundle *bundle, struct wire content);

/* Takes the next event's message from a copy of `events`. */
__attribute__((always_inline)) static inline bool bundle_next_event(struct wire *events,
								    struct wire *message)
{
	if (G_LIKELY(wire_take_bytes(events, BUNDLE_EVENT, message)))
		return true;

	struct wire rest = *events;
	struct wire_field field = { 0 };
	const bool found = wire_seek(&rest, BUNDLE_EVENT, &field);

	*events = rest;
	*message = field.bytes;
	return found;
}

/* Fills an array of struct name with those that the compact switches refer to. */
void bundle_names(const struct bundle *bundle, GArray *names);

/* The time of the next compact waking, or UINT64_MAX if none is left. */
uint64_t compact_waking_ns(const struct compact_wakings *wakings);

/* Takes that waking. Its waker is left out, as the outgoing task of a switch is. */
struct event compact_take_waking(struct compact_wakings *wakings);

/* The time of the last compact waking, or 0. */
uint64_t bundle_last_waking_ns(const struct bundle *bundle);

/* The outgoing task is left out: it is the one that the CPU's previous switch brought in. */
struct compact_switch {
	uint64_t time_ns;
	uint64_t prev_state;
	uint64_t next_pid;
	uint64_t name_index;
};

static inline bool compact_next(struct compact_switches *switches, struct compact_switch *next)
{
	if (!wire_size(switches->times) || !wire_size(switches->states) ||
	    !wire_size(switches->pids) || !wire_size(switches->name_indexes))
		return false;
	next->time_ns = switches->time_ns += wire_varint(&switches->times);
	next->prev_state = wire_varint(&switches->states);
	next->next_pid = wire_varint(&switches->pids);
	next->name_index = wire_varint(&switches->name_indexes);
	return true;
}
