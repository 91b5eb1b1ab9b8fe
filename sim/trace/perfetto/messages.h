/*
 * Turns the message of one ftrace event into our events. Perfetto has three encodings: a message
 * of its own for each event that it knows; for any other, one that the trace describes; and before
 * version 53, a list of names and values. All three are matched to the catalogue by name.
 */
#pragma once

#include "sim/trace/binary/formats.h"
#include "sim/trace/perfetto/wire.h"

enum {
	/* A raw system call is an entry to the kernel, and may be a request too. */
	MOST_EVENTS_IN_MESSAGE = 2,
	NUMBER_SWITCH = 4,
};

/* The parts of FtraceEvent, in ftrace_event.proto. */
struct message {
	uint64_t time_ns;
	int32_t pid;
	uint64_t number; /* that says which event it is */
	struct wire content;
};

/* Returns false if it is damaged. */
__attribute__((always_inline)) static inline bool message_open(struct message *message,
							       struct wire wire)
{
	enum {
		TIME = 1,
		PID = 2,
	};

	uint64_t time_ns = 0;
	uint64_t pid = 0;

	*message = (struct message){ 0 };
	if (wire_take_value(&wire, TIME, &time_ns) && wire_take_value(&wire, PID, &pid) &&
	    wire_take_bytes(&wire, NUMBER_SWITCH, &message->content))
		message->number = NUMBER_SWITCH;
	for (struct wire_field field; wire_next(&wire, &field);) {
		if (field.number == TIME) {
			time_ns = field.value;
		} else if (field.number == PID) {
			pid = field.value;
		} else if (field.bytes.at) {
			message->number = field.number;
			message->content = field.bytes;
		}
	}
	message->time_ns = MIN(time_ns, INT64_MAX);
	message->pid = (int32_t)(pid & INT32_MAX);
	return !wire.is_damaged;
}

/* The task that a task_newtask announces, or 0 for any other event. */
int32_t message_newborn(struct wire wire);

struct messages;

struct messages *messages_new(void);
void messages_free(struct messages *messages);

/* Learns an event's number and fields from one of a bundle's descriptors. */
void messages_describe(struct messages *messages, struct wire descriptor);

/*
 * The numbers of system calls and the bits of a task's state depend on the kernel in `facts`.
 * Raw system calls count as entries to the kernel only if none were filtered out.
 */
void messages_choose_kernel(struct messages *messages, const struct trace_facts *facts,
			    bool has_every_call);

/* The bits of prev_state that mean that the task has ended. */
uint64_t messages_dead_states(const struct messages *messages);

/*
 * Fills in all but the time, the CPU and the tgid. Returns the number of events. A message that
 * plays no part or is damaged gives none, and is counted in `facts`.
 */
uint32_t messages_decode(const struct messages *messages, const struct message *message,
			 struct event events[MOST_EVENTS_IN_MESSAGE], struct trace_facts *facts);
