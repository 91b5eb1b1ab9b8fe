/* Where 7.3 differs from 6.12. The expected values are from its bugs.c, x86.c and entry.S. */
#include "sim/machine/microarchitecture.h"
#include "tests/support/rig.h"

#define GUEST " vm-entry vm-exit "

static struct rig_counts count_on(const struct kernel_version *version, const char *cpu,
				  const char *cmdline, const char *script)
{
	const struct hardware hardware = hardware_of(cpu);

	return rig_count(
		(struct rig_setup){ .version = version, .hardware = &hardware, .cmdline = cmdline },
		script);
}

Test(newest_kernel, vectors_decide_what_is_left_at_auto_and_the_passes_update_each_other)
{
	static const struct {
		const char *cpu;
		const char *cmdline;
		enum modelled_flaw flaw;
		const char *line;
	} cases[] = {
		{ "skylake", "mitigations=auto,no_user_kernel,no_guest_host", FLAW_SPECTRE_V2,
		  "Vulnerable; IBPB: conditional; STIBP: conditional" },
		{ "skylake", "mitigations=auto,no_user_kernel", FLAW_SPECTRE_V2,
		  "Mitigation: IBRS; IBPB: conditional; STIBP: conditional; RSB filling" },
		{ "haswell", "mitigations=auto,no_cross_thread", FLAW_SPECTRE_V2,
		  "Mitigation: Retpolines; IBPB: conditional; STIBP: disabled; RSB filling" },
		{ "haswell", "mitigations=off spectre_v2_user=on", FLAW_SPECTRE_V2,
		  "Vulnerable; IBPB: always-on; STIBP: forced" },
		{ "skylake", "spectre_v2=on", FLAW_SPECTRE_V2,
		  "Mitigation: Retpolines; IBPB: always-on; STIBP: forced; RSB filling" },
		{ "haswell", "mitigations=auto,no_user_user", FLAW_STORE_BYPASS, "Vulnerable" },
		{ "zen3", "mitigations=auto,no_guest_host", FLAW_VMSCAPE, "Vulnerable" },
		{ "zen3", "mitigations=auto,no_user_kernel,no_guest_host", FLAW_SRSO,
		  "Vulnerable: Microcode, no safe RET" },
		{ "zen2", "spec_rstack_overflow=ibpb", FLAW_VMSCAPE, "Mitigation: IBPB on VMEXIT" },
		{ "zen3", "spec_rstack_overflow=ibpb", FLAW_VMSCAPE,
		  "Mitigation: IBPB before exit to userspace" },
		{ "zen5", "", FLAW_SRSO, "Mitigation: IBPB on VMEXIT only" },
		{ "zen5-server", "", FLAW_SRSO, "Mitigation: Reduced Speculation" },
		{ "zen5 +btb_isolation", "", FLAW_SRSO, "Mitigation: IBPB on context switch" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const struct hardware cpu = hardware_of(cases[i].cpu);
		struct cmdline cmdline = { 0 };

		cmdline_add(&cmdline, cases[i].cmdline);

		g_auto(GStrv) lines = kernel_sysfs_lines(&policy_prctl, &linux_7_3, &cpu, &cmdline);

		cr_expect_str_eq(lines[cases[i].flaw], cases[i].line, "%s, '%s': %s", cases[i].cpu,
				 cases[i].cmdline, lines[cases[i].flaw]);
	}
}

Test(newest_kernel, the_barriers_around_a_guest_follow_its_own_rules)
{
	static const struct {
		const char *cpu;
		const char *cmdline;
		const char *script;
		enum cause cause;
		uint32_t before; /* in 6.12 */
		uint32_t now;
	} cases[] = {
		{ "skylake", "", "A KVM_RUN idle cpu2 A idle cpu0 | A", CAUSE_VCPU, 1, 0 },
		{ "zen3", "spec_rstack_overflow=ibpb-vmexit", "A | KVM_RUN", CAUSE_VCPU, 0, 1 },
		{ "zen3", "spectre_v2_user=off", "A KVM_RUN" GUEST "return", CAUSE_USER_RETURN, 0,
		  1 },
		{ "skylake", "", "A KVM_RUN" GUEST "| nested-exit", CAUSE_VCPU, 1, 1 },
		{ "skylake", "spectre_v2=off", "A KVM_RUN" GUEST "| nested-exit", CAUSE_VCPU, 0,
		  1 },
		{ "zen", "", "A KVM_RUN" GUEST "| nested-exit", CAUSE_VCPU, 0, 1 },
		{ "zen3", "", "A KVM_RUN" GUEST "| nested-exit", CAUSE_VCPU, 0, 0 },
		{ "skylake", "retbleed=ibpb", "A enter", CAUSE_ENTRY, 1, 0 },
		{ "zen2", "mitigations=off retbleed=ibpb", "A enter", CAUSE_ENTRY, 0, 1 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		for (uint32_t now = 0; now < 2; now++)
			expect_equal(count_on(now ? &linux_7_3 : &linux_6_12, cases[i].cpu,
					      cases[i].cmdline, cases[i].script)
					     .ibpb[cases[i].cause],
				     now ? cases[i].now : cases[i].before, "%s, %s, '%s', %s",
				     now ? "7.3" : "6.12", cases[i].cpu, cases[i].cmdline,
				     cases[i].script);
	}
}

/* Three switches, of which two have a barrier, and then a prctl that has one. */
Test(newest_kernel, every_barrier_is_followed_by_an_rsb_fill_where_the_cpu_needs_one)
{
	const char *script = "A | V A B DISABLE";

	expect_equal(count_on(&linux_7_3, "zen3", "", script).extras[EXTRA_RSB_FILL], 3 + 3,
		     "zen3");
	expect_equal(count_on(&linux_6_12, "zen3", "", script).extras[EXTRA_RSB_FILL], 3, "6.12");
	expect_equal(count_on(&linux_7_3, "haswell", "", script).extras[EXTRA_RSB_FILL], 3,
		     "Intel");
	expect_equal(
		count_on(&linux_6_12, "zen2", "retbleed=ibpb", "A | enter").extras[EXTRA_RSB_FILL],
		1, "entry_ibpb() had the fill already");
}
