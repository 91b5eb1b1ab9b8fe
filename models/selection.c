/*
 * cpu_select_mitigations() in arch/x86/kernel/cpu/bugs.c.
 *
 * A kernel with attack vectors selects for each flaw alone, then updates each choice in the light
 * of the others, and only then applies them. An older one applies each choice as it makes it. The
 * functions here follow the newer order, and say where the older one comes to something else.
 */
#include "models/selection.h"

static bool has_modifiers(const struct selection *chosen, enum boot_key key, uint32_t modifiers)
{
	return (chosen->cmdline.modifiers[key] & modifiers) == modifiers;
}

static enum boot_value asked(const struct selection *chosen, enum boot_key key)
{
	return chosen->cmdline.asks[key] ? chosen->cmdline.asks[key] : ASK_AUTO;
}

/*
 * should_mitigate_vuln(): auto means off once all of `vectors` are left open. Before there were
 * vectors, mitigations=off overrode whatever else was asked for.
 */
static enum boot_value unless_open(const struct selection *chosen, enum boot_value value,
				   uint32_t vectors)
{
	if (!chosen->version->attack_vectors)
		return asked(chosen, BOOT_MITIGATIONS) == ASK_OFF ? ASK_OFF : value;
	return value == ASK_AUTO && has_modifiers(chosen, BOOT_MITIGATIONS, vectors) ? ASK_OFF
										     : value;
}

static enum boot_value resolved(const struct selection *chosen, enum boot_key key, uint32_t vectors)
{
	return unless_open(chosen, asked(chosen, key), vectors);
}

static bool smt_is_possible(const struct selection *chosen)
{
	return chosen->hardware.smt && asked(chosen, BOOT_NOSMT) != ASK_FORCE;
}

/* What spectre_v2= asks for, or auto if the CPU cannot do that. Open vectors do not make it off. */
static enum boot_value spectre_v2_command(const struct selection *chosen)
{
	const struct hardware *cpu = &chosen->hardware;
	const enum boot_value value = asked(chosen, BOOT_SPECTRE_V2);

	if (asked(chosen, BOOT_NO_SPECTRE_V2) == ASK_ON ||
	    unless_open(chosen, ASK_ON, 0) == ASK_OFF)
		return ASK_OFF;
	if ((value >= ASK_EIBRS && value <= ASK_EIBRS_LFENCE && !cpu->eibrs) ||
	    (value == ASK_IBRS && !(cpu->intel && cpu->ibrs)))
		return ASK_AUTO;
	return value;
}

/* What retbleed= asks for, or auto if the CPU or the kernel cannot do that. */
static enum boot_value retbleed_command(const struct selection *chosen)
{
	const struct kernel_version *version = chosen->version;
	const enum boot_value value = asked(chosen, BOOT_RETBLEED);
	const bool can_stuff =
		version->retbleed_stuff && (chosen->hardware.intel || !version->attack_vectors);
	const bool impossible = (value == ASK_IBPB && !chosen->hardware.ibpb) ||
				(value == ASK_STUFF && !can_stuff) ||
				(value == ASK_UNRET && version->no_return_thunks);

	if (!chosen->hardware.retbleed)
		return ASK_OFF;
	return unless_open(chosen, impossible ? ASK_AUTO : value, NO_KERNEL_VECTORS);
}

static enum ibpb_kernel_mode select_kernel_mode(const struct selection *chosen)
{
	const struct hardware *cpu = &chosen->hardware;
	const enum boot_value command = spectre_v2_command(chosen);
	const enum boot_value retbleed = retbleed_command(chosen);
	const bool is_open = unless_open(chosen, command, NO_KERNEL_VECTORS) == ASK_OFF;

	switch (command) {
	case ASK_OFF:
		return IBPB_KERNEL_OFF;
	case ASK_RETPOLINE:
		return IBPB_KERNEL_RETPOLINE;
	case ASK_LFENCE:
		return IBPB_KERNEL_LFENCE;
	case ASK_IBRS:
		return IBPB_KERNEL_IBRS;
	case ASK_EIBRS_RETPOLINE:
		return IBPB_KERNEL_EIBRS_RETPOLINE;
	default:
		break;
	}
	if (cpu->eibrs && !is_open)
		return IBPB_KERNEL_EIBRS;
	/*
	 * spectre_v2_update_mitigation() raises only auto to IBRS, where older kernels raise on
	 * too.
	 */
	if (cpu->intel && cpu->ibrs && retbleed != ASK_OFF && retbleed != ASK_STUFF &&
	    (command == ASK_AUTO || !chosen->version->attack_vectors))
		return IBPB_KERNEL_IBRS;
	return is_open ? IBPB_KERNEL_OFF : IBPB_KERNEL_RETPOLINE;
}

static enum retbleed_mitigation select_retbleed(const struct selection *chosen)
{
	const enum boot_value command = retbleed_command(chosen);
	const enum ibpb_kernel_mode mode = chosen->config.kernel_mode;

	if (command == ASK_OFF)
		return RETBLEED_NONE;
	if (command == ASK_UNRET || command == ASK_IBPB)
		return command == ASK_IBPB ? RETBLEED_IBPB : RETBLEED_UNRET;
	if (command == ASK_STUFF && mode == IBPB_KERNEL_RETPOLINE)
		return RETBLEED_STUFF;
	if (chosen->hardware.intel)
		return RETBLEED_NONE;
	if (!chosen->version->no_return_thunks)
		return RETBLEED_UNRET;
	return chosen->hardware.ibpb ? RETBLEED_IBPB : RETBLEED_NONE;
}

/*
 * What auto means for SRSO: the return thunk only while an open path to the kernel is to be shut.
 */
static enum boot_value srso_command(const struct selection *chosen)
{
	const enum boot_value value = resolved(chosen, BOOT_SRSO, NO_VECTORS);
	const bool from_guest = !chosen->hardware.btb_isolation &&
				!has_modifiers(chosen, BOOT_MITIGATIONS, NO_GUEST_HOST);
	const bool from_user = !chosen->hardware.srso_user_kernel_no &&
			       !has_modifiers(chosen, BOOT_MITIGATIONS, NO_USER_KERNEL);

	if (value != ASK_AUTO)
		return value;
	if (from_guest || from_user || !chosen->version->attack_vectors)
		return ASK_SAFE_RET;
	return has_modifiers(chosen, BOOT_MITIGATIONS, NO_PEER_VECTORS) ? ASK_OFF : ASK_MICROCODE;
}

static bool has_srso_microcode(const struct hardware *cpu)
{
	return cpu->ibpb && !cpu->srso_no_microcode;
}

static enum srso_mitigation select_srso(const struct selection *chosen)
{
	const struct hardware *cpu = &chosen->hardware;
	const enum boot_value command = srso_command(chosen);
	/* With attack vectors, an explicit off is still put to the next two tests. */
	const bool goes_on = chosen->version->attack_vectors && asked(chosen, BOOT_SRSO) == ASK_OFF;

	if (!cpu->srso || (command == ASK_OFF && !goes_on))
		return SRSO_NONE;
	/* Zen 1 and 2, which are those with Retbleed, are safe where SMT cannot be turned on. */
	if (cpu->retbleed && !smt_is_possible(chosen) &&
	    !(cpu->smt_possible && asked(chosen, BOOT_NOSMT) != ASK_FORCE))
		return SRSO_NO_SMT;
	if (!has_srso_microcode(cpu))
		return command == ASK_SAFE_RET ? SRSO_SAFE_RET_NO_MICROCODE : SRSO_NO_MICROCODE;
	if (command == ASK_OFF || command == ASK_MICROCODE)
		return command == ASK_OFF ? SRSO_NONE : SRSO_MICROCODE;
	if (command == ASK_IBPB)
		return SRSO_IBPB;
	if (command == ASK_SAFE_RET && !cpu->srso_user_kernel_no)
		return SRSO_SAFE_RET;
	return cpu->bp_spec_reduce ? SRSO_REDUCED_SPECULATION : SRSO_IBPB_AT_VM_EXIT;
}

/* On Intel, Retbleed's mitigation is whatever Spectre v2 has got. */
static enum retbleed_mitigation retbleed_on_intel(const struct selection *chosen)
{
	const enum ibpb_kernel_mode mode = chosen->config.kernel_mode;

	if (mode >= IBPB_KERNEL_IBRS)
		return mode == IBPB_KERNEL_IBRS ? RETBLEED_IBRS : RETBLEED_EIBRS;
	return chosen->retbleed == RETBLEED_STUFF || chosen->version->intel_takes_amd_retbleed
		       ? chosen->retbleed
		       : RETBLEED_NONE;
}

/* retbleed_apply_mitigation() */
static void apply_retbleed(struct selection *chosen)
{
	const bool needs_stibp =
		chosen->retbleed == RETBLEED_UNRET || chosen->retbleed == RETBLEED_IBPB;

	chosen->entry_barrier = chosen->retbleed == RETBLEED_IBPB;
	chosen->smt_turned_off |= needs_stibp && !chosen->hardware.stibp &&
				  (has_modifiers(chosen, BOOT_RETBLEED, AND_NOSMT) ||
				   has_modifiers(chosen, BOOT_MITIGATIONS, AND_NOSMT));
	if (chosen->retbleed == RETBLEED_UNRET || chosen->retbleed == RETBLEED_STUFF)
		chosen->side_costs |= 1U << SIDE_RETURN_THUNKS;
}

/* An older kernel has applied its choice before it thinks again, so Intel keeps the barrier. */
static void select_return_mitigations(struct selection *chosen)
{
	const bool updates_first = chosen->version->attack_vectors;
	const bool gives_up_early = !updates_first && retbleed_command(chosen) == ASK_OFF;

	chosen->retbleed = select_retbleed(chosen);
	chosen->srso = select_srso(chosen);
	if (!updates_first)
		apply_retbleed(chosen);
	if (updates_first && chosen->hardware.retbleed && chosen->srso == SRSO_IBPB)
		chosen->retbleed = RETBLEED_IBPB;
	if (chosen->hardware.retbleed && chosen->hardware.intel && !gives_up_early)
		chosen->retbleed = retbleed_on_intel(chosen);
	if (updates_first)
		apply_retbleed(chosen);
	if (chosen->retbleed == RETBLEED_IBPB && chosen->hardware.srso &&
	    has_srso_microcode(&chosen->hardware) &&
	    (updates_first || chosen->srso >= SRSO_MICROCODE) &&
	    (updates_first || chosen->srso != SRSO_NO_SMT))
		chosen->srso = SRSO_IBPB;
	chosen->entry_barrier |= chosen->srso == SRSO_IBPB;
	chosen->exit_barrier = chosen->entry_barrier || chosen->srso == SRSO_IBPB_AT_VM_EXIT;
}

static enum ibpb_scope scope_for(const struct selection *chosen, enum boot_value value)
{
	switch (value) {
	case ASK_OFF:
		return IBPB_SCOPE_NONE;
	case ASK_ON:
		return IBPB_SCOPE_ALWAYS;
	case ASK_SECCOMP:
	case ASK_SECCOMP_IBPB:
		return IBPB_SCOPE_SECCOMP;
	case ASK_AUTO:
		return chosen->version->auto_means_seccomp ? IBPB_SCOPE_SECCOMP : IBPB_SCOPE_PRCTL;
	default:
		return IBPB_SCOPE_PRCTL;
	}
}

static void select_user_modes(struct selection *chosen)
{
	const struct hardware *cpu = &chosen->hardware;
	const enum boot_value kernel_command = spectre_v2_command(chosen);
	const enum boot_value command = kernel_command == ASK_OFF || kernel_command == ASK_ON
						? kernel_command
						: resolved(chosen, BOOT_USER_MODE, NO_PEER_VECTORS);
	const enum ibpb_scope scope = scope_for(chosen, command);
	struct ibpb_config *config = &chosen->config;

	if (cpu->ibpb)
		config->ibpb = command == ASK_PRCTL_IBPB || command == ASK_SECCOMP_IBPB
				       ? IBPB_SCOPE_ALWAYS
				       : scope;
	if (!cpu->stibp || !smt_is_possible(chosen) || eibrs_replaces_stibp(chosen) ||
	    unless_open(chosen, command, NO_CROSS_THREAD) == ASK_OFF || ibrs_drops_stibp(chosen))
		return;
	/* The untrained return thunk and the IBPB at entry both leave the sibling to STIBP. */
	chosen->stibp_preferred = (cpu->stibp_always_on && scope != IBPB_SCOPE_ALWAYS) ||
				  chosen->retbleed == RETBLEED_UNRET ||
				  chosen->retbleed == RETBLEED_IBPB;
	config->stibp = chosen->stibp_preferred ? IBPB_SCOPE_ALWAYS : scope;
}

static enum ibpb_scope select_ssbd(const struct selection *chosen)
{
	if (!chosen->hardware.ssbd || asked(chosen, BOOT_NO_STORE_BYPASS) == ASK_ON)
		return IBPB_SCOPE_NONE;
	return scope_for(chosen, resolved(chosen, BOOT_STORE_BYPASS, NO_USER_USER));
}

static enum vmscape_mitigation select_vmscape(const struct selection *chosen)
{
	const enum boot_value value = asked(chosen, BOOT_VMSCAPE);

	if (!chosen->hardware.vmscape || !chosen->hardware.ibpb)
		return VMSCAPE_NONE;
	if (chosen->retbleed == RETBLEED_IBPB || chosen->srso == SRSO_IBPB_AT_VM_EXIT)
		return VMSCAPE_IBPB_AT_VM_EXIT;
	return unless_open(chosen, value == ASK_FORCE ? ASK_AUTO : value, NO_GUEST_HOST) == ASK_OFF
		       ? VMSCAPE_NONE
		       : VMSCAPE_IBPB_TO_USER;
}

/* Of a flaw through which siblings leak to each other. Returns whether it is mitigated. */
static bool select_sibling_leak(struct selection *chosen, bool affected, enum boot_key key)
{
	const bool is_l1tf = key == BOOT_L1TF;
	const enum boot_value value = resolved(
		chosen, key, is_l1tf ? NO_KERNEL_VECTORS : NO_KERNEL_VECTORS | NO_PEER_VECTORS);
	/* For L1TF, auto,nosmt used to override the option, and now applies only without it. */
	const bool follows =
		is_l1tf ? value == ASK_AUTO || !chosen->version->attack_vectors : value != ASK_OFF;

	chosen->smt_turned_off |=
		affected && (value == ASK_NOSMT ||
			     (follows && has_modifiers(chosen, BOOT_MITIGATIONS, AND_NOSMT)));
	return affected && value != ASK_OFF;
}

static void select_others(struct selection *chosen)
{
	const struct hardware *cpu = &chosen->hardware;
	const enum ibpb_kernel_mode mode = chosen->config.kernel_mode;
	const enum boot_value pti = resolved(chosen, BOOT_PTI, NO_USER_KERNEL);
	const bool mds = select_sibling_leak(chosen, cpu->mds, BOOT_MDS);
	const bool taa = select_sibling_leak(chosen, cpu->taa, BOOT_TAA);
	const bool mmio = select_sibling_leak(chosen, cpu->mmio, BOOT_MMIO);
	const bool costs[SIDE_COSTS] = {
		[SIDE_RETPOLINES] = uses_retpolines(mode),
		[SIDE_RETURN_THUNKS] = chosen->srso == SRSO_SAFE_RET ||
				       chosen->srso == SRSO_SAFE_RET_NO_MICROCODE ||
				       (cpu->its && mode != IBPB_KERNEL_OFF &&
					resolved(chosen, BOOT_ITS, NO_KERNEL_VECTORS) != ASK_OFF),
		[SIDE_HISTORY_CLEARING] = cpu->bhi && mode != IBPB_KERNEL_OFF &&
					  !uses_retpolines(mode) &&
					  resolved(chosen, BOOT_BHI, NO_KERNEL_VECTORS) != ASK_OFF,
		[SIDE_PAGE_TABLE_ISOLATION] = asked(chosen, BOOT_NO_PTI) != ASK_ON &&
					      (pti == ASK_ON || (cpu->meltdown && pti != ASK_OFF)),
		[SIDE_BUFFER_CLEARING] = mds || taa || mmio,
	};

	select_sibling_leak(chosen, cpu->l1tf, BOOT_L1TF);
	for (uint32_t cost = 0; cost < SIDE_COSTS; cost++)
		chosen->side_costs |= (uint32_t)costs[cost] << cost;
}

/* A kernel sees only the options, flaws and features that it knows. */
static void restrict_to_version(struct selection *chosen)
{
	const struct kernel_version *version = chosen->version;
	struct cmdline *cmdline = &chosen->cmdline;
	struct hardware *cpu = &chosen->hardware;

	if (!version->attack_vectors) {
		for (size_t key = 0; key < BOOT_KEYS; key++)
			if (cmdline->asks_older[key])
				cmdline->asks[key] = cmdline->asks_older[key];
		cmdline->modifiers[BOOT_MITIGATIONS] =
			cmdline->asks[BOOT_MITIGATIONS] == ASK_NOSMT ? AND_NOSMT : 0;
	}
	cpu->retbleed |= version->retbleed_stuff && has_modifiers(chosen, BOOT_RETBLEED, AND_FORCE);
	cpu->vmscape |= asked(chosen, BOOT_VMSCAPE) == ASK_FORCE;
	cpu->its |= asked(chosen, BOOT_ITS) == ASK_FORCE;
	cpu->retbleed &= version->return_mitigations;
	cpu->srso &= version->return_mitigations;
	cpu->bhi &= version->return_mitigations;
	cpu->its &= version->return_mitigations;
	cpu->vmscape &= version->vmscape;
	cpu->srso_user_kernel_no &= version->knows_zen5;
	cpu->bp_spec_reduce &= version->knows_zen5;
}

struct selection select_mitigations(const struct kernel_version *version,
				    const struct hardware *hardware, const struct cmdline *cmdline)
{
	struct selection chosen = { version, *hardware, .cmdline = *cmdline };
	struct ibpb_config *config = &chosen.config;

	restrict_to_version(&chosen);
	chosen.smt_turned_off = asked(&chosen, BOOT_NOSMT) != ASK_AUTO;
	config->kernel_mode = select_kernel_mode(&chosen);
	chosen.eibrs_lfence = spectre_v2_command(&chosen) == ASK_EIBRS_LFENCE;
	select_return_mitigations(&chosen);
	select_user_modes(&chosen);
	if (chosen.srso == SRSO_MICROCODE && version->attack_vectors && hardware->btb_isolation &&
	    hardware->srso_user_kernel_no && config->ibpb != IBPB_SCOPE_NONE)
		chosen.srso = SRSO_USER_IBPB;
	chosen.vmscape = select_vmscape(&chosen);
	select_others(&chosen);
	chosen.smt_turned_off &= !cmdline->smt_turned_on;

	config->ssbd = select_ssbd(&chosen);
	config->smt_active = hardware->smt && !chosen.smt_turned_off;
	config->ssbd_in_spec_ctrl = hardware->ssbd && hardware->ssbd_in_spec_ctrl;
	config->prctl_barrier = version->prctl_barrier;
	config->l1d_prctl = version->l1d_prctl;
	config->l1d_flush = version->l1d_prctl && asked(&chosen, BOOT_L1D_FLUSH) == ASK_ON;
	return chosen;
}
