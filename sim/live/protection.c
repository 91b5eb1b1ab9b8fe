#include "sim/live/protection.h"

#include <errno.h>
#include <sys/prctl.h>

#include "sim/live/host.h"
#include "sim/machine/flaws.h"

const char *const protection_names[PROTECTIONS] = { "IBPB", "STIBP", "SSBD" };

static int real_speculation(int option, unsigned long which, unsigned long control)
{
	return prctl(option, which, control, 0UL, 0UL);
}

const struct controls real_controls = { "/", real_speculation, host_is_emulated };

/* It is never anything else: 2, the RFC's IBPB mode, is the L1D flush on today's kernels. */
static unsigned long which_of(enum protection protection)
{
	return protection == PROTECTION_SSBD ? PR_SPEC_STORE_BYPASS : PR_SPEC_INDIRECT_BRANCH;
}

bool protection_set(const struct controls *controls, enum protection protection, bool is_on)
{
	return controls->speculation(PR_SET_SPECULATION_CTRL, which_of(protection),
				     is_on ? PR_SPEC_DISABLE : PR_SPEC_ENABLE) == 0;
}

/* What the machine says about one flaw. */
struct evidence {
	uint64_t claims;
	const char *cpuinfo;
	bool has_siblings;
};

static const char *not_offered(const struct evidence *evidence)
{
	return host_has_flag(evidence->cpuinfo, "hypervisor")
		       ? "is not offered by the hypervisor, or by the CPU under it"
		       : "is not offered by this CPU or its microcode";
}

/* Some warnings, such as the one about eBPF, take the place of the rest of the line. */
static const char unreported[] = "is in a mode that this kernel does not report";

static const char *ibpb_obstacle(const struct evidence *evidence)
{
	if (evidence->claims & CLAIM(IBPB_CONDITIONAL))
		return NULL;
	if (evidence->claims & CLAIM(IBPB_ALWAYS))
		return "is always on, so there is no run without it to compare with; boot with "
		       "spectre_v2_user=prctl";
	if (evidence->claims & CLAIM(IBPB_OFF))
		return "is turned off by a boot option such as mitigations=off or "
		       "spectre_v2_user=off, or by the kernel's configuration";
	return host_has_flag(evidence->cpuinfo, "ibpb") ? unreported : not_offered(evidence);
}

static const char *stibp_obstacle(const struct evidence *evidence)
{
	if (evidence->claims & CLAIM(STIBP_CONDITIONAL))
		return NULL;
	if (evidence->claims & CLAIM(STIBP_PREFERRED))
		return "is always on, as Linux prefers on this CPU, so there is no run without it";
	if (evidence->claims & CLAIM(STIBP_ALWAYS))
		return "is forced on by spectre_v2_user=on, so there is no run without it";
	if (!host_has_flag(evidence->cpuinfo, "stibp"))
		return not_offered(evidence);
	if (!evidence->has_siblings)
		return "is not used, because no core runs two threads (SMT is off or absent)";
	if (evidence->claims & CLAIM(STIBP_OFF))
		return "is turned off by a boot option or by the kernel's configuration";
	/* AMD's Automatic IBRS has the same words in sysfs, but does not replace STIBP. */
	if ((evidence->claims & CLAIM(EIBRS)) && host_is_intel(evidence->cpuinfo))
		return "is not used, because enhanced IBRS already keeps a core's threads apart";
	return unreported;
}

static const char *ssbd_obstacle(const struct evidence *evidence)
{
	if (evidence->claims & CLAIM(BY_PRCTL))
		return NULL;
	if (evidence->claims & CLAIM(SSBD))
		return "is always on, so there is no run without it to compare with; boot with "
		       "spec_store_bypass_disable=prctl";
	return host_has_flag(evidence->cpuinfo, "ssbd")
		       ? "is turned off by a boot option such as mitigations=off or "
			 "spec_store_bypass_disable=off, or by the kernel's configuration"
		       : not_offered(evidence);
}

static char *process_obstacle(const struct controls *controls, enum protection protection)
{
	const char *name = protection_names[protection];
	const int state = controls->speculation(PR_GET_SPECULATION_CTRL, which_of(protection), 0);

	if (state < 0)
		return g_strdup_printf(
			"%s cannot be asked for, as PR_GET_SPECULATION_CTRL fails: %s", name,
			g_strerror(errno));
	if (state & (int)PR_SPEC_FORCE_DISABLE)
		return g_strdup_printf("%s is always on for this process, as it can be under a "
				       "seccomp filter; run calibrate outside any sandbox",
				       name);
	if (!(state & (int)PR_SPEC_PRCTL))
		return g_strdup_printf("%s cannot be chosen by this process", name);
	return NULL;
}

char *protection_obstacle(const struct controls *controls, enum protection protection)
{
	static const char *(*const obstacles[PROTECTIONS])(
		const struct evidence *) = { ibpb_obstacle, stibp_obstacle, ssbd_obstacle };
	const char *name = protection_names[protection];
	const uint32_t flaw = protection == PROTECTION_SSBD ? FLAW_STORE_BYPASS : FLAW_SPECTRE_V2;
	g_autofree char *line = host_mitigation(controls->root, flaw_names[flaw]);
	g_autofree char *cpuinfo = host_read(controls->root, "proc/cpuinfo");
	g_autofree char *smt = host_read(controls->root, "sys/devices/system/cpu/smt/active");
	const struct evidence evidence = { line ? flaw_read(flaw, line).claims : 0, cpuinfo,
					   g_strcmp0(smt, "0") != 0 };

	if (!line || (evidence.claims & CLAIM(NOT_X86)))
		return g_strdup_printf("%s needs Linux on x86, with the file %s in sysfs", name,
				       flaw_names[flaw]);
	if (evidence.claims & CLAIM(UNAFFECTED))
		return g_strdup_printf("%s is not used, because this CPU is not affected by %s",
				       name, flaw_names[flaw]);

	const char *obstacle = obstacles[protection](&evidence);

	return obstacle ? g_strconcat(name, " ", obstacle, NULL)
			: process_obstacle(controls, protection);
}
