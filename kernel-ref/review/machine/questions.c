#include "kernel-ref/review/machine/questions.h"

#define KERNEL_MODE (SYSFS_LEGACY_IBRS | SYSFS_ENHANCED_IBRS | SYSFS_BHI_CONTROL)
#define FOR_TASKS (SYSFS_STIBP | SYSFS_STIBP_ALWAYS | SYSFS_SSBD | SYSFS_SSBD_ALWAYS)

/* clang-format off */
const struct question questions[QUESTIONS] = {
	{
		"switches and prctl",
		"fork, >B0, DISABLE, >A0, >B0, >kthread, >A0, >kthread, drop, >B0, fork, >A0, >C0, exec, "
		">A0, >C0, ENABLE, >A0, >C0, FORCE_DISABLE, ENABLE, >A0, >kthread, >C0, exit, >A0",
		.sees = SEES_BARRIERS, .heeds = SYSFS_IBPB | SYSFS_IBPB_ALWAYS,
		.prelude = "", .most_tasks = 2,
		.moves = "fork, DISABLE, >A0, >B0, >kthread, drop, exec, ENABLE, FORCE_DISABLE",
		.rule = RULE_SWITCH, "haswell", "",
	}, {
		"SPEC_CTRL on SMT siblings",
		"fork, cpu1:>B0, DISABLE, cpu1:ssb=DISABLE, ssb=DISABLE, cpu1:>idle, >B0, cpu1:>A0, "
		"cpu1:ssb=ENABLE, DISABLE, cpu1:ENABLE, ssb=ENABLE",
		.sees = SEES_CONTROLS, .heeds = FOR_TASKS,
		.prelude = "fork", .most_tasks = 2,
		.moves = "DISABLE, ssb=DISABLE, >A0, >B0, >idle, ENABLE, ssb=ENABLE, cpu1:>A0, cpu1:>B0, "
			 "cpu1:>idle, cpu1:ssb=DISABLE",
		.rule = RULE_STIBP, "haswell", "",
	}, {
		"store bypass",
		"ssb=DISABLE_NOEXEC, fork, exec, ssb=DISABLE, exec, >B0, ssb=DISABLE, exec, ssb=ENABLE, "
		"ssb=FORCE_DISABLE, ssb=ENABLE, ssb=DISABLE_NOEXEC, exec, >A0",
		.sees = SEES_CONTROLS, .heeds = SYSFS_SSBD | SYSFS_SSBD_ALWAYS,
		.prelude = "", .most_tasks = 2,
		.moves = "ssb=DISABLE, ssb=DISABLE_NOEXEC, ssb=FORCE_DISABLE, ssb=ENABLE, exec, fork, >A0, >B0",
		.rule = RULE_SSBD, "haswell", "",
	}, {
		"seccomp",
		"thread, thread, fork, fork, cpu1:>A1, >B0, SPEC_ALLOW, seccomp, ENABLE, ssb=ENABLE, >A0, "
		"TSYNC, cpu1:>B0, cpu1:>A1, >A2, fork, >D0, exec, >C0, strict",
		.sees = SEES_BARRIERS | SEES_CONTROLS, .heeds = SYSFS_IBPB | SYSFS_STIBP | SYSFS_SSBD_SECCOMP,
		.prelude = "thread, fork", .most_tasks = 3,
		.moves = "seccomp, TSYNC, SPEC_ALLOW, >A0, >B0, cpu1:>A1, cpu1:>B0",
		.rule = RULE_SSBD, "haswell", "spec_store_bypass_disable=seccomp",
	}, {
		"kernel entry and exit",
		"DISABLE, ssb=DISABLE, syscall, interrupt, NMI, paranoid, syscall32, sysenter, int80, "
		"indirect, firmware",
		.is_stepped = true,
		.heeds = KERNEL_MODE | SYSFS_ENTRY_IBPB | SYSFS_UNTRAINING | SYSFS_BHI_LOOP | SYSFS_RETPOLINES,
		.rule = RULE_ENTRY_BARRIER, "zen2", "retbleed=ibpb",
	}, {
		"the RSB at a switch",
		"fork, >B0, >kthread, >A0, DISABLE, >B0",
		.is_stepped = true, .sees = SEES_BARRIERS, .heeds = SYSFS_RSB_FILLING,
		.rule = RULE_SWITCH_RSB, "haswell", "",
	}, {
		"vCPUs",
		"fork, fork, cpu1:>B0, KVM_RUN(0), KVM_RUN(1), KVM_RUN(1), cpu1:KVM_RUN(1), KVM_RUN(1), "
		"replace(1), KVM_RUN(1), >C0, cpu1:return, KVM_RUN(0), >idle, >A0, KVM_RUN(0), return",
		.sees = SEES_BARRIERS, .heeds = SYSFS_IBPB | SYSFS_VMSCAPE | SYSFS_EXIT_IBPB,
		.prelude = "fork, cpu1:>B0", .most_tasks = 2,
		.moves = "KVM_RUN(0), KVM_RUN(1), return, cpu1:KVM_RUN(0), replace(0), cpu1:replace(0)",
		.rule = RULE_VCPU, "ice-lake-server", "",
	}, {
		"VM entry and exit",
		"KVM_RUN(0), KVM_RUN+IBRS(0), return, DISABLE, ssb=DISABLE, KVM_RUN+clear(0), return, "
		"ENABLE, ssb=ENABLE, SEV-ES(0), KVM_RUN+SSBD(0), return, ssb=DISABLE, KVM_RUN(0), return",
		.is_stepped = true, .sees = SEES_BARRIERS,
		.heeds = KERNEL_MODE | SYSFS_SPECTRE_V2 | SYSFS_PBRSB | SYSFS_UNTRAINING | SYSFS_BHI_LOOP_IN_KVM,
		.rule = RULE_EXIT_RSB, "zen2", "",
	}, {
		"nested guests",
		"nested(0), PRED_CMD(0), return",
		.rule = RULE_NESTED, "ice-lake-server", "",
	}, {
		"the BPF JIT",
		"eBPF(0), classic(1), free(1), classic(1), free(0), eBPF(0), free(1), classic+large(1), "
		"eBPF+large(2), free(2), free(0), classic+large(2)",
		.sees = SEES_BARRIERS, .heeds = SYSFS_SPECTRE_V2 | SYSFS_RETPOLINES,
		.prelude = "", .most_tasks = 1,
		.moves = "classic(0), classic(1), eBPF(1), free(0), free(1), eBPF+large(1), classic+large(0)",
		.rule = RULE_JIT, "ice-lake-server", "",
	}, {
		"idle states",
		"DISABLE, ssb=DISABLE, >idle, sleep(0), sleep(1), sleep(2), sleep(3), sleep(9), >A0",
		.rule = RULE_KERNEL_IBRS, "skylake-server", "",
	}, {
		"CPU hotplug",
		"fork, DISABLE, ssb=DISABLE, cpu1:>B0, cpu1:>idle, cpu1:offline, syscall, >B0, >A0, "
		"cpu1:online, >B0, cpu1:>A0, cpu1:>idle, >A0, cpu1:>B0",
		.rule = RULE_KERNEL_IBRS, "ice-lake-server", "",
	}, {
		"suspend and resume",
		"cpu1:offline, suspend, DISABLE, ssb=DISABLE, suspend, cpu1:online, fork, >B0, cpu1:>A0",
		.rule = RULE_KERNEL_IBRS, "ice-lake-server", "",
	},
};
/* clang-format on */

/* Returns whether the script breaks the rule, if the boot is held to `promise`. */
static bool breaks_rule(const struct question *question, struct pair *pair,
			const struct promise *promise, bool *has_failed)
{
	g_autoptr(GArray) acts = acts_parse(question->script, NULL);
	ruleset broken = 0;

	pair->promises[BEFORE] = *promise;

	g_autoptr(GArray) turns =
		pair_play(pair, acts, topic_of(question), question->is_stepped, NULL);

	*has_failed |= !turns;
	for (guint i = 0; turns && i < turns->len; i++)
		broken |= g_array_index(turns, struct turn, i).broken[BEFORE];
	return broken & rule_bit(question->rule);
}

static bool boot(struct pair *pair, const char *processor, const char *cmdline)
{
	uint64_t outcomes[SIDES];

	return pair_select(pair, processor_named(processor, NULL), cmdline, outcomes) &&
	       pair_start(pair);
}

const char *question_prove(const struct question *question, struct pair *pair)
{
	bool has_failed = !boot(pair, question->processor, question->cmdline);
	const struct promise promise = pair->promises[BEFORE];
	const bool misses_it = !has_failed && breaks_rule(question, pair, &promise, &has_failed);

	has_failed = has_failed || !boot(pair, "skylake-old-microcode", "mitigations=off");

	const bool sees_absence = !has_failed && breaks_rule(question, pair, &promise, &has_failed);

	if (has_failed)
		return NULL; /* the testbed has the reason */
	if (misses_it)
		return "it does not see its protection on the unpatched kernel";
	return sees_absence ? NULL : "it does not notice when its protection is absent";
}
