/* Adds up each row's actions and exposure. */
#pragma once

#include "sim/core/engine.h"

struct counts {
	uint64_t ibpb[CAUSE_COUNT];
	uint64_t spec_ctrl_writes;
	uint64_t extras[EXTRA_COUNT]; /* a second barrier is in ibpb too */
	uint64_t exposed_entries;
	uint64_t exposed_ns;
	uint64_t sibling_ns; /* beside a forbidden sibling without STIBP */
	uint64_t stibp_ns;   /* for which user tasks ran with it */
	uint64_t ssbd_ns;
};

struct tally {
	struct counts rows[MAX_ROWS]; /* complete only after tally_settle() */
	uint64_t busy_ns;	      /* the time of all CPUs outside idle */
	uint64_t slices;	      /* switches to a task other than idle */
	bool has_roles;		      /* a task with a role has run */
	bool times_restrictions; /* set it to have stibp_ns and ssbd_ns, which slow every step */
	struct cpu_clock *cpus;
	struct unsettled *unsettled;
};

void tally_init(struct tally *tally);
void tally_clear(struct tally *tally);
void tally_observe(struct tally *tally, const struct engine *engine, const struct step *step,
		   const struct outcome *outcome);
/* For a step that is not to be counted. It only moves its CPU's clock on, to `now_ns`. */
void tally_pass_over(struct tally *tally, const struct engine *engine, const struct step *step,
		     uint64_t now_ns);
void tally_settle(struct tally *tally);

struct running_total {
	uint64_t ibpb;
	uint64_t exposed_entries;
};

/* At any time, settled or not. */
struct running_total tally_so_far(const struct tally *tally, uint32_t row);

uint64_t counts_total(const struct counts *counts);
