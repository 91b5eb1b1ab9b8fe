/* Roles, threat models, the floor, and the known gaps in the barrier rules. */
#include "tests/support/rig.h"

Test(exposure, a_role_follows_from_the_requests_whatever_the_policy_answers)
{
	static const struct {
		const char *script;
		enum role role;
		enum role if_seccomp_opts_in;
	} cases[] = {
		{ "A sandbox", ROLE_PLAIN, ROLE_PLAIN },
		{ "A DISABLE", ROLE_FLAGGED, ROLE_FLAGGED },
		{ "A sandbox DISABLE", ROLE_SANDBOX, ROLE_SANDBOX },
		{ "A protect FORCE ENABLE", ROLE_PROTECT, ROLE_PROTECT },
		{ "A DISABLE sandbox", ROLE_FLAGGED, ROLE_FLAGGED },
		{ "A DISABLE ENABLE", ROLE_PLAIN, ROLE_PLAIN },
		{ "A ssb-force", ROLE_PLAIN, ROLE_PLAIN },
		{ "S fork:C C exec", ROLE_SANDBOX, ROLE_SANDBOX },
		{ "A seccomp ENABLE", ROLE_PLAIN, ROLE_FLAGGED },
		{ "A seccomp-allow", ROLE_PLAIN, ROLE_PLAIN },
		{ "A1 A tsync A1", ROLE_PLAIN, ROLE_FLAGGED },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		for (int opts_in = 0; opts_in < 2; opts_in++) {
			g_autoptr(Rig) rig =
				rig_new((struct rig_setup){ .policies = { &policy_off },
							    .seccomp_opts_in = opts_in },
					cases[i].script);
			const enum role role = role_of(rig->engine->cpus[0].current->intent);

			expect_equal(role, opts_in ? cases[i].if_seccomp_opts_in : cases[i].role,
				     "%s, opts in: %d", cases[i].script, opts_in);
		}
	}
}

Test(exposure, without_barriers_the_threat_model_decides_which_entries_are_exposed)
{
	static const struct {
		const char *script;
		uint32_t entries[THREAT_DOMAINS]; /* promised, pairs, all */
		uint32_t floor[THREAT_DOMAINS];
	} cases[] = {
		{ "A B", { 0, 0, 1 }, { 0, 0, 1 } },
		{ "S A", { 1, 0, 1 }, { 1, 0, 1 } },
		{ "A G", { 1, 0, 1 }, { 1, 0, 1 } },
		{ "S G", { 1, 1, 1 }, { 1, 1, 1 } },
		{ "G S", { 0, 0, 1 }, { 0, 0, 1 } },
		{ "V W", { 1, 1, 1 }, { 1, 1, 1 } },
		/* Kernel threads neither train nor clean. */
		{ "k G", { 0, 0, 0 }, { 0, 0, 0 } },
		{ "S k idle drop G", { 1, 1, 1 }, { 1, 1, 1 } },
		/* Training outlasts other tasks, and the victim's own runs. */
		{ "S A B G", { 3, 1, 3 }, { 2, 1, 3 } },
		{ "S G idle G", { 2, 2, 2 }, { 1, 1, 1 } },
		/* One entry counts once, however many steps it takes. */
		{ "S G ssb-disable patch fork:C", { 1, 1, 1 }, { 1, 1, 1 } },
		{ "V V1 V", { 0, 0, 0 }, { 0, 0, 0 } },
		{ "V exec", { 1, 1, 1 }, { 1, 1, 1 } },
		{ "B A | DISABLE", { 1, 0, 0 }, { 1, 0, 0 } },
		{ "S cpu2 G", { 0, 0, 0 }, { 0, 0, 0 } },
		/* What a sandbox has trained stays forbidden once it is no longer one. */
		{ "S ENABLE G", { 1, 1, 1 }, { 1, 1, 1 } },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		for (enum threat threat = 0; threat < THREAT_COUNT; threat++) {
			const char *script = cases[i].script;
			g_autoptr(Rig) rig = rig_new(
				(struct rig_setup){ .policies = { &policy_off }, .threat = threat },
				script);
			const struct rig_counts *floor = &rig->counts[rig->floor];
			/* Nobody is in a domain, so each process is one of its own. */
			const enum threat like = MIN(threat, THREAT_ALL);

			expect_equal(rig->counts[0].exposures, cases[i].entries[like], "%s, %s",
				     threat_names[threat], script);
			expect_equal(floor->hook + floor->prctl, cases[i].floor[like], "%s, %s",
				     threat_names[threat], script);
		}
	}
}

/* Every sequence but the last was found by running real kernel code. */
Test(exposure, the_known_gaps_in_the_rules_leave_the_last_task_exposed)
{
	static const struct {
		const char *gap;
		const char *script;
		bool exposed[4]; /* prctl, seccomp, on, rfc-v2 */
	} cases[] = {
		{ "stale token", "A fork:B DISABLE B", { 1, 1, 0, 1 } },
		{ "mixed threads", "A fork:B thread:A1 DISABLE B A1 A", { 1, 1, 0, 1 } },
		{ "exec", "A DISABLE exec", { 1, 1, 1, 1 } },
		{ "old token", "A DISABLE fork:B B vfork:B1 exec B1", { 1, 1, 1, 1 } },
		{ "late TSYNC", "A fork:B thread:A1 tsync B A1", { 1, 1, 0, 1 } },
		{ "two sandboxes", "A sandbox DISABLE fork:B B", { 0, 0, 0, 1 } },
		{ "entry duty",
		  "A fork:B protect thread:A1 DISABLE B A1 k drop A",
		  { 0, 0, 0, 1 } },
		{ "inherited mode", "A sandbox exec DISABLE fork:B B", { 0, 0, 0, 1 } },
		{ "none", "A S G V T B H", { 0, 0, 0, 0 } },
	};
	const struct rig_setup setup = {
		.policies = { &policy_prctl, &policy_seccomp, &policy_on, &policy_rfc_v2 },
		.seccomp_opts_in = true,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(Rig) rig = rig_new(setup, cases[i].script);

		for (uint32_t row = 0; row < rig->floor; row++)
			expect_equal(rig->engine->cpus[0].exposed >> row & 1, cases[i].exposed[row],
				     "%s, %s", cases[i].gap, setup.policies[row]->name);
	}
}

/* CVE-2023-0045: A trains, then B asks for protection and runs on without a switch. */
Test(exposure, the_barrier_in_disable_protects_the_caller_at_once)
{
	expect_equal(
		rig_count((struct rig_setup){ .version = &linux_5_12 }, "A B DISABLE").exposures, 1,
		"5.12");
	expect_equal(
		rig_count((struct rig_setup){ .version = &linux_6_1 }, "A B DISABLE").exposures, 0,
		"6.1");
}

Test(exposure, a_task_needs_stibp_while_a_forbidden_trainer_runs_on_its_sibling)
{
	enum {
		OFF = 1,
		PRCTL = 2,
		SECCOMP = 4
	}; /* `on` is the fourth row, and never exposed */
	static const struct {
		const char *script;
		const struct hardware *hardware;
		enum threat threat;
		rowset exposed; /* on CPU 0 */
	} cases[] = {
		{ "G cpu1 A", &rig_amd, THREAT_PROMISED, OFF },
		{ "G cpu1 A", &rig_amd, THREAT_PAIRS, 0 },
		{ "G cpu1 S", &rig_amd, THREAT_PAIRS, OFF },
		{ "A cpu1 B", &rig_amd, THREAT_PROMISED, 0 },
		{ "A cpu1 B", &rig_amd, THREAT_ALL, OFF | PRCTL | SECCOMP },
		{ "G cpu1 G1", &rig_amd, THREAT_ALL, 0 },
		{ "G cpu1 S k", &rig_amd, THREAT_ALL, 0 },
		{ "G idle cpu1 S", &rig_amd, THREAT_ALL, 0 },
		{ "G cpu2 S", &rig_amd, THREAT_ALL, 0 },
		{ "G cpu1 S", &rig_intel_eibrs, THREAT_ALL, 0 },
		{ "G cpu1 S", &rig_amd_auto_ibrs, THREAT_ALL, OFF },
		{ "A seccomp cpu1 B", &rig_amd, THREAT_PROMISED, OFF | PRCTL },
		{ "A cpu2 A1 tsync cpu1 B", &rig_amd, THREAT_PROMISED, OFF | PRCTL | SECCOMP },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const struct rig_setup setup = {
			.policies = { &policy_off, &policy_prctl, &policy_seccomp, &policy_on },
			.hardware = cases[i].hardware,
			.threat = cases[i].threat,
			.seccomp_opts_in = true,
		};
		g_autoptr(Rig) rig = rig_new(setup, cases[i].script);

		expect_equal(engine_sibling_exposure(rig->engine, 0), cases[i].exposed,
			     "case %zu, %s", i, cases[i].script);
	}
}
