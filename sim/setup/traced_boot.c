/*
 * The kernel that ran is booted with options that ask outright for what sysfs shows. The machine's
 * command line is still needed, for what sysfs leaves open: "conditional" covers prctl and seccomp.
 */
#include "sim/setup/traced_boot.h"

bool traced_user_mode_is_on(const struct traced_boot *boot)
{
	if (spectre_v2_claims(boot, IBPB_CLAIMS))
		return !spectre_v2_claims(boot, CLAIM(IBPB_OFF));
	return spectre_v2_claims(boot, CLAIM(STIBP_CONDITIONAL) | CLAIM(STIBP_ALWAYS)) ||
	       (spectre_v2_claims(boot, KERNEL_MODE_CLAIMS) &&
		boot->cmdline.asks[BOOT_USER_MODE] != ASK_OFF);
}

static bool shows_entry_barrier(const struct traced_boot *boot)
{
	return machine_claims(boot->machine, FLAW_RETBLEED, CLAIM(IBPB_AT_ENTRY)) ||
	       machine_claims(boot->machine, FLAW_SRSO, CLAIM(IBPB_AT_ENTRY));
}

bool shows_vm_exit_barrier_for_srso(const struct traced_boot *boot)
{
	return machine_claims(boot->machine, FLAW_SRSO, CLAIM(IBPB_AT_VM_EXIT)) ||
	       (machine_claims(boot->machine, FLAW_VMSCAPE, CLAIM(IBPB_AT_VM_EXIT)) &&
		!shows_entry_barrier(boot) && boot->cmdline.asks[BOOT_RETBLEED] != ASK_IBPB &&
		boot->cmdline.asks[BOOT_SRSO] != ASK_IBPB);
}

/* From 5.17 until 2025, the line for LFENCE had no other field. */
static bool hides_modes(const struct traced_boot *boot)
{
	const uint64_t claims = boot->machine->flaws[FLAW_SPECTRE_V2].reading.claims;

	return !claims || (claims & CLAIM(EBPF_WARNING)) ||
	       claims == (CLAIM(VULNERABLE) | CLAIM(LFENCE));
}

static bool lacks_stibp_field(const struct traced_boot *boot)
{
	return boot->machine->smt && boot->shows_modes && traced_user_mode_is_on(boot) &&
	       !spectre_v2_claims(boot, STIBP_CLAIMS);
}

static void amend_version(struct traced_boot *boot)
{
	const struct machine *machine = boot->machine;
	const struct flaw_line *flaws = machine->flaws;
	const bool has_all_lines = machine_lists_all_flaws(machine);
	struct kernel_version *version = &boot->version;

	version->vmscape = flaws[FLAW_VMSCAPE].text || (version->vmscape && !has_all_lines);
	version->return_mitigations = flaws[FLAW_RETBLEED].text || flaws[FLAW_SRSO].text ||
				      spectre_v2_claims(boot, CLAIM(PBRSB) | CLAIM(NO_PBRSB)) ||
				      (version->return_mitigations && !has_all_lines);
	/* One commit changed the defaults of both. */
	if (machine_claims(machine, FLAW_STORE_BYPASS, CLAIM(BY_PRCTL)) &&
	    boot->cmdline.asks[BOOT_STORE_BYPASS] <= ASK_AUTO)
		version->auto_means_seccomp =
			machine_claims(machine, FLAW_STORE_BYPASS, CLAIM(BY_SECCOMP));
	if (spectre_v2_claims(boot, CLAIM(EIBRS)) && boot->shows_modes)
		version->eibrs_fills_rsb = spectre_v2_claims(boot, CLAIM(RSB_FILLING));
	version->ibrs_drops_stibp =
		lacks_stibp_field(boot) && spectre_v2_claims(boot, CLAIM(IBRS) | CLAIM(EIBRS));
	version->retbleed_stuff |= machine_claims(machine, FLAW_RETBLEED, CLAIM(STUFFING));
	version->no_return_thunks = machine->cmdline &&
				    machine_claims(machine, FLAW_RETBLEED, CLAIM(IBPB_AT_ENTRY)) &&
				    boot->cmdline.asks[BOOT_RETBLEED] != ASK_IBPB &&
				    boot->cmdline.asks[BOOT_SRSO] != ASK_IBPB;
	version->knows_zen5 |= (shows_vm_exit_barrier_for_srso(boot) &&
				boot->cmdline.asks[BOOT_SRSO] != ASK_IBPB_VMEXIT) ||
			       machine_claims(machine, FLAW_SRSO, CLAIM(REDUCED_SPECULATION));
	version->attack_vectors |= boot->shows_modes && traced_user_mode_is_on(boot) &&
				   spectre_v2_claims(boot, CLAIM(VULNERABLE)) &&
				   !spectre_v2_claims(boot, KERNEL_MODE_CLAIMS);
}

static enum boot_value shown_kernel_mode(const struct traced_boot *boot)
{
	const bool eibrs = spectre_v2_claims(boot, CLAIM(EIBRS));

	if (spectre_v2_claims(boot, CLAIM(RETPOLINES)))
		return eibrs ? ASK_EIBRS_RETPOLINE : ASK_RETPOLINE;
	if (spectre_v2_claims(boot, CLAIM(LFENCE)))
		return eibrs ? ASK_EIBRS_LFENCE : ASK_LFENCE;
	if (eibrs || spectre_v2_claims(boot, CLAIM(IBRS)))
		return eibrs ? ASK_EIBRS : ASK_IBRS;
	return spectre_v2_claims(boot, CLAIM(VULNERABLE) | CLAIM(UNAFFECTED)) ? ASK_OFF : ASK_AUTO;
}

static enum boot_value shown_user_mode(const struct traced_boot *boot)
{
	const enum boot_value asked = boot->cmdline.asks[BOOT_USER_MODE];
	const bool asks_both = asked == ASK_PRCTL_IBPB || asked == ASK_SECCOMP_IBPB;
	const bool stibp_is_forced = spectre_v2_claims(boot, CLAIM(STIBP_ALWAYS)) &&
				     !spectre_v2_claims(boot, CLAIM(STIBP_PREFERRED));

	if (!boot->shows_modes)
		return boot->cmdline.asks[BOOT_SPECTRE_V2] == ASK_ON ? ASK_ON : asked;
	if (!traced_user_mode_is_on(boot))
		return ASK_OFF;
	if (stibp_is_forced)
		return ASK_ON;
	if (spectre_v2_claims(boot, CLAIM(IBPB_ALWAYS))) {
		if (asks_both)
			return asked;
		return spectre_v2_claims(boot, CLAIM(STIBP_CONDITIONAL)) ? ASK_PRCTL_IBPB : ASK_ON;
	}
	if (asked == ASK_PRCTL || asked == ASK_SECCOMP)
		return asked;
	return boot->version.auto_means_seccomp ? ASK_SECCOMP : ASK_PRCTL;
}

static void ask_for_spectre_v2(const struct traced_boot *boot, struct platform *platform)
{
	struct cmdline *options = &platform->cmdline;
	const enum boot_value mode = shown_kernel_mode(boot);
	const bool user_mode_alone = mode == ASK_OFF && traced_user_mode_is_on(boot);

	cmdline_set(options, BOOT_NO_SPECTRE_V2, ASK_NOTHING);
	cmdline_set(options, BOOT_SPECTRE_V2, user_mode_alone ? ASK_AUTO : mode);
	cmdline_set(options, BOOT_USER_MODE, shown_user_mode(boot));
	if (user_mode_alone)
		options->modifiers[BOOT_MITIGATIONS] |= NO_KERNEL_VECTORS;
	else if (mode != ASK_OFF && !boot->version.attack_vectors &&
		 options->asks[BOOT_MITIGATIONS] == ASK_OFF)
		cmdline_set(options, BOOT_MITIGATIONS, ASK_NOTHING);
	if (spectre_v2_claims(boot, CLAIM(STIBP_OFF)) ||
	    (lacks_stibp_field(boot) && spectre_v2_claims(boot, CLAIM(RSB_FILLING)) &&
	     mode < ASK_IBRS))
		platform->hardware.stibp &= !traced_user_mode_is_on(boot);
	/* Either mitigation of Retbleed would have kept STIBP always on. */
	if (spectre_v2_claims(boot, CLAIM(STIBP_CONDITIONAL)) && !platform->hardware.intel &&
	    platform->hardware.retbleed)
		cmdline_set(options, BOOT_RETBLEED, ASK_OFF);
}

/* The first of these claims that a flaw's line makes decides its option. */
static const struct {
	enum modelled_flaw flaw;
	enum boot_key key;
	uint64_t claims;
	enum boot_value value;
} shown_options[] = {
	{ FLAW_STORE_BYPASS, BOOT_STORE_BYPASS, CLAIM(BY_SECCOMP), ASK_SECCOMP },
	{ FLAW_STORE_BYPASS, BOOT_STORE_BYPASS, CLAIM(BY_PRCTL), ASK_PRCTL },
	{ FLAW_STORE_BYPASS, BOOT_STORE_BYPASS, CLAIM(SSBD), ASK_ON },
	{ FLAW_STORE_BYPASS, BOOT_STORE_BYPASS, CLAIM(VULNERABLE), ASK_OFF },
	{ FLAW_RETBLEED, BOOT_RETBLEED, CLAIM(STUFFING), ASK_STUFF },
	{ FLAW_RETBLEED, BOOT_RETBLEED, CLAIM(THUNK), ASK_UNRET },
	{ FLAW_RETBLEED, BOOT_RETBLEED, CLAIM(IBPB_AT_ENTRY), ASK_IBPB },
	{ FLAW_SRSO, BOOT_SRSO, CLAIM(THUNK), ASK_SAFE_RET },
	{ FLAW_SRSO, BOOT_SRSO, CLAIM(MICROCODE) | CLAIM(NO_MICROCODE), ASK_MICROCODE },
	{ FLAW_SRSO, BOOT_SRSO, CLAIM(IBPB_AT_ENTRY), ASK_IBPB },
	{ FLAW_SRSO, BOOT_SRSO, CLAIM(REDUCED_SPECULATION), ASK_IBPB_VMEXIT },
	{ FLAW_SRSO, BOOT_SRSO, ~CLAIM(UNAFFECTED), ASK_OFF },
	{ FLAW_VMSCAPE, BOOT_VMSCAPE, CLAIM(IBPB_TO_USER), ASK_IBPB },
	{ FLAW_VMSCAPE, BOOT_VMSCAPE, CLAIM(VULNERABLE), ASK_OFF },
};

static void ask_for_others(const struct traced_boot *boot, struct platform *platform)
{
	const struct machine *machine = boot->machine;
	struct cmdline *options = &platform->cmdline;

	for (size_t i = G_N_ELEMENTS(shown_options); i--;)
		if (machine_claims(machine, shown_options[i].flaw, shown_options[i].claims))
			cmdline_set(options, shown_options[i].key, shown_options[i].value);
	if (machine_shows(machine, FLAW_STORE_BYPASS))
		cmdline_set(options, BOOT_NO_STORE_BYPASS, ASK_NOTHING);
	/* On Intel that line says nothing of a barrier at entry, so the command line has to. */
	if (machine_claims(machine, FLAW_RETBLEED, CLAIM(VULNERABLE)) && !platform->hardware.intel)
		cmdline_set(options, BOOT_RETBLEED, ASK_OFF);
	if (shows_vm_exit_barrier_for_srso(boot))
		cmdline_set(options, BOOT_SRSO, ASK_IBPB_VMEXIT);
}

/* Leaves out all that would turn off the user mode that a policy asks for. */
static void open_user_mode(const struct traced_boot *boot, struct platform *platform)
{
	struct cmdline *options = &platform->cmdline;
	const bool was_on = boot->shows_modes && traced_user_mode_is_on(boot);
	const uint32_t kept = options->modifiers[BOOT_MITIGATIONS] &
			      (was_on ? NO_KERNEL_VECTORS | AND_NOSMT : AND_NOSMT);

	cmdline_set(options, BOOT_MITIGATIONS, kept & AND_NOSMT ? ASK_NOSMT : ASK_NOTHING);
	options->modifiers[BOOT_MITIGATIONS] = kept;
	cmdline_set(options, BOOT_NO_SPECTRE_V2, ASK_NOTHING);
	cmdline_set(options, BOOT_USER_MODE, ASK_NOTHING);
	if (options->asks[BOOT_SPECTRE_V2] < ASK_RETPOLINE)
		cmdline_set(options, BOOT_SPECTRE_V2, ASK_NOTHING);
	platform->hardware.ibpb = true;
}

struct traced_boot *traced_boot_new(const struct machine *machine)
{
	struct traced_boot *boot = g_new0(struct traced_boot, 1);

	boot->machine = machine;
	boot->version = *(machine->release
				  ? kernel_version_nearest(machine->release, &boot->version_matches)
				  : default_kernel_version);
	boot->describes_kernel = machine->cmdline || machine->flaws[FLAW_SPECTRE_V2].text;
	boot->shows_modes = !hides_modes(boot);
	cmdline_add(&boot->cmdline, machine->cmdline);
	amend_version(boot);

	const struct hardware cpu = traced_cpu(boot, traced_family(machine));

	/* A simulation's cores are as its scenario has them, whatever its kernel made of them. */
	boot->cmdline.smt_turned_on = cpu.smt && !machine->simulated;
	boot->fresh = (struct platform){ &boot->version, .hardware = cpu };
	boot->recorded = (struct platform){ &boot->version, cpu, boot->cmdline };
	if (machine->flaws[FLAW_SPECTRE_V2].reading.claims)
		ask_for_spectre_v2(boot, &boot->recorded);
	ask_for_others(boot, &boot->recorded);
	boot->open = boot->recorded;
	if (machine->family_is_amended) {
		boot->fresh.hardware = cpu_of_family(machine, machine->microarchitecture);
		boot->open =
			(struct platform){ &boot->version, boot->fresh.hardware, boot->cmdline };
	}
	open_user_mode(boot, &boot->open);
	return boot;
}

uint32_t traced_boot_contradiction(const struct traced_boot *boot, const struct platform *platform)
{
	const uint64_t barriers =
		CLAIM(IBPB_AT_ENTRY) | CLAIM(IBPB_AT_VM_EXIT) | CLAIM(IBPB_TO_USER);
	/* A line that was typed may stop early, and without SMT that field makes no difference. */
	const bool shows_stibp = platform->hardware.smt &&
				 spectre_v2_claims(boot, STIBP_CLAIMS | CLAIM(RSB_FILLING));
	const uint64_t compared[MODELLED_FLAWS] = {
		[FLAW_SPECTRE_V2] = KERNEL_MODE_CLAIMS | (boot->shows_modes ? IBPB_CLAIMS : 0) |
				    (shows_stibp ? STIBP_CLAIMS : 0),
		[FLAW_STORE_BYPASS] = CLAIM(SSBD) | CLAIM(BY_PRCTL) | CLAIM(BY_SECCOMP),
		[FLAW_RETBLEED] = barriers,
		[FLAW_SRSO] = barriers,
		[FLAW_VMSCAPE] = barriers,
	};
	g_auto(GStrv) lines = kernel_sysfs_lines(&policy_prctl, platform->version,
						 &platform->hardware, &platform->cmdline);

	for (uint32_t flaw = 0; flaw < MODELLED_FLAWS; flaw++)
		if (machine_shows(boot->machine, flaw) &&
		    ((boot->machine->flaws[flaw].reading.claims ^
		      flaw_read(flaw, lines[flaw]).claims) &
		     compared[flaw]))
			return flaw;
	return FLAWS;
}
