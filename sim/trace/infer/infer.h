/* Turns a trace's events into steps: works out processes, address spaces and requests. */
#pragma once

#include "sim/core/by_set.h"
#include "sim/core/domains.h"
#include "sim/core/engine.h"
#include "sim/machine/machine.h"
#include "sim/trace/infer/reach.h"
#include "sim/trace/reader.h"

/* Where the trace left something open, and a default was taken. */
enum doubt {
	DOUBT_BROKEN_CHAIN,   /* an event came from a task that was not switched in */
	DOUBT_GUESSED_TASK,   /* neither the machine file nor a birth describes it */
	DOUBT_UNTYPED_FORK,   /* thread or process? */
	DOUBT_UNSEEN_VFORK,   /* a process, but with an address space of its own? */
	DOUBT_GUESSED_KIND,   /* the trace lists the task, but not whether it is a kernel thread */
	DOUBT_UNEXPLAINED_MM, /* an mm load, or the lack of one, that no rule accounts for */
	DOUBT_NO_RESULT,      /* a seccomp install whose result was not recorded */
	DOUBT_PREEMPTED,      /* a thread was switched out inside the call that changed its flags */
	DOUBT_SYNC_RACE,      /* a thread switched or forked at about the time of a TSYNC */
	DOUBT_EARLIER_FLAG,   /* a task may have opted in before the trace */
	DOUBT_EARLIER_SECCOMP, /* or installed a filter */
	DOUBT_EARLIER_ALLOW,   /* or passed SPEC_ALLOW with one */
	DOUBT_EARLIER_SYNC,    /* or have a filter that makes TSYNC pass it over */
	DOUBT_EARLIER_MODE,    /* or chosen an IBPB mode */
	DOUBT_EARLIER_FORCE,   /* was it forced by prctl or by seccomp? */
	DOUBT_OTHER_ANSWER,    /* the recorded kernel answered a prctl unlike its model */
	DOUBT_UNLISTED_CPU,    /* the machine file has cores, and not this CPU */
	DOUBT_UNKNOWN_TRAIT,   /* a process ran, and what a pattern asks about it is unknown */
	DOUBT_REUSED_MM,       /* a child's mm may have the address of the freed one in the token */
	DOUBT_KINDS,
};

struct evidence {
	uint64_t events[EVENT_KINDS];
	uint64_t doubts[DOUBT_KINDS];
	rowset reuse_rows;	  /* that had a barrier where DOUBT_REUSED_MM arose */
	uint32_t cpus;		  /* that have a switch */
	uint64_t first_decisions; /* made on a CPU whose token was unknown */
	uint64_t opt_ins;	  /* requests seen, and tasks that began flagged */
	int32_t first_tgid;	  /* of an outgoing task, or 0 if the trace has none */
	bool several_have_left;	  /* processes, idle among them */
	bool idle_has_left;	  /* some switch is from idle */
	uint64_t first_ns;
	uint64_t last_ns;
	rowset preempted_rows;	    /* in which such a call did change them */
	bool traced_traits[TRAITS]; /* some event has shown a change to it */

	/* How many user processes had each role and each domain from their labels, at their end. */
	uint64_t by_role[ROLE_COUNT];
	uint64_t by_domain[MAX_DOMAINS + 1];

	/* For the bounds. */
	struct by_set fewer; /* the barriers that the model issued, and the kernel may not have */
	struct by_set more;  /* and the reverse */
	uint64_t unseen_ns;  /* in which the chain of switches is broken */
	uint64_t deaths;
	uint64_t classic_programs;
	uint64_t unseen_vcpu_loads; /* at most */
};

struct infer_setup {
	struct engine *engine;
	const struct machine *machine;
	GArray *labels;	       /* struct label */
	GArray *roster;	       /* optional; see roster.h */
	int32_t recorded_row;  /* whose answers are checked against the trace, or -1 */
	bool recorded_seccomp; /* the traced kernel flagged tasks for their filters */
	bool early_exit_event; /* it traces an exit before the address space is given up */
	const struct reaches *reaches;
	void (*on_aside)(void *data, const struct event *event); /* a probe, or a wake-up */
	void *aside_data;
	void (*on_progress)(double share); /* optional; see reader_progress() */
};

/* Drives the engine through the whole trace. Every task has been reaped when it returns. */
bool infer_trace(const struct infer_setup *setup, struct reader *reader, struct evidence *evidence,
		 GError **error);
