/*
 * A trace as a workload. Each thread becomes a list of deeds: work for so long, wake that thread,
 * wait for this one. No deed has a time of day, so a cost that delays one thread delays those that
 * wait for it. docs/run-trace.md has the method and its limits.
 */
#pragma once

#include "sim/machine/profile.h"
#include "sim/sched/scenario/scenario.h"

enum deed_kind {
	DEED_WORK,
	DEED_MODE,  /* it enters or leaves the kernel */
	DEED_STEP,  /* such as a prctl, a fork or an exec */
	DEED_WAKE,  /* `thread` */
	DEED_AWAIT, /* the wake-up with this `number` among those that `thread` makes */
	DEED_SLEEP, /* until a timer or a device woke it */
	DEED_TURN,  /* it got a CPU */
	DEED_END,
};

/* Why a thread needed a new turn on a CPU. */
enum turn_cause {
	TURN_FIRST,
	TURN_WOKEN,
	TURN_DISPLACED, /* by a thread that had just been woken */
	TURN_GAVE_WAY,	/* it yielded, or its slice ended */
};

/* The time from being ready until running has two parts, and a cost can change only the second. */
struct turn {

	uint64_t delay_ns; /* the CPU was leaving idle, or taking its time to preempt */
	uint64_t wait_ns;  /* other threads ran */
	uint32_t number;   /* in the traced order, from 1 */
	uint16_t cpu;
	uint8_t priority;     /* 0 for the fair class */
	uint8_t cause : 2;    /* enum turn_cause */
	uint8_t preempts : 1; /* it displaced the thread that ran */
};

struct deed {
	enum deed_kind kind;
	enum mode mode; /* of work, or that is entered */
	union {
		uint64_t ns;
		struct {
			uint32_t thread;
			uint32_t number;
		};
		uint32_t step; /* its index */
		struct turn turn;
	};
};

/* The step is without its pointers. */
struct traced_step {
	struct step step;
	uint32_t subject; /* the child of a fork, or the index of a JIT image; or NOBODY */
};

#define NOBODY UINT32_MAX

/* What the traced kernel's own mitigations added to one turn. */
struct toll {
	uint32_t actions[TIMED_COSTS];
	uint8_t restricted[COST_KINDS - TIMED_COSTS]; /* for how much of the turn, out of 255 */
};

struct traced_process {
	uint32_t index;
	int32_t pid;
	struct name name;
	bool is_user;
	uint64_t work_ns;
};

struct traced_thread {
	GArray *deeds; /* empty if it never ran */
	struct traced_process *process;
	ibpb_mm mm;	  /* its first */
	uint8_t priority; /* its last */
};

struct workload {
	GPtrArray *threads;
	GPtrArray *processes; /* the busiest first */
	GArray *steps;
	GArray *images; /* struct jit_image */
	GArray *tolls;	/* by the number of a turn; with one that is all zeros for 0 */
	GArray *cpus;	/* uint32_t: from a traced CPU to its place among cores * threads */
	uint32_t cores;
	uint32_t threads_per_core;
	uint64_t span_ns;
	uint64_t sleeps;
	uint64_t unexplained_sleeps; /* that no wake-up ends */
	uint64_t timed_sleeps;
	bool has_modes;
	bool has_hotplug;
};

struct workload *workload_new(void);
void workload_free(struct workload *workload);

struct replay;
struct replay_request;

/* Fills in the tolls, from a replay whose first row is the traced kernel. */
bool workload_take_tolls(struct workload *workload, struct replay_request *request, GError **error);

/* Fills in the rest, from another replay of the same trace, which it returns. */
struct replay *workload_import(struct workload *workload, struct replay_request *request,
			       GError **error);

/* Inference makes the same such steps whatever the labels are, so both replays count them alike. */
static inline bool begins_turn(const struct step *step)
{
	return step->kind == STEP_SWITCH || step->kind == STEP_RESUME ||
	       step->kind == STEP_CPU_ONLINE;
}

enum {
	/* This keeps a workload within about 1 GB. A switch takes four or five. */
	MAX_DEEDS = 16000000
};
