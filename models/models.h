/*
 * The model of Linux, and the built-in policies that run in it.
 *
 * A policy is a rule for when to issue a barrier between user tasks. Everything else that Linux
 * does about the branch predictor is the same for all policies, and is decided at boot from three
 * things: the kernel's version, the CPU's features and the command line.
 */
#pragma once

#include "models/cmdline.h"

/* A release such as 6.1.5, as one number that sorts. */
#define RELEASE(major, minor, patch) ((uint64_t)(major) << 32 | (minor) << 16 | (patch))
#define LAST_PATCH 0xffffU

/* Distributions backport freely, so a kernel is a set of switches rather than a number. */
struct kernel_version {
	const char *name;
	const char *about;
	uint64_t
		nearest_from; /* it is the nearest model from this release up to the next model's */
	uint64_t mirrors_from; /* it mirrors this release, and the later ones of the same series */
	bool auto_means_seccomp;
	bool prctl_barrier;
	bool l1d_prctl;
	bool bpf_barrier;
	bool retbleed_stuff;	 /* it knows retbleed=force and stuff, which does without IBRS */
	bool return_mitigations; /* against Retbleed, SRSO and PBRSB */
	bool intel_takes_amd_retbleed; /* without IBRS, Intel keeps retbleed=ibpb and unret */
	bool vmscape;
	bool eibrs_fills_rsb;  /* at every switch */
	bool idle_clears_ibrs; /* in deep states */
	bool idle_series;      /* "Disable IBRS when idle": ibrs_off, the cache and CPU offline */
	bool old_svm_exit; /* it fills the RSB whenever there are retpolines, and repeats the entry
			      IBPB */
	bool knows_zen5;   /* SRSO's mitigation there can be left to VM exits */
	bool nested_barrier;
	bool ibpb_fills_rsb; /* where the CPU's own IBPB does not */
	/*
	 * They decide the options left at auto. Selection then takes three passes over the flaws.
	 */
	bool attack_vectors;
	/*
	 * Every barrier calls write_ibpb(), and KVM has one record of the last vCPU for both
	 * makers.
	 */
	bool write_ibpb;
	bool early_exit_event; /* sched_process_exit comes before the address space is given up */
	bool has_sheaves;      /* the slab allocator gives a CPU the object that it freed last */

	/* No entry of kernel_versions[] has these. A machine's sysfs lines can show them. */
	bool ibrs_drops_stibp; /* as in CVE-2023-1998, or under AutoIBRS */
	bool no_return_thunks; /* it is built without, so Retbleed on AMD takes an IBPB at entry */
};

/* Oldest first; ends with a NULL name. The default is for a kernel of which nothing is known. */
extern const struct kernel_version kernel_versions[];
extern const struct kernel_version *const default_kernel_version;

struct builtin_policy {
	const struct ibpb_policy *policy;
	/*
	 * Its switch rule reads only the token and the thread's flags, so its answers fit a table.
	 */
	bool is_stateless;
	bool is_minimal; /* see struct kernel */
};

/* Ends with a NULL policy. */
extern const struct builtin_policy builtin_policies[];

/* For a plug-in this is the end of the list, since nothing can be known of its rule. */
const struct builtin_policy *builtin_policy_of(const struct ibpb_policy *policy);

extern const struct ibpb_policy policy_off, policy_prctl, policy_seccomp, policy_on;
extern const struct ibpb_policy policy_rfc_v2, policy_in_out, policy_tight, policy_domains;

/* history/: rules that Linux has since mended. */
extern const struct ibpb_policy policy_cve_2020_10767, policy_cve_2020_10768;
extern const struct ibpb_policy policy_cve_2023_0045, policy_cve_2023_1998;

/* The model nearest to what `uname -r` prints. *mirrors says whether it is of that very series. */
const struct kernel_version *kernel_version_nearest(const char *release, bool *mirrors);

/* The options with which a policy chooses its mode. kernel_boot() does not add them. */
static inline const char *policy_boot_options(const struct ibpb_policy *policy)
{
	return policy->boot_options ? policy->boot_options : "spectre_v2_user=prctl";
}

struct kernel kernel_boot(const struct ibpb_policy *policy, const struct kernel_version *version,
			  const struct hardware *hardware, const struct cmdline *cmdline);

/* The lines that such a boot would show in sysfs, less the fields that are not modelled. */
GStrv kernel_sysfs_lines(const struct ibpb_policy *policy, const struct kernel_version *version,
			 const struct hardware *hardware, const struct cmdline *cmdline);
