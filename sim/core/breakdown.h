/*
 * The counts again, split by CPU, by process, by pair of processes, by role or by domain. A barrier
 * goes to the process that runs after it. A pair is the last other user process on that CPU, and
 * this one.
 *
 * Memory is bounded: processes that have exited, and all pairs, are folded by name, and names
 * beyond a cap go to one line for all others.
 */
#pragma once

#include <glib.h>

#include "sim/core/engine.h"

enum split {
	SPLIT_CPU,
	SPLIT_PROCESS,
	SPLIT_PAIR,
	SPLIT_ROLE,
	SPLIT_DOMAIN,
	SPLIT_STANDINGS, /* pairs again, told apart by standing_of(). It is only for figures */
	SPLIT_COUNT,
};

static inline bool split_is_stored(enum split split)
{
	return split != SPLIT_ROLE && split != SPLIT_DOMAIN;
}

/* Of those that a user can ask for. */

extern const char *const split_names[SPLIT_COUNT + 1];

enum {
	BREAKDOWN_MAX_LINES = 1 << 15,
	NO_ID = -1
};

struct share {
	uint64_t ibpb;
	uint64_t spec_ctrl_writes;
	uint64_t exposed_entries;
};

struct line_key {
	struct name from; /* pairs only */
	struct name name;
	/*
	 * The CPU, role or domain, or the pid of a process that outlives the trace. NO_ID is for
	 * other processes, and among roles and domains for kernel threads and idle.
	 */
	int32_t id;
	uint32_t is_other;
	uint16_t from_standing;
	uint16_t standing;
};

struct breakdown_line {
	struct line_key key;
	uint64_t switches;
	bool has_user_task;
	uint64_t ibpb; /* of all rows, for sorting */
	struct share shares[];
};

struct breakdown;

struct breakdown *breakdown_new(enum split split, uint32_t rows);
void breakdown_free(struct breakdown *breakdown);
/* It must be shown every step, even those that are not `counted`. */
void breakdown_observe(struct breakdown *breakdown, const struct engine *engine,
		       const struct step *step, const struct outcome *outcome, bool counted);

/* CPUs in order, all else with the most barriers first. The lines stay the breakdown's. */
GPtrArray *breakdown_lines(const struct breakdown *breakdown);
