/* The built-in policies, and the model of Linux that every policy runs in. */
#pragma once

#include <stddef.h>

#include "sim/core/kernel.h"

/* Distributions backport freely, so a kernel is a set of switches rather than a number. */
struct kernel_version {
	const char *name;
	bool auto_means_seccomp;
	bool prctl_barrier;
	bool l1d_prctl;
	bool bpf_barrier;
	bool retbleed_stuff;	       /* it knows retbleed=stuff, which does without IBRS */
	bool return_mitigations;       /* against Retbleed, SRSO and PBRSB */
	bool intel_takes_amd_retbleed; /* without IBRS, Intel keeps retbleed=ibpb and unret */
	bool vmscape;
	bool eibrs_fills_rsb;  /* at every switch */
	bool idle_clears_ibrs; /* in deep states */
	bool idle_series;      /* "Disable IBRS when idle": ibrs_off, the cache and CPU offline */
	bool old_svm_exit; /* it fills the RSB whenever there are retpolines, and repeats the entry
			      IBPB */
};

/* Both end with NULL. */
extern const struct kernel_version *const kernel_versions[];
extern const struct ibpb_policy *const builtin_policies[];

extern const struct kernel_version linux_5_12, linux_6_1, linux_6_12;
extern const struct ibpb_policy policy_off, policy_prctl, policy_seccomp, policy_on;
extern const struct ibpb_policy policy_rfc_v2, policy_in_out;

/* history/: rules that Linux has since mended. */
extern const struct ibpb_policy policy_cve_2020_10767, policy_cve_2020_10768;
extern const struct ibpb_policy policy_cve_2023_0045, policy_cve_2023_1998;

/* The modelled version nearest to `uname -r`. *same says whether it is that very series. */
const struct kernel_version *kernel_version_nearest(const char *release, bool *same);

/* Boots with exactly this command line: the policy's own boot_options are not added. */
struct kernel kernel_boot_with(const struct ibpb_policy *policy,
			       const struct kernel_version *version,
			       const struct hardware *hardware, const char *cmdline);

static inline const char *policy_boot_options(const struct ibpb_policy *policy)
{
	return policy->boot_options ? policy->boot_options : "spectre_v2_user=prctl";
}

/* Boots with the policy's boot_options after `cmdline`, so that they win. */
struct kernel kernel_boot(const struct ibpb_policy *policy, const struct kernel_version *version,
			  const struct hardware *hardware, const char *cmdline);
