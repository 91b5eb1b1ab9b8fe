/*
 * /sys/devices/system/cpu/vulnerabilities/spectre_v2 says what the kernel chose, so it wins over
 * the command line. The latter is still needed: "conditional" covers both prctl and seccomp.
 */
#include "sim/setup/traced_boot.h"

#include <string.h>

static bool has(const char *text, const char *part)
{
	return strstr(text, part) != NULL;
}

/* The options that no policy changes. */
static struct cmdline carried_options(struct cmdline cmdline)
{
	if (cmdline.asks[BOOT_SPECTRE_V2] < ASK_RETPOLINE)
		cmdline.asks[BOOT_SPECTRE_V2] = ASK_NOTHING;
	cmdline.asks[BOOT_MITIGATIONS] = cmdline.asks[BOOT_NO_SPECTRE_V2] = ASK_NOTHING;
	return cmdline;
}

static void read_kernel_mode(const char *sysfs, struct hardware *hardware, struct cmdline *options)
{
	g_autofree char *base = g_strndup(sysfs, strcspn(sysfs, ";,"));
	enum boot_value mode = ASK_RETPOLINE;

	hardware->eibrs = has(base, "enhanced") || has(base, "eibrs");
	hardware->pbrsb = has(sysfs, "pbrsb-eibrs: sw");
	if (hardware->eibrs)
		mode = has(base, "retpoline") ? ASK_EIBRS_RETPOLINE : ASK_EIBRS;
	else if (has(base, "ibrs"))
		mode = ASK_IBRS;
	else if (has(base, "lfence") || has(base, "amd retpoline"))
		mode = ASK_LFENCE;
	options->asks[BOOT_SPECTRE_V2] = mode;
}

static void read_stibp(const char *sysfs, bool user_mode_on, struct hardware *hardware,
		       struct cmdline *options)
{
	if (*sysfs)
		hardware->stibp_always_on = has(sysfs, "stibp: always-on");
	if (has(sysfs, "stibp: conditional"))
		hardware->smt = true;
	else if (has(sysfs, "stibp: disabled"))
		hardware->stibp = !user_mode_on;
	else if (user_mode_on && !has(sysfs, "stibp") && !hardware->eibrs && !hardware->smt)
		options->asks[BOOT_NOSMT] = MAX(options->asks[BOOT_NOSMT], ASK_ON);
}

static void read_store_bypass(const struct machine *machine, struct hardware *hardware,
			      struct cmdline *options)
{
	if (!machine->spec_store_bypass)
		return;

	g_autofree char *sysfs = g_ascii_strdown(machine->spec_store_bypass, -1);
	const enum boot_value mode = has(sysfs, "seccomp") ? ASK_SECCOMP : ASK_PRCTL;

	hardware->ssbd = has(sysfs, "mitigation");
	options->asks[BOOT_STORE_BYPASS] = has(sysfs, "prctl") ? mode : ASK_ON;
}

static void read_vmscape(const struct machine *machine, struct hardware *hardware,
			 struct cmdline *options)
{
	if (!machine->vmscape)
		return;

	g_autofree char *sysfs = g_ascii_strdown(machine->vmscape, -1);

	hardware->vmscape = !has(sysfs, "not affected");
	if (!has(sysfs, "exit to userspace"))
		options->asks[BOOT_VMSCAPE] = ASK_OFF;
}

/* An option that overrides the command line, where sysfs contradicts it. */
static const char *user_mode(const char *sysfs, enum boot_value asked)
{
	const bool asks_always = asked == ASK_PRCTL_IBPB || asked == ASK_SECCOMP_IBPB;

	if (has(sysfs, "ibpb: always-on")) {
		if (asks_always)
			return "";
		return has(sysfs, "stibp: conditional") ? "spectre_v2_user=prctl,ibpb"
							: "spectre_v2_user=on";
	}
	if (has(sysfs, "ibpb: conditional"))
		return asks_always || asked == ASK_ON || asked == ASK_OFF ? "spectre_v2_user=auto"
									  : "";
	if (g_str_has_prefix(sysfs, "vulnerable") || g_str_has_prefix(sysfs, "not affected"))
		return has(sysfs, "vulnerable: ") ? "spectre_v2_user=off" : "spectre_v2=off";
	return has(sysfs, "ibpb: disabled") ? "spectre_v2_user=off" : "";
}

struct traced_boot traced_boot_of(const struct machine *machine)
{
	g_autofree char *sysfs =
		g_ascii_strdown(machine->spectre_v2 ? machine->spectre_v2 : "", -1);
	struct cmdline cmdline = { 0 };

	cmdline_add(&cmdline, machine->cmdline);

	const enum boot_value asked = cmdline.asks[BOOT_SPECTRE_V2];
	struct cmdline options = carried_options(cmdline);
	struct hardware hardware = {
		.intel = !machine->amd,
		.ibpb = true,
		.stibp = true,
		.ibrs = true,
		.eibrs = asked >= ASK_EIBRS && asked <= ASK_EIBRS_LFENCE,
		.ssbd = true,
		.retbleed =
			cmdline.asks[BOOT_RETBLEED] == ASK_IBPB, /* or nobody would have asked */
		.ssbd_in_spec_ctrl = machine->ssbd_in_spec_ctrl,
		.smt = machine->smt,
		.srso = machine->amd,
	};
	struct traced_boot boot = {
		.describes_kernel = machine->cmdline || *sysfs,
		/* The warning about unprivileged eBPF replaces the whole line. */
		.from_sysfs = *sysfs && !has(sysfs, "unprivileged ebpf"),
	};

	if (machine->microarchitecture) {
		hardware = machine->microarchitecture->hardware;
		hardware.smt = machine->smt;
	}
	read_vmscape(machine, &hardware, &options);
	if (*sysfs)
		read_kernel_mode(sysfs, &hardware, &options);
	read_stibp(sysfs, has(sysfs, "ibpb: always-on") || has(sysfs, "ibpb: conditional"),
		   &hardware, &options);
	read_store_bypass(machine, &hardware, &options);

	boot.what_if = boot.recorded =
		(struct platform){ machine->release ? kernel_version_nearest(machine->release,
									     &boot.version_matches)
						    : default_kernel_version,
				   hardware, options };
	boot.recorded.hardware.ibpb = !boot.from_sysfs || has(sysfs, "ibpb");
	cmdline_add(&boot.recorded.cmdline, boot.from_sysfs
						    ? user_mode(sysfs, options.asks[BOOT_USER_MODE])
						    : machine->cmdline);
	return boot;
}
