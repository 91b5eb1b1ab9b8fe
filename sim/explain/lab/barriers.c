/* The exercise `barriers`, and `plugin`, which takes its schedule from that. */
#include "sim/explain/lab/kinds.h"

/* What makes all exercises equally hard. */
enum {
	STEPS = MOST_QUESTIONS,
	IDLES = 2,
	THREAD_SWITCHES = 2,
	BARRIERS = 6, /* unless it is balanced */
	TRAPS = 7,    /* steps that some misconception gets wrong */
};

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

static bool draw_moves(const struct exercise *exercise, struct move *moves, struct dice *dice)
{
	struct drawing drawing = { .current = { exercise->threaded, 0 } };

	for (uint32_t step = 0; step < STEPS;)
		step += draw_move(exercise, &drawing, dice, &moves[step]);
	return drawing.idles == IDLES && drawing.thread_switches == THREAD_SWITCHES &&
	       drawing.execs && drawing.current.letter;
}

/* Whether the policy has a barrier from one role to another. */
struct role_table {
	bool barrier[ROLE_COUNT][ROLE_COUNT];
};

/* What a student answers who knows the role table, and believes this. MISCONCEPTIONS is none. */
static stepset answers_believing(const struct exercise *exercise, const struct move *moves,
				 const struct role_table *table, enum misconception belief)
{
	struct task_name last = { exercise->threaded, 0 };
	stepset barriers = 0;

	for (uint32_t step = 0; step < STEPS; step++) {
		const struct move *move = &moves[step];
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

/* Each misconception must show at a step of its own, and in the total. */
static bool is_fair(struct exercise *exercise, const struct move *moves,
		    const struct role_table *table)
{
	const stepset right = answers_believing(exercise, moves, table, MISCONCEPTIONS);
	const int barriers = exercise->request.is_balanced ? STEPS / 2 : BARRIERS;
	bool fair = __builtin_popcount(right) == barriers;
	stepset traps = 0;

	for (uint32_t belief = 0; fair && belief <= EXEC_FLUSHES; belief++) {
		const stepset answers = answers_believing(exercise, moves, table, belief);

		traps |= exercise->misled[belief] = answers ^ right;
		fair = __builtin_popcount(answers) != barriers;
	}
	for (uint32_t belief = 0; fair && belief <= EXEC_FLUSHES; belief++)
		fair = exercise_telling_steps(exercise, belief) != 0;
	return fair && __builtin_popcount(traps) == TRAPS;
}

/*
 * The policy's own accounts of a sequence's last steps. Gives `questions` their reasons unless that
 * is NULL.
 */
static stepset ask_policy(const struct kernel *kernel, const char *text, uint32_t steps,
			  struct question *questions)
{
	struct explanation explanation;
	struct sequence sequence;
	stepset barriers = 0;

	explanation_init(&explanation);

	const bool played = sequence_parse(text, &sequence, NULL) &&
			    play_under(kernel, &sequence, &explanation, NULL);

	g_assert(played);
	for (uint32_t step = 0; step < steps; step++) {
		const struct account *account =
			g_array_index(explanation.steps, struct explained_step,
				      explanation.steps->len - steps + step)
				.accounts;

		barriers |= (stepset)account->barrier << step;
		if (questions)
			questions[step].reason = g_strdup(account->reason);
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

static char *whole_sequence(const struct exercise *exercise, const struct move *moves)
{
	GString *text = g_string_new(NULL);

	for (uint32_t process = 1; process < EXERCISE_PROCESSES; process++)
		g_string_append_printf(text, "%c=%s, ", 'A' + (int)process,
				       role_names[exercise->roles[process]]);
	g_string_append_printf(text, ">%c0, thread", exercise->threaded);
	for (uint32_t step = 0; step < STEPS; step++) {
		g_autofree char *move = move_text(&moves[step]);

		g_string_append_printf(text, ", %s", move);
	}
	return g_string_free(text, FALSE);
}

static char *step_text(const struct move *move)
{
	if (move->kind == MOVE_IDLE)
		return g_strdup("the CPU goes idle");
	return g_strdup_printf(move->kind == MOVE_EXEC ? "%c%u calls exec" : "switch to %c%u",
			       move->target.letter, move->target.number);
}

void set_barriers(struct exercise *exercise, struct dice *dice)
{
	const struct kernel kernel = exercise->request.boot(exercise->request.policy);
	const struct role_table table = role_table_of(&kernel);
	const bool has_modes =
		table.barrier[ROLE_SANDBOX][ROLE_PLAIN] != table.barrier[ROLE_PLAIN][ROLE_SANDBOX];
	struct move moves[STEPS];

	cast_roles(exercise, has_modes, dice);
	while (!draw_moves(exercise, moves, dice) || !is_fair(exercise, moves, &table))
		;
	exercise->count = STEPS;
	for (uint32_t step = 0; step < STEPS; step++)
		exercise->questions[step] =
			(struct question){ step_text(&moves[step]), .marks = 1 };
	exercise->sequence = whole_sequence(exercise, moves);
	exercise->yes = ask_policy(&kernel, exercise->sequence, STEPS, exercise->questions);
	g_assert(exercise->yes == answers_believing(exercise, moves, &table, MISCONCEPTIONS));
}

/*
 * With the switch to the first thread, and the making of the second, which come before the steps.
 */
static uint32_t barriers_under(const struct exercise *exercise, const char *policy)
{
	const struct kernel kernel = exercise->request.boot(policy);

	return (uint32_t)__builtin_popcount(
		ask_policy(&kernel, exercise->sequence, STEPS + 2, NULL));
}

/* The budget is what `tight` needs. It must be too little for a barrier between all processes. */
void set_plugin(struct exercise *exercise, struct dice *dice)
{
	struct move moves[STEPS];

	cast_roles(exercise, false, dice);
	do {
		while (!draw_moves(exercise, moves, dice))
			;
		g_free(exercise->sequence);
		exercise->sequence = whole_sequence(exercise, moves);
		exercise->budget = barriers_under(exercise, "tight");
	} while (barriers_under(exercise, "on") <= exercise->budget);
	exercise->count = 2;
	exercise->questions[0] =
		(struct question){ g_strdup("verify finds no violation"),
				   g_strdup("flush when a flagged process is left, and before a "
					    "flagged thread runs on another's training"),
				   .marks = 1 };
	exercise->questions[1] = (struct question){
		g_strdup_printf("and it has at most %u barriers", exercise->budget),
		g_strdup("flush at no other time: the policy tight has just that many"), .marks = 2
	};
}
