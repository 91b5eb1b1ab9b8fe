/* From a kernel, a CPU and a command line to modes. */
#include "sim/machine/microarchitecture.h"
#include "tests/support/rig.h"

#define NONE IBPB_SCOPE_NONE
#define PRCTL IBPB_SCOPE_PRCTL
#define SECCOMP IBPB_SCOPE_SECCOMP
#define ALWAYS IBPB_SCOPE_ALWAYS

static const struct hardware featureless = { .intel = true, .retbleed = true, .smt = true };
static const struct hardware no_ibpb = { .stibp = true, .retbleed = true, .smt = true };
static const struct hardware stibp_only = { .stibp = true, .smt = true };
static const struct hardware no_stibp = { .ibpb = true, .smt = true };
static const struct hardware no_smt = { .ibpb = true, .stibp = true, .stibp_always_on = true };

/* A CPU and its name, for a table. */
#define ON(cpu) &(cpu), #cpu

static struct kernel boot(const struct hardware *hardware, const char *cmdline)
{
	return rig_boot(&policy_prctl, &linux_6_12, hardware, cmdline);
}

Test(boot, the_kernel_mode_is_the_one_asked_for_if_the_cpu_allows_and_else_the_best)
{
	static const struct {
		const struct hardware *hardware;
		const char *cpu;
		const char *cmdline;
		enum ibpb_kernel_mode mode;
		bool bpf_barrier;
	} cases[] = {
		{ ON(rig_amd), "", IBPB_KERNEL_RETPOLINE, false },
		{ ON(rig_amd_retbleed), "", IBPB_KERNEL_RETPOLINE, false },
		{ ON(rig_amd_auto_ibrs), "", IBPB_KERNEL_EIBRS, true },
		{ ON(rig_intel_eibrs), "spectre_v2=on", IBPB_KERNEL_EIBRS, true },
		{ ON(rig_intel_retbleed), "spectre_v2=auto", IBPB_KERNEL_IBRS, true },
		{ ON(rig_intel_retbleed), "retbleed=off", IBPB_KERNEL_RETPOLINE, false },
		{ ON(featureless), "", IBPB_KERNEL_RETPOLINE, false },
		{ ON(rig_intel_eibrs), "spectre_v2=off", IBPB_KERNEL_OFF, false },
		{ ON(rig_intel_eibrs), "nospectre_v2 spectre_v2=on", IBPB_KERNEL_OFF, false },
		{ ON(rig_intel_eibrs), "mitigations=off", IBPB_KERNEL_OFF, false },
		{ ON(rig_intel_eibrs), "spectre_v2=retpoline", IBPB_KERNEL_RETPOLINE, false },
		{ ON(rig_intel_eibrs), "spectre_v2=retpoline,generic", IBPB_KERNEL_RETPOLINE,
		  false },
		{ ON(rig_amd), "spectre_v2=retpoline,lfence", IBPB_KERNEL_LFENCE, true },
		{ ON(rig_amd), "spectre_v2=retpoline,amd", IBPB_KERNEL_LFENCE, true },
		{ ON(no_ibpb), "spectre_v2=retpoline,amd", IBPB_KERNEL_LFENCE, false },
		{ ON(rig_intel_eibrs), "spectre_v2=ibrs", IBPB_KERNEL_IBRS, true },
		{ ON(rig_intel_eibrs), "spectre_v2=eibrs", IBPB_KERNEL_EIBRS, true },
		{ ON(rig_intel_eibrs), "spectre_v2=eibrs,lfence", IBPB_KERNEL_EIBRS, true },
		{ ON(rig_intel_eibrs), "spectre_v2=eibrs,retpoline", IBPB_KERNEL_EIBRS_RETPOLINE,
		  false },
		{ ON(rig_amd), "spectre_v2=ibrs", IBPB_KERNEL_RETPOLINE, false },
		{ ON(featureless), "spectre_v2=ibrs", IBPB_KERNEL_RETPOLINE, false },
		{ ON(rig_intel_retbleed), "spectre_v2=eibrs,retpoline", IBPB_KERNEL_IBRS, true },
		{ ON(rig_intel_eibrs), "spectre_v2=nonsense", IBPB_KERNEL_EIBRS, true },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const struct kernel kernel = boot(cases[i].hardware, cases[i].cmdline);

		expect_equal(kernel.config.kernel_mode, cases[i].mode, "%s, '%s'", cases[i].cpu,
			     cases[i].cmdline);
		expect_equal(kernel.bpf_stage != BPF_NEVER, cases[i].bpf_barrier, "%s, '%s'",
			     cases[i].cpu, cases[i].cmdline);
	}
}

Test(boot, call_depth_tracking_replaces_legacy_ibrs_in_6_12_but_is_unknown_to_6_1)
{
	const struct kernel old =
		rig_boot(&policy_prctl, &linux_6_1, &rig_intel_retbleed, "retbleed=stuff");

	expect_equal(old.config.kernel_mode, IBPB_KERNEL_IBRS, "6.1");
	expect_equal(boot(&rig_intel_retbleed, "retbleed=stuff").config.kernel_mode,
		     IBPB_KERNEL_RETPOLINE, "6.12");
}

struct user_modes {
	const struct hardware *hardware;
	const char *cpu;
	const char *cmdline;
	enum ibpb_scope ibpb;
	enum ibpb_scope stibp;
};

static void check_user_modes(const struct user_modes *cases, size_t count)
{
	for (const struct user_modes *c = cases; c < cases + count; c++) {
		const struct ibpb_config config = boot(c->hardware, c->cmdline).config;

		expect_equal(config.ibpb, c->ibpb, "%s, '%s'", c->cpu, c->cmdline);
		expect_equal(config.stibp, c->stibp, "%s, '%s'", c->cpu, c->cmdline);
	}
}

Test(boot, spectre_v2_user_chooses_the_user_modes_unless_spectre_v2_overrides_it)
{
	static const struct user_modes cases[] = {
		{ ON(rig_amd), "", PRCTL, PRCTL },
		{ ON(rig_amd), "spectre_v2_user=auto", PRCTL, PRCTL },
		{ ON(rig_amd), "spectre_v2_user=nonsense", PRCTL, PRCTL },
		{ ON(rig_amd), "spectre_v2_user=off", NONE, NONE },
		{ ON(rig_amd), "spectre_v2_user=on", ALWAYS, ALWAYS },
		{ ON(rig_amd), "spectre_v2_user=prctl", PRCTL, PRCTL },
		{ ON(rig_amd), "spectre_v2_user=seccomp", SECCOMP, SECCOMP },
		{ ON(rig_amd), "spectre_v2_user=prctl,ibpb", ALWAYS, PRCTL },
		{ ON(rig_amd), "spectre_v2_user=seccomp,ibpb", ALWAYS, SECCOMP },
		{ ON(rig_amd), "spectre_v2=on spectre_v2_user=off", ALWAYS, ALWAYS },
		{ ON(rig_amd), "spectre_v2=off spectre_v2_user=on", NONE, NONE },
		{ ON(rig_amd), "nospectre_v2 spectre_v2_user=prctl,ibpb", NONE, NONE },
		{ ON(rig_amd), "mitigations=off spectre_v2_user=on", NONE, NONE },
	};

	check_user_modes(cases, G_N_ELEMENTS(cases));
}

Test(boot, the_cpu_can_remove_a_user_mode_or_make_stibp_permanent)
{
	static const struct user_modes cases[] = {
		{ ON(featureless), "spectre_v2_user=on", NONE, NONE },
		{ ON(stibp_only), "spectre_v2_user=prctl,ibpb", NONE, PRCTL },
		{ ON(no_stibp), "", PRCTL, NONE },
		{ ON(no_smt), "", PRCTL, NONE },
		{ ON(rig_amd), "nosmt=force", PRCTL, NONE },
		{ ON(rig_amd), "nosmt", PRCTL, PRCTL },
		{ ON(rig_intel_eibrs), "spectre_v2_user=on", ALWAYS, NONE },
		{ ON(rig_intel_eibrs), "spectre_v2=eibrs,retpoline", PRCTL, NONE },
		{ ON(rig_intel_eibrs), "spectre_v2=retpoline", PRCTL, PRCTL },
		{ ON(rig_intel_retbleed), "", PRCTL, PRCTL },
		{ ON(rig_amd_auto_ibrs), "", PRCTL, PRCTL },
		{ ON(rig_amd_stibp_always), "spectre_v2_user=seccomp", SECCOMP, ALWAYS },
		{ ON(rig_amd_stibp_always), "spectre_v2_user=off", NONE, NONE },
		{ ON(rig_amd_retbleed), "", PRCTL, ALWAYS },
		{ ON(rig_amd_retbleed), "retbleed=ibpb", PRCTL, ALWAYS },
		{ ON(rig_amd_retbleed), "retbleed=off", PRCTL, PRCTL },
		{ ON(rig_amd_retbleed), "spectre_v2_user=off", NONE, NONE },
	};

	check_user_modes(cases, G_N_ELEMENTS(cases));
}

Test(boot, options_are_whole_words_and_the_last_one_wins)
{
	static const struct user_modes cases[] = {
		{ ON(rig_amd), "spectre_v2_user=on quiet spectre_v2_user=off", NONE, NONE },
		{ ON(rig_amd), "  ro\tspectre_v2_user=on  ", ALWAYS, ALWAYS },
		{ ON(rig_amd), "xspectre_v2_user=on", PRCTL, PRCTL },
		{ ON(rig_amd), "spectre_v2_user=only", PRCTL, PRCTL },
		{ ON(rig_amd), "spectre_v2_user=", PRCTL, PRCTL },
		{ ON(rig_amd), "spectre_v2_user", PRCTL, PRCTL },
	};

	check_user_modes(cases, G_N_ELEMENTS(cases));
}

Test(boot, quotes_dashes_and_the_words_for_init_are_read_as_each_kernel_reads_them)
{
	static const struct {
		const char *cmdline;
		enum ibpb_scope searched; /* by cmdline_find_option(), in 6.12 */
		enum ibpb_scope parsed;	  /* as an early parameter, in 7.3 */
	} cases[] = {
		{ "spectre-v2-user=on", PRCTL, ALWAYS },
		{ "spectre_v2_user=\"on\"", PRCTL, ALWAYS },
		{ "ro -- spectre_v2_user=on", ALWAYS, PRCTL },
		{ "spectre_v2_user=on spectre_v2_user=nonsense", PRCTL, ALWAYS },
		{ "\"mitigations=off\"", NONE, NONE },
		{ "-- mitigations=off", PRCTL, PRCTL },
		{ "note=\"not mitigations=off today\"", PRCTL, PRCTL },
		{ "mitigations=off mitigations=auto", PRCTL, NONE },
		{ "mitigations=off,no_user_user", PRCTL, NONE },
		{ "mitigations=,no_user_user,no_guest_guest", PRCTL, NONE },
		{ "mitigations=auto,no_user_user,nonsense,no_guest_guest", PRCTL, PRCTL },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		expect_equal(boot(&rig_amd, cases[i].cmdline).config.ibpb, cases[i].searched,
			     "6.12, '%s'", cases[i].cmdline);
		expect_equal(
			rig_boot(&policy_prctl, &linux_7_3, &rig_amd, cases[i].cmdline).config.ibpb,
			cases[i].parsed, "7.3, '%s'", cases[i].cmdline);
	}
}

Test(boot, smt_goes_off_only_where_the_cpu_has_the_flaw_that_the_option_is_for)
{
	static const struct {
		const char *cpu;
		const char *cmdline;
		bool smt;
	} cases[] = {
		{ "broadwell", "mitigations=auto,nosmt", false },
		{ "cascade-lake", "mitigations=auto,nosmt", false },
		{ "alder-lake", "mitigations=auto,nosmt", true },
		{ "zen", "mitigations=auto,nosmt", false },
		{ "zen2", "mitigations=auto,nosmt", true },
		{ "zen", "retbleed=nosmt", false },
		{ "zen", "retbleed=off,nosmt", true },
		{ "haswell", "mds=full,nosmt", false },
		{ "haswell", "l1tf=full", false },
		{ "haswell", "mds=full,nosmt mitigations=off", true },
		{ "zen3", "mds=full,nosmt l1tf=full,force", true },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const struct hardware cpu = hardware_of(cases[i].cpu);

		expect_equal(boot(&cpu, cases[i].cmdline).config.smt_active, cases[i].smt,
			     "%s, '%s'", cases[i].cpu, cases[i].cmdline);
	}
}

Test(boot, auto_meant_seccomp_in_5_12_and_means_prctl_since)
{
	for (const struct kernel_version *version = kernel_versions; version->name; version++) {
		const struct ibpb_config config =
			rig_boot(&policy_prctl, version, &rig_amd, "").config;
		const enum ibpb_scope scope = version == &linux_5_12 ? SECCOMP : PRCTL;

		expect_equal(config.ibpb, scope, "%s", version->name);
		expect_equal(config.stibp, scope, "%s", version->name);
		expect_equal(config.ssbd, scope, "%s", version->name);
	}
}

Test(boot, store_bypass_has_a_mode_of_its_own)
{
	expect_equal(boot(&rig_amd, "spectre_v2=off").config.ssbd, PRCTL, "spectre_v2=off");
	expect_equal(boot(&rig_amd, "mitigations=off").config.ssbd, NONE, "mitigations=off");
	expect_equal(boot(&rig_amd, "nospec_store_bypass_disable").config.ssbd, NONE, "turned off");
	expect_equal(boot(&featureless, "spec_store_bypass_disable=on").config.ssbd, NONE,
		     "no SSBD");
}

Test(boot, a_barrier_at_kernel_entry_needs_an_affected_cpu_with_ibpb)
{
	static const struct {
		const struct hardware *hardware;
		const char *cpu;
		const char *cmdline;
		bool barrier;
	} cases[] = {
		{ ON(rig_amd_retbleed), "", false },
		{ ON(rig_amd_retbleed), "retbleed=ibpb", true },
		{ ON(rig_amd_retbleed), "spec_rstack_overflow=ibpb", true },
		{ ON(rig_amd_retbleed), "spec_rstack_overflow=ibpb-vmexit", false },
		{ ON(rig_amd_retbleed), "retbleed=ibpb mitigations=off", false },
		{ ON(rig_amd), "retbleed=ibpb", false },
		{ ON(no_ibpb), "retbleed=ibpb", false },
		{ ON(rig_intel_eibrs), "spec_rstack_overflow=ibpb", false },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		expect_equal(boot(cases[i].hardware, cases[i].cmdline).entry_barrier,
			     cases[i].barrier, "%s, '%s'", cases[i].cpu, cases[i].cmdline);
}
