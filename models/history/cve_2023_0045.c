/*
 * Before a664ec9158ee (6.1.5), DISABLE set the flag and left the barrier to the next switch.
 */
#include "models/models.h"

static void boot(struct ibpb_config *config)
{
	config->prctl_barrier = false;
}

const struct ibpb_policy policy_cve_2023_0045 = {
	.abi = IBPB_POLICY_ABI,
	.name = "cve-2023-0045",
	.summary = "prctl as it was when DISABLE issued no barrier",
	.boot = boot,
};
