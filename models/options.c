#include "models/options.h"

#include "models/models.h"

static const char *mitigations(const struct booted *boot)
{
	return (boot->modifiers & NO_VECTORS) && boot->value != ASK_OFF &&
			       !boot->version->attack_vectors
		       ? "this kernel knows no attack vectors, and ignores all of it; pass "
			 "--kernel 7.3"
		       : NULL;
}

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
	if (boot->kernel->config.kernel_mode == IBPB_KERNEL_OFF &&
	    boot->kernel->config.ibpb == IBPB_SCOPE_NONE)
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
	if (!boot->hardware->retbleed && !(boot->modifiers & AND_FORCE))
		return "this CPU is not affected by Retbleed";
	if ((boot->value == ASK_STUFF || (boot->modifiers & AND_FORCE)) &&
	    !boot->version->retbleed_stuff)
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
	return boot->kernel->config.ibpb == IBPB_SCOPE_NONE && boot->kernel->kvm.needs_user_mode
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

static const char *ibpb_fill(const struct booted *boot)
{
	return boot->hardware->ibpb_no_ret ? NULL : "this CPU's IBPB clears the RSB by itself";
}

/* clang-format off */
#define VALUES(...) ((const struct spelling[]){ __VA_ARGS__, { 0 } })
#define IS(text, value) { text, ASK_##value, 0 }
#define AND(text, modifier) { text, ASK_NOTHING, modifier }
#define BARE IS("", ON)
#define ON_OFF IS("on", ON), IS("off", OFF)
#define BOOLEAN VALUES(BARE, IS("1", ON), IS("0", OFF), IS("y", ON), IS("n", OFF), ON_OFF)
#define BUFFER_CLEARING \
	VALUES(IS("off", OFF), IS("full", ON), IS("full,nosmt", NOSMT)), .unmodelled = "buffer clearing"

const struct boot_option boot_options[BOOT_KEYS] = {
	[BOOT_MITIGATIONS] = { "mitigations",
		VALUES({ "off", ASK_OFF, NO_VECTORS }, { "auto,nosmt", ASK_NOSMT, AND_NOSMT },
		       IS("auto", AUTO), AND("no_user_kernel", NO_USER_KERNEL),
		       AND("no_user_user", NO_USER_USER), AND("no_guest_host", NO_GUEST_HOST),
		       AND("no_guest_guest", NO_GUEST_GUEST), AND("no_cross_thread", NO_CROSS_THREAD)),
		mitigations, NULL, "every other mitigation", SYNTAX_VECTORS },
	[BOOT_SPECTRE_V2] = { "spectre_v2",
		VALUES(ON_OFF, IS("auto", AUTO), IS("retpoline", RETPOLINE),
		       IS("retpoline,generic", RETPOLINE), IS("retpoline,lfence", LFENCE),
		       IS("retpoline,amd", LFENCE), IS("ibrs", IBRS), IS("eibrs", EIBRS),
		       IS("eibrs,retpoline", EIBRS_RETPOLINE), IS("eibrs,lfence", EIBRS_LFENCE)),
		spectre_v2, "spectre_v2", "retpolines", SYNTAX_SEARCHED },
	[BOOT_NO_SPECTRE_V2] = { "nospectre_v2", VALUES(BARE),
		NULL, "spectre_v2", "retpolines", SYNTAX_SEARCHED },
	[BOOT_USER_MODE] = { "spectre_v2_user",
		VALUES(ON_OFF, IS("auto", AUTO), IS("prctl", PRCTL), IS("prctl,ibpb", PRCTL_IBPB),
		       IS("seccomp", SECCOMP), IS("seccomp,ibpb", SECCOMP_IBPB)),
		needs_spectre_v2, "spectre_v2", NULL, SYNTAX_SEARCHED },
	[BOOT_STORE_BYPASS] = { "spec_store_bypass_disable",
		VALUES(ON_OFF, IS("auto", AUTO), IS("prctl", PRCTL), IS("seccomp", SECCOMP)),
		store_bypass, "spec_store_bypass", NULL, SYNTAX_SEARCHED },
	[BOOT_NO_STORE_BYPASS] = { "nospec_store_bypass_disable", VALUES(BARE),
		store_bypass, "spec_store_bypass", NULL, SYNTAX_SEARCHED },
	[BOOT_L1D_FLUSH] = { "l1d_flush", VALUES(IS("on", ON), IS("off", AUTO)),
		.unmodelled = "L1D flushes" },
	[BOOT_NOSMT] = { "nosmt", VALUES(BARE, IS("force", FORCE)), .obstacle = needs_smt },
	[BOOT_RETBLEED] = { "retbleed",
		VALUES(IS("off", OFF), IS("auto", AUTO), IS("unret", UNRET), IS("ibpb", IBPB),
		       IS("stuff", STUFF), AND("nosmt", AND_NOSMT), AND("force", AND_FORCE)),
		retbleed, "retbleed", "return thunks", SYNTAX_LIST },
	[BOOT_SRSO] = { "spec_rstack_overflow",
		VALUES(IS("off", OFF), IS("microcode", MICROCODE), IS("safe-ret", SAFE_RET),
		       IS("ibpb", IBPB), IS("ibpb-vmexit", IBPB_VMEXIT)),
		srso, "spec_rstack_overflow", .unmodelled = "return thunks" },
	[BOOT_VMSCAPE] = { "vmscape", VALUES(IS("off", OFF), IS("ibpb", IBPB), IS("force", FORCE)),
		vmscape, .sysfs = "vmscape" },
	[BOOT_BHI] = { "spectre_bhi", VALUES(ON_OFF, IS("auto", AUTO), IS("vmexit", ON)),
		.unmodelled = "history clearing" },
	[BOOT_ITS] = { "indirect_target_selection",
		VALUES(ON_OFF, IS("force", FORCE), IS("vmexit", ON), IS("stuff", STUFF)),
		.unmodelled = "return thunks" },
	[BOOT_PTI] = { "pti", VALUES(ON_OFF, IS("auto", AUTO)), .unmodelled = "page-table isolation" },
	[BOOT_NO_PTI] = { "nopti", VALUES(BARE), .unmodelled = "page-table isolation" },
	[BOOT_L1TF] = { "l1tf",
		VALUES(IS("off", OFF), IS("flush", ON), IS("flush,nowarn", ON), IS("flush,nosmt", NOSMT),
		       IS("full", NOSMT), IS("full,force", NOSMT)),
		.unmodelled = "L1D flushes" },
	[BOOT_MDS] = { "mds", BUFFER_CLEARING },
	[BOOT_TAA] = { "tsx_async_abort", BUFFER_CLEARING },
	[BOOT_MMIO] = { "mmio_stale_data", BUFFER_CLEARING },
	[BOOT_MAX_CSTATE] = { "intel_idle.max_cstate", VALUES(IS("N", NUMBER)),
		.obstacle = needs_idle_table },
	[BOOT_IBRS_OFF] = { "intel_idle.ibrs_off", BOOLEAN, .obstacle = ibrs_off },
	[BOOT_IDLE_SERIES] = { "ibpbsim.idle_series", BOOLEAN, .obstacle = needs_legacy_ibrs },
	[BOOT_DEEP_IBRS_OFF] = { "ibpbsim.deep_ibrs_off", BOOLEAN, .obstacle = idle_ibrs },
	[BOOT_IDLE_KEEPS_CACHE] = { "ibpbsim.idle_keeps_cache", BOOLEAN, .obstacle = idle_ibrs },
	[BOOT_OFFLINE_IBRS_OFF] = { "ibpbsim.offline_ibrs_off", BOOLEAN,
		.obstacle = needs_legacy_ibrs },
	[BOOT_PBRSB] = { "ibpbsim.pbrsb",
		VALUES(IS("none", OFF), IS("call", CALL), IS("fill", FILL), IS("wrmsr", WRMSR)),
		.obstacle = pbrsb },
	[BOOT_BPF_STAGE] = { "ibpbsim.bpf_stage",
		VALUES(IS("1", NUMBER), IS("2", NUMBER), IS("3", NUMBER), IS("4", NUMBER),
		       IS("5", NUMBER), IS("6", NUMBER)),
		.obstacle = bpf_stage },
	[BOOT_IBPB_FILL] = { "ibpbsim.ibpb_fill", BOOLEAN, .obstacle = ibpb_fill },
};
/* clang-format on */
