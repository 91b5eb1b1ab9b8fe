/*
 * A world is a small machine with a few tasks on one or two CPUs. It turns moves (see move.h) into
 * the engine's steps, and notes what each move brought about.
 *
 * A world begins with the plain thread A0 running on CPU 0, whose token names A0's address space.
 * Each task lives in a slot of a fixed array. An objection is the reason why a move cannot be made
 * in the present state.
 */
#pragma once

#include "sim/core/saved.h"
#include "sim/verify/move.h"

enum {
	WORLD_MAX_TASKS = 16,
	WORLD_MAX_CPUS = 2,
};

/*
 * The two siblings are alike and neither's predictor affects the other's, so a search judges
 * exposure, and tracks the token, on one only. That saves the product of their states.
 */
enum {
	WATCHED_CPU = 0
};

/* What the last move did on one CPU. */
struct effect {
	rowset barriers;
	rowset entered_exposure;
	bool loaded_mm;
	uint8_t spec_ctrl_writes[2]; /* of the first two rows */
};

/* What a kernel shows of a move. */
enum aspect {
	ASPECT_IBPB,
	ASPECT_ERRNO,
	ASPECT_WRITES,
	ASPECT_SPEC_CTRL,
	ASPECT_COUNT,
};

/* History that no kernel sees, kept to tell one cause of a violation from another. */
struct cpu_history {
	bool exec_since_token; /* exec has loaded an mm since row 0's token last changed */
	bool violated;	       /* row 0 has had exposure since its last barrier or mm load */
};

struct world {
	struct engine *engine;
	uint32_t cpus;
	struct task tasks[WORLD_MAX_TASKS]; /* a slot is free if it has no process */
	struct process processes[WORLD_MAX_TASKS];
	struct ibpb_thread flags[WORLD_MAX_TASKS][MAX_ROWS];
	uint32_t slots;		    /* those from here on are free */
	struct cpu_history history; /* of WATCHED_CPU */
	mm_set reused;		    /* at a freed mm's address, and not yet told apart from it */

	struct task_name names[WORLD_MAX_TASKS];
	uint8_t names_given['Z' - 'A' + 1];
	bool has_moved;

	ibpb_mm token_before; /* row 0's on WATCHED_CPU, before the last move */
	struct effect effects[WORLD_MAX_CPUS];
	int32_t results[MAX_ROWS]; /* of the last move, if that was a prctl */
	engine_observer observer;
	void *observer_data;
};

struct world *world_new(const struct engine_setup *setup, enum board board);
void world_free(struct world *world);

/* NULL if there is no such task. */
struct task *world_find(struct world *world, struct task_name name);

/* Why the move is impossible now, or NULL. `target` is the task that a switch goes to. */
const char *world_objection(const struct world *world, enum move_kind kind, uint32_t cpu,
			    const struct task *target);

/* Makes a move to which there is no objection. */
void world_move(struct world *world, enum move_kind kind, uint32_t cpu, struct task *target);

/*
 * These two are world_objection() and world_move() for a move that names its target, with every
 * check. Only they can declare a role.
 */
const char *world_refusal(struct world *world, const struct move *move);
bool world_play(struct world *world, const struct move *move, GError **error);

/* What one of the first two rows has shown of the last move, on one CPU. */
void world_aspects(const struct world *world, uint32_t cpu, uint32_t row, int32_t *aspects);

/* An mm that nothing refers to. */
ibpb_mm world_fresh_mm(const struct world *world);

uint32_t world_task_count(const struct world *world);
