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

const struct builtin_policy builtin_policies[] = {
	{ &policy_off, .is_stateless = true },
	{ &policy_prctl, .is_stateless = true },
	{ &policy_seccomp, .is_stateless = true },
	{ &policy_on, .is_stateless = true },
	{ &policy_rfc_v2, .is_stateless = true },
	{ &policy_in_out, .is_stateless = true },
	{ &policy_tight, .is_minimal = true },
	{ &policy_domains, .is_minimal = true },
	{ &policy_cve_2020_10767, .is_stateless = true },
	{ &policy_cve_2020_10768, .is_stateless = true },
	{ &policy_cve_2023_0045, .is_stateless = true },
	{ &policy_cve_2023_1998, .is_stateless = true },
	{ 0 },
};

const struct builtin_policy *builtin_policy_of(const struct ibpb_policy *policy)
{
	const struct builtin_policy *each = builtin_policies;

	while (each->policy && each->policy != policy)
		each++;
	return each;
}
