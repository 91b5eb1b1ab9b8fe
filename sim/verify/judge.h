/*
 * The judge decides whether a move is a violation, and if so, why.
 *
 * A violation is a move after which the policy breaks a property, for example by letting a task run
 * on forbidden training. It is shared if the baseline breaks the property at the same move, and
 * fresh (reports say "new") if only the policy does. A gap is a cause of violations. Gaps sort
 * thousands of violations into a handful of findings.
 *
 * Whether a move is a violation depends only on roles, on what has trained the predictor, on
 * SPEC_CTRL and on return codes. Only the choice of a gap looks at the policy's own state: the
 * judge repeats the move with one thing changed, and sees whether that brings the barrier back.
 */
#pragma once

#include "sim/verify/host.h"
#include "sim/verify/state.h"

enum gap {
	GAP_ROLES,
	GAP_STALE_TOKEN,
	GAP_THREADS,
	GAP_EXEC,
	GAP_TOKEN_AFTER_EXEC,
	GAP_REUSE,
	GAP_LATE_FLAG,
	GAP_TOKEN_AFTER_DROP,
	GAP_REQUEST,
	GAP_REQUEST_AFTER_EXEC,
	GAP_REMOTE_REQUEST,
	GAP_NEW_DOMAIN,
	GAP_LINGERING,
	GAP_SIBLING,
	GAP_FORCE_UNDONE,
	GAP_GUEST_TO_USER, /* these three are found on a host, and named by who is exposed */
	GAP_GUEST_TO_GUEST,
	GAP_JIT_REUSE,
	GAP_COUNT,
};

struct gap_kind {
	const char *id;
	const char *property;
	const char *cause;
	bool assumes_exec; /* it is a violation only if an exec'd image is another process */
};

extern const struct gap_kind gap_kinds[GAP_COUNT];

/* A move in a search, which knows tasks by their slot. */
struct transition {
	uint8_t kind; /* enum move_kind */
	uint8_t cpu;
	uint8_t slot;
};

static inline struct move transition_named(const struct world *world, struct transition move)
{
	const struct task_name program = { PROGRAM_LETTER, move.slot };

	return (struct move){ move.kind, move.cpu,
			      .target = move_names_program(move.kind) ? program
								      : world->names[move.slot] };
}

/* The verdict on one move. The first three fields each have a bit for every enum gap. */
struct judgement {
	uint32_t fresh; /* the baseline does not break the property at this move */
	uint32_t lucky; /* those of them that it escapes by a barrier that was not meant for them */
	uint32_t shared;
	int32_t answers[SEARCH_ROWS][ASPECT_COUNT];
	bool moved; /* if not, the move has changed nothing and `to` is not set */
};

/*
 * Makes the move in the state `from`, which must be unpacked, and packs the result into `to`.
 * The world is left in `from` again.
 */
struct judgement judge_move(struct codec *codec, const void *from, struct transition move,
			    struct key *to);

/* Makes the move on a host, and judges what it does to guests, programs and user mode. */
struct judgement judge_host_move(struct host *host, const struct move *move);
