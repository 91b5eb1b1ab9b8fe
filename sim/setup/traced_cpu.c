/*
 * What a traced machine's CPU has: its family's features, corrected by all that the machine shows.
 */
#include "sim/setup/traced_boot.h"

static bool vendor_is_intel(const struct machine *machine)
{
	return !g_regex_match_simple("amd|hygon", machine->vendor, G_REGEX_RAW | G_REGEX_CASELESS,
				     0);
}

static bool is_affected(const struct machine *machine, uint32_t flaw)
{
	return machine_shows(machine, flaw) && !machine_claims(machine, flaw, CLAIM(UNAFFECTED));
}

/* Intel's eIBRS leaves the STIBP field out of the line, and AMD's AutoIBRS does not. */
static bool looks_like_amd(const struct machine *machine)
{
	return is_affected(machine, FLAW_SRSO) ||
	       machine_claims(machine, FLAW_RETBLEED, CLAIM(THUNK) | CLAIM(IBPB_AT_ENTRY)) ||
	       machine_claims(machine, FLAW_VMSCAPE, CLAIM(IBPB_AT_VM_EXIT)) ||
	       machine_claims(machine, FLAW_SPECTRE_V2, CLAIM(STIBP_PREFERRED)) ||
	       (machine_claims(machine, FLAW_SPECTRE_V2, CLAIM(EIBRS)) &&
		machine_claims(machine, FLAW_SPECTRE_V2, STIBP_CLAIMS));
}

const struct microarchitecture *traced_family(const struct machine *machine)
{
	const struct microarchitecture *family = machine_family(machine);

	if (machine->family_is_amended && machine->vendor &&
	    vendor_is_intel(machine) != family->hardware.intel)
		return NULL;
	return family;
}

static void apply_stated(const struct machine *machine, struct hardware *cpu)
{
	struct hardware given = machine->features_given;
	struct hardware stated = machine->features;

	for (const struct cpu_feature *feature = cpu_features; feature->name; feature++)
		if (*feature_in(&given, feature))
			*feature_in(cpu, feature) = *feature_in(&stated, feature);
}

static bool has_smt(const struct machine *machine)
{
	return machine->smt || machine_claims(machine, FLAW_SPECTRE_V2, CLAIM(STIBP_CONDITIONAL));
}

struct hardware cpu_of_family(const struct machine *machine, const struct microarchitecture *family)
{
	struct hardware cpu = family->hardware;

	cpu.smt = has_smt(machine);
	apply_stated(machine, &cpu);
	return cpu;
}

/* Without a family, the CPU is taken to have what its kernel was asked to use. */
static struct hardware guess_cpu(const struct traced_boot *boot)
{
	const struct machine *machine = boot->machine;
	const enum boot_value mode = boot->cmdline.asks[BOOT_SPECTRE_V2];
	struct hardware cpu = generic_microarchitecture->hardware;

	cpu.intel = machine->vendor ? vendor_is_intel(machine) : !looks_like_amd(machine);
	cpu.srso = !cpu.intel;
	cpu.eibrs = mode >= ASK_EIBRS && mode <= ASK_EIBRS_LFENCE;
	cpu.retbleed = boot->cmdline.asks[BOOT_RETBLEED] > ASK_OFF ||
		       (spectre_v2_claims(boot, CLAIM(IBRS)) && mode != ASK_IBRS);
	return cpu;
}

static void read_flags(const struct machine *machine, struct hardware *cpu)
{
	cpu->v_spec_ctrl |= machine_has_flag(machine, "v_spec_ctrl");
	cpu->eibrs |= machine_has_flag(machine, "ibrs_enhanced");
	cpu->vmscape &= !machine_has_flag(machine, "hypervisor");
	/* These stand beside it in the list, so they have not been cut off. */
	if (machine_has_flag(machine, "ibpb")) {
		cpu->stibp = machine_has_flag(machine, "stibp");
		cpu->ssbd = machine_has_flag(machine, "ssbd");
	}
}

static void read_flaws(const struct traced_boot *boot, struct hardware *cpu)
{
	const struct machine *machine = boot->machine;
	bool *const flaws[FLAWS] = {
		[FLAW_RETBLEED] = &cpu->retbleed, [FLAW_SRSO] = &cpu->srso,
		[FLAW_VMSCAPE] = &cpu->vmscape,	  [FLAW_MELTDOWN] = &cpu->meltdown,
		[FLAW_L1TF] = &cpu->l1tf,	  [FLAW_MDS] = &cpu->mds,
		[FLAW_TAA] = &cpu->taa,		  [FLAW_MMIO] = &cpu->mmio,
		[FLAW_ITS] = &cpu->its,
	};
	const bool exits_by_default = boot->cmdline.asks[BOOT_SRSO] != ASK_IBPB_VMEXIT;

	for (uint32_t flaw = 0; flaw < FLAWS; flaw++)
		if (flaws[flaw] && machine->flaws[flaw].text)
			*flaws[flaw] = !machine_claims(machine, flaw, CLAIM(UNAFFECTED));
	cpu->srso_no_microcode = machine_claims(machine, FLAW_SRSO, CLAIM(NO_MICROCODE));
	cpu->btb_isolation = machine_claims(machine, FLAW_SRSO, CLAIM(ISOLATED));
	if (machine_claims(machine, FLAW_SRSO, CLAIM(THUNK)))
		cpu->srso_user_kernel_no &= !boot->version.knows_zen5;
	if (shows_vm_exit_barrier_for_srso(boot) ||
	    machine_claims(machine, FLAW_SRSO, CLAIM(REDUCED_SPECULATION) | CLAIM(ISOLATED))) {
		cpu->srso = true;
		cpu->srso_user_kernel_no |= exits_by_default;
		cpu->bp_spec_reduce =
			machine_claims(machine, FLAW_SRSO, CLAIM(REDUCED_SPECULATION));
	}
}

/* "Vulnerable" means that the CPU lacks SSBD only if nothing has turned it off. */
static void read_store_bypass(const struct traced_boot *boot, struct hardware *cpu)
{
	const struct machine *machine = boot->machine;
	const struct cmdline *cmdline = &boot->cmdline;
	const bool turned_off = cmdline->asks[BOOT_STORE_BYPASS] == ASK_OFF ||
				cmdline->asks[BOOT_NO_STORE_BYPASS] ||
				(cmdline->modifiers[BOOT_MITIGATIONS] & NO_USER_USER) ||
				(!machine->cmdline && spectre_v2_claims(boot, CLAIM(IBPB_OFF)));

	if (machine_shows(machine, FLAW_STORE_BYPASS) &&
	    !(turned_off && machine_claims(machine, FLAW_STORE_BYPASS, CLAIM(VULNERABLE))))
		cpu->ssbd = machine_claims(machine, FLAW_STORE_BYPASS, CLAIM(SSBD));
}

static void read_stibp(const struct traced_boot *boot, struct hardware *cpu)
{
	const bool turned_off = !traced_user_mode_is_on(boot) ||
				boot->cmdline.asks[BOOT_NOSMT] == ASK_FORCE ||
				(boot->cmdline.modifiers[BOOT_MITIGATIONS] & NO_CROSS_THREAD);

	if (spectre_v2_claims(boot, CLAIM(STIBP_OFF))) {
		cpu->stibp &= turned_off || !cpu->smt;
	} else if (spectre_v2_claims(boot, STIBP_CLAIMS)) {
		cpu->stibp = true;
		/* On a CPU with Retbleed, that alone explains always-on. */
		if (spectre_v2_claims(boot, CLAIM(STIBP_CONDITIONAL)))
			cpu->stibp_always_on = false;
		else if (spectre_v2_claims(boot, CLAIM(STIBP_PREFERRED)))
			cpu->stibp_always_on |=
				!cpu->retbleed || boot->cmdline.asks[BOOT_RETBLEED] == ASK_OFF ||
				machine_claims(boot->machine, FLAW_RETBLEED, CLAIM(VULNERABLE));
	}
}

static void read_spectre_v2(const struct traced_boot *boot, struct hardware *cpu)
{
	const struct machine *machine = boot->machine;

	/* A guest's CPU may hide the eIBRS of its family. Linux would have chosen it otherwise. */
	if (spectre_v2_claims(boot, CLAIM(EIBRS) | CLAIM(PBRSB)) ||
	    machine_claims(machine, FLAW_RETBLEED, CLAIM(EIBRS)))
		cpu->eibrs = true;
	else if (spectre_v2_claims(boot, KERNEL_MODE_CLAIMS) &&
		 boot->cmdline.asks[BOOT_SPECTRE_V2] < ASK_RETPOLINE)
		cpu->eibrs = machine_has_flag(machine, "ibrs_enhanced");
	if (spectre_v2_claims(boot, CLAIM(PBRSB) | CLAIM(NO_PBRSB)))
		cpu->pbrsb = spectre_v2_claims(boot, CLAIM(PBRSB));
	if (spectre_v2_claims(boot, CLAIM(BHI) | CLAIM(NO_BHI)))
		cpu->bhi = spectre_v2_claims(boot, CLAIM(BHI));
	if (!boot->shows_modes)
		return;
	cpu->ibpb = spectre_v2_claims(boot, IBPB_CLAIMS);
	/* On Intel one bit of CPUID stands for both. */
	if (cpu->intel)
		cpu->ibrs = cpu->ibpb || spectre_v2_claims(boot, CLAIM(IBRS));
	read_stibp(boot, cpu);
}

struct hardware traced_cpu(const struct traced_boot *boot, const struct microarchitecture *family)
{
	const struct machine *machine = boot->machine;
	struct hardware cpu = family ? family->hardware : guess_cpu(boot);

	/*
	 * CPUID's numbers do not say whether intel_idle drives the CPU, with the states that we
	 * know.
	 */
	if (family != machine->microarchitecture)
		cpu.idle_table = IDLE_TABLE_NONE;
	cpu.smt = has_smt(machine);
	cpu.smt_possible =
		machine_claims(machine, FLAW_SRSO, CLAIM(IBPB_AT_ENTRY) | CLAIM(IBPB_AT_VM_EXIT));
	read_flags(machine, &cpu);
	read_flaws(boot, &cpu);
	read_store_bypass(boot, &cpu);
	read_spectre_v2(boot, &cpu);
	/* AutoIBRS came with Zen 4, as did an IBPB that clears the RSB. STIBP came with Zen 2. */
	if (!family && !cpu.intel) {
		cpu.ibpb_no_ret = !cpu.eibrs;
		cpu.ibrs_same_mode =
			cpu.stibp &&
			spectre_v2_claims(boot, CLAIM(STIBP_ALWAYS) | CLAIM(STIBP_CONDITIONAL));
	}
	apply_stated(machine, &cpu);
	return cpu;
}
