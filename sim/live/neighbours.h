/*
 * Two processes of our own that share a CPU with the user's command, so that the number of barriers
 * is known.
 *
 * The filler runs only when nothing else wants the CPU. Linux issues no barrier for a switch to
 * idle and back, but it does for a switch to the filler and back. So a process that sleeps comes
 * back through a barrier like any other.
 *
 * The waker interrupts the command at short intervals and does nothing. If it is flagged, each
 * interruption is two barriers, whatever the command is made of, and the command has no STIBP.
 */
#pragma once

#include <sys/types.h>

#include "sim/live/protection.h"

enum waker {
	WAKER_NONE,
	WAKER_PLAIN,
	WAKER_FLAGGED,
};

struct neighbours {
	pid_t filler;
	pid_t waker;
	struct neighbours_board *board; /* memory that all three share */
};

struct neighbours_usage {
	double cpu_ns;	      /* of both */
	double filler_spells; /* how often the filler had the CPU */
	double busy_wakes;    /* those before which the filler had not run since the last */
	double wake_ns;	      /* the waker's own CPU time for one wake */
};

/* Whatever it returns, they must be stopped. */
bool neighbours_start(struct neighbours *neighbours, const struct controls *controls, uint32_t cpu,
		      enum waker waker, GError **error);
bool neighbours_stop(struct neighbours *neighbours, struct neighbours_usage *usage, GError **error);
