/*
 * Before 6921ed9049bc (6.1.16), legacy IBRS was taken to replace STIBP as eIBRS does, although
 * it is cleared on every return to user mode.
 */
#include "models/models.h"

static void boot(struct ibpb_config *config)
{
	if (config->kernel_mode == IBPB_KERNEL_IBRS)
		config->stibp = IBPB_SCOPE_NONE;
}

const struct ibpb_policy policy_cve_2023_1998 = {
	.abi = IBPB_POLICY_ABI,
	.name = "cve-2023-1998",
	.summary = "prctl as it was when legacy IBRS turned STIBP off",
	.boot = boot,
};
