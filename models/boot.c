/* From boot options to modes: cpu_select_mitigations() in arch/x86/kernel/cpu/bugs.c. */
#include "models/linux.h"

static bool has_retbleed(const struct kernel_version *version, const struct hardware *hardware)
{
	return hardware->retbleed && version->return_mitigations;
}

static enum ibpb_kernel_mode select_kernel_mode(const struct cmdline *cmdline,
						const struct kernel_version *version,
						const struct hardware *hardware)
{
	const bool legacy_ibrs = hardware->intel && hardware->ibrs;

	if (option_is(cmdline, "spectre_v2", "off") || find_option(cmdline, "nospectre_v2") ||
	    option_is(cmdline, "mitigations", "off"))
		return IBPB_KERNEL_OFF;
	if (option_is(cmdline, "spectre_v2", "retpoline") ||
	    option_is(cmdline, "spectre_v2", "retpoline,generic"))
		return IBPB_KERNEL_RETPOLINE;
	if (option_is(cmdline, "spectre_v2", "retpoline,lfence") ||
	    option_is(cmdline, "spectre_v2", "retpoline,amd"))
		return IBPB_KERNEL_LFENCE;
	if (legacy_ibrs && option_is(cmdline, "spectre_v2", "ibrs"))
		return IBPB_KERNEL_IBRS;
	if (hardware->eibrs)
		return option_is(cmdline, "spectre_v2", "eibrs,retpoline")
			       ? IBPB_KERNEL_EIBRS_RETPOLINE
			       : IBPB_KERNEL_EIBRS;
	if (legacy_ibrs && has_retbleed(version, hardware) &&
	    !option_is(cmdline, "retbleed", "off") &&
	    !(version->retbleed_stuff && option_is(cmdline, "retbleed", "stuff")))
		return IBPB_KERNEL_IBRS;
	return IBPB_KERNEL_RETPOLINE;
}

/* What spectre_v2_user= asks for, before the CPU has its say. */
static enum ibpb_scope requested_scope(const struct cmdline *cmdline,
				       const struct kernel_version *version)
{
	static const char name[] = "spectre_v2_user";

	if (option_is(cmdline, "spectre_v2", "on") || option_is(cmdline, name, "on"))
		return IBPB_SCOPE_ALWAYS;
	if (option_is(cmdline, name, "off"))
		return IBPB_SCOPE_NONE;
	if (option_is(cmdline, name, "prctl") || option_is(cmdline, name, "prctl,ibpb"))
		return IBPB_SCOPE_PRCTL;
	if (option_is(cmdline, name, "seccomp") || option_is(cmdline, name, "seccomp,ibpb"))
		return IBPB_SCOPE_SECCOMP;
	return version->auto_means_seccomp ? IBPB_SCOPE_SECCOMP : IBPB_SCOPE_PRCTL;
}

/*
 * On Intel, bugs.c records any form of IBRS as Retbleed's mitigation in place of the one asked
 * for, though that stays switched on. Kernels that know retbleed=stuff drop the record otherwise
 * too.
 */
static bool retbleed_choice_stands(enum ibpb_kernel_mode mode, const struct kernel_version *version,
				   const struct hardware *hardware)
{
	return !hardware->intel || (mode < IBPB_KERNEL_IBRS && version->intel_takes_amd_retbleed);
}

/* The untrained return thunk and entry IBPB both leave the sibling to STIBP. */
static bool retbleed_needs_stibp(enum ibpb_kernel_mode mode, const struct cmdline *cmdline,
				 const struct kernel_version *version,
				 const struct hardware *hardware)
{
	if (!has_retbleed(version, hardware) || !retbleed_choice_stands(mode, version, hardware))
		return false;
	if (!hardware->intel)
		return !option_is(cmdline, "retbleed", "off");
	return option_is(cmdline, "retbleed", "unret") ||
	       (hardware->ibpb && option_is(cmdline, "retbleed", "ibpb"));
}

static void select_user_modes(struct kernel *kernel, const struct cmdline *cmdline,
			      const struct kernel_version *version, const struct hardware *hardware)
{
	struct ibpb_config *config = &kernel->config;
	const enum ibpb_scope scope = requested_scope(cmdline, version);

	if (config->kernel_mode == IBPB_KERNEL_OFF || scope == IBPB_SCOPE_NONE)
		return;
	if (hardware->ibpb)
		config->ibpb = option_is(cmdline, "spectre_v2_user", "prctl,ibpb") ||
					       option_is(cmdline, "spectre_v2_user", "seccomp,ibpb")
				       ? IBPB_SCOPE_ALWAYS
				       : scope;
	if (!hardware->stibp || !hardware->smt || option_is(cmdline, "nosmt", "force") ||
	    kernel->siblings_isolated)
		return;
	config->stibp =
		hardware->stibp_always_on || retbleed_needs_stibp(config->kernel_mode, cmdline,
								  version, hardware)
			? IBPB_SCOPE_ALWAYS
			: scope;
}

static enum ibpb_scope select_ssbd(const struct cmdline *cmdline,
				   const struct kernel_version *version,
				   const struct hardware *hardware)
{
	static const char name[] = "spec_store_bypass_disable";

	if (!hardware->ssbd || option_is(cmdline, name, "off") ||
	    find_option(cmdline, "nospec_store_bypass_disable") ||
	    option_is(cmdline, "mitigations", "off"))
		return IBPB_SCOPE_NONE;
	if (option_is(cmdline, name, "on"))
		return IBPB_SCOPE_ALWAYS;
	if (option_is(cmdline, name, "prctl"))
		return IBPB_SCOPE_PRCTL;
	if (option_is(cmdline, name, "seccomp") || version->auto_means_seccomp)
		return IBPB_SCOPE_SECCOMP;
	return IBPB_SCOPE_PRCTL;
}

/* Zen 1 and 2, which are those with Retbleed, are safe from SRSO where SMT cannot be turned on. */
static bool has_srso(const struct cmdline *cmdline, const struct hardware *hardware)
{
	return hardware->srso &&
	       (!hardware->retbleed || (hardware->smt && !option_is(cmdline, "nosmt", "force")));
}

/* retbleed_select_mitigation() and srso_select_mitigation() */
static struct return_barriers select_return_barriers(enum ibpb_kernel_mode mode,
						     const struct cmdline *cmdline,
						     const struct kernel_version *version,
						     const struct hardware *hardware)
{
	static const char name[] = "spec_rstack_overflow";
	const bool able = version->return_mitigations && hardware->ibpb &&
			  !option_is(cmdline, "mitigations", "off");
	const bool retbleed = able && hardware->retbleed && option_is(cmdline, "retbleed", "ibpb");
	const bool asks_srso = able && has_srso(cmdline, hardware);
	const bool srso = asks_srso && option_is(cmdline, name, "ibpb");
	const bool srso_exit = asks_srso && option_is(cmdline, name, "ibpb-vmexit");

	return (struct return_barriers){
		.at_entry = retbleed || srso,
		.at_vm_exit = retbleed || srso || srso_exit,
		.replace_vmscape =
			(retbleed && retbleed_choice_stands(mode, version, hardware)) || srso_exit,
	};
}

/* cpu_wants_ibpb_bpf() */
static enum bpf_stage select_bpf_stage(const struct kernel *kernel, const struct cmdline *cmdline,
				       const struct kernel_version *version,
				       const struct hardware *hardware)
{
	const uint32_t stage = option_number(cmdline, "ibpbsim.bpf_stage", 0);

	if (!hardware->ibpb || kernel->retpolines || kernel->config.kernel_mode == IBPB_KERNEL_OFF)
		return BPF_NEVER;
	if (stage >= BPF_NEVER && stage <= BPF_STEER_EBPF)
		return stage;
	return version->bpf_barrier ? BPF_STEER_EBPF : BPF_NEVER;
}

static struct kernel boot(const struct ibpb_policy *policy, const struct kernel_version *version,
			  const struct hardware *hardware, const struct cmdline *cmdline)
{
	const enum ibpb_kernel_mode mode = select_kernel_mode(cmdline, version, hardware);
	const struct return_barriers returns =
		select_return_barriers(mode, cmdline, version, hardware);
	struct kernel kernel = {
		.policy = policy,
		.step = linux_step,
		.config = {
			.kernel_mode = mode,
			.ssbd = select_ssbd(cmdline, version, hardware),
			.smt_active = hardware->smt && !find_option(cmdline, "nosmt"),
			.ssbd_in_spec_ctrl = hardware->ssbd && hardware->ssbd_in_spec_ctrl,
			.prctl_barrier = version->prctl_barrier,
			.l1d_prctl = version->l1d_prctl,
			.l1d_flush = version->l1d_prctl && option_is(cmdline, "l1d_flush", "on"),
		},
		.entry_barrier = returns.at_entry,
		.has_spec_ctrl = hardware->ibrs || hardware->stibp || hardware->ssbd_in_spec_ctrl,
	};

	kernel.siblings_isolated = hardware->intel && mode >= IBPB_KERNEL_EIBRS;
	kernel.retpolines = mode == IBPB_KERNEL_RETPOLINE || mode == IBPB_KERNEL_EIBRS_RETPOLINE;
	kernel.rsb_at_switch =
		mode != IBPB_KERNEL_OFF && (mode < IBPB_KERNEL_EIBRS || version->eibrs_fills_rsb);
	kernel.bpf_stage = select_bpf_stage(&kernel, cmdline, version, hardware);
	select_user_modes(&kernel, cmdline, version, hardware);
	if (policy->boot)
		policy->boot(&kernel.config);
	linux_tabulate_spec_ctrl(&kernel);
	linux_select_idle(&kernel, cmdline, version, hardware);
	linux_select_kvm(&kernel, cmdline, version, hardware, &returns);
	linux_tabulate_switches(&kernel);
	return kernel;
}

struct kernel kernel_boot_with(const struct ibpb_policy *policy,
			       const struct kernel_version *version,
			       const struct hardware *hardware, const char *cmdline)
{
	return boot(policy, version, hardware, &(struct cmdline){ { cmdline, "" } });
}

struct kernel kernel_boot(const struct ibpb_policy *policy, const struct kernel_version *version,
			  const struct hardware *hardware, const char *cmdline)
{
	return boot(policy, version, hardware,
		    &(struct cmdline){ { cmdline, policy_boot_options(policy) } });
}
