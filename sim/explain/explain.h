/*
 * The explain command shows each decision that the kernels make, with its reason. It can explain a
 * sequence of moves, or a window of a trace, which is the part between two timestamps. Either way,
 * the caller passes an explanation that it has initialised.
 */
#pragma once

#include "sim/explain/explanation.h"
#include "sim/trace/replay/replay.h"
#include "sim/verify/move.h"

/* The setup's kernels are booted for the sequence's board. */
bool explain_sequence(struct explanation *explanation, const struct engine_setup *setup,
		      const struct sequence *sequence, GError **error);

/* Replays the whole trace, since the state in the window depends on all before it. */
struct replay *explain_trace(struct explanation *explanation, struct replay_request *request,
			     struct window *window, GError **error);
