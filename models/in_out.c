/*
 * Thomas Gleixner's reply to the RFC (3 May 2021): split TIF_SPEC_IB into two positive bits,
 * IN and OUT, both set by default. The prctl is the RFC's. TIF_SPEC_IB still drives STIBP.
 */
#include "models/linux.h"

enum {
	PFA_MODE_UNIT = IBPB_FIRST_OWN_FLAG, /* two pfa bits hold an enum ibpb_mode */
	TIF_SPEC_IB_IN = IBPB_FIRST_OWN_FLAG,
	TIF_SPEC_IB_OUT = IBPB_FIRST_OWN_FLAG << 1,
};

static int32_t set_mode(struct ibpb_call *call, uint64_t which, uint64_t value)
{
	const int32_t refusal =
		which == IBPB_PR_IBPB_MODE ? ibpb_mode_check(call, value) : IBPB_PASS;

	if (which != IBPB_PR_IBPB_MODE || refusal != IBPB_PASS)
		return refusal;
	call->thread->pfa = call->thread->pfa % PFA_MODE_UNIT + (uint32_t)value * PFA_MODE_UNIT;
	return 0;
}

static uint32_t duties(uint32_t pfa)
{
	static const uint32_t by_mode[] = {
		[IBPB_MODE_DEFAULT] = TIF_SPEC_IB_IN | TIF_SPEC_IB_OUT,
		[IBPB_MODE_SANDBOX] = TIF_SPEC_IB_OUT,
		[IBPB_MODE_PROTECT] = TIF_SPEC_IB_IN,
	};

	return pfa & IBPB_SPEC_IB ? by_mode[pfa / PFA_MODE_UNIT] : 0;
}

/* As in the RFC, the token carries OUT alone. */
static void switch_mm(struct ibpb_call *call)
{
	const struct ibpb_cpu before = *call->cpu;
	const uint32_t tif = call->thread->tif;

	call->cpu->last_mm = call->mm;
	call->cpu->last_bits =
		(tif & TIF_SPEC_IB_OUT ? IBPB_SPEC_IB : 0) | (tif & IBPB_SPEC_L1D_FLUSH);

	if (before.last_mm == call->mm && before.last_bits == call->cpu->last_bits) {
		call->reason = "the token already names this address space and OUT bit";
	} else if (before.last_bits & IBPB_SPEC_IB) {
		call->barrier = true;
		call->reason = "the token has the OUT bit";
	} else if (tif & TIF_SPEC_IB_IN) {
		call->barrier = true;
		call->reason = "the incoming thread has the IN bit";
	} else {
		call->reason = "the token lacks OUT and the incoming thread lacks IN";
	}
}

const struct ibpb_policy policy_in_out = {
	.abi = IBPB_POLICY_ABI,
	.name = "in-out",
	.summary = "the RFC with TIF_SPEC_IB split into IN and OUT, as Gleixner proposed",
	.own_flag_names = { "SPEC_IB_IN", "SPEC_IB_OUT" },
	.prctl = set_mode,
	.own_tif = duties,
	.switch_mm = switch_mm,
};
