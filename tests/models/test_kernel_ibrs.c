/* Legacy IBRS at kernel entry and exit, in idle and offline. */
#include "tests/support/rig.h"

enum {
	IBRS = IBPB_SPEC_CTRL_IBRS,
	STIBP = IBPB_SPEC_CTRL_STIBP,
};

/* Skylake-X's table. */
enum {
	C1,
	C1E,
	C6
};

static struct hardware skylake(enum idle_table table)
{
	struct hardware hardware = rig_intel_retbleed;

	hardware.idle_table = table;
	return hardware;
}

static Rig *server(const struct kernel_version *version, const char *cmdline, const char *script)
{
	const struct hardware hardware = skylake(IDLE_TABLE_SKYLAKE_X);

	return rig_new(
		(struct rig_setup){ .version = version, .hardware = &hardware, .cmdline = cmdline },
		script);
}

static void sleep_in(Rig *rig, uint32_t state)
{
	rig_step(rig, (struct step){ .kind = STEP_IDLE_ENTER, .value = state });
}

/* The writes of one stay in each of the kernel's idle states, as digits. */
static void expect_stays(Rig *rig, const char *expected, const char *what)
{
	g_autoptr(GString) writes = g_string_new(NULL);

	for (uint32_t state = 0; state < rig->kernels[0].idle.count; state++) {
		rig_play(rig, "|");
		sleep_in(rig, state);
		rig_play(rig, "wake");
		g_string_append_printf(writes, "%u", rig->counts[0].writes);
	}
	cr_expect_str_eq(writes->str, expected, "%s: %s, not %s", what, writes->str, expected);
}

Test(kernel_ibrs, every_entry_and_every_return_writes_and_user_mode_runs_without_ibrs)
{
	g_autoptr(Rig) rig = server(&linux_6_1, "", "A return | enter");

	expect_equal(rig_msr(rig), IBRS, "in the kernel");
	rig_play(rig, "return");
	expect_equal(rig_msr(rig), 0, "in user mode");
	expect_equal(rig_cache(rig), IBRS, "in user mode");
	rig_play(rig, "enter return enter return");
	expect_equal(rig->counts[0].writes, 6, "three system calls");
}

Test(kernel_ibrs, a_switch_changes_the_cache_and_the_return_carries_stibp)
{
	g_autoptr(Rig) rig = server(&linux_6_1, "", "A return enter | V");

	expect_equal(rig->counts[0].writes, 0, "at the switch");
	expect_equal(rig_cache(rig), IBRS | STIBP, "at the switch");
	rig_play(rig, "return");
	expect_equal(rig->counts[0].writes, 1, "at the return");
	expect_equal(rig_msr(rig), STIBP, "at the return");
}

Test(kernel_ibrs, other_modes_write_nothing_at_entry_or_return)
{
	static const struct rig_setup setups[] = {
		{ .hardware = &rig_intel_eibrs },
		{ .hardware = &rig_amd_retbleed },
		{ .hardware = &rig_intel_retbleed, .cmdline = "spectre_v2=retpoline" },
		{ .hardware = &rig_intel_retbleed, .cmdline = "retbleed=off" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(setups); i++)
		expect_equal(rig_count(setups[i], "V return | enter return").writes, 0, "%zu", i);
}

Test(kernel_ibrs, retbleed_ibpb_flushes_at_every_entry_on_top_of_the_switch)
{
	const struct rig_counts counts = rig_count(
		(struct rig_setup){ .hardware = &rig_amd_retbleed, .cmdline = "retbleed=ibpb" },
		"A return | enter return enter V return");

	expect_equal(counts.ibpb[CAUSE_ENTRY], 2, "two entries");
	expect_equal(counts.hook, 1, "one switch to a flagged task");
}

Test(kernel_ibrs, only_eligible_states_cost_two_writes_a_stay)
{
	static const struct {
		const struct kernel_version *version;
		enum idle_table table;
		const char *cmdline;
		const char *writes;
	} cases[] = {
		{ &linux_6_1, IDLE_TABLE_SKYLAKE_X, "", "002" },
		{ &linux_6_1, IDLE_TABLE_SKYLAKE, "", "00022222" },
		{ &linux_6_1, IDLE_TABLE_ICELAKE_X, "", "000" },
		{ &linux_6_1, IDLE_TABLE_SKYLAKE_X, "nosmt", "000" },
		{ &linux_6_1, IDLE_TABLE_SKYLAKE_X, "spectre_v2=retpoline", "000" },
		/* It counts the table's entries: the third is C6 on a server, C3 on a client. */
		{ &linux_6_12, IDLE_TABLE_SKYLAKE_X, "intel_idle.max_cstate=2", "00" },
		{ &linux_6_12, IDLE_TABLE_SKYLAKE_X, "intel_idle.max_cstate=3", "002" },
		{ &linux_6_12, IDLE_TABLE_SKYLAKE, "intel_idle.max_cstate=3", "000" },
		{ &linux_6_12, IDLE_TABLE_SKYLAKE_X, "intel_idle.ibrs_off", "222" },
		{ &linux_6_12, IDLE_TABLE_SKYLAKE_X, "intel_idle.ibrs_off=0", "002" },
		{ &linux_6_12, IDLE_TABLE_SKYLAKE_X, "intel_idle.ibrs_off intel_idle.max_cstate=1",
		  "2" },
		/* Without the driver the CPU halts, with IBRS set. */
		{ &linux_6_12, IDLE_TABLE_SKYLAKE_X, "intel_idle.ibrs_off intel_idle.max_cstate=0",
		  "0" },
		{ &linux_6_1, IDLE_TABLE_SKYLAKE_X, "intel_idle.ibrs_off", "002" },
		{ &linux_6_1, IDLE_TABLE_SKYLAKE_X, "intel_idle.ibrs_off ibpbsim.idle_series",
		  "222" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const struct hardware hardware = skylake(cases[i].table);
		g_autoptr(Rig) rig = rig_new((struct rig_setup){ .version = cases[i].version,
								 .hardware = &hardware,
								 .cmdline = cases[i].cmdline },
					     "");

		expect_stays(rig, cases[i].writes, cases[i].cmdline);
	}
}

Test(kernel_ibrs, ibrs_off_enters_c1_with_interrupts_off)
{
	g_autoptr(Rig) rig = server(&linux_6_12, "intel_idle.ibrs_off", "");
	g_autoptr(Rig) without = server(&linux_6_12, "", "");

	sleep_in(rig, C1);
	rig_play(rig, "wake");
	sleep_in(rig, C1E);
	sleep_in(without, C1);
	expect_equal(rig->counts[0].extras[EXTRA_LATE_INTERRUPTS], 1, "C1, then C1E");
	expect_equal(without->counts[0].extras[EXTRA_LATE_INTERRUPTS], 0, "without the option");
}

Test(kernel_ibrs, a_stay_clears_stibp_too_and_the_cache_is_stale_before_the_series)
{
	for (uint32_t series = 0; series < 2; series++) {
		g_autoptr(Rig) rig =
			server(series ? &linux_6_12 : &linux_6_1, "spectre_v2_user=on", "");

		sleep_in(rig, C6);
		expect_equal(rig_msr(rig), 0, "asleep, series %u", series);
		expect_equal(rig_cache(rig), series ? 0 : IBRS | STIBP, "asleep, series %u",
			     series);
		expect_equal(rig->counts[0].extras[EXTRA_STALE_CACHE], !series, "series %u",
			     series);
		rig_play(rig, "wake");
		expect_equal(rig_msr(rig), IBRS | STIBP, "awake, series %u", series);
		expect_equal(rig_cache(rig), IBRS | STIBP, "awake, series %u", series);
	}
}

Test(kernel_ibrs, an_offline_cpu_keeps_ibrs_before_the_series_and_comes_back_with_it)
{
	for (uint32_t series = 0; series < 2; series++) {
		g_autoptr(Rig) rig =
			server(series ? &linux_6_12 : &linux_6_1, "", "cpu1 | offline");

		expect_equal(rig->counts[0].writes, series, "offline, series %u", series);
		expect_equal(rig_msr(rig), series ? 0 : IBRS, "offline, series %u", series);
		rig_play(rig, "| hotplug");
		expect_equal(rig->counts[0].writes, 1, "online, series %u", series);
		expect_equal(rig_msr(rig), IBRS, "online, series %u", series);
	}
}

Test(kernel_ibrs, idle_leaves_ibrs_alone_while_no_core_has_two_threads_online)
{
	g_autoptr(Rig) rig = server(&linux_6_12, "", "cpu2 offline cpu0");

	expect_stays(rig, "002", "another core is offline");
	rig_play(rig, "cpu1 offline cpu0");
	expect_stays(rig, "000", "the only sibling is offline");
	rig_play(rig, "cpu1 hotplug cpu0");
	expect_stays(rig, "002", "it is back");
}

Test(kernel_ibrs, conditional_stibp_lapses_with_smt_and_strict_stibp_lingers)
{
	g_autoptr(Rig) conditional = server(&linux_6_1, "", "cpu1 offline cpu0 V return");
	g_autoptr(Rig) strict =
		server(&linux_6_1, "spectre_v2_user=on", "cpu1 offline cpu0 V return");

	expect_equal(rig_msr(conditional), 0, "without a sibling");
	expect_equal(rig_msr(strict), STIBP, "without a sibling");
	rig_play(conditional, "enter idle cpu1 hotplug cpu0 V return");
	expect_equal(rig_msr(conditional), STIBP, "with it again");
}
