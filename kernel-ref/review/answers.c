#include "kernel-ref/review/answers.h"

#include <string.h>

#include "kernel-ref/review/interview.h"
#include "kernel-ref/review/machine_questions.h"
#include "sim/setup/rows.h"

static const struct named_cpu cpus[] = {
	{ "intel", "generic" },
	{ "intel-no-smt", "generic -smt" },
	{ "intel-no-ibpb", "generic -ibpb -ibrs -ssbd -ssbd_in_spec_ctrl" },
	{ "intel-retbleed", "generic +retbleed" },
	{ "intel-eibrs", "generic +eibrs" },
	{ "amd-no-stibp", "excavator -ssbd -retbleed" },
	{ "amd-stibp-always", "generic -intel +stibp_always_on" },
	{ "amd-retbleed", "generic -intel +retbleed" },
	{ "amd-autoibrs", "generic -intel +eibrs" },
};

/* The first USER_MODES command lines also get the prctl questions and the random walks. */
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

static void free_answer(gpointer data)
{
	struct answer *answer = data;

	g_free(answer->question);
	g_free(answer->idle_states);
	g_array_unref(answer->replies);
	g_free(answer);
}

static void request(struct interview *interview, enum step_kind kind, uint32_t which,
		    uint32_t value)
{
	struct world *world = interview->world;

	world->effects[0] = (struct effect){ 0 };
	engine_step(world->engine, &(struct step){ .kind = kind, .which = which, .value = value });
	interview_note_move(interview, 0,
			    kind == STEP_PRCTL_GET ? g_strdup_printf("GET(%u)", which)
						   : g_strdup_printf("SET(%u, %u)", which, value));
}

/*
 * No two modes of spectre_v2_user= give the same answer to this question. Its last two replies are
 * to GET, for store bypass and then for indirect branches.
 */
static void ask_boot(GPtrArray *answers, const struct kernel *kernel, const char *cpu,
		     const char *cmdline)
{
	struct interview interview;

	interview_begin(&interview, answers, kernel,
			g_strdup_printf("boot %s with %s", cpu, cmdline));
	interview_play(&interview,
		       "fork, cpu1:>B, cpu1:>idle, >B, DISABLE, >A, >B, ENABLE, seccomp", true);
	request(&interview, STEP_PRCTL_GET, IBPB_PR_STORE_BYPASS, 0);
	request(&interview, STEP_PRCTL_GET, IBPB_PR_INDIRECT_BRANCH, 0);
	world_free(interview.world);
}

/* SET and GET for every value in turn, so that some come after a force, and then an exec. */
static void ask_prctl(GPtrArray *answers, const struct kernel *kernel, const char *cmdline,
		      uint32_t which)
{
	static const uint8_t values[] = { 0, 1, 3, 4, 4, 2, 16, 2, 16, 8, 2, 16, 4, 1 };
	struct interview interview;

	interview_begin(&interview, answers, kernel,
			g_strdup_printf("prctl which=%u with %s", which, cmdline));
	for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
		request(&interview, STEP_PRCTL_SET, which, values[i]);
		request(&interview, STEP_PRCTL_GET, which, 0);
		if (values[i] == IBPB_PR_DISABLE_NOEXEC)
			interview_play(&interview, "exec", true);
	}
	world_free(interview.world);
}

static struct move random_move(GRand *random, const struct world *world)
{
	/* FORCE_DISABLE and seccomp cannot be undone, so they are kept rare. */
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

/*
 * Whether an address can be reused depends on what a kernel remembers, and every kernel must get
 * the same moves. So they are chosen in a second world, which runs the model of Linux.
 */
static void ask_walk(GPtrArray *answers, const struct kernel *kernel, const char *cmdline,
		     uint32_t seed)
{
	enum {
		STEPS = 100,
		MAX_TASKS = 5
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	const struct platform platform = platform_of_board(BOARD_SMT, default_kernel_version);
	const struct kernel stock = platform_boot(&platform, &policy_prctl, NULL);
	struct world *guide =
		world_new(&(struct engine_setup){ .kernels = { &stock }, .rows = 1 }, BOARD_SMT);
	struct interview interview;

	interview_begin(&interview, answers, kernel,
			g_strdup_printf("walk %u with %s", seed, cmdline));
	for (uint32_t steps = 0; steps < STEPS;) {
		const struct move move = random_move(random, guide);
		const uint32_t tasks = world_task_count(guide);
		struct move fresh = move;

		if ((move_spawns(move.kind) && tasks >= MAX_TASKS) ||
		    (move.kind == MOVE_EXIT && tasks <= 1) || !world_play(guide, &move, NULL))
			continue;
		/* To a kernel that remembers no freed address, every address is fresh. */
		fresh.kind = move.kind == MOVE_FORK_REUSE ? MOVE_FORK : MOVE_EXEC;
		if (!world_play(interview.world, &move, NULL))
			world_play(interview.world, &fresh, NULL);
		interview_note_move(&interview, move.cpu, move_text(&move));
		steps++;
	}
	world_free(guide);
	world_free(interview.world);
}

GPtrArray *answers_of(const struct booter *booter, bool walks)
{
	enum {
		WALKS = 8,
		LAST_WHICH = 4
	};
	GPtrArray *answers = g_ptr_array_new_with_free_func(free_answer);

	for (size_t cpu = 0; cpu < G_N_ELEMENTS(cpus); cpu++) {
		const struct hardware hardware = hardware_of(cpus[cpu].variation);

		for (size_t i = 0; i < G_N_ELEMENTS(cmdlines); i++) {
			const struct kernel kernel = booter->boot(booter, &hardware, cmdlines[i]);

			ask_boot(answers, &kernel, cpus[cpu].name, cmdlines[i]);
			if (cpu > 0 || i >= USER_MODES)
				continue;
			for (uint32_t which = 0; which <= LAST_WHICH; which++)
				ask_prctl(answers, &kernel, cmdlines[i], which);
			for (uint32_t seed = 1; walks && seed <= WALKS; seed++)
				ask_walk(answers, &kernel, cmdlines[i], seed);
		}
	}
	ask_machine_questions(answers, booter);
	return answers;
}

int32_t answer_first_difference(const struct answer *one, const struct answer *other)
{
	if (g_strcmp0(one->idle_states, other->idle_states) != 0)
		return 0;
	for (guint i = 0; i < MIN(one->replies->len, other->replies->len); i++) {
		const struct reply *a = &g_array_index(one->replies, struct reply, i);
		const struct reply *b = &g_array_index(other->replies, struct reply, i);

		if (memcmp(a->aspects, b->aspects, sizeof(a->aspects)) != 0)
			return (int32_t)i;
	}
	return -1;
}

static void repeat(GString *text, char letter, int32_t times)
{
	while (times-- > 0)
		g_string_append_c(text, letter);
}

static void append_reply(GString *text, const int32_t *aspects)
{
	static const char letters[EXTRA_COUNT] = {
		[EXTRA_RSB_FILL] = 'F',	       [EXTRA_RSB_CALL] = 'C',	  [EXTRA_IPI] = 'P',
		[EXTRA_LATE_INTERRUPTS] = 'L', [EXTRA_STALE_CACHE] = 'S',
	};

	g_string_append_c(text, ' ');
	repeat(text, 'I', aspects[ASPECT_IBPB]);
	g_string_append_printf(text, "%d", aspects[ASPECT_SPEC_CTRL]);
	if (aspects[REPLY_MSR] != aspects[ASPECT_SPEC_CTRL])
		g_string_append_printf(text, "/%d", aspects[REPLY_MSR]);
	repeat(text, 'w', aspects[ASPECT_WRITES]);
	if (aspects[ASPECT_ERRNO])
		g_string_append_printf(text, "=%d", -aspects[ASPECT_ERRNO]);
	for (uint32_t extra = 0; extra < EXTRA_COUNT; extra++)
		repeat(text, letters[extra], aspects[REPLY_EXTRAS + extra]);
}

char *answers_text(const GPtrArray *answers)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < answers->len; i++) {
		const struct answer *answer = answers->pdata[i];

		g_string_append_printf(text, "%s:", answer->question);
		if (answer->idle_states)
			g_string_append_printf(text, " [%s]", answer->idle_states);
		for (guint j = 0; j < answer->replies->len; j++)
			append_reply(text, g_array_index(answer->replies, struct reply, j).aspects);
		g_string_append_c(text, '\n');
	}
	return g_string_free(text, FALSE);
}
