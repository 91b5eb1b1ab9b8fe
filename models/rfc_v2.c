/*
 * Anand K Mistry's RFC v2, "x86/speculation: Allow per-process control of when to issue IBPB"
 * (29 April 2021). Before it disables speculation, a thread may say which side it is on:
 * a sandbox needs no barrier on entry, and a protected thread none when it is left.
 */
#include <errno.h>

#include "models/linux.h"

int32_t ibpb_mode_check(struct ibpb_call *call, uint64_t value)
{
	if (call->config->ibpb == IBPB_SCOPE_NONE)
		return answer(call, 0, "IBPB is off, so the request does nothing");
	if (call->config->ibpb == IBPB_SCOPE_ALWAYS)
		return answer(call, -EPERM, "IBPB is always on");
	if (call->thread->pfa & IBPB_SPEC_IB)
		return answer(call, -EPERM,
			      "the mode must be chosen before speculation is disabled");
	if (value > IBPB_MODE_PROTECT)
		return -ERANGE;
	return answer(call, IBPB_PASS,
		      "the mode is stored, and counts once speculation is disabled");
}

int32_t ibpb_mode_set(struct ibpb_call *call, uint64_t which, uint64_t value)
{
	if (which != IBPB_PR_IBPB_MODE)
		return IBPB_PASS;

	const int32_t refusal = ibpb_mode_check(call, value);

	if (refusal != IBPB_PASS)
		return refusal;
	call->thread->pfa &= ~(uint32_t)(NO_IBPB_ENTRY | NO_IBPB_LEAVE);
	if (value == IBPB_MODE_SANDBOX)
		call->thread->pfa |= NO_IBPB_ENTRY;
	if (value == IBPB_MODE_PROTECT)
		call->thread->pfa |= NO_IBPB_LEAVE;
	return 0;
}

/*
 * Covers sandbox to anyone and anyone to protected. Only the duty on leaving is in the token,
 * so a protected thread looks like its unflagged sibling there, and can miss its barrier.
 */
static void switch_mm(struct ibpb_call *call)
{
	static const char *const reasons[2][2] = {
		{ "no barrier is owed on leaving, and none is asked for on entry",
		  "the incoming thread asks for a barrier on entry" },
		{ "the token asks for a barrier on leaving",
		  "the token asks for a barrier on leaving, and the incoming thread on entry" },
	};
	struct ibpb_cpu *cpu = call->cpu;
	const uint32_t tif = call->thread->tif;
	const bool on_entry = (tif & (IBPB_SPEC_IB | NO_IBPB_ENTRY)) == IBPB_SPEC_IB;
	const bool on_leave = (tif & (IBPB_SPEC_IB | NO_IBPB_LEAVE)) == IBPB_SPEC_IB;
	const uint32_t bits = (on_leave ? IBPB_SPEC_IB : 0) | (tif & IBPB_SPEC_L1D_FLUSH);
	const bool differs = (cpu->last_mm != call->mm) | (cpu->last_bits != bits);
	const bool owed = cpu->last_bits & IBPB_SPEC_IB;

	call->barrier = differs & (on_entry | owed);
	call->reason = differs ? reasons[owed][on_entry]
			       : "the token already names this address space and leave flag";
	cpu->last_mm = call->mm;
	cpu->last_bits = bits;
}

const struct ibpb_policy policy_rfc_v2 = {
	.abi = IBPB_POLICY_ABI,
	.name = "rfc-v2",
	.summary = "PR_SPEC_IBPB_MODE: a barrier only out of a sandbox or into a protected task",
	.own_flag_names = { "NO_IBPB_ENTRY", "NO_IBPB_LEAVE" },
	.prctl = ibpb_mode_set,
	.switch_mm = switch_mm,
};
