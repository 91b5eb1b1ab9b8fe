/*
 * The bounded queue through which inference looks ahead. Much of a trace is settled only by
 * later events, so each event is annotated as its successors arrive and leaves the queue once
 * half a queue of them has.
 */
#pragma once

#include "sim/trace/reader.h"

/* Whether a switch loaded an address space. */
enum load_evidence {
	LOAD_UNSETTLED, /* nothing follows on that CPU */
	LOAD_SEEN,
	LOAD_ABSENT,
};

struct foresight {
	uint32_t next_own;  /* distance to this task's next event other than a switch; 0 if none */
	int32_t next_tgid;  /* of a switch's incoming task, or 0 */
	uint8_t load;	    /* of a switch: enum load_evidence */
	bool absorbed;	    /* a load that belongs to the switch before it */
	bool updates_flags; /* of a switch: it applied a change to the outgoing thread's */
	bool paired;	    /* one of two loads in a row: the kernel is patching its code */
};

/* What a task does next, switches aside. */
enum fate {
	FATE_UNKNOWN,
	FATE_EXECS,
	FATE_EXITS,
	FATE_RENAMED, /* and no exec event follows */
	FATE_CARRIES_ON,
};

enum {
	QUEUE_SIZE = 1 << 15
};

struct queue {
	uint64_t head;	/* the sequence number of the event being handled */
	uint64_t ready; /* events before this one may leave */
	uint64_t tail;
	bool at_end;
	uint64_t seen[EVENT_KINDS]; /* so far, the queued events included */
	GHashTable *last_own;	    /* pid to slot */
	GHashTable *sightings;	    /* the first in the queue, by task and trait */
	uint64_t *last_on_cpu;	    /* sequence number plus one */
	struct event events[QUEUE_SIZE];
	struct foresight foresights[QUEUE_SIZE];
};

/* Inference only passes these on, so that its steps are the same with and without them. */
static inline bool is_aside(enum event_kind kind)
{
	return kind == EVENT_PROBE || is_wakeup(kind);
}

struct queue *queue_new(void);
void queue_free(struct queue *queue);

/* Reads on until some events are ready or the trace has ended. Call it when head == ready. */
bool queue_fill(struct queue *queue, struct reader *reader, GError **error);

/* Of the task whose event, not a switch, is at the head. */
enum fate queue_fate(const struct queue *queue);

/* What the queue's first sighting of a task shows of a trait. NULL if an exec changes it before. */
const char *queue_sighting(const struct queue *queue, int32_t tid, enum trait trait);

/* The same at an exec, which is at the head. It is NULL if another exec comes before. */
const char *queue_sighting_of_image(const struct queue *queue, int32_t tid, enum trait trait);

/* For the sighting or exec at the head, once it is handled. */
void queue_drop_sighting(struct queue *queue);
