/*
 * Before 21998a351512 (5.7.3), IBPB and STIBP shared one mode. Where STIBP was absent or not
 * needed, that mode became none, and no task could opt in to IBPB either.
 */
#include "models/models.h"

static void boot(struct ibpb_config *config)
{
	if (config->stibp == IBPB_SCOPE_NONE)
		config->ibpb = IBPB_SCOPE_NONE;
}

const struct ibpb_policy policy_cve_2020_10767 = {
	.abi = IBPB_POLICY_ABI,
	.name = "cve-2020-10767",
	.summary = "prctl as it was when IBPB depended on STIBP",
	.boot = boot,
};
