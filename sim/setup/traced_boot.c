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
static GString *carried_options(const char *cmdline)
{
	static const char *const prefixes[] = {
		"spectre_v2=e", "spectre_v2=i",		 "spectre_v2=r", "spectre_v2_user=",
		"nosmt",	"spec_store_bypass",	 "l1d_flush=",	 "nospec_store_bypass",
		"retbleed=",	"spec_rstack_overflow=", "vmscape=",	 "intel_idle.",
		"ibpbsim.",
	};
	g_auto(GStrv) words = g_strsplit(cmdline, " ", -1);
	GString *options = g_string_new(NULL);

	for (char **word = words; *word; word++)
		for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
			if (g_str_has_prefix(*word, prefixes[i]))
				g_string_append_printf(options, " %s", *word);
	return options;
}

static void read_kernel_mode(const char *sysfs, struct hardware *hardware, GString *options)
{
	g_autofree char *base = g_strndup(sysfs, strcspn(sysfs, ";,"));
	const char *mode = "retpoline";

	hardware->eibrs = has(base, "enhanced") || has(base, "eibrs");
	hardware->pbrsb = has(sysfs, "pbrsb-eibrs: sw");
	if (hardware->eibrs)
		mode = has(base, "retpoline") ? "eibrs,retpoline" : "eibrs";
	else if (has(base, "ibrs"))
		mode = "ibrs";
	else if (has(base, "lfence") || has(base, "amd retpoline"))
		mode = "retpoline,lfence";
	g_string_append_printf(options, " spectre_v2=%s", mode);
}

static void read_stibp(const char *sysfs, bool user_mode_on, struct hardware *hardware,
		       GString *options)
{
	if (*sysfs)
		hardware->stibp_always_on = has(sysfs, "stibp: always-on");
	if (has(sysfs, "stibp: conditional"))
		hardware->smt = true;
	else if (has(sysfs, "stibp: disabled"))
		hardware->stibp = !user_mode_on;
	else if (user_mode_on && !has(sysfs, "stibp") && !hardware->eibrs && !hardware->smt)
		g_string_append(options, " nosmt");
}

static void read_store_bypass(const struct machine *machine, struct hardware *hardware,
			      GString *options)
{
	if (!machine->spec_store_bypass)
		return;

	g_autofree char *sysfs = g_ascii_strdown(machine->spec_store_bypass, -1);
	const char *mode = has(sysfs, "seccomp") ? "seccomp" : "prctl";

	hardware->ssbd = has(sysfs, "mitigation");
	g_string_append_printf(options, " spec_store_bypass_disable=%s",
			       has(sysfs, "prctl") ? mode : "on");
}

static void read_vmscape(const struct machine *machine, struct hardware *hardware, GString *options)
{
	if (!machine->vmscape)
		return;

	g_autofree char *sysfs = g_ascii_strdown(machine->vmscape, -1);

	hardware->vmscape = !has(sysfs, "not affected");
	if (!has(sysfs, "exit to userspace"))
		g_string_append(options, " vmscape=off");
}

/* An option that overrides the command line, where sysfs contradicts it. */
static const char *user_mode(const char *sysfs, const char *options)
{
	const bool asks_always = has(options, ",ibpb");

	if (has(sysfs, "ibpb: always-on")) {
		if (asks_always)
			return "";
		return has(sysfs, "stibp: conditional") ? "spectre_v2_user=prctl,ibpb"
							: "spectre_v2_user=on";
	}
	if (has(sysfs, "ibpb: conditional"))
		return asks_always || has(options, "spectre_v2_user=o") ? "spectre_v2_user=auto"
									: "";
	if (g_str_has_prefix(sysfs, "vulnerable") || g_str_has_prefix(sysfs, "not affected"))
		return has(sysfs, "vulnerable: ") ? "spectre_v2_user=off" : "spectre_v2=off";
	return has(sysfs, "ibpb: disabled") ? "spectre_v2_user=off" : "";
}

struct traced_boot traced_boot_of(const struct machine *machine)
{
	g_autofree char *cmdline = g_ascii_strdown(machine->cmdline ? machine->cmdline : "", -1);
	g_autofree char *sysfs =
		g_ascii_strdown(machine->spectre_v2 ? machine->spectre_v2 : "", -1);
	GString *options = carried_options(cmdline);
	struct hardware hardware = {
		.intel = !machine->amd,
		.ibpb = true,
		.stibp = true,
		.ibrs = true,
		.eibrs = has(cmdline, "spectre_v2=eibrs"),
		.ssbd = true,
		.retbleed = has(cmdline, "retbleed=ibpb"), /* or nobody would have asked */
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
	read_vmscape(machine, &hardware, options);
	if (*sysfs)
		read_kernel_mode(sysfs, &hardware, options);
	read_stibp(sysfs, has(sysfs, "ibpb: always-on") || has(sysfs, "ibpb: conditional"),
		   &hardware, options);
	read_store_bypass(machine, &hardware, options);

	boot.recorded.hardware = hardware;
	boot.recorded.hardware.ibpb = !boot.from_sysfs || has(sysfs, "ibpb");
	boot.recorded.cmdline =
		boot.from_sysfs ? g_strjoin(" ", options->str, user_mode(sysfs, options->str), NULL)
				: g_strjoin(" ", options->str, cmdline, NULL);
	boot.what_if = (struct boot){ hardware, g_string_free(options, FALSE) };
	return boot;
}

void traced_boot_clear(struct traced_boot *boot)
{
	g_clear_pointer(&boot->recorded.cmdline, g_free);
	g_clear_pointer(&boot->what_if.cmdline, g_free);
}
