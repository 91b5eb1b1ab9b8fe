/*
 * Before 4d8df8cbb915 (5.7.3), ENABLE did not look at the force bit.
 */
#include "models/models.h"

static int32_t set(struct ibpb_call *call, uint64_t which, uint64_t value)
{
	if (which != IBPB_PR_INDIRECT_BRANCH || value != IBPB_PR_ENABLE ||
	    !ib_is_controllable(call->config))
		return IBPB_PASS;
	call->thread->pfa &= ~(uint32_t)IBPB_SPEC_IB;
	call->reason = "the flag is cleared, forced or not";
	return 0;
}

const struct ibpb_policy policy_cve_2020_10768 = {
	.abi = IBPB_POLICY_ABI,
	.name = "cve-2020-10768",
	.summary = "prctl as it was when ENABLE undid a force",
	.prctl = set,
};
