/*
 * A rule without gaps. Linux remembers who was switched in last. This remembers what the predictor
 * holds, and looks at that whenever a thread is about to run. It issues a barrier exactly when the
 * threat model `promised` needs one, and it takes the RFC's modes.
 *
 * Whoever is owed a barrier gets it before the next address space runs. So of all the training
 * since the last barrier, only that of the last address space can be a sandbox's, and two bits are
 * enough. kernel-ref/patches has the same rule as a series for Linux.
 */
#include "models/linux.h"

/* The bits of the token. */
enum {
	OWED = IBPB_SPEC_IB,	    /* its address space has run as a possible attacker */
	MIXED = NO_IBPB_LEAVE << 1, /* another address space has run too */
};

static const char *why(bool same_mm, bool owed, bool on_entry, bool barrier)
{
	if (!same_mm && owed)
		return "the last address space ran as a possible attacker";
	if (barrier)
		return "the thread is a possible victim, and another address space has run";
	if (on_entry)
		return "the predictor holds only this address space's training";
	return "the thread is no possible victim, and no possible attacker has been left";
}

static void enter(struct ibpb_call *call)
{
	struct ibpb_cpu *cpu = call->cpu;
	const uint32_t asked =
		call->config->ibpb == IBPB_SCOPE_ALWAYS ? IBPB_SPEC_IB : call->thread->pfa;
	const bool on_entry = (asked & (IBPB_SPEC_IB | NO_IBPB_ENTRY)) == IBPB_SPEC_IB;
	const bool on_leave = (asked & (IBPB_SPEC_IB | NO_IBPB_LEAVE)) == IBPB_SPEC_IB;
	const bool same_mm = cpu->last_mm == call->mm;
	const bool owed = cpu->last_bits & OWED;

	if (!same_mm)
		cpu->last_bits |= MIXED;
	call->barrier = (on_entry && (cpu->last_bits & MIXED)) || (owed && !same_mm);
	call->reason = why(same_mm, owed, on_entry, call->barrier);
	cpu->last_mm = call->mm;
	cpu->last_bits = (call->barrier ? 0 : cpu->last_bits) | (on_leave ? OWED : 0);
}

const struct ibpb_policy policy_tight = {
	.abi = IBPB_POLICY_ABI,
	.name = "tight",
	.summary = "the RFC's modes without Linux's gaps: a barrier just when a promise needs one",
	.own_flag_names = { "NO_IBPB_ENTRY", "NO_IBPB_LEAVE", "MIXED" },
	.prctl = ibpb_mode_set,
	.enter = enter,
};
