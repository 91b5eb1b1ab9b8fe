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
	const enum boot_value asked = cmdline->asks[BOOT_SPECTRE_V2];

	if (asked == ASK_OFF || cmdline->asks[BOOT_NO_SPECTRE_V2] ||
	    cmdline->asks[BOOT_MITIGATIONS] == ASK_OFF)
		return IBPB_KERNEL_OFF;
	if (asked == ASK_RETPOLINE)
		return IBPB_KERNEL_RETPOLINE;
	if (asked == ASK_LFENCE)
		return IBPB_KERNEL_LFENCE;
	if (legacy_ibrs && asked == ASK_IBRS)
		return IBPB_KERNEL_IBRS;
	if (hardware->eibrs)
		return asked == ASK_EIBRS_RETPOLINE ? IBPB_KERNEL_EIBRS_RETPOLINE
						    : IBPB_KERNEL_EIBRS;
	if (legacy_ibrs && has_retbleed(version, hardware) &&
	    cmdline->asks[BOOT_RETBLEED] != ASK_OFF &&
	    !(version->retbleed_stuff && cmdline->asks[BOOT_RETBLEED] == ASK_STUFF))
		return IBPB_KERNEL_IBRS;
	return IBPB_KERNEL_RETPOLINE;
}

/* What spectre_v2_user= asks for, before the CPU has its say. */
static enum ibpb_scope requested_scope(const struct cmdline *cmdline,
				       const struct kernel_version *version)
{
	const enum boot_value asked = cmdline->asks[BOOT_USER_MODE];

	if (cmdline->asks[BOOT_SPECTRE_V2] == ASK_ON || asked == ASK_ON)
		return IBPB_SCOPE_ALWAYS;
	if (asked == ASK_OFF)
		return IBPB_SCOPE_NONE;
	if (asked == ASK_PRCTL || asked == ASK_PRCTL_IBPB)
		return IBPB_SCOPE_PRCTL;
	if (asked == ASK_SECCOMP || asked == ASK_SECCOMP_IBPB)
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
		return cmdline->asks[BOOT_RETBLEED] != ASK_OFF;
	return cmdline->asks[BOOT_RETBLEED] == ASK_UNRET ||
	       (hardware->ibpb && cmdline->asks[BOOT_RETBLEED] == ASK_IBPB);
}

static void select_user_modes(struct kernel *kernel, const struct cmdline *cmdline,
			      const struct kernel_version *version, const struct hardware *hardware)
{
	struct ibpb_config *config = &kernel->config;
	const enum ibpb_scope scope = requested_scope(cmdline, version);

	if (config->kernel_mode == IBPB_KERNEL_OFF || scope == IBPB_SCOPE_NONE)
		return;
	if (hardware->ibpb)
		config->ibpb = cmdline->asks[BOOT_USER_MODE] == ASK_PRCTL_IBPB ||
					       cmdline->asks[BOOT_USER_MODE] == ASK_SECCOMP_IBPB
				       ? IBPB_SCOPE_ALWAYS
				       : scope;
	if (!hardware->stibp || !hardware->smt || cmdline->asks[BOOT_NOSMT] == ASK_FORCE ||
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
	const enum boot_value asked = cmdline->asks[BOOT_STORE_BYPASS];

	if (!hardware->ssbd || asked == ASK_OFF || cmdline->asks[BOOT_NO_STORE_BYPASS] ||
	    cmdline->asks[BOOT_MITIGATIONS] == ASK_OFF)
		return IBPB_SCOPE_NONE;
	if (asked == ASK_ON)
		return IBPB_SCOPE_ALWAYS;
	if (asked == ASK_PRCTL)
		return IBPB_SCOPE_PRCTL;
	if (asked == ASK_SECCOMP || version->auto_means_seccomp)
		return IBPB_SCOPE_SECCOMP;
	return IBPB_SCOPE_PRCTL;
}

/* Zen 1 and 2, which are those with Retbleed, are safe from SRSO where SMT cannot be turned on. */
static bool has_srso(const struct cmdline *cmdline, const struct hardware *hardware)
{
	return hardware->srso &&
	       (!hardware->retbleed || (hardware->smt && cmdline->asks[BOOT_NOSMT] != ASK_FORCE));
}

/* retbleed_select_mitigation() and srso_select_mitigation() */
static struct return_barriers select_return_barriers(enum ibpb_kernel_mode mode,
						     const struct cmdline *cmdline,
						     const struct kernel_version *version,
						     const struct hardware *hardware)
{
	const enum boot_value asked = cmdline->asks[BOOT_SRSO];
	const bool able = version->return_mitigations && hardware->ibpb &&
			  cmdline->asks[BOOT_MITIGATIONS] != ASK_OFF;
	const bool retbleed =
		able && hardware->retbleed && cmdline->asks[BOOT_RETBLEED] == ASK_IBPB;
	const bool asks_srso = able && has_srso(cmdline, hardware);
	const bool srso = asks_srso && asked == ASK_IBPB;
	const bool srso_exit = asks_srso && asked == ASK_IBPB_VMEXIT;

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
	const uint32_t stage = cmdline_number(cmdline, BOOT_BPF_STAGE, 0);

	if (!hardware->ibpb || kernel->retpolines || kernel->config.kernel_mode == IBPB_KERNEL_OFF)
		return BPF_NEVER;
	if (stage)
		return stage;
	return version->bpf_barrier ? BPF_STEER_EBPF : BPF_NEVER;
}

struct kernel kernel_boot(const struct ibpb_policy *policy, const struct kernel_version *version,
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
			.smt_active = hardware->smt && !cmdline->asks[BOOT_NOSMT],
			.ssbd_in_spec_ctrl = hardware->ssbd && hardware->ssbd_in_spec_ctrl,
			.prctl_barrier = version->prctl_barrier,
			.l1d_prctl = version->l1d_prctl,
			.l1d_flush = version->l1d_prctl && cmdline->asks[BOOT_L1D_FLUSH] == ASK_ON,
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
	/* The rows share a machine's CPUs, so to one without SMT they must count as separate cores.
	 */
	kernel.siblings_isolated |= cmdline->asks[BOOT_NOSMT] != ASK_NOTHING;
	return kernel;
}
