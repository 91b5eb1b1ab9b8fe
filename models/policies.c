/* Linux's own policies, which differ only in a boot option, and the list of all built-in ones. */
#include "models/models.h"

const struct ibpb_policy policy_off = {
	.abi = IBPB_POLICY_ABI,
	.name = "off",
	.summary = "no barrier between user tasks",
	.boot_options = "spectre_v2_user=off",
};

const struct ibpb_policy policy_prctl = {
	.abi = IBPB_POLICY_ABI,
	.name = "prctl",
	.summary = "a barrier into and out of tasks that opt in by prctl",
	.boot_options = "spectre_v2_user=prctl",
};

const struct ibpb_policy policy_seccomp = {
	.abi = IBPB_POLICY_ABI,
	.name = "seccomp",
	.summary = "as prctl, and a seccomp filter opts a task in",
	.boot_options = "spectre_v2_user=seccomp",
};

const struct ibpb_policy policy_on = {
	.abi = IBPB_POLICY_ABI,
	.name = "on",
	.summary = "a barrier whenever a CPU passes to another address space",
	.boot_options = "spectre_v2_user=on",
};

const struct ibpb_policy *const builtin_policies[] = {
	&policy_off,
	&policy_prctl,
	&policy_seccomp,
	&policy_on,
	&policy_rfc_v2,
	&policy_in_out,
	&policy_cve_2020_10767,
	&policy_cve_2020_10768,
	&policy_cve_2023_0045,
	&policy_cve_2023_1998,
	NULL,
};
