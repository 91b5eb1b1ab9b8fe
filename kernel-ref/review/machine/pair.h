/* The unpatched and the patched kernel, booted alike and taken through the same acts. */
#pragma once

#include "kernel-ref/review/machine/rules.h"
#include "kernel-ref/review/side.h"

struct pair {
	struct testbed *testbeds[SIDES];
	struct runner *runners[SIDES];
	struct ref_started started[SIDES];
	struct promise promises[SIDES];
};

/* Where a sequence has got to. */
struct position {
	struct stage stage;
	struct ledger ledgers[SIDES];
};

/* One act, with what both kernels made of it. */
struct turn {
	struct act act;
	struct stage stage; /* before it */
	struct ref_action action;
	struct ref_effect effects[SIDES];
	ruleset broken[SIDES];
};

/* The rules that only the patched kernel breaks, or only the unpatched one. */
static inline ruleset broken_only(const struct turn *turn, enum side side)
{
	return turn->broken[side] & ~turn->broken[!side];
}

void pair_open(struct pair *pair, struct testbed *before, struct testbed *after);
void pair_close(struct pair *pair);

/*
 * A boot has two parts, and the second can be left out. These and the functions below return false
 * or NULL if a kernel has failed. Its testbed says how.
 */
bool pair_select(struct pair *pair, const struct processor *processor, const char *cmdline,
		 uint64_t outcomes[SIDES]);
bool pair_start(struct pair *pair);

/* Any number of actions may be sent before their effects are received, in the same order. */
void pair_send(struct pair *pair, const struct ref_action *action, const uint32_t from[SIDES]);
bool pair_receive(struct pair *pair, struct turn *turn);

/* Judges a turn that has been received, and moves the position past it. */
void pair_judge(const struct pair *pair, struct position *position, const struct stage *after,
		struct turn *turn);

/* The index of the first act that is impossible, with the objection; or the number of acts. */
guint acts_check(const GArray *acts, const char **objection);

/*
 * Plays possible acts from the boot. Returns an array of struct turn, of which the first stands for
 * A0's start. `end` may be NULL.
 */
GArray *pair_play(struct pair *pair, const GArray *acts, uint32_t topic, bool stepped,
		  struct position *end);
