/* The exercise `exposed`. Its barriers fall at random, so it asks only about the threat model. */
#include "sim/explain/lab/kinds.h"

enum {
	STEPS = MOST_QUESTIONS,
	BARRIERS = 4,
};

struct turn {
	uint32_t process;
	uint32_t thread;
	bool after_idle;
	bool has_barrier;
};

/* For each turn, a bit for each process that has trained the running one and must not have. */
static void find_culprits(const struct exercise *exercise, const struct turn *turns,
			  enum misconception belief, uint32_t *culprits)
{
	uint32_t trainers = 1; /* A runs at the start */

	for (uint32_t step = 0; step < STEPS; step++) {
		const struct turn *turn = &turns[step];
		const enum role victim = exercise->roles[turn->process];

		if (turn->has_barrier || (turn->after_idle && belief == IDLE_CLEARS))
			trainers = 0;
		culprits[step] = 0;
		for (uint32_t other = 0; other < EXERCISE_PROCESSES; other++)
			if (trainers >> other & 1 && other != turn->process &&
			    training_is_forbidden(THREAT_PROMISED, exercise->roles[other],
						  victim) &&
			    (belief != ONLY_PROTECTED_ARE_EXPOSED || victim & ROLE_PROTECT))
				culprits[step] |= 1U << other;
		trainers = (belief == ONLY_THE_LAST_TRAINS ? 0 : trainers) | 1U << turn->process;
	}
}

/* MISCONCEPTIONS is no belief. */
static stepset answers_believing(const struct exercise *exercise, const struct turn *turns,
				 enum misconception belief)
{
	uint32_t culprits[STEPS];
	stepset exposed = 0;

	find_culprits(exercise, turns, belief, culprits);
	for (uint32_t step = 0; step < STEPS; step++)
		exposed |= (stepset)(culprits[step] != 0) << step;
	return exposed;
}

/*
 * Only the protected process follows itself, by its other thread. No other step tells who thinks
 * that only the last process counts from who thinks that only a protected one can be exposed.
 */
static struct turn draw_turn(const struct exercise *exercise, const struct turn *last,
			     struct dice *dice)
{
	struct turn turn = { 0 };

	do
		turn.process = roll(dice, EXERCISE_PROCESSES);
	while (turn.process == last->process && exercise->roles[turn.process] != ROLE_PROTECT);
	if (turn.process == last->process) {
		turn.thread = !last->thread;
	} else {
		turn.after_idle = roll(dice, 5) == 0;
		turn.has_barrier = roll(dice, 4) == 0;
	}
	return turn;
}

/* Half of the answers must be yes, and each misconception must show at a step of its own. */
static bool draw_fair_turns(struct exercise *exercise, struct turn *turns, struct dice *dice)
{
	const struct turn start = { 0 };
	uint32_t barriers = 0;

	for (uint32_t step = 0; step < STEPS; step++) {
		turns[step] = draw_turn(exercise, step ? &turns[step - 1] : &start, dice);
		barriers += turns[step].has_barrier;
	}
	exercise->yes = answers_believing(exercise, turns, MISCONCEPTIONS);

	bool fair = __builtin_popcount(exercise->yes) == STEPS / 2 && barriers == BARRIERS;

	for (uint32_t belief = ONLY_THE_LAST_TRAINS; belief < MISCONCEPTIONS; belief++)
		exercise->misled[belief] =
			answers_believing(exercise, turns, belief) ^ exercise->yes;
	for (uint32_t belief = ONLY_THE_LAST_TRAINS; belief < MISCONCEPTIONS; belief++)
		fair &= exercise_telling_steps(exercise, belief) != 0;
	return fair;
}

static char *reason_for(const struct exercise *exercise, const struct turn *turn, uint32_t culprits)
{
	const uint32_t culprit = (uint32_t)g_bit_nth_lsf(culprits, -1);

	if (turn->has_barrier)
		return g_strdup("the barrier has cleared all training");
	if (!culprits && exercise->roles[turn->process] == ROLE_PROTECT)
		return g_strdup("no other process has run since the last barrier");
	if (!culprits)
		return g_strdup("it is not protected, and no sandbox but itself has run since the "
				"last barrier");
	return g_strdup_printf(exercise->roles[culprit] & ROLE_SANDBOX
				       ? "the sandbox %c has run since the last barrier"
				       : "it is protected, and %c has run since the last barrier",
			       'A' + (int)culprit);
}

void set_exposed(struct exercise *exercise, struct dice *dice)
{
	const uint32_t sandbox = roll(dice, EXERCISE_PROCESSES - 1);
	const uint32_t protected = (sandbox + 1 + roll(dice, 2)) % (EXERCISE_PROCESSES - 1);
	struct turn turns[STEPS];
	uint32_t culprits[STEPS];

	exercise->roles[1 + sandbox] = ROLE_SANDBOX;
	exercise->roles[1 + protected] = ROLE_PROTECT;
	exercise->threaded = (char)('B' + protected);
	while (!draw_fair_turns(exercise, turns, dice))
		;
	find_culprits(exercise, turns, MISCONCEPTIONS, culprits);
	exercise->count = STEPS;
	for (uint32_t step = 0; step < STEPS; step++)
		exercise->questions[step] = (struct question){
			g_strdup_printf("%s%sswitch to %c%u",
					turns[step].after_idle ? "idle, then " : "",
					turns[step].has_barrier ? "a barrier and a " : "",
					'A' + (int)turns[step].process, turns[step].thread),
			reason_for(exercise, &turns[step], culprits[step]), .marks = 1
		};
}
