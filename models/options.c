#include "models/options.h"

#include <string.h>

static bool asks(const struct booted *boot, const char *prefix)
{
	return strncmp(boot->value, prefix, strlen(prefix)) == 0;
}

static const char *no_obstacle(const struct booted *boot)
{
	(void)boot;
	return NULL;
}

static const char *spectre_v2(const struct booted *boot)
{
	if (asks(boot, "eibrs") && !boot->hardware->eibrs)
		return "this CPU has neither eIBRS nor AutoIBRS";
	if (asks(boot, "ibrs") && !(boot->hardware->intel && boot->hardware->ibrs))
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
	if (asks(boot, "stuff") && !boot->version->retbleed_stuff)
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
	if (!boot->hardware->vmscape && !asks(boot, "force"))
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
	return boot->kernel->siblings_isolated ? NULL : "PBRSB matters only under eIBRS";
}

static const char *bpf_stage(const struct booted *boot)
{
	return boot->kernel->retpolines
		       ? "the kernel uses retpolines here, so the JIT needs no flush"
		       : needs_spectre_v2(boot);
}

#define VALUES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define BOOLEAN VALUES("", "1", "0", "y", "n", "on", "off")

const struct boot_option boot_options[] = {
	{ "mitigations", VALUES("off", "auto"), no_obstacle },
	{ "spectre_v2",
	  VALUES("on", "off", "auto", "retpoline", "retpoline,generic", "retpoline,lfence",
		 "retpoline,amd", "ibrs", "eibrs", "eibrs,retpoline", "eibrs,lfence"),
	  spectre_v2 },
	{ "nospectre_v2", VALUES(""), no_obstacle },
	{ "spectre_v2_user",
	  VALUES("on", "off", "auto", "prctl", "prctl,ibpb", "seccomp", "seccomp,ibpb"),
	  needs_spectre_v2 },
	{ "spec_store_bypass_disable", VALUES("on", "off", "auto", "prctl", "seccomp"),
	  store_bypass },
	{ "nospec_store_bypass_disable", VALUES(""), store_bypass },
	{ "l1d_flush", VALUES("on"), no_obstacle },
	{ "nosmt", VALUES("", "force"), needs_smt },
	{ "retbleed", VALUES("off", "auto", "unret", "ibpb", "stuff"), retbleed },
	{ "spec_rstack_overflow", VALUES("off", "microcode", "safe-ret", "ibpb", "ibpb-vmexit"),
	  srso },
	{ "vmscape", VALUES("off", "ibpb", "force"), vmscape },
	{ "intel_idle.max_cstate", VALUES("N"), needs_idle_table },
	{ "intel_idle.ibrs_off", BOOLEAN, ibrs_off },
	{ "ibpbsim.idle_series", BOOLEAN, needs_legacy_ibrs },
	{ "ibpbsim.deep_ibrs_off", BOOLEAN, idle_ibrs },
	{ "ibpbsim.idle_keeps_cache", BOOLEAN, idle_ibrs },
	{ "ibpbsim.offline_ibrs_off", BOOLEAN, needs_legacy_ibrs },
	{ "ibpbsim.pbrsb", VALUES("none", "call", "fill", "wrmsr"), pbrsb },
	{ "ibpbsim.bpf_stage", VALUES("1", "2", "3", "4", "5", "6"), bpf_stage },
	{ 0 },
};
