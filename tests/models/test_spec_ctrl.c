/* Writes of SPEC_CTRL, and the value that the last CPU of a script is left with. */
#include "tests/support/rig.h"

/* The bits of the MSR. */
enum {
	IBRS = 1,
	STIBP = 2,
	SSBD = 4
};

struct run {
	const char *cmdline;
	const char *script;
	uint32_t writes;
	uint32_t value;
};

static void check(const struct hardware *hardware, const struct run *runs, size_t count)
{
	for (const struct run *r = runs; r < runs + count; r++) {
		g_autoptr(Rig) rig =
			rig_new((struct rig_setup){ .hardware = hardware, .cmdline = r->cmdline },
				r->script);
		const uint32_t value = rig->engine->cpus[rig->cpu].rows[0].spec_ctrl;

		expect_equal(rig->counts[0].writes, r->writes, "'%s': %s", r->cmdline, r->script);
		expect_equal(value, r->value, "'%s': %s", r->cmdline, r->script);
	}
}

#define CHECK(hardware, ...)                                      \
	do {                                                      \
		static const struct run runs[] = { __VA_ARGS__ }; \
		check(hardware, runs, G_N_ELEMENTS(runs));        \
	} while (0)

Test(spec_ctrl, conditional_stibp_costs_a_write_between_any_two_threads_whose_flags_differ)
{
	CHECK(&rig_amd, { "", "V | idle V", 2, STIBP }, { "", "V | k", 1, 0 },
	      { "", "a0 | a1", 1, STIBP }, { "", "V | A", 1, 0 }, { "", "V | W", 0, STIBP },
	      { "", "A | B idle A", 0, 0 }, { "", "V | cpu1 A", 0, 0 },
	      { "spectre_v2_user=prctl,ibpb", "V | idle V", 2, STIBP });
}

Test(spec_ctrl, a_request_writes_at_once_but_only_if_the_value_changes)
{
	CHECK(&rig_amd, { "", "A | DISABLE", 1, STIBP }, { "", "V | DISABLE FORCE", 0, STIBP },
	      { "", "V | ENABLE", 1, 0 }, { "", "A | ENABLE", 0, 0 });
}

Test(spec_ctrl, strict_stibp_costs_nothing_at_a_switch)
{
	CHECK(&rig_amd, { "spectre_v2_user=on", "V | idle A DISABLE k", 0, STIBP });
	CHECK(&rig_amd_stibp_always, { "", "V | idle V A", 0, STIBP });
	CHECK(&rig_amd_retbleed, { "", "V | idle V A", 0, STIBP });
}

Test(spec_ctrl, stibp_is_not_written_where_it_is_off_or_needless)
{
	CHECK(&rig_amd, { "spectre_v2_user=off", "V | idle V", 0, 0 },
	      { "nosmt", "V | idle V", 0, 0 }, { "nosmt spectre_v2_user=on", "V | idle V", 0, 0 });
	CHECK(&rig_intel_eibrs, { "", "V | idle V", 0, IBRS });
}

Test(spec_ctrl, automatic_ibrs_lives_in_efer_and_still_needs_stibp)
{
	CHECK(&rig_amd_auto_ibrs, { "", "V | idle V", 2, STIBP });
}

Test(spec_ctrl, legacy_ibrs_changes_only_the_cached_value)
{
	CHECK(&rig_intel_retbleed, { "", "V | idle V", 0, IBRS | STIBP },
	      { "", "V | A ssb-disable", 0, IBRS | SSBD },
	      { "spectre_v2=retpoline", "V | idle V", 2, STIBP });
}

Test(spec_ctrl, ssbd_follows_the_thread_and_shares_a_write_with_stibp)
{
	CHECK(&rig_amd, { "", "A | ssb-disable B A", 3, SSBD },
	      { "", "V ssb-disable | idle V", 2, STIBP | SSBD },
	      { "", "A ssb-disable | V", 1, STIBP }, { "", "A ssb-noexec | exec", 1, 0 },
	      { "", "A ssb-disable | exec", 0, SSBD },
	      { "spec_store_bypass_disable=on", "A | idle B", 0, SSBD });
	CHECK(&rig_intel_eibrs, { "", "A ssb-disable | B A", 2, IBRS | SSBD });
}

Test(spec_ctrl, ssbd_in_another_msr_costs_no_write_of_this_one)
{
	static const struct hardware zen_1 = { .ibpb = true, .ssbd = true, .smt = true };

	CHECK(&zen_1, { "", "A | ssb-disable B A", 0, 0 });
}

Test(spec_ctrl, a_seccomp_install_writes_once_for_each_mitigation_that_it_forces)
{
	CHECK(&rig_amd, { "spectre_v2_user=seccomp", "A | seccomp", 1, STIBP },
	      { "spectre_v2_user=seccomp spec_store_bypass_disable=seccomp", "A | seccomp", 2,
		STIBP | SSBD });
}

Test(spec_ctrl, tsync_reaches_the_msr_of_another_thread_at_its_next_switch)
{
	CHECK(&rig_amd, { "spectre_v2_user=seccomp", "cpu1 A1 cpu0 A | tsync cpu1", 1, 0 },
	      { "spectre_v2_user=seccomp", "cpu1 A1 cpu0 A tsync | cpu1 idle A1", 1, STIBP },
	      { "spectre_v2_user=seccomp", "A1 A tsync | A1", 0, STIBP });
}

/* Neither request reaches task_update_spec_tif(). */
Test(spec_ctrl, only_a_request_that_updates_the_flags_applies_a_pending_tsync)
{
	CHECK(&rig_amd,
	      { "spectre_v2_user=seccomp l1d_flush=on", "cpu1 A1 cpu0 A tsync | cpu1 l1d-enable", 0,
		0 },
	      { "spectre_v2_user=on spec_store_bypass_disable=seccomp",
		"cpu1 A1 cpu0 A tsync | cpu1 DISABLE", 0, STIBP });
	/* This one does, although it changes nothing. */
	CHECK(&rig_amd,
	      { "spectre_v2_user=seccomp", "cpu1 A1 cpu0 A tsync | cpu1 ssb-enable", 1, STIBP });
}

Test(spec_ctrl, the_rfc_leaves_stibp_on_for_one_sided_modes)
{
	g_autoptr(Rig) rig =
		rig_new((struct rig_setup){ .policies = { &policy_rfc_v2, &policy_in_out } },
			"A | S A G A");

	expect_equal(rig->counts[0].writes, 4, "rfc-v2");
	expect_equal(rig->counts[1].writes, 4, "in-out");
}
