/* The speculation prctl and seccomp. Controls and answers of GET are the ABI's own numbers. */
#include <errno.h>

#include "tests/support/rig.h"

enum {
	SSB,
	IB,
	L1D,
	MODE
};

enum {
	ENABLE = 2,
	DISABLE = 4,
	FORCE = 8,
	NOEXEC = 16
};

/* What GET answers where the thread has a say: PR_SPEC_PRCTL and the state. */
enum {
	CLEAR = 3,
	SET = 5,
	FORCED = 9,
	SET_NOEXEC = 17
};

#define USER(mode) "spectre_v2_user=" mode
#define SSBD(mode) "spec_store_bypass_disable=" mode

struct request {
	const char *cmdline;
	const char *before;
	uint64_t value;
	int32_t result;
	uint32_t barriers;
	int32_t state; /* what GET says afterwards */
};

static void check_requests(struct rig_setup setup, uint64_t which, const struct request *requests,
			   size_t count)
{
	for (const struct request *r = requests; r < requests + count; r++) {
		setup.cmdline = r->cmdline;

		g_autoptr(Rig) rig = rig_new(setup, r->before);
		g_autofree char *name =
			g_strdup_printf("%s on %s with '%s': %s, then %" G_GUINT64_FORMAT,
					rig->kernels[0].policy->name, setup.version->name,
					r->cmdline, r->before, r->value);

		rig_play(rig, "|");
		expect_equal(rig_set(rig, which, r->value), r->result, "%s", name);
		expect_equal(rig_get(rig, which), r->state, "%s", name);
		expect_equal(rig->counts[0].prctl, r->barriers, "%s", name);
	}
}

static void check_linux_6(uint64_t which, const struct request *requests, size_t count)
{
	check_requests((struct rig_setup){ .version = &linux_6_1 }, which, requests, count);
	check_requests((struct rig_setup){ .version = &linux_6_12 }, which, requests, count);
}

Test(prctl, indirect_branch_requests_are_answered_by_the_mode_and_any_earlier_force)
{
	static const struct request requests[] = {
		{ USER("off"), "A", ENABLE, 0, 0, ENABLE },
		{ USER("off"), "A", DISABLE, -EPERM, 0, ENABLE },
		{ USER("off"), "A", FORCE, -EPERM, 0, ENABLE },
		{ USER("off"), "A", NOEXEC, -ERANGE, 0, ENABLE },
		{ USER("prctl"), "A", ENABLE, 0, 0, CLEAR },
		{ USER("prctl"), "A", DISABLE, 0, 1, SET },
		{ USER("prctl"), "A", FORCE, 0, 1, FORCED },
		{ USER("prctl"), "A DISABLE", ENABLE, 0, 0, CLEAR },
		{ USER("prctl"), "A DISABLE", DISABLE, 0, 1, SET },
		{ USER("prctl"), "A FORCE", ENABLE, -EPERM, 0, FORCED },
		{ USER("prctl"), "A FORCE", DISABLE, 0, 1, FORCED },
		{ USER("prctl"), "A FORCE", FORCE, 0, 1, FORCED },
		{ USER("prctl"), "A", NOEXEC, -ERANGE, 0, CLEAR },
		{ USER("prctl"), "A", 0, -ERANGE, 0, CLEAR },
		{ USER("prctl"), "A", ENABLE | DISABLE, -ERANGE, 0, CLEAR },
		{ USER("prctl"), "A", 1ULL << 32 | DISABLE, -ERANGE, 0, CLEAR },
		{ USER("seccomp"), "A", DISABLE, 0, 1, SET },
		{ USER("seccomp"), "A seccomp", ENABLE, -EPERM, 0, FORCED },
		{ USER("prctl,ibpb"), "A", DISABLE, 0, 1, SET },
		{ USER("prctl,ibpb"), "A DISABLE", ENABLE, 0, 0, CLEAR },
		{ USER("seccomp,ibpb"), "A", FORCE, 0, 1, FORCED },
		{ USER("on"), "A", ENABLE, -EPERM, 0, DISABLE },
		{ USER("on"), "A", DISABLE, 0, 0, DISABLE },
		{ USER("on"), "A", FORCE, 0, 0, DISABLE },
		{ USER("on"), "A", NOEXEC, -ERANGE, 0, DISABLE },
	};

	check_linux_6(IB, requests, G_N_ELEMENTS(requests));
}

Test(prctl, either_of_ibpb_and_stibp_makes_the_flag_controllable)
{
	static const struct hardware stibp_only = { .stibp = true, .smt = true };
	static const struct request without_ibpb[] = { { "", "A", DISABLE, 0, 0, SET } };
	static const struct request without_stibp[] = {
		{ USER("prctl"), "A", DISABLE, 0, 1, SET },
		{ USER("prctl,ibpb"), "A", DISABLE, 0, 0, DISABLE },
		{ USER("prctl,ibpb"), "A", ENABLE, -EPERM, 0, DISABLE },
	};
	struct rig_setup setup = { .version = &linux_6_1, .hardware = &stibp_only };

	check_requests(setup, IB, without_ibpb, G_N_ELEMENTS(without_ibpb));
	setup.hardware = &rig_intel_eibrs;
	check_requests(setup, IB, without_stibp, G_N_ELEMENTS(without_stibp));
}

Test(prctl, store_bypass_requests_need_their_own_mode_and_never_flush)
{
	static const struct request requests[] = {
		{ SSBD("off"), "A", DISABLE, -ENXIO, 0, ENABLE },
		{ SSBD("off"), "A", 0, -ENXIO, 0, ENABLE },
		{ SSBD("on"), "A", ENABLE, -ENXIO, 0, DISABLE },
		{ SSBD("prctl"), "A", DISABLE, 0, 0, SET },
		{ SSBD("prctl"), "A", FORCE, 0, 0, FORCED },
		{ SSBD("prctl"), "A", NOEXEC, 0, 0, SET_NOEXEC },
		{ SSBD("prctl"), "A", 0, -ERANGE, 0, CLEAR },
		{ SSBD("prctl"), "A ssb-disable", ENABLE, 0, 0, CLEAR },
		{ SSBD("prctl"), "A ssb-noexec", ENABLE, 0, 0, CLEAR },
		{ SSBD("prctl"), "A ssb-noexec", DISABLE, 0, 0, SET },
		{ SSBD("prctl"), "A ssb-force", ENABLE, -EPERM, 0, FORCED },
		{ SSBD("prctl"), "A ssb-force", NOEXEC, -EPERM, 0, FORCED },
		{ SSBD("prctl"), "A ssb-force", DISABLE, 0, 0, FORCED },
		{ SSBD("prctl"), "A FORCE seccomp", ENABLE, 0, 0, CLEAR },
		{ SSBD("seccomp"), "A seccomp", ENABLE, -EPERM, 0, FORCED },
		{ SSBD("seccomp"), "A seccomp-allow", ENABLE, 0, 0, CLEAR },
	};

	check_linux_6(SSB, requests, G_N_ELEMENTS(requests));
}

/* The RFC's benchmark passes its modes 0, 1 and 2 under the number that now means L1D. */
Test(prctl, the_l1d_flush_must_be_allowed_at_boot)
{
	static const struct request requests[] = {
		{ "", "A", ENABLE, -EPERM, 0, FORCE },
		{ "", "A", 1, -EPERM, 0, FORCE },
		{ "l1d_flush=on", "A", ENABLE, 0, 0, 1 | ENABLE },
		{ "l1d_flush=on", "A l1d-enable", DISABLE, 0, 0, 1 | DISABLE },
		{ "l1d_flush=on", "A l1d-enable DISABLE", FORCE, -ERANGE, 0, 1 | ENABLE },
		{ "l1d_flush=on", "A", 0, -ERANGE, 0, 1 | DISABLE },
		{ "l1d_flush=on", "A", 1, -ERANGE, 0, 1 | DISABLE },
	};

	check_linux_6(L1D, requests, G_N_ELEMENTS(requests));
}

Test(prctl, linux_5_12_has_no_barrier_in_disable_and_no_l1d_control)
{
	static const struct request ib[] = { { "", "A", DISABLE, 0, 0, SET },
					     { "", "A", FORCE, 0, 0, FORCED } };
	static const struct request l1d = { "l1d_flush=on", "A", ENABLE, -ENODEV, 0, -ENODEV };
	const struct rig_setup setup = { .version = &linux_5_12 };

	check_requests(setup, IB, ib, G_N_ELEMENTS(ib));
	check_requests(setup, L1D, &l1d, 1);
}

Test(prctl, a_stock_kernel_knows_no_further_control)
{
	static const struct request request = { "", "A", 2, -ENODEV, 0, -ENODEV };

	check_linux_6(MODE, &request, 1);
	check_linux_6(4, &request, 1);
	check_linux_6(1ULL << 32 | IB, &request, 1);
}

Test(prctl, a_stray_argument_fails_the_call_before_it_has_any_effect)
{
	g_autoptr(Rig) rig = rig_new((struct rig_setup){ 0 }, "A");
	struct step step = {
		.kind = STEP_PRCTL_SET, .which = IB, .value = DISABLE, .stray_arguments = true
	};

	expect_equal(rig_step(rig, step), -EINVAL, "SET");
	expect_equal(rig->counts[0].prctl, 0, "SET");
	expect_equal(rig_get(rig, IB), CLEAR, "SET");
	expect_equal(role_of(rig_task(rig, "A")->intent), ROLE_PLAIN, "SET");
	step.kind = STEP_PRCTL_GET;
	step.which = 9;
	expect_equal(rig_step(rig, step), -EINVAL, "GET of an unknown control");
}

Test(prctl, the_rfc_checks_the_kernel_then_the_thread_then_the_value_and_has_no_get)
{
	static const struct request requests[] = {
		{ USER("off"), "A", 3, 0, 0, -ENODEV },
		{ USER("on"), "A", 3, -EPERM, 0, -ENODEV },
		{ USER("prctl,ibpb"), "A", 1, -EPERM, 0, -ENODEV },
		{ "", "A DISABLE", 1, -EPERM, 0, -ENODEV },
		{ "", "A DISABLE", 3, -EPERM, 0, -ENODEV },
		{ "", "A FORCE ENABLE", 1, -EPERM, 0, -ENODEV },
		{ "", "A DISABLE ENABLE", 1, 0, 0, -ENODEV },
		{ "", "A", 3, -ERANGE, 0, -ENODEV },
		{ "", "A", 1ULL << 32, -ERANGE, 0, -ENODEV },
		{ "", "A", 0, 0, 0, -ENODEV },
		{ "", "A", 1, 0, 0, -ENODEV },
		{ USER("seccomp"), "A", 2, 0, 0, -ENODEV },
	};
	struct rig_setup setup = { .policies = { &policy_rfc_v2 }, .version = &linux_6_1 };

	check_requests(setup, MODE, requests, G_N_ELEMENTS(requests));
	setup.policies[0] = &policy_in_out;
	check_requests(setup, MODE, requests, G_N_ELEMENTS(requests));
}

/* Each script ends by entering a task from plain B, which is free only for a sandbox. */
Test(prctl, the_rfc_mode_belongs_to_a_thread_and_is_inherited)
{
	static const struct {
		const char *script;
		uint32_t barriers;
	} cases[] = {
		{ "A sandbox DISABLE B | A", 0 },
		{ "A sandbox default DISABLE B | A", 1 },
		{ "A DISABLE sandbox B | A", 1 },
		{ "A protect B | A", 0 },
		{ "A protect DISABLE ENABLE sandbox DISABLE B | A", 0 },
		{ "A sandbox fork:C C DISABLE B | C", 0 },
		{ "A sandbox exec DISABLE B | A", 0 },
		{ "A thread:A1 sandbox A1 DISABLE B | A1", 1 },
	};
	const struct rig_setup setup = { .policies = { &policy_rfc_v2 } };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		expect_equal(rig_count(setup, cases[i].script).hook, cases[i].barriers, "%s",
			     cases[i].script);
}

/* What GET tells the task that runs last, and what the script's counted part costs. */
struct story {
	const char *cmdline;
	const char *script;
	uint64_t which;
	int32_t state;
	uint32_t hook;
	uint32_t prctl;
};

static void check_stories(const struct kernel_version *version, const struct story *stories,
			  size_t count)
{
	for (const struct story *s = stories; s < stories + count; s++) {
		g_autoptr(Rig) rig = rig_new(
			(struct rig_setup){ .version = version, .cmdline = s->cmdline }, s->script);

		expect_equal(rig_get(rig, s->which), s->state, "'%s': %s", s->cmdline, s->script);
		expect_equal(rig->counts[0].hook, s->hook, "'%s': %s", s->cmdline, s->script);
		expect_equal(rig->counts[0].prctl, s->prctl, "'%s': %s", s->cmdline, s->script);
	}
}

Test(prctl, each_seccomp_install_is_a_force_in_seccomp_mode_unless_it_allows_speculation)
{
	static const struct story stories[] = {
		{ USER("seccomp"), "A | seccomp", IB, FORCED, 0, 1 },
		{ USER("seccomp"), "A | seccomp seccomp", IB, FORCED, 0, 2 },
		{ USER("seccomp"), "A | seccomp-allow", IB, CLEAR, 0, 0 },
		{ USER("seccomp"), "A | seccomp seccomp-allow", IB, FORCED, 0, 1 },
		{ USER("seccomp"), "A | seccomp", SSB, CLEAR, 0, 1 },
		{ USER("seccomp,ibpb"), "A | seccomp", IB, FORCED, 0, 1 },
		{ USER("prctl"), "A | seccomp", IB, CLEAR, 0, 0 },
		{ USER("on"), "A | seccomp", IB, DISABLE, 0, 0 },
		{ "", "A | seccomp", IB, CLEAR, 0, 0 },
	};

	check_stories(&linux_6_1, stories, G_N_ELEMENTS(stories));
	check_stories(&linux_6_12, stories, G_N_ELEMENTS(stories));
}

Test(prctl, linux_5_12_forces_a_seccomp_task_by_default)
{
	static const struct story stories[] = {
		{ "", "A | seccomp", IB, FORCED, 0, 0 },
		{ "", "A | seccomp", SSB, FORCED, 0, 0 },
	};

	check_stories(&linux_5_12, stories, G_N_ELEMENTS(stories));
}

Test(prctl, tsync_forces_only_siblings_without_a_filter_and_only_the_caller_is_flushed)
{
	static const struct story stories[] = {
		{ USER("seccomp"), "A2 A1 A | tsync A1", IB, FORCED, 0, 1 },
		{ USER("seccomp"), "A2 A1 A | tsync A2", IB, FORCED, 0, 1 },
		{ USER("seccomp"), "cpu1 A1 cpu0 A | tsync cpu1", IB, FORCED, 0, 1 },
		{ USER("seccomp"), "A1 A | seccomp A1", IB, CLEAR, 0, 1 },
		{ USER("seccomp"), "A1 A | tsync-allow A1", IB, CLEAR, 0, 0 },
		{ USER("seccomp"), "A1 A tsync-allow | tsync A1", IB, CLEAR, 0, 1 },
		{ USER("seccomp"), "A seccomp-allow thread:A1 | tsync A1", IB, CLEAR, 0, 1 },
		{ USER("seccomp"), "A vfork:C | tsync C", IB, CLEAR, 0, 1 },
	};

	check_stories(&linux_6_1, stories, G_N_ELEMENTS(stories));
}

Test(prctl, a_thread_forced_by_tsync_keeps_its_old_flag_until_after_its_next_switch)
{
	static const struct story stories[] = {
		{ USER("seccomp"), "A1 A tsync B | A1", IB, FORCED, 0, 0 },
		{ USER("seccomp"), "A1 A tsync B A1 | B", IB, CLEAR, 0, 0 },
		{ USER("seccomp"), "A1 A tsync B A1 B | A1", IB, FORCED, 1, 0 },
		/* Being switched out counts too. */
		{ USER("seccomp"), "cpu1 A1 cpu0 A tsync cpu1 B | A1", IB, FORCED, 1, 0 },
		/* A child inherits the pending update. */
		{ USER("seccomp"), "cpu1 A1 cpu0 A tsync cpu1 fork:C B | C", IB, FORCED, 0, 0 },
		{ USER("seccomp"), "cpu1 A1 cpu0 A tsync cpu1 fork:C C B | C", IB, FORCED, 1, 0 },
	};

	check_stories(&linux_6_1, stories, G_N_ELEMENTS(stories));
}

Test(prctl, flags_pass_to_children_and_over_exec_except_for_disable_noexec)
{
	static const struct story stories[] = {
		{ "", "A DISABLE fork:C | C", IB, SET, 1, 0 },
		{ "", "A FORCE thread:A1 | A1", IB, FORCED, 0, 0 },
		{ "", "A thread:A1 DISABLE | A1", IB, CLEAR, 0, 0 },
		{ "", "A fork:C DISABLE | C", IB, CLEAR, 0, 0 },
		{ "", "A DISABLE exec B | A", IB, SET, 1, 0 },
		{ "", "A FORCE ssb-noexec | exec", IB, FORCED, 0, 0 },
		{ "", "A ssb-disable | exec", SSB, SET, 0, 0 },
		{ "", "A ssb-noexec | exec", SSB, CLEAR, 0, 0 },
		{ "", "A ssb-noexec fork:C | C", SSB, SET_NOEXEC, 0, 0 },
		{ "", "A ssb-noexec ssb-disable | exec", SSB, SET, 0, 0 },
	};

	check_stories(&linux_6_1, stories, G_N_ELEMENTS(stories));
}
