/*
 * The residue is what guests and JIT programs have left in a CPU's branch predictor since its last
 * IBPB.
 *
 * It does the shadow predictor's job for trainers that are not address spaces. It is told only what
 * ran and which rows flushed, so no kernel's own records can sway it. A slot is a place in the
 * JIT's memory, which holds one program after another.
 */
#pragma once

#include "sim/core/engine.h"

enum {
	RESIDUE_MAX_VCPU = 63, /* the highest id */
	JIT_SLOTS = 8,
};

struct residue {
	struct leftovers {
		/* All three are sets. They leave no padding, which a key would compare too. */
		uint64_t guests;   /* the vCPUs that have run, by id */
		uint32_t programs; /* the slots whose present program has run */
		uint32_t freed;	   /* the slots in which an earlier program has run */
	} rows[MAX_ROWS];
};

void residue_flush(struct residue *residue, rowset flushed);
void residue_free_program(struct residue *residue, uint32_t slot);

/* These three say what runs next, and return the rows where it runs on forbidden training. */
rowset residue_run_user(const struct residue *residue, rowset rows);
rowset residue_run_guest(struct residue *residue, rowset rows, uint32_t vcpu);
rowset residue_run_program(struct residue *residue, rowset rows, uint32_t slot, bool classic);
