/* Barriers, SPEC_CTRL and the RSB at vCPU load, VM entry and exit, and the return to user mode. */
#include "tests/support/rig.h"

#define GUEST " vm-entry vm-exit "
#define FEATURES .ibpb = true, .stibp = true, .ibrs = true, .smt = true, .vmscape = true

static const struct hardware vmx = { FEATURES, .intel = true };
static const struct hardware vmx_pbrsb = { FEATURES, .intel = true, .eibrs = true, .pbrsb = true };
static const struct hardware svm = { FEATURES, .retbleed = true, .srso = true };
static const struct hardware svm_v_spec_ctrl = { FEATURES, .v_spec_ctrl = true };

static struct rig_counts on(const struct hardware *hardware, const char *cmdline,
			    const char *script)
{
	return rig_count((struct rig_setup){ .hardware = hardware, .cmdline = cmdline }, script);
}

Test(kvm, a_load_flushes_unless_the_cpu_remembers_that_vcpu)
{
	static const struct {
		const char *script;
		uint32_t vmx;
		uint32_t svm;
	} cases[] = {
		{ "A KVM_RUN", 1, 1 },
		{ "A KVM_RUN return | enter KVM_RUN", 0, 0 },
		{ "A KVM_RUN | k B A", 0, 0 },
		/* Two vCPUs of one VM. */
		{ "A0 KVM_RUN A1 KVM_RUN | A0 A1", 2, 2 },
		/* Outside KVM_RUN, a switch loads nothing. */
		{ "A KVM_RUN return B KVM_RUN | A", 0, 0 },
		/* Away and back: only VMX clears the record that it leaves behind. */
		{ "A KVM_RUN | idle cpu2 A idle cpu0 A", 2, 1 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const char *script = cases[i].script;

		expect_equal(on(&vmx, "", script).ibpb[CAUSE_VCPU], cases[i].vmx, "%s", script);
		expect_equal(on(&svm, "", script).ibpb[CAUSE_VCPU], cases[i].svm, "%s", script);
	}
}

Test(kvm, one_switch_can_cost_the_hooks_barrier_and_the_loads)
{
	const struct rig_counts counts = on(&vmx, "", "V KVM_RUN A KVM_RUN | V");

	expect_equal(counts.hook, 1, "to a flagged vCPU thread");
	expect_equal(counts.ibpb[CAUSE_VCPU], 1, "to a flagged vCPU thread");
}

Test(kvm, spec_ctrl_is_written_only_for_a_difference_or_for_legacy_ibrs)
{
	static const struct {
		const struct hardware *hardware;
		const char *cmdline;
		uint64_t guest;
		uint32_t at_entry;
		uint32_t at_exit;
	} cases[] = {
		{ &vmx, "", 0, 0, 0 },
		{ &vmx, "", IBPB_SPEC_CTRL_IBRS, 1, 1 },
		{ &vmx, "spectre_v2=ibrs", IBPB_SPEC_CTRL_IBRS, 0, 1 },
		{ &vmx, "spectre_v2=ibrs", 0, 1, 1 },
		{ &vmx_pbrsb, "", IBPB_SPEC_CTRL_IBRS, 0, 0 },
		{ &vmx_pbrsb, "", 0, 1, 1 },
		{ &svm, "retbleed=off", 0, 0, 0 },
		{ &svm, "retbleed=off", IBPB_SPEC_CTRL_STIBP, 1, 1 },
		{ &svm_v_spec_ctrl, "", IBPB_SPEC_CTRL_STIBP, 0, 0 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(Rig) rig = rig_new((struct rig_setup){ .hardware = cases[i].hardware,
								 .cmdline = cases[i].cmdline },
					     "A KVM_RUN |");
		const uint32_t host = rig_msr(rig);

		rig_step(rig, (struct step){ .kind = STEP_VM_ENTRY, .value = cases[i].guest });
		expect_equal(rig->counts[0].writes, cases[i].at_entry, "entry of case %zu", i);
		rig_play(rig, "| vm-exit");
		expect_equal(rig->counts[0].writes, cases[i].at_exit, "exit of case %zu", i);
		expect_equal(rig_msr(rig), host, "after case %zu", i);
	}
}

Test(kvm, the_rsb_at_a_vmx_exit_follows_the_mode_and_the_pbrsb_variant)
{
	static const struct {
		const struct hardware *hardware;
		const char *cmdline;
		uint32_t calls;
		uint32_t fills;
		uint32_t writes;
	} cases[] = {
		{ &vmx, "spectre_v2=off", 0, 0, 0 },
		{ &vmx, "spectre_v2=retpoline", 0, 1, 0 },
		{ &vmx, "spectre_v2=ibrs", 0, 1, 1 },
		{ &rig_intel_eibrs, "", 0, 0, 0 },
		{ &rig_intel_eibrs, "ibpbsim.pbrsb=wrmsr", 0, 0, 0 },
		{ &vmx_pbrsb, "", 1, 0, 0 },
		{ &vmx_pbrsb, "spectre_v2=eibrs,retpoline", 1, 0, 0 },
		{ &vmx_pbrsb, "ibpbsim.pbrsb=none", 0, 0, 0 },
		{ &vmx_pbrsb, "ibpbsim.pbrsb=call", 1, 0, 0 },
		{ &vmx_pbrsb, "ibpbsim.pbrsb=fill", 0, 1, 0 },
		{ &vmx_pbrsb, "ibpbsim.pbrsb=wrmsr", 0, 0, 1 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const struct rig_counts counts =
			on(cases[i].hardware, cases[i].cmdline, "A KVM_RUN |" GUEST);

		expect_equal(counts.extras[EXTRA_RSB_CALL], cases[i].calls, "case %zu", i);
		expect_equal(counts.extras[EXTRA_RSB_FILL], cases[i].fills, "case %zu", i);
		expect_equal(counts.writes, cases[i].writes, "case %zu", i);
	}
}

Test(kvm, an_svm_exit_barrier_replaces_the_loads_and_6_1_repeats_it_with_entry_ibpb)
{
	static const struct {
		const struct kernel_version *version;
		const char *cmdline;
		uint32_t at_exit;
		uint32_t fills;
		uint32_t at_return;
	} cases[] = {
		{ &linux_6_1, "", 0, 1, 1 },
		{ &linux_6_1, "retbleed=ibpb", 2, 1, 0 },
		{ &linux_6_1, "spec_rstack_overflow=ibpb", 2, 1, 1 },
		{ &linux_6_1, "spec_rstack_overflow=ibpb-vmexit", 1, 1, 0 },
		{ &linux_6_12, "", 0, 1, 1 },
		{ &linux_6_12, "retbleed=ibpb", 1, 0, 0 },
		{ &linux_6_12, "spec_rstack_overflow=ibpb", 1, 0, 1 },
		{ &linux_6_12, "spec_rstack_overflow=ibpb-vmexit", 1, 0, 0 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const struct rig_counts counts =
			rig_count((struct rig_setup){ .version = cases[i].version,
						      .hardware = &svm,
						      .cmdline = cases[i].cmdline },
				  "A | KVM_RUN" GUEST "return");

		expect_equal(counts.ibpb[CAUSE_ENTRY] + counts.extras[EXTRA_BARRIER],
			     cases[i].at_exit, "case %zu", i);
		expect_equal(counts.ibpb[CAUSE_VCPU], !cases[i].at_exit, "case %zu", i);
		expect_equal(counts.extras[EXTRA_RSB_FILL], cases[i].fills, "case %zu", i);
		expect_equal(counts.ibpb[CAUSE_USER_RETURN], cases[i].at_return, "case %zu", i);
	}
}

Test(kvm, a_vmx_exit_never_flushes)
{
	const struct rig_counts counts =
		on(&rig_intel_retbleed, "retbleed=ibpb", "A | KVM_RUN" GUEST);

	expect_equal(counts.ibpb[CAUSE_ENTRY], 0, "retbleed=ibpb");
	expect_equal(counts.ibpb[CAUSE_VCPU], 1, "retbleed=ibpb");
}

Test(kvm, the_vmscape_barrier_is_paid_once_by_whoever_next_returns_on_that_cpu)
{
	static const struct {
		const char *script;
		uint32_t barriers;
	} cases[] = {
		{ "A KVM_RUN return", 0 },
		{ "A KVM_RUN" GUEST GUEST GUEST, 0 },
		{ "A KVM_RUN" GUEST GUEST GUEST "return enter return", 1 },
		{ "A KVM_RUN" GUEST "B return", 1 },
		{ "A KVM_RUN" GUEST "B return enter | A return", 0 },
		/* The barrier on the way to V does not clear the bit. */
		{ "A KVM_RUN" GUEST "V return", 1 },
		/* The bit stays behind. */
		{ "A KVM_RUN" GUEST "idle cpu2 A return", 0 },
		{ "A KVM_RUN" GUEST "idle cpu2 A return cpu0 B return", 1 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		expect_equal(on(&vmx, "", cases[i].script).ibpb[CAUSE_USER_RETURN],
			     cases[i].barriers, "%s", cases[i].script);
}

Test(kvm, the_vmscape_barrier_needs_an_affected_cpu_and_like_the_loads_an_ibpb_mode)
{
	static const struct {
		struct rig_setup setup;
		uint32_t at_load;
		uint32_t at_return;
	} cases[] = {
		{ { .hardware = &vmx, .cmdline = "vmscape=off" }, 1, 0 },
		{ { .hardware = &vmx, .cmdline = "spectre_v2_user=off" }, 0, 0 },
		{ { .hardware = &vmx, .cmdline = "spectre_v2=off" }, 0, 0 },
		{ { .hardware = &vmx, .version = &linux_5_12 }, 1, 0 },
		{ { .hardware = &rig_intel_eibrs }, 1, 0 },
		{ { .hardware = &rig_intel_eibrs, .cmdline = "vmscape=force" }, 1, 1 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const struct rig_counts counts =
			rig_count(cases[i].setup, "A KVM_RUN" GUEST "return");

		expect_equal(counts.ibpb[CAUSE_VCPU], cases[i].at_load, "case %zu", i);
		expect_equal(counts.ibpb[CAUSE_USER_RETURN], cases[i].at_return, "case %zu", i);
	}
}
