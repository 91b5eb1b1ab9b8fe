#include "kernel-ref/answers.h"

#include "sim/verify/world.h"

#define MITIGABLE .ibpb = true, .stibp = true, .ibrs = true, .ssbd = true, .ssbd_in_spec_ctrl = true

static const struct {
	const char *name;
	struct hardware hardware;
} cpus[] = {
	{ "intel", { MITIGABLE, .intel = true, .smt = true } },
	{ "intel-no-smt", { MITIGABLE, .intel = true } },
	{ "intel-no-ibpb", { .intel = true, .stibp = true, .smt = true } },
	{ "intel-retbleed", { MITIGABLE, .intel = true, .smt = true, .retbleed = true } },
	{ "intel-eibrs", { MITIGABLE, .intel = true, .smt = true, .eibrs = true } },
	{ "amd-no-stibp", { .ibpb = true, .smt = true } },
	{ "amd-stibp-always", { MITIGABLE, .smt = true, .stibp_always_on = true } },
	{ "amd-retbleed", { MITIGABLE, .smt = true, .retbleed = true } },
	{ "amd-autoibrs", { MITIGABLE, .smt = true, .eibrs = true } },
};

/* The first USER_MODES get the longer questions too. */
enum {
	USER_MODES = 5
};

static const char *const cmdlines[] = {
	"spectre_v2_user=prctl",
	"spectre_v2_user=seccomp spec_store_bypass_disable=seccomp",
	"spectre_v2_user=on",
	"spectre_v2_user=off",
	"spectre_v2_user=prctl,ibpb",
	"spectre_v2_user=seccomp,ibpb",
	"spectre_v2_user=nonsense",
	"quiet",
	"spectre_v2=on spectre_v2_user=off",
	"spectre_v2=off spectre_v2_user=on",
	"nospectre_v2",
	"mitigations=off",
	"spectre_v2=ibrs",
	"spectre_v2=eibrs",
	"spectre_v2=retpoline",
	"retbleed=off",
	"nosmt",
	"nosmt=force",
	"spec_store_bypass_disable=on",
};

static struct world *world_for(const struct kernel *kernel)
{
	return world_new(&(struct engine_setup){ .kernels = { kernel }, .rows = 1 }, BOARD_SMT);
}

static void append_answer(GString *line, const struct world *world, uint32_t cpu)
{
	const struct effect *effect = &world->effects[cpu];

	g_string_append_printf(line, " %s%u%.*s", effect->barriers ? "I" : "",
			       world->engine->cpus[cpu].rows[0].spec_ctrl,
			       MIN(effect->spec_ctrl_writes[0], 3), "www");
	if (world->results[0])
		g_string_append_printf(line, "=%d", world->results[0]);
}

static void request(GString *line, struct world *world, enum step_kind kind, uint64_t which,
		    uint64_t value)
{
	world->effects[0] = (struct effect){ 0 };
	engine_step(world->engine, &(struct step){ .kind = kind, .which = which, .value = value });
	append_answer(line, world, 0);
}

static void play(GString *line, struct world *world, const char *text)
{
	struct sequence sequence;
	bool ok = sequence_parse(text, &sequence, NULL);

	for (guint i = 0; ok && i < sequence.moves->len; i++) {
		const struct move *move = &g_array_index(sequence.moves, struct move, i);

		ok = world_play(world, move, NULL);
		append_answer(line, world, move->cpu);
	}
	g_assert(ok);
	sequence_clear(&sequence);
}

static void finish(GPtrArray *lines, GString *line, struct world *world)
{
	g_ptr_array_add(lines, g_string_free(line, FALSE));
	world_free(world);
}

/* Every pair of modes answers this differently. It ends with GET for store bypass and for IB. */
static void ask_boot(GPtrArray *lines, const struct kernel *kernel, const char *cpu,
		     const char *cmdline)
{
	struct world *world = world_for(kernel);
	GString *line = g_string_new(NULL);

	g_string_printf(line, "boot %s with %s:", cpu, cmdline);
	play(line, world, "fork, cpu1:>B, cpu1:>idle, >B, DISABLE, >A, >B, ENABLE, seccomp");
	request(line, world, STEP_PRCTL_GET, IBPB_PR_STORE_BYPASS, 0);
	request(line, world, STEP_PRCTL_GET, IBPB_PR_INDIRECT_BRANCH, 0);
	finish(lines, line, world);
}

/* SET and GET for every value in turn, so that some come after a force, and then an exec. */
static void ask_prctl(GPtrArray *lines, const struct kernel *kernel, const char *cmdline,
		      uint32_t which)
{
	static const uint8_t values[] = { 0, 1, 3, 4, 4, 2, 16, 2, 16, 8, 2, 16, 4, 1 };
	struct world *world = world_for(kernel);
	GString *line = g_string_new(NULL);

	g_string_printf(line, "prctl which=%u with %s:", which, cmdline);
	for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
		request(line, world, STEP_PRCTL_SET, which, values[i]);
		request(line, world, STEP_PRCTL_GET, which, 0);
		if (values[i] == IBPB_PR_DISABLE_NOEXEC)
			play(line, world, "exec");
	}
	finish(lines, line, world);
}

static struct move random_move(GRand *random, const struct world *world)
{
	/* A force is for ever, so it is rare. */
	static const enum move_kind kinds[] = {
		MOVE_SWITCH, MOVE_SWITCH,	MOVE_SWITCH,	    MOVE_SWITCH,
		MOVE_SWITCH, MOVE_SWITCH,	MOVE_KERNEL_THREAD, MOVE_DROP,
		MOVE_FORK,   MOVE_FORK_REUSE,	MOVE_THREAD,	    MOVE_CLONE_VM,
		MOVE_EXEC,   MOVE_DISABLE,	MOVE_DISABLE,	    MOVE_ENABLE,
		MOVE_ENABLE, MOVE_MODE_SANDBOX, MOVE_MODE_PROTECT,  MOVE_MODE_DEFAULT,
		MOVE_EXIT,
	};
	static const enum move_kind rare[] = { MOVE_FORCE_DISABLE, MOVE_SECCOMP, MOVE_TSYNC,
					       MOVE_SPEC_ALLOW };
	struct move move = { .kind = kinds[g_rand_int(random) % G_N_ELEMENTS(kinds)] };

	if (g_rand_int(random) % 40 == 0)
		move.kind = rare[g_rand_int(random) % G_N_ELEMENTS(rare)];
	move.cpu = g_rand_int(random) % 3 == 0;
	move.target = world->names[g_rand_int(random) % world->slots];
	return move;
}

static void ask_walk(GPtrArray *lines, const struct kernel *kernel, const char *cmdline,
		     uint32_t seed)
{
	enum {
		STEPS = 100,
		MAX_TASKS = 5
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct world *world = world_for(kernel);
	GString *line = g_string_new(NULL);

	g_string_printf(line, "walk %u with %s:", seed, cmdline);
	for (uint32_t steps = 0; steps < STEPS;) {
		const struct move move = random_move(random, world);
		const uint32_t tasks = world_task_count(world);

		if ((move_spawns(move.kind) && tasks == MAX_TASKS) ||
		    (move.kind == MOVE_EXIT && tasks == 1) || !world_play(world, &move, NULL))
			continue;
		append_answer(line, world, move.cpu);
		steps++;
	}
	finish(lines, line, world);
}

GStrv answers_of(const struct booter *booter, bool walks)
{
	enum {
		WALKS = 8,
		LAST_WHICH = 4
	};
	GPtrArray *lines = g_ptr_array_new();

	for (size_t cpu = 0; cpu < G_N_ELEMENTS(cpus); cpu++) {
		for (size_t i = 0; i < G_N_ELEMENTS(cmdlines); i++) {
			const struct kernel kernel =
				booter->boot(booter, &cpus[cpu].hardware, cmdlines[i]);

			ask_boot(lines, &kernel, cpus[cpu].name, cmdlines[i]);
			if (cpu > 0 || i >= USER_MODES)
				continue;
			for (uint32_t which = 0; which <= LAST_WHICH; which++)
				ask_prctl(lines, &kernel, cmdlines[i], which);
			for (uint32_t seed = 1; walks && seed <= WALKS; seed++)
				ask_walk(lines, &kernel, cmdlines[i], seed);
		}
	}
	g_ptr_array_add(lines, NULL);
	return (GStrv)g_ptr_array_free(lines, FALSE);
}
