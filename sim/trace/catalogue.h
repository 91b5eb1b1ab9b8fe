/* The kernel's events that play a part, by name. Every format's reader looks them up here. */
#pragma once

#include "sim/trace/event.h"

enum {
	MSR_SPEC_CTRL = 0x48,
	TLB_FLUSH_ON_TASK_SWITCH = 0,
	TRACE_FLAG_HARDIRQ = 0x08,
	NORMAL_PRIORITY = 120,
	MAX_FIELDS = 5,
	LONGEST_EVENT_NAME = 31,
};

struct known_event {
	char name[LONGEST_EVENT_NAME + 1];
	uint8_t length;
	enum event_kind kind;
	enum probe probe;
	enum trait trait; /* TRAITS if the text says which */
	/* What a binary record is read by, with a trait's text first. '?' marks an optional one. */
	const char *fields[MAX_FIELDS];
};

/* NULL for any other. */
const struct known_event *known_event_named(const char *name, size_t length);

/* Wake-ups are many, and a replay has no use for them. `known` may be NULL. */
static inline bool event_is_wanted(const struct known_event *known, const struct trace_facts *facts)
{
	return known && (facts->reads_wakeups || !is_wakeup(known->kind));
}

/* What inspect calls the events of a kind, or NULL if it does not count them. */
const char *event_kind_name(enum event_kind kind);

static inline bool names_kvm_event(const char *name)
{
	return name[0] == 'k' && name[1] == 'v' && name[2] == 'm' && name[3] == '_';
}

/* Of a prev_state that comes as bits with no legend. */
enum {
	STATE_NOT_RUNNABLE = 0xff, /* a higher bit alone marks a preemption */
	STATE_EXITED = 0x10 | 0x20,
	STATE_DEAD_OR_PARKED = 0x40, /* it became TASK_PARKED in Linux 4.14 */
};

/*
 * Several instances of the ring buffer may record the same events. The first to show a kind on a
 * CPU is the one that it is taken from.
 */
struct instance_filter {
	GArray *owners; /* by CPU and kind */
};

/* Instances are numbered from 1. */
bool instance_owns(struct instance_filter *filter, uint32_t instance, const struct event *event);
void instance_filter_clear(struct instance_filter *filter);
