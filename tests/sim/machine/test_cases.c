/*
 * Machines as bug reports describe them. Each trace is a few laps of a fixed schedule, so that the
 * expected figure follows from the rule that the comment names.
 */
#include <string.h>

#include "tests/support/command.h"

#define CASES "tests/sim/machine/cases/"
#define RECORDED "--policy recorded"
#define BOOT "--policy prctl --boot "

struct check {
	const char *machine;
	const char *trace;
	const char *options;
	const char *path; /* within the one row */
	const char *value;
};

static struct run replay_case(const char *machine, const char *trace, const char *options)
{
	return ibpbsim("replay " CASES "%s.txt --machine " CASES "%s.machine --format json %s",
		       trace, machine, options);
}

static void check_all(const struct check *checks, size_t count)
{
	for (const struct check *each = checks; each < checks + count; each++)
		expect_column(replay_case(each->machine, each->trace, each->options), each->path,
			      each->value);
}

/* clang-format off */
Test(cases, a_line_reads_the_same_as_lscpu_or_grep_prints_it)
{
	static const struct check checks[] = {
		/* Each of the 50 switches changes the address space. */
		{ "spelling-always-on", "laps", RECORDED, "ibpb.switch", "50" },
		{ "spelling-disabled", "laps", RECORDED, "ibpb.switch", "0" },
		/* eIBRS needs neither STIBP nor an RSB fill. */
		{ "spelling-eibrs", "laps", RECORDED, "spec_ctrl_writes", "0" },
		{ "spelling-eibrs", "laps", RECORDED, "ibpb.switch", "20" },
		{ "spelling-stibp-always", "laps", RECORDED, "spec_ctrl_writes", "0" },
		{ "spelling-stibp-always", "laps", RECORDED, "ibpb.switch", "20" },
		{ "spelling-guest", "few-laps", RECORDED, "spec_ctrl_writes", "0" },
		{ "spelling-guest", "few-laps", RECORDED, "ibpb.switch", "14" },
		{ "spelling-grep-dump", "six-laps", RECORDED, "ibpb.switch", "18" },
		{ "status-plain", "laps", RECORDED, "ibpb.switch", "20" },
		/* A mitigation that is not known may or may not be a barrier. */
		{ "spelling-clear-history", "returns", RECORDED, "ibpb.user_return", "null" },
	};

	check_all(checks, G_N_ELEMENTS(checks));
}

Test(cases, what_a_machine_shows_beats_its_release_and_its_command_line)
{
	static const struct check checks[] = {
		/* That line hides the user modes, which were on. */
		{ "bare-lfence", "laps", RECORDED, "ibpb.switch", "20" },
		{ "default-vmexit", "vm-exits", RECORDED, "ibpb.entry", "12" },
		{ "default-entry-barrier", "laps", RECORDED, "ibpb.entry", "null" },
		{ "cmdline-suffix", "laps", RECORDED, "ibpb.entry", "null" },
		/* Its store-bypass line lacks "and seccomp", so a filter flags nobody. */
		{ "backport-el9", "laps", RECORDED, "ibpb.switch", "20" },
		{ "backport-vmscape", "vm-exits", RECORDED, "ibpb.user_return", "4" },
		{ "backport-eibrs-rsb", "six-laps", RECORDED, "rsb_fills", "18" },
		/* STIBP is shown as conditional only while SMT is on. */
		{ "cmdline-smt-back-on", "six-laps", RECORDED, "spec_ctrl_writes", "12" },
		{ "bare-guest-sibling", "siblings", RECORDED " --protect signer", "spec_ctrl_writes", "0" },
		/* One at the load of the vCPU, and one at each of 12 nested exits. */
		{ "guest-in-guest", "nested", RECORDED, "ibpb.vcpu", "13" },
	};

	check_all(checks, G_N_ELEMENTS(checks));
}

Test(cases, a_kernel_that_no_model_mirrors_is_never_exact)
{
	static const struct check checks[] = {
		{ "before-modes-rhel7", "laps", RECORDED " --flag vault", "ibpb.switch", "null" },
		{ "before-modes-4-15", "laps", RECORDED " --flag vault", "ibpb.switch", "null" },
		{ "other-cpu", "laps", RECORDED " --policy on", "accuracy", "unknown estimated" },
		{ "future-kernel", "laps", "--policy prctl", "accuracy", "estimated" },
	};

	check_all(checks, G_N_ELEMENTS(checks));
}

Test(cases, a_what_if_boots_the_cpu_afresh)
{
	static const struct check checks[] = {
		/* Broadwell has MDS and L1TF, so SMT goes off and STIBP with it. */
		{ "boot-auto-nosmt", "laps", BOOT "mitigations=auto,nosmt", "spec_ctrl_writes", "0" },
		{ "boot-auto-nosmt", "laps", BOOT "mitigations=auto,nosmt", "ibpb.switch", "20" },
		{ "boot-whole-line", "laps",
		  BOOT "'BOOT_IMAGE=/vmlinuz root=/dev/sda2 ro quiet splash spectre_v2=on vt.handoff=1'",
		  "ibpb.switch", "50" },
		{ "boot-all-off", "laps",
		  BOOT "'noibrs noibpb nopti nospectre_v2 nospectre_v1 mds=off mitigations=off'",
		  "ibpb.switch", "0" },
		{ "boot-all-off", "laps", "--kernel 7.3 " BOOT "mitigations=off", "ibpb.switch", "0" },
		{ "boot-bhi", "laps", BOOT "spectre_bhi=off", "ibpb.switch", "20" },
		{ "boot-retbleed-nosmt", "few-laps", BOOT "retbleed=auto,nosmt", "ibpb.switch", "14" },
		/* With call depth tracking there is no IBRS to write at each of 20 system calls. */
		{ "boot-ibrs-stuff", "syscalls", BOOT "retbleed=stuff", "spec_ctrl_writes", "0" },
		{ "boot-ibrs-stuff", "syscalls", BOOT "quiet", "spec_ctrl_writes", "40" },
		{ "boot-from-off-eibrs", "six-laps", "--flag signer " BOOT "mitigations=auto", "sysfs.spectre_v2",
		  "Mitigation: Enhanced / Automatic IBRS; IBPB: conditional" },
		{ "boot-from-off-eibrs", "six-laps", "--flag signer " BOOT "mitigations=auto", "ibpb.switch", "12" },
		{ "boot-from-off-eibrs", "six-laps", "--flag signer " BOOT "mitigations=auto", "rsb_fills", "0" },
		{ "boot-from-off-vmscape", "monitor", "--flag vcpu0 " BOOT "mitigations=auto", "ibpb.user_return", "9" },
		/* No option gives a CPU a barrier that it lacks, but --set can give it another CPU. */
		{ "bare-guest-boot-on", "signer", "--flag signer " BOOT "spectre_v2=on", "ibpb.switch", "0" },
		{ "bare-guest-boot-on", "signer", "--flag signer --policy on", "accuracy", "estimated" },
		{ "bare-guest-boot-on", "signer", "--set cpu.microarchitecture=haswell " BOOT "spectre_v2=on",
		  "ibpb.switch", "12" },
	};

	check_all(checks, G_N_ELEMENTS(checks));
}
/* clang-format on */

Test(cases, a_flagged_task_without_stibp_is_beside_its_sibling_for_10_ms)
{
	const char *path = "policies[0].exposure.sibling_time_ns";

	cr_expect_gt(
		number(replay_case("bare-guest-sibling", "siblings", RECORDED " --protect signer"),
		       path),
		9e6);
	cr_expect_gt(number(replay_case("bare-ibrs-no-stibp", "siblings", RECORDED), path), 9e6);
}

Test(cases, what_a_row_assumes_is_said)
{
	static const char *const cases[][4] = {
		{ "bare-guest-boot-on", "signer", "--flag signer", "The traced CPU has no IBPB" },
		{ "boot-bhi", "laps", "--flag vault", "the traced kernel's rule on a what-if" },
		{ "boot-bhi", "laps", "--cpu skylake-2018", "skylake-2018 would boot otherwise" },
		{ "bare-lfence", "laps", "--boot quiet",
		  "without the traced boot's spectre_v2=retpoline,lfence" },
		{ "spelling-stibp-always", "laps", "--boot retbleed=ibpb",
		  "whether the CPU has retbleed" },
		{ "spelling-clear-history", "returns", "", "not known: 'Mitigation: Clear BHB" },
		{ "boot-bhi", "laps", "--set cpu.microarchitecture=Rome", "booted on a zen2" },
		{ "boot-bhi", "laps",
		  "--set cpu.eibrs=false --set 'kernel.spectre_v2=Mitigation: Enhanced IBRS; IBPB: "
		  "conditional'",
		  "No boot of the model shows" },
	};

	for_each_case(each, cases)
		expect_part(field(replay_case((*each)[0], (*each)[1], (*each)[2]), "notes"),
			    (*each)[3]);
}

Test(cases, a_scenario_knows_the_families_and_names_what_it_leaves_out)
{
	const struct run thunk = ibpbsim(
		"run " CASES "return-thunk.scenario --boot spec_rstack_overflow=off --format json");

	expect_field(
		ibpbsim("run " CASES "other-cpu-sapphire.scenario --policy prctl --format json"),
		"policies[0].ibpb.user_return", "25");
	expect_part(field(thunk, "notes"), "the cost of return thunks is not modelled");
}

/* On 5.12 a filter brings STIBP and SSBD, and the task has its core to itself. */
Test(cases, a_lone_container_pays_for_its_own_restrictions_or_is_told_so)
{
	const char *command = "run " CASES "lone-container.scenario --policy seccomp --format json";
	const struct run unpriced = ibpbsim("%s", command);
	const struct run priced = ibpbsim(
		"%s --set interp.stibp_slowdown=1.75 --set interp.ssbd_slowdown=1.25", command);

	expect_part(field(unpriced, "notes"), "a task's own slowdown under STIBP");
	expect_part(field(unpriced, "notes"), "a task's own slowdown under SSBD");
	/* Its work takes twice as long. */
	cr_expect_float_eq(number(priced, "policies[0].lost_share"), 0.5, 0.001);
	cr_expect_null(strstr(field(priced, "notes"), "own slowdown"));
}
