#include "sim/explain/lab/exercise.h"

#include <string.h>

#include "sim/base/text.h"

const struct misconception_text misconceptions[MISCONCEPTIONS] = {
	[IDLE_FORGETS] = { "idle-forgets", "idle forgets the last process",
			   "Idle has no address space, so the CPU goes on comparing with the last "
			   "process that it ran." },
	[THREADS_ARE_PROCESSES] = { "threads-are-processes", "threads are separate processes",
				    "Threads share an address space, so a switch between them "
				    "never reaches the rule." },
	[ONLY_INCOMING_COUNTS] = { "only-incoming-counts", "only the incoming task counts",
				   "The outgoing process may be the attacker, so its flag counts "
				   "too." },
	[EXEC_FLUSHES] = { "exec-flushes", "exec flushes",
			   "Exec loads its new address space without running the rule." },
};

/* What makes all exercises equally hard. */
enum {
	IDLES = 2,
	THREAD_SWITCHES = 2,
	BARRIERS = 6,
	TRAPS = 7, /* steps that some misconception gets wrong */
};

/* Random bytes that are the same everywhere: SHA-256 of the seed and a counter. */
struct dice {
	const char *seed;
	uint32_t block;
	gsize left;
	uint8_t bytes[32];
};

static uint32_t roll(struct dice *dice, uint32_t sides)
{
	if (!dice->left) {
		g_autofree char *text = g_strdup_printf("%u %s", dice->block++, dice->seed);
		g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);

		dice->left = sizeof(dice->bytes);
		g_checksum_update(checksum, (const guchar *)text, -1);
		g_checksum_get_digest(checksum, dice->bytes, &dice->left);
	}
	return dice->bytes[--dice->left] % sides;
}

static enum role role_in(const struct exercise *exercise, char letter)
{
	return exercise->roles[letter - 'A'];
}

/* The first of the cast has the threads. A is plain, as in every sequence. */
static void cast_roles(struct exercise *exercise, bool with_modes, struct dice *dice)
{
	static const enum role casts[2][EXERCISE_PROCESSES - 1] = {
		{ ROLE_FLAGGED, ROLE_FLAGGED, ROLE_PLAIN },
		{ ROLE_SANDBOX, ROLE_PROTECT, ROLE_FLAGGED },
	};
	const uint32_t count = G_N_ELEMENTS(casts[0]);
	const uint32_t first = roll(dice, count);
	const uint32_t stride = 1 + roll(dice, count - 1);

	exercise->threaded = (char)('B' + first);
	for (uint32_t i = 0; i < count; i++)
		exercise->roles[1 + (first + i * stride) % count] = casts[with_modes][i];
}

struct drawing {
	struct task_name current; /* no letter while the CPU is idle */
	uint32_t idles;
	uint32_t thread_switches;
	uint32_t execs;
};

/* Any move. Returns false if it makes no sense, or is one too many of its kind. */
static bool draw_move(const struct exercise *exercise, struct drawing *drawing, struct dice *dice,
		      struct move *move)
{
	enum {
		SECOND_THREAD = EXERCISE_PROCESSES,
		IDLE,
		EXEC,
		CHOICES
	};
	const uint32_t choice = roll(dice, CHOICES);
	const struct task_name current = drawing->current;

	if (choice == IDLE) {
		*move = (struct move){ .kind = MOVE_IDLE };
		if (!current.letter || drawing->idles == IDLES)
			return false;
		drawing->idles++;
	} else if (choice == EXEC) {
		*move = (struct move){ MOVE_EXEC, .target = current };
		if (!current.letter || current.letter == exercise->threaded || drawing->execs ||
		    role_in(exercise, current.letter) == ROLE_PLAIN)
			return false;
		drawing->execs++;
	} else {
		*move = (struct move){ MOVE_SWITCH, .target = { (char)('A' + choice), 0 } };
		if (choice == SECOND_THREAD)
			move->target = (struct task_name){ exercise->threaded, 1 };
		if (move->target.letter == current.letter && move->target.number == current.number)
			return false;
		drawing->thread_switches += move->target.letter == current.letter;
	}
	drawing->current = move->target;
	return true;
}

static bool draw_moves(struct exercise *exercise, struct dice *dice)
{
	struct drawing drawing = { .current = { exercise->threaded, 0 } };

	for (uint32_t step = 0; step < EXERCISE_STEPS;)
		step += draw_move(exercise, &drawing, dice, &exercise->moves[step]);
	return drawing.idles == IDLES && drawing.thread_switches == THREAD_SWITCHES &&
	       drawing.execs && drawing.current.letter;
}

/* Whether the policy has a barrier from one role to another. */
struct role_table {
	bool barrier[ROLE_COUNT][ROLE_COUNT];
};

/* What a student answers who knows the role table, and believes this. MISCONCEPTIONS is none. */
static stepset answers_believing(const struct exercise *exercise, const struct role_table *table,
				 enum misconception belief)
{
	struct task_name last = { exercise->threaded, 0 };
	stepset barriers = 0;

	for (uint32_t step = 0; step < EXERCISE_STEPS; step++) {
		const struct move *move = &exercise->moves[step];
		const struct task_name next = move->target;
		bool barrier = move->kind == MOVE_EXEC && belief == EXEC_FLUSHES;

		if (move->kind == MOVE_SWITCH) {
			const bool is_other =
				next.letter != last.letter ||
				(belief == THREADS_ARE_PROCESSES && next.number != last.number);
			const enum role from = last.letter && belief != ONLY_INCOMING_COUNTS
						       ? role_in(exercise, last.letter)
						       : ROLE_PLAIN;

			barrier = is_other && table->barrier[from][role_in(exercise, next.letter)];
		}
		if (move->kind == MOVE_SWITCH ||
		    (move->kind == MOVE_IDLE && belief == IDLE_FORGETS))
			last = next;
		barriers |= (stepset)barrier << step;
	}
	return barriers;
}

stepset exercise_telling_steps(const struct exercise *exercise, enum misconception which)
{
	stepset steps = exercise->misled[which];

	for (uint32_t other = 0; other < MISCONCEPTIONS; other++)
		steps &= other == which ? steps : ~exercise->misled[other];
	return steps;
}

/* Each misconception must show at a step of its own, and in the total. */
static bool is_fair(struct exercise *exercise, const struct role_table *table)
{
	const stepset right = answers_believing(exercise, table, MISCONCEPTIONS);
	bool fair = __builtin_popcount(right) == BARRIERS;
	stepset traps = 0;

	for (uint32_t belief = 0; fair && belief < MISCONCEPTIONS; belief++) {
		const stepset answers = answers_believing(exercise, table, belief);

		traps |= exercise->misled[belief] = answers ^ right;
		fair = __builtin_popcount(answers) != BARRIERS;
	}
	for (uint32_t belief = 0; fair && belief < MISCONCEPTIONS; belief++)
		fair = exercise_telling_steps(exercise, belief) != 0;
	return fair && __builtin_popcount(traps) == TRAPS;
}

/* The policy's own accounts of a sequence's last steps. Fills `reasons` unless that is NULL. */
static stepset ask_policy(const struct kernel *kernel, const char *text, uint32_t steps,
			  char **reasons)
{
	const struct engine_setup setup = { .kernels = { kernel }, .rows = 1 };
	struct explanation explanation;
	struct sequence sequence;
	stepset barriers = 0;

	explanation_init(&explanation);
	explanation.rows = 1;

	const bool played = sequence_parse(text, &sequence, NULL) &&
			    explain_sequence(&explanation, &setup, &sequence, NULL);

	g_assert(played);
	for (uint32_t step = 0; step < steps; step++) {
		const struct account *account =
			g_array_index(explanation.steps, struct explained_step,
				      explanation.steps->len - steps + step)
				.accounts;

		barriers |= (stepset)account->barrier << step;
		if (reasons)
			reasons[step] = g_strdup(account->reason);
	}
	sequence_clear(&sequence);
	explanation_clear(&explanation);
	return barriers;
}

static struct role_table role_table_of(const struct kernel *kernel)
{
	struct role_table table;

	for (uint32_t from = 0; from < ROLE_COUNT; from++) {
		for (uint32_t to = 0; to < ROLE_COUNT; to++) {
			g_autofree char *text = g_strdup_printf("B=%s, C=%s, >B, >C",
								role_names[from], role_names[to]);

			table.barrier[from][to] = ask_policy(kernel, text, 1, NULL);
		}
	}
	return table;
}

static char *whole_sequence(const struct exercise *exercise)
{
	GString *text = g_string_new(NULL);

	for (uint32_t process = 1; process < EXERCISE_PROCESSES; process++)
		g_string_append_printf(text, "%c=%s, ", 'A' + (int)process,
				       role_names[exercise->roles[process]]);
	g_string_append_printf(text, ">%c0, thread", exercise->threaded);
	for (uint32_t step = 0; step < EXERCISE_STEPS; step++) {
		g_autofree char *move = move_text(&exercise->moves[step]);

		g_string_append_printf(text, ", %s", move);
	}
	return g_string_free(text, FALSE);
}

char *exercise_seed(const char *text)
{
	g_autofree char *composed = g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
	g_autofree char *folded = composed ? g_utf8_casefold(composed, -1) : NULL;
	g_autoptr(GString) seed = g_string_new(folded ? folded : text);

	while (g_string_replace(seed, "  ", " ", 0))
		;
	return g_strdup(g_strstrip(seed->str));
}

struct exercise *exercise_new(const char *seed, const struct kernel *kernel, bool with_modes,
			      GError **error)
{
	g_autofree char *plain = exercise_seed(seed);
	g_autofree char *printable = text_printable(plain);

	/* The sheet must be able to hold it. */
	if (!*plain || strpbrk(plain, "#;\"") || *plain == '\'' || !g_str_equal(plain, printable)) {
		fail(error, "a seed is a number or a name, without #, ; or quotes; not '%s'", seed);
		return NULL;
	}

	const struct role_table table = role_table_of(kernel);
	struct exercise *exercise = g_new0(struct exercise, 1);
	struct dice dice = { .seed = plain };

	exercise->kernel = kernel;
	cast_roles(exercise, with_modes, &dice);
	while (!draw_moves(exercise, &dice) || !is_fair(exercise, &table))
		;
	exercise->seed = g_steal_pointer(&plain);
	exercise->sequence = whole_sequence(exercise);
	exercise->barriers =
		ask_policy(kernel, exercise->sequence, EXERCISE_STEPS, exercise->reasons);
	g_assert(exercise->barriers == answers_believing(exercise, &table, MISCONCEPTIONS));
	return exercise;
}

void exercise_free(struct exercise *exercise)
{
	if (!exercise)
		return;
	for (uint32_t step = 0; step < EXERCISE_STEPS; step++)
		g_free(exercise->reasons[step]);
	g_free(exercise->sequence);
	g_free(exercise->seed);
	g_free(exercise);
}
