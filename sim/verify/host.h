/*
 * A host is a world (see world.h) whose threads also run KVM guests and programs compiled by the
 * BPF JIT.
 *
 * Between moves, a running thread is either in user mode or, after a VM exit, inside KVM_RUN. So a
 * move from user mode begins with a kernel entry, and a move that leaves a thread running outside
 * KVM_RUN ends with a return to user mode. On a board that is not a host, moves go straight to the
 * world.
 */
#pragma once

#include "sim/verify/residue.h"
#include "sim/verify/world.h"

/* Who can run on a guest's or a program's training. */
enum victim {
	VICTIM_USER,
	VICTIM_GUEST,
	VICTIM_PROGRAM,
	VICTIM_COUNT,
};

struct host {
	struct world *world;
	enum board board;
	/* All have one size and fit in one pack, where first fit takes the lowest free slot. */
	struct jit_image programs[JIT_SLOTS]; /* a slot is free if its size is 0 */
	struct residue residues[WORLD_MAX_CPUS];
	const struct jit_image *running; /* during the step in which a program runs */

	rowset step_exposure;		    /* in the last step */
	rowset move_exposure[VICTIM_COUNT]; /* in the last move */
	engine_observer observer;
	void *observer_data;
};

/* On a host board every row needs a kernel. */
struct host *host_new(const struct engine_setup *setup, enum board board);
void host_free(struct host *host);

/* Why the move is impossible now, or NULL. */
const char *host_objection(const struct host *host, const struct move *move);

/* Makes a move to which there is no objection. */
void host_move(struct host *host, const struct move *move);

/* The same, with the check. */
bool host_play(struct host *host, const struct move *move, GError **error);

/* The slot that the next program gets, or JIT_SLOTS if all are taken. */
uint32_t host_free_slot(const struct host *host);
