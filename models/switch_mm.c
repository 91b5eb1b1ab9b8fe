/* Linux's barrier at an address-space switch: cond_mitigation() in arch/x86/mm/tlb.c. */
#include "models/linux.h"

/*
 * A flagged thread may be attacker or victim, so both leaving and entering it cost a barrier.
 * The outgoing side is judged by the token alone, which is stale if that thread has flagged
 * itself since it was switched in. Whole tokens are compared: one mm under two flags differs.
 */
static void conditional(struct ibpb_call *call, uint32_t bits)
{
	static const char *const reasons[2][2] = {
		{ "neither the token nor the incoming thread is flagged",
		  "the incoming thread is flagged" },
		{ "the token is flagged", "the token and the incoming thread are both flagged" },
	};
	const struct ibpb_cpu *cpu = call->cpu;
	const bool differs = (cpu->last_mm != call->mm) | (cpu->last_bits != bits);
	const bool leaving = cpu->last_bits & IBPB_SPEC_IB;
	const bool entering = bits & IBPB_SPEC_IB;

	call->barrier = differs & (leaving | entering);
	call->reason = differs ? reasons[leaving][entering]
			       : "the token already names this address space and flag";
}

/* Any process may have trained the predictor against any other, whatever their flags. */
static void always(struct ibpb_call *call)
{
	call->barrier = call->cpu->last_mm != call->mm;
	call->reason = call->barrier ? "the token names another address space"
				     : "the token already names this address space";
}

void linux_switch_mm(const struct kernel *kernel, struct ibpb_call *call)
{
	const uint32_t bits = call->thread->tif & (IBPB_SPEC_IB | IBPB_SPEC_L1D_FLUSH);

	if (kernel->policy->enter)
		return;
	if (kernel->config.ibpb == IBPB_SCOPE_NONE) {
		call->reason = "IBPB is off";
	} else if (kernel->config.ibpb == IBPB_SCOPE_ALWAYS) {
		always(call);
	} else if (kernel->policy->switch_mm) {
		kernel->policy->switch_mm(call);
		return;
	} else {
		conditional(call, bits);
	}
	call->cpu->last_mm = call->mm;
	call->cpu->last_bits = bits;
}

void linux_enter(const struct kernel *kernel, struct ibpb_call *call)
{
	if (!kernel->policy->enter || call->mm == IBPB_MM_NONE)
		return;
	if (kernel->config.ibpb == IBPB_SCOPE_NONE) {
		call->reason = "IBPB is off";
		return;
	}

	const bool barrier = call->barrier;

	kernel->policy->enter(call);
	call->barrier |= barrier;
}
