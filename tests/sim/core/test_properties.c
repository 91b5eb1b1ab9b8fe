/* Claims about every schedule, tried on seeded random ones. A failure prints its script. */
#include "tests/support/rig.h"

enum {
	SEEDS = 100,
	LONG_RUN = 300, /* steps */
	SHORT_RUN = 12,
	NOWHERE = -1,
};

/* What a step left on its CPU, and what the engine made of it. */
struct moment {
	uint32_t cpu;
	ibpb_mm mm;
	ibpb_domain domain;
	bool attacker;
	bool victim;
	bool switched;
	bool reset;
	rowset barriers;
	rowset exposed;
	rowset entered;
	bool first_rows_differ; /* in a barrier, an errno, a write or SPEC_CTRL's value */
};

struct recipe {
	struct rig_setup setup;
	uint32_t cpus;
	uint32_t steps;
	bool modes;	    /* tasks may be one-sided */
	bool damage_shadow; /* a planted fault: only the latest trainer is remembered */
};

typedef struct {
	Rig *rig;
	GString *script;
	GArray *moments;
} Run;

static void run_free(Run *run)
{
	rig_free(run->rig);
	g_string_free(run->script, true);
	g_array_unref(run->moments);
	g_free(run);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

static struct moment *moment_at(const Run *run, int index)
{
	return &g_array_index(run->moments, struct moment, index);
}

static void record(void *data, const struct engine *engine, const struct step *step,
		   const struct outcome *outcome)
{
	const struct cpu *cpu = &engine->cpus[outcome->cpu];
	const struct intent intent = cpu->current->intent;
	const struct exchange *answers = engine->exchanges;
	const struct moment moment = {
		.cpu = outcome->cpu,
		.mm = cpu->current->mm,
		.domain = cpu->current->domain,
		.attacker = intent.disabled && intent.mode != IBPB_MODE_PROTECT,
		.victim = intent.disabled && intent.mode != IBPB_MODE_SANDBOX,
		.switched = step->kind == STEP_SWITCH,
		.reset = step->kind == STEP_CPU_ONLINE,
		.barriers = outcome->barriers,
		.exposed = cpu->exposed,
		.entered = outcome->entered_exposure,
		.first_rows_differ = ((outcome->barriers ^ outcome->barriers >> 1) & 1) ||
				     answers[0].result != answers[1].result ||
				     answers[0].spec_ctrl_writes != answers[1].spec_ctrl_writes ||
				     cpu->rows[0].spec_ctrl != cpu->rows[1].spec_ctrl,
	};

	g_array_append_val(data, moment);
}

static uint32_t below(GRand *rand, size_t limit)
{
	return (uint32_t)g_rand_int_range(rand, 0, (gint32)limit);
}

/* A word that makes sense on the rig's CPU now. */
static char *random_word(GRand *rand, const Rig *rig, bool modes)
{
	/* The last three names and the last three requests involve modes. */
	static const char *const names[] = { "A", "A1",	  "B", "V", "a0", "a1",
					     "k", "idle", "S", "G", "G1" };
	static const char *const requests[] = {
		"DISABLE", "DISABLE",	    "ENABLE",	  "ENABLE",	"ENABLE",
		"FORCE",   "ssb-disable",   "ssb-enable", "ssb-noexec", "l1d-enable",
		"seccomp", "seccomp-allow", "tsync",	  "exec",	"patch",
		"exit",	   "default",	    "sandbox",	  "protect"
	};
	static const char *const clones[] = { "fork", "vfork", "thread" };
	const size_t without = modes ? 0 : 3;
	const struct task *current = rig->engine->cpus[rig->cpu].current;
	const uint32_t dice = below(rand, 20);
	const char *name = names[below(rand, G_N_ELEMENTS(names) - without)];

	if (current->mm == IBPB_MM_NONE && dice < 6)
		return g_strdup(dice == 0 ? "online" : "drop");
	if (current->mm != IBPB_MM_NONE && dice == 0)
		return g_strdup_printf("%s:c%u", clones[below(rand, 3)], rig->members->len);
	if (current->mm != IBPB_MM_NONE && dice < 5 && rig->engine->setup.threat == THREAT_DOMAINS)
		return g_strdup(dice % 2 ? "join1" : "join2");
	if (current->mm != IBPB_MM_NONE && dice < 8)
		return g_strdup(requests[below(rand, G_N_ELEMENTS(requests) - without)]);

	g_autofree char *child = g_strdup_printf("c%u", below(rand, rig->members->len + 1));

	if (dice >= 15 && rig_task(rig, child))
		name = child;

	const struct task *next = rig_task(rig, name);

	return g_strdup(next && next->cpu != NO_CPU ? "idle" : name);
}

static Run *run_new(const struct recipe *recipe, uint32_t seed)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
	Run *run = g_new0(Run, 1);

	run->rig = rig_new(recipe->setup, "");
	run->script = g_string_new("");
	run->moments = g_array_new(false, false, sizeof(struct moment));
	run->rig->observer = record;
	run->rig->observer_data = run->moments;
	while (run->moments->len < recipe->steps) {
		g_autofree char *word =
			below(rand, 5) == 0 ? g_strdup_printf("cpu%u", below(rand, recipe->cpus))
					    : random_word(rand, run->rig, recipe->modes);

		g_string_append_printf(run->script, " %s", word);
		rig_play(run->rig, word);
		if (recipe->damage_shadow)
			run->rig->engine->cpus[run->rig->cpu].shadow.by[TRAINERS_ALL].several = 0;
	}
	g_array_set_size(run->moments, recipe->steps);
	return run;
}

static int first_difference(const Run *run)
{
	for (int i = 0; i < (int)run->moments->len; i++)
		if (moment_at(run, i)->first_rows_differ)
			return i;
	return NOWHERE;
}

static void expect_same_answers(struct recipe recipe)
{
	static const char *const cmdlines[] = {
		"",
		"l1d_flush=on",
		"spectre_v2_user=seccomp spec_store_bypass_disable=seccomp",
		"spectre_v2_user=prctl,ibpb",
		"spectre_v2_user=off",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cmdlines); i++) {
		recipe.setup.cmdline = cmdlines[i];
		for (uint32_t seed = 0; seed < SEEDS; seed++) {
			g_autoptr(Run) run = run_new(&recipe, seed);
			const int step = first_difference(run);

			cr_assert(step == NOWHERE, "'%s', seed %u: the rows differ at step %d of%s",
				  cmdlines[i], seed, step, run->script->str);
		}
	}
}

static struct recipe comparison(const struct ibpb_policy *first, const struct ibpb_policy *second,
				bool modes)
{
	return (struct recipe){ .setup.policies = { first, second },
				.cpus = RIG_CPUS,
				.steps = LONG_RUN,
				.modes = modes };
}

Test(properties, in_out_answers_every_step_as_the_rfc_does)
{
	expect_same_answers(comparison(&policy_in_out, &policy_rfc_v2, true));
}

Test(properties, the_rfc_changes_nothing_while_nobody_sets_a_mode)
{
	expect_same_answers(comparison(&policy_rfc_v2, &policy_prctl, false));
}

/* Linux's rule, but blind to a change of flag within one address space. */
static void compare_only_the_mm(struct ibpb_call *call)
{
	const uint32_t flag = call->thread->tif & IBPB_SPEC_IB;

	call->barrier = call->cpu->last_mm != call->mm && (call->cpu->last_bits | flag);
	call->cpu->last_mm = call->mm;
	call->cpu->last_bits = flag;
}

Test(properties, the_comparison_of_policies_notices_a_subtly_wrong_hook)
{
	static const struct ibpb_policy faulty = { .abi = IBPB_POLICY_ABI,
						   .name = "faulty",
						   .switch_mm = compare_only_the_mm };
	const struct recipe recipe = comparison(&faulty, &policy_prctl, false);
	uint32_t noticed = 0;

	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		g_autoptr(Run) run = run_new(&recipe, seed);

		noticed += first_difference(run) != NOWHERE;
	}
	cr_assert(noticed > 0, "none of %d schedules shows the fault", SEEDS);
}

static bool must_not_train(enum threat threat, const struct moment *trainer,
			   const struct moment *task)
{
	if (trainer->mm == IBPB_MM_NONE || task->mm == IBPB_MM_NONE)
		return false;
	if (threat == THREAT_DOMAINS)
		return trainer->domain != task->domain ||
		       (!task->domain && trainer->mm != task->mm);
	if (trainer->mm == task->mm)
		return false;
	if (threat == THREAT_PROMISED)
		return trainer->attacker || task->victim;
	return threat == THREAT_ALL || (trainer->attacker && task->victim);
}

/* The naive model: look at everyone who has run on the CPU since the row's last barrier. */
static bool naively_exposed(const Run *run, int index, uint32_t row)
{
	const struct moment *task = moment_at(run, index);

	for (int i = index; i >= 0; i--) {
		const struct moment *trainer = moment_at(run, i);

		if (trainer->cpu != task->cpu)
			continue;
		if (must_not_train(run->rig->engine->setup.threat, trainer, task))
			return true;
		if (trainer->reset || (trainer->barriers >> row & 1))
			break;
	}
	return false;
}

static int first_naive_exposure(const Run *run, uint32_t row)
{
	for (int i = 0; i < (int)run->moments->len; i++)
		if (naively_exposed(run, i, row))
			return i;
	return NOWHERE;
}

/* Where the engine and the naive model first disagree, or NULL. */
static char *misjudgement(const Run *run)
{
	rowset before[RIG_CPUS] = { 0 };

	for (int i = 0; i < (int)run->moments->len; i++) {
		const struct moment *moment = moment_at(run, i);
		rowset exposed = 0;

		for (uint32_t row = 0; row <= run->rig->floor; row++)
			exposed |= (rowset)naively_exposed(run, i, row) << row;

		const rowset entered = moment->switched ? exposed : exposed & ~before[moment->cpu];

		if (moment->exposed != exposed || moment->entered != entered)
			return g_strdup_printf("rows %#x are exposed and %#x newly, not %#x and "
					       "%#x, at step %d of%s",
					       moment->exposed, moment->entered, exposed, entered,
					       i, run->script->str);
		before[moment->cpu] = exposed;
	}
	return NULL;
}

static struct recipe all_policies(enum threat threat)
{
	struct recipe recipe = {
		.setup.threat = threat, .cpus = RIG_CPUS, .steps = LONG_RUN, .modes = true
	};

	for (size_t i = 0; builtin_policies[i].policy; i++)
		recipe.setup.policies[i] = builtin_policies[i].policy;
	return recipe;
}

Test(properties, the_shadow_predictor_agrees_with_a_list_of_all_trainers_in_every_row)
{
	for (enum threat threat = 0; threat < THREAT_COUNT; threat++) {
		struct recipe recipe = all_policies(threat);

		for (uint32_t seed = 0; seed < SEEDS; seed++) {
			recipe.setup.seccomp_opts_in = seed % 2;

			g_autoptr(Run) run = run_new(&recipe, seed);
			g_autofree char *error = misjudgement(run);

			cr_assert(!error, "%s, seed %u: %s", threat_names[threat], seed, error);
		}
	}
}

Test(properties, the_naive_model_notices_a_shadow_that_remembers_only_the_latest_trainer)
{
	struct recipe recipe = all_policies(THREAT_ALL);

	recipe.damage_shadow = true;

	g_autoptr(Run) run = run_new(&recipe, 0);
	g_autofree char *error = misjudgement(run);

	cr_assert(error != NULL, "the fault went unnoticed in%s", run->script->str);
}

Test(properties, the_floor_leaves_no_exposure)
{
	for (enum threat threat = 0; threat < THREAT_COUNT; threat++) {
		const struct recipe recipe = all_policies(threat);

		for (uint32_t seed = 0; seed < SEEDS; seed++) {
			g_autoptr(Run) run = run_new(&recipe, seed);
			const int step = first_naive_exposure(run, run->rig->floor);

			cr_assert(step == NOWHERE, "%s, seed %u: exposed at step %d of%s",
				  threat_names[threat], seed, step, run->script->str);
		}
	}
}

/* Tries every set of steps as the places of barriers, in place of the recorded ones. */
static int fewest_safe_barriers(Run *run)
{
	int fewest = SHORT_RUN;

	for (uint32_t places = 0; places < 1U << SHORT_RUN; places++) {
		if (__builtin_popcount(places) >= fewest)
			continue;
		for (int i = 0; i < SHORT_RUN; i++)
			moment_at(run, i)->barriers = places >> i & 1;
		if (first_naive_exposure(run, 0) == NOWHERE)
			fewest = __builtin_popcount(places);
	}
	return fewest;
}

Test(properties, no_placement_of_fewer_barriers_than_the_floor_is_safe)
{
	for (enum threat threat = 0; threat < THREAT_COUNT; threat++) {
		const struct recipe recipe = {
			.setup.threat = threat, .cpus = 2, .steps = SHORT_RUN, .modes = true
		};
		int highest = 0;

		for (uint32_t seed = 0; seed < 5 * SEEDS; seed++) {
			g_autoptr(Run) run = run_new(&recipe, seed);
			int floor = 0;

			for (int i = 0; i < SHORT_RUN; i++)
				floor += (int)(moment_at(run, i)->barriers >> run->rig->floor & 1);
			expect_equal(floor, fewest_safe_barriers(run), "%s,%s",
				     threat_names[threat], run->script->str);
			highest = MAX(highest, floor);
		}
		cr_expect(highest >= 2, "%s: no schedule needs more than %d, which proves little",
			  threat_names[threat], highest);
	}
}

static int barriers_of(const Run *run, uint32_t row)
{
	int count = 0;

	for (int i = 0; i < (int)run->moments->len; i++)
		count += (int)(moment_at(run, i)->barriers >> row & 1);
	return count;
}

Test(properties, the_policy_domains_is_safe_with_the_fewest_barriers_that_brute_force_finds)
{
	const struct recipe recipe = { .setup = { { &policy_domains }, .threat = THREAT_DOMAINS },
				       .cpus = 2,
				       .steps = SHORT_RUN };
	uint32_t shared_runs = 0;

	for (uint32_t seed = 0; seed < 5 * SEEDS; seed++) {
		g_autoptr(Run) run = run_new(&recipe, seed);
		const int issued = barriers_of(run, 0);

		for (int i = 1; i < SHORT_RUN; i++)
			shared_runs += moment_at(run, i)->domain &&
				       moment_at(run, i)->domain == moment_at(run, i - 1)->domain &&
				       moment_at(run, i)->mm != moment_at(run, i - 1)->mm;
		expect_equal(first_naive_exposure(run, 0), NOWHERE, "%s", run->script->str);
		expect_equal(issued, fewest_safe_barriers(run), "%s", run->script->str);
	}
	cr_expect(shared_runs > 10, "only %u runs follow another of their domain", shared_runs);
}

/* Linux gives the first task on a CPU a barrier whatever it is, and tight keeps that. */
static void expect_floors_barriers(struct recipe recipe)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		Run *run = run_new(&recipe, seed);
		bool has_run[RIG_CPUS] = { false };
		int differences = 0; /* steps at which one of the two rows flushes alone */

		for (int i = 0; i < (int)run->moments->len; i++) {
			const struct moment *moment = moment_at(run, i);

			has_run[moment->cpu] &= !moment->reset;
			differences += has_run[moment->cpu] && moment->barriers % 3;
			has_run[moment->cpu] |= moment->mm != IBPB_MM_NONE;
		}
		expect_equal(differences, 0, "%s", run->script->str);
		expect_equal(first_naive_exposure(run, 0), NOWHERE, "%s", run->script->str);
		run_free(run);
	}
}

Test(properties, tight_and_domains_flush_at_the_very_steps_at_which_the_floor_does)
{
	static const struct rig_setup setups[] = {
		{ { &policy_tight }, .threat = THREAT_PROMISED },
		{ { &policy_tight },
		  .cmdline = "spectre_v2_user=seccomp",
		  .seccomp_opts_in = true },
		{ { &policy_tight }, .cmdline = "spectre_v2_user=on", .threat = THREAT_ALL },
		{ { &policy_domains }, .threat = THREAT_DOMAINS },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(setups); i++)
		expect_floors_barriers(
			(struct recipe){ setups[i], RIG_CPUS, LONG_RUN, .modes = true });
}
