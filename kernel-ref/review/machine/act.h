/*
 * An act is one thing that can happen on the runner's machine of two CPUs, such as a switch, a
 * prctl or a guest's run. The stage says who is where, which no kernel has a say in, and turns each
 * act into an action for the runner.
 *
 * The notation extends that of verify (see sim/verify/move.h), so a sequence of either search can
 * be played here. A stage begins with the plain thread A0 in user mode on CPU 0, and CPU 1 idle.
 */
#pragma once

#include "kernel-ref/review/build/runner.h"

struct act {
	uint8_t kind; /* an index into act_kinds */
	uint8_t cpu;
	uint8_t target; /* a task's name, or the number of a vCPU, program or idle state */
};

enum act_trait {
	NAMES_TASK = 1 << 0,
	NAMES_NUMBER = 1 << 1,
	NEEDS_NO_TASK = 1 << 2,
	ONLY_IN_IDLE = 1 << 3,
	STAYS_IN_KERNEL = 1 << 4,
	SHARES_MM = 1 << 5,
	REUSES_MM = 1 << 6,
};

struct act_kind {
	const char *word;
	const char *story; /* @ is the running task, # the target, and ~ the CPU */
	enum ref_op op;
	uint32_t which;
	uint32_t value;
	uint32_t traits;
	enum ref_entry entry; /* if that is not a system call */
};

extern const struct act_kind act_kinds[];

/* Linux's numbers for prctl and seccomp. */
enum {
	STORE_BYPASS = 0,
	INDIRECT_BRANCH = 1,
	IBPB_MODE = 3, /* as proposed */
	MODE_SANDBOX = 1,
	SPEC_PRCTL = 1 << 0,
	SPEC_ENABLE = 1 << 1,
	SPEC_DISABLE = 1 << 2,
	SPEC_FORCE_DISABLE = 1 << 3,
	SPEC_DISABLE_NOEXEC = 1 << 4,
	FILTER_TSYNC = 1 << 0,
	FILTER_SPEC_ALLOW = 1 << 2,
};

/* It has no padding, so that a search can compare stages as bytes. */
struct stage {
	struct player {
		uint8_t name; /* 0 if the slot is free */
		uint8_t mm;
		uint8_t group;
		uint8_t filtered;
	} tasks[REF_TASKS];
	struct seat {
		uint8_t task; /* a slot, or REF_IDLE_TASK */
		uint8_t in_user_mode;
		uint8_t is_offline;
		uint8_t loaded_mm;
	} cpus[REF_CPUS];
	uint8_t programs[REF_PROGRAMS]; /* whether each is loaded */
	uint8_t slots_used;
	uint8_t mms_used;
	uint8_t freed_mm; /* the last, or 0 */
	uint8_t execs;
	uint8_t names_given[REF_TASKS];
};

/* Returns the action that sets a booted runner up for it. */
struct ref_action stage_begin(struct stage *stage);

/* Why the act is impossible now, or NULL. */
const char *stage_objection(const struct stage *stage, struct act act);

/* Takes an act to which there is no objection. The action goes on from the runner's last. */
struct ref_action stage_take(struct stage *stage, struct act act);

/* The act as a sentence in Linux's words, on the stage before it. */
char *act_story(const struct stage *stage, struct act act, bool names_cpus);

/* An array of struct act, from a text with commas between them. */
GArray *acts_parse(const char *text, GError **error);
char *act_text(struct act act);
char *acts_text(const GArray *acts);
