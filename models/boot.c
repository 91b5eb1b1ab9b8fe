/* From boot options to modes: cpu_select_mitigations() in arch/x86/kernel/cpu/bugs.c. */
#include <string.h>

#include "models/linux.h"

/* The text that options are read from. A later part overrides an earlier one. */
struct cmdline {
	const char *parts[2];
};

/* The last word that is `name` or begins with `name=`: returns what follows the name. */
static const char *find_option(const struct cmdline *cmdline, const char *name)
{
	const size_t length = strlen(name);
	const char *found = NULL;

	for (size_t i = 0; i < 2; i++) {
		const char *word = cmdline->parts[i];

		for (; *word; word += strcspn(word, " \t"), word += strspn(word, " \t"))
			if (strncmp(word, name, length) == 0 && strchr("= \t", word[length]))
				found = word + length;
	}
	return found;
}

static bool option_is(const struct cmdline *cmdline, const char *name, const char *value)
{
	const char *found = find_option(cmdline, name);
	const size_t length = strlen(value);

	return found && *found == '=' && strncmp(found + 1, value, length) == 0 &&
	       strchr(" \t", found[1 + length]);
}

static enum ibpb_kernel_mode select_kernel_mode(const struct cmdline *cmdline,
						const struct kernel_version *version,
						const struct hardware *hardware)
{
	const bool legacy_ibrs = hardware->intel && hardware->ibrs;

	if (option_is(cmdline, "spectre_v2", "off") || find_option(cmdline, "nospectre_v2") ||
	    option_is(cmdline, "mitigations", "off"))
		return IBPB_KERNEL_OFF;
	if (option_is(cmdline, "spectre_v2", "retpoline") ||
	    option_is(cmdline, "spectre_v2", "retpoline,generic"))
		return IBPB_KERNEL_RETPOLINE;
	if (option_is(cmdline, "spectre_v2", "retpoline,lfence") ||
	    option_is(cmdline, "spectre_v2", "retpoline,amd"))
		return IBPB_KERNEL_LFENCE;
	if (legacy_ibrs && option_is(cmdline, "spectre_v2", "ibrs"))
		return IBPB_KERNEL_IBRS;
	if (hardware->eibrs)
		return option_is(cmdline, "spectre_v2", "eibrs,retpoline")
			       ? IBPB_KERNEL_EIBRS_RETPOLINE
			       : IBPB_KERNEL_EIBRS;
	if (legacy_ibrs && hardware->retbleed && !option_is(cmdline, "retbleed", "off") &&
	    !(version->retbleed_stuff && option_is(cmdline, "retbleed", "stuff")))
		return IBPB_KERNEL_IBRS;
	return IBPB_KERNEL_RETPOLINE;
}

/* What spectre_v2_user= asks for, before the CPU has its say. */
static enum ibpb_scope requested_scope(const struct cmdline *cmdline,
				       const struct kernel_version *version)
{
	static const char name[] = "spectre_v2_user";

	if (option_is(cmdline, "spectre_v2", "on") || option_is(cmdline, name, "on"))
		return IBPB_SCOPE_ALWAYS;
	if (option_is(cmdline, name, "off"))
		return IBPB_SCOPE_NONE;
	if (option_is(cmdline, name, "prctl") || option_is(cmdline, name, "prctl,ibpb"))
		return IBPB_SCOPE_PRCTL;
	if (option_is(cmdline, name, "seccomp") || option_is(cmdline, name, "seccomp,ibpb"))
		return IBPB_SCOPE_SECCOMP;
	return version->auto_means_seccomp ? IBPB_SCOPE_SECCOMP : IBPB_SCOPE_PRCTL;
}

/* The untrained return thunk and entry IBPB both leave the sibling to STIBP. */
static bool retbleed_needs_stibp(const struct cmdline *cmdline, const struct hardware *hardware)
{
	return hardware->retbleed && !hardware->intel && !option_is(cmdline, "retbleed", "off");
}

static void select_user_modes(struct kernel *kernel, const struct cmdline *cmdline,
			      const struct kernel_version *version, const struct hardware *hardware)
{
	struct ibpb_config *config = &kernel->config;
	const enum ibpb_scope scope = requested_scope(cmdline, version);

	if (config->kernel_mode == IBPB_KERNEL_OFF || scope == IBPB_SCOPE_NONE)
		return;
	if (hardware->ibpb)
		config->ibpb = option_is(cmdline, "spectre_v2_user", "prctl,ibpb") ||
					       option_is(cmdline, "spectre_v2_user", "seccomp,ibpb")
				       ? IBPB_SCOPE_ALWAYS
				       : scope;
	if (!hardware->stibp || !hardware->smt || option_is(cmdline, "nosmt", "force") ||
	    kernel->siblings_isolated)
		return;
	config->stibp = hardware->stibp_always_on || retbleed_needs_stibp(cmdline, hardware)
				? IBPB_SCOPE_ALWAYS
				: scope;
}

static enum ibpb_scope select_ssbd(const struct cmdline *cmdline,
				   const struct kernel_version *version,
				   const struct hardware *hardware)
{
	static const char name[] = "spec_store_bypass_disable";

	if (!hardware->ssbd || option_is(cmdline, name, "off") ||
	    find_option(cmdline, "nospec_store_bypass_disable") ||
	    option_is(cmdline, "mitigations", "off"))
		return IBPB_SCOPE_NONE;
	if (option_is(cmdline, name, "on"))
		return IBPB_SCOPE_ALWAYS;
	if (option_is(cmdline, name, "prctl"))
		return IBPB_SCOPE_PRCTL;
	if (option_is(cmdline, name, "seccomp") || version->auto_means_seccomp)
		return IBPB_SCOPE_SECCOMP;
	return IBPB_SCOPE_PRCTL;
}

/* Any AMD CPU is taken to be affected by SRSO. */
static bool has_entry_barrier(const struct cmdline *cmdline, const struct hardware *hardware)
{
	if (!hardware->ibpb || option_is(cmdline, "mitigations", "off"))
		return false;
	return (hardware->retbleed && option_is(cmdline, "retbleed", "ibpb")) ||
	       (!hardware->intel && option_is(cmdline, "spec_rstack_overflow", "ibpb"));
}

static bool lacks_retpolines(enum ibpb_kernel_mode mode)
{
	return mode == IBPB_KERNEL_LFENCE || mode == IBPB_KERNEL_IBRS || mode == IBPB_KERNEL_EIBRS;
}

static struct kernel boot(const struct ibpb_policy *policy, const struct kernel_version *version,
			  const struct hardware *hardware, const struct cmdline *cmdline)
{
	struct kernel kernel = {
		.policy = policy,
		.step = linux_step,
		.config = {
			.kernel_mode = select_kernel_mode(cmdline, version, hardware),
			.ssbd = select_ssbd(cmdline, version, hardware),
			.smt_active = hardware->smt && !find_option(cmdline, "nosmt"),
			.ssbd_in_spec_ctrl = hardware->ssbd && hardware->ssbd_in_spec_ctrl,
			.prctl_barrier = version->prctl_barrier,
			.l1d_prctl = version->l1d_prctl,
			.l1d_flush = version->l1d_prctl && option_is(cmdline, "l1d_flush", "on"),
		},
		.entry_barrier = has_entry_barrier(cmdline, hardware),
	};

	kernel.siblings_isolated =
		hardware->intel && kernel.config.kernel_mode >= IBPB_KERNEL_EIBRS;
	kernel.bpf_barrier = version->bpf_barrier && hardware->ibpb &&
			     lacks_retpolines(kernel.config.kernel_mode);
	select_user_modes(&kernel, cmdline, version, hardware);
	if (policy->boot)
		policy->boot(&kernel.config);
	linux_tabulate_spec_ctrl(&kernel);
	return kernel;
}

struct kernel kernel_boot_with(const struct ibpb_policy *policy,
			       const struct kernel_version *version,
			       const struct hardware *hardware, const char *cmdline)
{
	return boot(policy, version, hardware, &(struct cmdline){ { cmdline, "" } });
}

struct kernel kernel_boot(const struct ibpb_policy *policy, const struct kernel_version *version,
			  const struct hardware *hardware, const char *cmdline)
{
	const char *options = policy->boot_options ? policy->boot_options : "spectre_v2_user=prctl";

	return boot(policy, version, hardware, &(struct cmdline){ { cmdline, options } });
}
