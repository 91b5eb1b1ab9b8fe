/* The barrier at a load of an address space. Barriers inside a prctl are not counted here. */
#include "tests/support/rig.h"

struct vector {
	const char *script;
	uint32_t conditional;
	uint32_t always;
};

static void check(const struct vector *vectors, size_t count)
{
	for (const struct kernel_version *version = kernel_versions; version->name; version++) {
		for (const struct vector *v = vectors; v < vectors + count; v++) {
			g_autoptr(Rig) rig =
				rig_new((struct rig_setup){ .policies = { &policy_prctl, &policy_on,
									  &policy_off },
							    .version = version },
					v->script);
			const char *name = version->name;

			expect_equal(rig->counts[0].hook, v->conditional, "%s, conditional, %s",
				     name, v->script);
			expect_equal(rig->counts[1].hook, v->always, "%s, always, %s", name,
				     v->script);
			expect_equal(rig->counts[2].hook, 0, "%s, off, %s", name, v->script);
		}
	}
}

#define CHECK(...)                                                      \
	do {                                                            \
		static const struct vector vectors[] = { __VA_ARGS__ }; \
		check(vectors, G_N_ELEMENTS(vectors));                  \
	} while (0)

Test(switch_rule, another_address_space_costs_a_barrier_if_either_side_is_flagged)
{
	CHECK({ "A | B", 0, 1 }, { "A | V", 1, 1 }, { "V | A", 1, 1 }, { "V | W", 1, 1 },
	      { "A | B A", 0, 2 }, { "V | A V", 2, 2 });
}

Test(switch_rule, the_same_address_space_costs_a_barrier_if_the_flags_differ_after_a_drop)
{
	CHECK({ "a0 | k drop a0", 0, 0 }, { "a1 | k drop a1", 0, 0 }, { "a0 | k drop a1", 1, 0 },
	      { "a1 | k drop a0", 1, 0 }, { "A | DISABLE k drop A", 1, 0 });
}

Test(switch_rule, kernel_threads_and_idle_neither_cost_nor_save_a_barrier)
{
	CHECK({ "V | k V", 0, 0 }, { "V | k drop V", 0, 0 }, { "V | k A", 1, 1 },
	      { "V | idle V", 0, 0 }, { "V | idle drop A", 1, 1 });
}

Test(switch_rule, a_switch_between_threads_never_reaches_the_hook)
{
	CHECK({ "a0 | a1 a0 k a1", 0, 0 }, { "a0 | a1 B", 0, 1 }, { "a1 | a0 B", 1, 1 });
}

Test(switch_rule, the_outgoing_task_is_judged_by_the_token_and_not_by_its_present_flag)
{
	CHECK({ "A | DISABLE B", 0, 1 }, { "V | ENABLE B", 1, 1 }, { "V | exit k A", 1, 1 });
}

Test(switch_rule, the_token_is_stored_even_when_there_is_no_barrier)
{
	CHECK({ "A B | k drop B", 0, 0 }, { "A DISABLE B | A", 1, 1 }, { "V A | B", 0, 1 });
}

Test(switch_rule, exec_leaves_the_token_on_the_old_address_space)
{
	CHECK({ "V | exec k V", 0, 0 }, { "V | exec k drop V", 1, 1 },
	      { "P | vfork:C C exec P", 0, 0 }, { "V | vfork:C C exec V", 0, 0 });
}

Test(switch_rule, the_first_user_task_on_a_cpu_gets_a_barrier_flagged_or_not)
{
	CHECK({ "A", 1, 1 }, { "k idle", 0, 0 }, { "A idle | online A", 1, 1 },
	      { "V idle | online V", 1, 1 });
}

Test(switch_rule, code_patching_repairs_a_stale_token)
{
	CHECK({ "V | patch", 0, 0 }, { "A DISABLE | patch", 1, 0 }, { "A DISABLE patch | B", 1, 1 },
	      { "A exec | patch", 0, 1 }, { "V k | patch V", 0, 0 }, { "a0 k | patch a1", 1, 0 });
}

Test(switch_rule, each_cpu_has_its_own_token)
{
	CHECK({ "V idle cpu2 A | B cpu0 V", 0, 1 }, { "V idle cpu2 A | V", 1, 1 });
}

Test(switch_rule, the_l1d_bit_makes_two_tokens_of_a_flagged_process_differ)
{
	const struct rig_setup setup = { .cmdline = "l1d_flush=on" };

	expect_equal(rig_count(setup, "V l1d-enable | k drop V").hook, 1, "flagged");
	expect_equal(rig_count(setup, "A l1d-enable | k drop A").hook, 0, "plain");
}

/* The expected tables were measured on real kernel code, stock and with the RFC. */
Test(switch_rule, the_rfc_saves_three_of_the_fifteen_barriers_between_roles)
{
	static const char *const from[] = { "A", "V", "S", "G" };
	static const char *const to[] = { "B", "W", "T", "H" };
	static const uint8_t stock[4][4] = {
		{ 0, 1, 1, 1 }, { 1, 1, 1, 1 }, { 1, 1, 1, 1 }, { 1, 1, 1, 1 }
	};
	static const uint8_t rfc[4][4] = {
		{ 0, 1, 0, 1 }, { 1, 1, 1, 1 }, { 1, 1, 1, 1 }, { 0, 1, 0, 1 }
	};
	const struct rig_setup setup = { .policies = { &policy_prctl, &policy_rfc_v2,
						       &policy_in_out } };

	for (size_t i = 0; i < 4; i++) {
		for (size_t j = 0; j < 4; j++) {
			g_autofree char *script = g_strdup_printf("%s | %s", from[i], to[j]);
			g_autoptr(Rig) rig = rig_new(setup, script);

			expect_equal(rig->counts[0].hook, stock[i][j], "prctl, %s", script);
			expect_equal(rig->counts[1].hook, rfc[i][j], "rfc-v2, %s", script);
			expect_equal(rig->counts[2].hook, rfc[i][j], "in-out, %s", script);
		}
	}
}

Test(switch_rule, a_one_sided_mode_halves_the_barriers_of_a_ping_pong)
{
	static const struct {
		const char *script;
		uint32_t barriers;
	} trips[] = {
		{ "V | A V", 2 },
		{ "V | W V", 2 },
		{ "V | S V", 2 },
		{ "V | G V", 2 },
		{ "S | A S", 1 },
		{ "G | A G", 1 },
		{ "S | G S", 1 },
		{ "S | T S", 2 },
		{ "G | H G", 2 },
		{ "A sandbox DISABLE B A | B A", 1 },
		{ "A protect DISABLE B A | B A", 1 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(trips); i++) {
		const char *script = trips[i].script;
		struct rig_setup setup = { .policies = { &policy_rfc_v2 } };

		expect_equal(rig_count(setup, script).hook, trips[i].barriers, "%s", script);
		setup.cmdline = "spectre_v2_user=prctl,ibpb";
		expect_equal(rig_count(setup, script).hook, 2, "always mode, %s", script);
	}
}
