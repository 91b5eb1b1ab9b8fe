/* What a boot shows in /sys/devices/system/cpu/vulnerabilities: cpu_show_common() in bugs.c. */
#include "models/selection.h"

#define NOT_AFFECTED "Not affected"
#define VULNERABLE "Vulnerable"
#define BY "Mitigation: "

static const char *ibpb_field(const struct selection *chosen)
{
	if (!chosen->hardware.ibpb)
		return "";
	if (scope_is_opt_in(chosen->config.ibpb))
		return "; IBPB: conditional";
	return chosen->config.ibpb == IBPB_SCOPE_NONE ? "; IBPB: disabled" : "; IBPB: always-on";
}

static const char *stibp_field(const struct selection *chosen)
{
	const struct ibpb_config *config = &chosen->config;

	if (eibrs_replaces_stibp(chosen) || ibrs_drops_stibp(chosen))
		return "";
	if (scope_is_opt_in(config->stibp))
		return config->smt_active ? "; STIBP: conditional" : "";
	if (config->stibp == IBPB_SCOPE_NONE)
		return "; STIBP: disabled";
	return chosen->stibp_preferred ? "; STIBP: always-on" : "; STIBP: forced";
}

static char *spectre_v2_line(const struct selection *chosen)
{
	static const char *const modes[] = {
		[IBPB_KERNEL_OFF] = VULNERABLE,
		[IBPB_KERNEL_RETPOLINE] = BY "Retpolines",
		[IBPB_KERNEL_LFENCE] = VULNERABLE ": LFENCE",
		[IBPB_KERNEL_IBRS] = BY "IBRS",
		[IBPB_KERNEL_EIBRS] = BY "Enhanced / Automatic IBRS",
		[IBPB_KERNEL_EIBRS_RETPOLINE] = BY "Enhanced / Automatic IBRS + Retpolines",
	};

	return g_strconcat(modes[chosen->config.kernel_mode],
			   chosen->eibrs_lfence ? " + LFENCE" : "", ibpb_field(chosen),
			   stibp_field(chosen), fills_rsb_at_switch(chosen) ? "; RSB filling" : "",
			   NULL);
}

static char *store_bypass_line(enum ibpb_scope scope)
{
	if (scope == IBPB_SCOPE_NONE)
		return g_strdup(VULNERABLE);
	return g_strconcat(BY "Speculative Store Bypass disabled",
			   scope_is_opt_in(scope) ? " via prctl" : "",
			   scope == IBPB_SCOPE_SECCOMP ? " and seccomp" : "", NULL);
}

static char *retbleed_line(const struct selection *chosen)
{
	static const char *const lines[] = {
		[RETBLEED_NONE] = VULNERABLE,
		[RETBLEED_UNRET] = BY "untrained return thunk",
		[RETBLEED_IBPB] = BY "IBPB",
		[RETBLEED_IBRS] = BY "IBRS",
		[RETBLEED_EIBRS] = BY "Enhanced IBRS",
		[RETBLEED_STUFF] = BY "Stuffing",
	};
	const char *siblings = chosen->config.stibp == IBPB_SCOPE_ALWAYS
				       ? "enabled with STIBP protection"
				       : "vulnerable";

	if (chosen->retbleed != RETBLEED_UNRET && chosen->retbleed != RETBLEED_IBPB)
		return g_strdup(chosen->hardware.retbleed ? lines[chosen->retbleed] : NOT_AFFECTED);
	if (chosen->hardware.intel)
		return g_strdup(VULNERABLE
				": untrained return thunk / IBPB on non-AMD based uarch");
	return g_strconcat(lines[chosen->retbleed], "; SMT ",
			   chosen->config.smt_active ? siblings : "disabled", NULL);
}

GStrv kernel_sysfs_lines(const struct ibpb_policy *policy, const struct kernel_version *version,
			 const struct hardware *hardware, const struct cmdline *cmdline)
{
	static const char *const srso_lines[] = {
		[SRSO_NONE] = VULNERABLE,
		[SRSO_NO_MICROCODE] = VULNERABLE ": No microcode",
		[SRSO_SAFE_RET_NO_MICROCODE] = VULNERABLE ": Safe RET, no microcode",
		[SRSO_MICROCODE] = VULNERABLE ": Microcode, no safe RET",
		[SRSO_NO_SMT] = BY "SMT disabled",
		[SRSO_SAFE_RET] = BY "Safe RET",
		[SRSO_IBPB] = BY "IBPB",
		[SRSO_IBPB_AT_VM_EXIT] = BY "IBPB on VMEXIT only",
		[SRSO_REDUCED_SPECULATION] = BY "Reduced Speculation",
		[SRSO_USER_IBPB] = BY "IBPB on context switch",
	};
	static const char *const vmscape_lines[] = {
		[VMSCAPE_NONE] = VULNERABLE,
		[VMSCAPE_IBPB_TO_USER] = BY "IBPB before exit to userspace",
		[VMSCAPE_IBPB_AT_VM_EXIT] = BY "IBPB on VMEXIT",
	};
	struct selection chosen = select_mitigations(version, hardware, cmdline);
	GStrv lines = g_new0(char *, MODELLED_FLAWS + 1);

	if (policy->boot)
		policy->boot(&chosen.config);
	lines[FLAW_SPECTRE_V2] = spectre_v2_line(&chosen);
	lines[FLAW_STORE_BYPASS] = store_bypass_line(chosen.config.ssbd);
	lines[FLAW_RETBLEED] = retbleed_line(&chosen);
	lines[FLAW_SRSO] = g_strdup(chosen.hardware.srso ? srso_lines[chosen.srso] : NOT_AFFECTED);
	lines[FLAW_VMSCAPE] =
		g_strdup(chosen.hardware.vmscape ? vmscape_lines[chosen.vmscape] : NOT_AFFECTED);
	return lines;
}
