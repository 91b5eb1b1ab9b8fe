#include "models/options.h"

#include "models/models.h"

static const char *spectre_v2(const struct booted *boot)
{
	if (boot->value >= ASK_EIBRS && boot->value <= ASK_EIBRS_LFENCE && !boot->hardware->eibrs)
		return "this CPU has neither eIBRS nor AutoIBRS";
	if (boot->value == ASK_IBRS && !(boot->hardware->intel && boot->hardware->ibrs))
		return "Linux uses legacy IBRS only on Intel CPUs that have it";
	return NULL;
}

static const char *needs_spectre_v2(const struct booted *boot)
{
	if (boot->kernel->config.kernel_mode == IBPB_KERNEL_OFF)
		return "the Spectre v2 mitigations are off";
	return boot->hardware->ibpb ? NULL : "this CPU has no IBPB";
}

static const char *needs_smt(const struct booted *boot)
{
	return boot->hardware->smt ? NULL : "this machine has one thread for each core";
}

static const char *store_bypass(const struct booted *boot)
{
	return boot->hardware->ssbd ? NULL : "this CPU has no SSBD";
}

static const char *needs_return_mitigations(const struct booted *boot)
{
	return boot->version->return_mitigations ? NULL : "this kernel is older than the option";
}

static const char *retbleed(const struct booted *boot)
{
	if (!boot->hardware->retbleed)
		return "this CPU is not affected by Retbleed";
	if (boot->value == ASK_STUFF && !boot->version->retbleed_stuff)
		return "this kernel lacks it; pass --kernel 6.12";
	return needs_return_mitigations(boot);
}

static const char *srso(const struct booted *boot)
{
	return boot->hardware->srso ? needs_return_mitigations(boot)
				    : "this CPU is not affected by SRSO";
}

static const char *vmscape(const struct booted *boot)
{
	if (!boot->version->vmscape)
		return "this kernel is older than the option";
	if (!boot->hardware->vmscape && boot->value != ASK_FORCE)
		return "this CPU is not affected by VMSCAPE";
	return boot->kernel->config.ibpb == IBPB_SCOPE_NONE
		       ? "its barrier needs an IBPB mode, and spectre_v2_user= is off"
		       : NULL;
}

static const char *needs_idle_table(const struct booted *boot)
{
	if (!boot->hardware->intel)
		return "intel_idle does not drive this CPU";
	return boot->hardware->idle_table ? NULL : "this CPU's idle states are not modelled";
}

static const char *needs_legacy_ibrs(const struct booted *boot)
{
	const enum ibpb_kernel_mode mode = boot->kernel->config.kernel_mode;

	if (mode >= IBPB_KERNEL_EIBRS)
		return "eIBRS stays on, and does not slow a sibling";
	return mode == IBPB_KERNEL_IBRS ? NULL : "the kernel does not use legacy IBRS here";
}

static const char *idle_ibrs(const struct booted *boot)
{
	return needs_legacy_ibrs(boot) ? needs_legacy_ibrs(boot) : needs_idle_table(boot);
}

static const char *ibrs_off(const struct booted *boot)
{
	if (idle_ibrs(boot))
		return idle_ibrs(boot);
	if (!boot->kernel->config.smt_active)
		return "IBRS is cleared only for the sake of an SMT sibling, and there is none";
	if (boot->version->idle_series || boot->kernel->idle.states[0].clears_ibrs)
		return NULL;
	return "this kernel lacks it; pass --kernel 6.12, or add ibpbsim.idle_series";
}

static const char *pbrsb(const struct booted *boot)
{
	if (!boot->hardware->pbrsb)
		return "this CPU is not affected by PBRSB";
	return boot->kernel->config.kernel_mode >= IBPB_KERNEL_EIBRS
		       ? NULL
		       : "PBRSB matters only under eIBRS";
}

static const char *bpf_stage(const struct booted *boot)
{
	return boot->kernel->retpolines
		       ? "the kernel uses retpolines here, so the JIT needs no flush"
		       : needs_spectre_v2(boot);
}

#define VALUES(...) ((const struct spelling[]){ __VA_ARGS__, { 0 } })
#define BARE               \
	{                  \
		"", ASK_ON \
	}
#define ON                   \
	{                    \
		"on", ASK_ON \
	}
#define OFF                    \
	{                      \
		"off", ASK_OFF \
	}
#define AUTO                     \
	{                        \
		"auto", ASK_AUTO \
	}
#define BOOLEAN \
	VALUES(BARE, { "1", ASK_ON }, { "0", ASK_OFF }, { "y", ASK_ON }, { "n", ASK_OFF }, ON, OFF)

const struct boot_option boot_options[BOOT_KEYS] = {
	[BOOT_MITIGATIONS] = { "mitigations", VALUES(OFF, AUTO),
			       .unmodelled = "every other mitigation" },
	[BOOT_SPECTRE_V2] = { "spectre_v2",
			      VALUES(ON, OFF, AUTO, { "retpoline", ASK_RETPOLINE },
				     { "retpoline,generic", ASK_RETPOLINE },
				     { "retpoline,lfence", ASK_LFENCE },
				     { "retpoline,amd", ASK_LFENCE }, { "ibrs", ASK_IBRS },
				     { "eibrs", ASK_EIBRS },
				     { "eibrs,retpoline", ASK_EIBRS_RETPOLINE },
				     { "eibrs,lfence", ASK_EIBRS_LFENCE }),
			      spectre_v2, "spectre_v2", "retpolines" },
	[BOOT_NO_SPECTRE_V2] = { "nospectre_v2", VALUES(BARE), NULL, "spectre_v2", "retpolines" },
	[BOOT_USER_MODE] = { "spectre_v2_user",
			     VALUES(ON, OFF, AUTO, { "prctl", ASK_PRCTL },
				    { "prctl,ibpb", ASK_PRCTL_IBPB }, { "seccomp", ASK_SECCOMP },
				    { "seccomp,ibpb", ASK_SECCOMP_IBPB }),
			     needs_spectre_v2, "spectre_v2" },
	[BOOT_STORE_BYPASS] = { "spec_store_bypass_disable",
				VALUES(ON, OFF, AUTO, { "prctl", ASK_PRCTL },
				       { "seccomp", ASK_SECCOMP }),
				store_bypass, "spec_store_bypass" },
	[BOOT_NO_STORE_BYPASS] = { "nospec_store_bypass_disable", VALUES(BARE), store_bypass,
				   "spec_store_bypass" },
	[BOOT_L1D_FLUSH] = { "l1d_flush", VALUES(ON), .unmodelled = "L1D flushes" },
	[BOOT_NOSMT] = { "nosmt", VALUES(BARE, { "force", ASK_FORCE }), needs_smt },
	[BOOT_RETBLEED] = { "retbleed",
			    VALUES(OFF, AUTO, { "unret", ASK_UNRET }, { "ibpb", ASK_IBPB },
				   { "stuff", ASK_STUFF }),
			    retbleed, "retbleed", "return thunks" },
	[BOOT_SRSO] = { "spec_rstack_overflow",
			VALUES(OFF, { "microcode", ASK_MICROCODE }, { "safe-ret", ASK_SAFE_RET },
			       { "ibpb", ASK_IBPB }, { "ibpb-vmexit", ASK_IBPB_VMEXIT }),
			srso, "spec_rstack_overflow", "return thunks" },
	[BOOT_VMSCAPE] = { "vmscape", VALUES(OFF, { "ibpb", ASK_IBPB }, { "force", ASK_FORCE }),
			   vmscape, "vmscape" },
	[BOOT_MAX_CSTATE] = { "intel_idle.max_cstate", VALUES({ "N", ASK_NUMBER }),
			      needs_idle_table },
	[BOOT_IBRS_OFF] = { "intel_idle.ibrs_off", BOOLEAN, ibrs_off },
	[BOOT_IDLE_SERIES] = { "ibpbsim.idle_series", BOOLEAN, needs_legacy_ibrs },
	[BOOT_DEEP_IBRS_OFF] = { "ibpbsim.deep_ibrs_off", BOOLEAN, idle_ibrs },
	[BOOT_IDLE_KEEPS_CACHE] = { "ibpbsim.idle_keeps_cache", BOOLEAN, idle_ibrs },
	[BOOT_OFFLINE_IBRS_OFF] = { "ibpbsim.offline_ibrs_off", BOOLEAN, needs_legacy_ibrs },
	[BOOT_PBRSB] = { "ibpbsim.pbrsb",
			 VALUES({ "none", ASK_OFF }, { "call", ASK_CALL }, { "fill", ASK_FILL },
				{ "wrmsr", ASK_WRMSR }),
			 pbrsb },
	[BOOT_BPF_STAGE] = { "ibpbsim.bpf_stage",
			     VALUES({ "1", ASK_NUMBER }, { "2", ASK_NUMBER }, { "3", ASK_NUMBER },
				    { "4", ASK_NUMBER }, { "5", ASK_NUMBER }, { "6", ASK_NUMBER }),
			     bpf_stage },
};
