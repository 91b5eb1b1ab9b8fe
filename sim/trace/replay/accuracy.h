/* Decides which counts are exact, estimated or unknown, and writes down why. */
#pragma once

#include "sim/trace/replay/replay.h"

/* Fills in the verdicts and notes of a replay that has been counted. */
void assess_accuracy(struct replay *replay);

/* Its parts in causes.c and bounds.c. The bounds come last, as they depend on every other note. */
void assess_causes(struct replay *replay);
void assess_bounds(struct replay *replay);

static inline bool replay_shows_prctl(const struct replay *replay)
{
	return replay->evidence.events[EVENT_PRCTL_ENTER] || replay->request->machine->traced_prctl;
}

static inline bool replay_shows_seccomp(const struct replay *replay)
{
	return replay->evidence.events[EVENT_SECCOMP_ENTER] ||
	       replay->request->machine->traced_seccomp;
}
