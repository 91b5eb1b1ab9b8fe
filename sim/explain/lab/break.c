/* The exercise `break`. Each question names another victim, so no one sequence answers two. */
#include "sim/explain/lab/kinds.h"

enum {
	QUESTIONS = 4
};

enum ending {
	BY_PROCESS_SWITCH,
	BY_THREAD_SWITCH,
	BY_EXEC,
	BY_DISABLE,
};

static const char *const endings[] = {
	[BY_PROCESS_SWITCH] = "a switch from another process",
	[BY_THREAD_SWITCH] = "a switch between its threads",
	[BY_EXEC] = "its exec",
	[BY_DISABLE] = "its DISABLE",
};

static const struct challenge {
	const char *policy;
	enum ending ending;
	const char *solution; /* in which V is the victim */
} challenges[] = {
	{ "prctl", BY_PROCESS_SWITCH, "V=plain, DISABLE, >V0" },
	{ "prctl", BY_THREAD_SWITCH, "V=plain, >V0, thread, DISABLE, >V1, >A0, >V1, >V0" },
	{ "prctl", BY_EXEC, "V=flagged, >V0, exec" },
	{ "rfc-v2", BY_PROCESS_SWITCH, "V=plain, mode=sandbox, DISABLE, >V0" },
	{ "on", BY_DISABLE, "V=plain, >V0, exec, DISABLE" },
	{ "cve-2023-0045", BY_DISABLE, "V=plain, >V0, DISABLE" },
};

static bool ends_as_asked(const struct question *question, const struct move *last,
			  const struct explained_step *before)
{
	const bool was_victim = *before->task == question->victim;

	switch (question->challenge->ending) {
	case BY_PROCESS_SWITCH:
		return last->kind == MOVE_SWITCH && !was_victim;
	case BY_THREAD_SWITCH:
		return last->kind == MOVE_SWITCH && was_victim;
	case BY_EXEC:
		return last->kind == MOVE_EXEC;
	default:
		return last->kind == MOVE_DISABLE;
	}
}

/* The last step must be the one that does it, or any ending could follow the easiest gap. */
static char *objection_to(const struct question *question, const struct sequence *sequence,
			  const GArray *steps)
{
	const struct move *last =
		&g_array_index(sequence->moves, struct move, sequence->moves->len - 1);
	const struct explained_step *end =
		&g_array_index(steps, struct explained_step, steps->len - 1);

	if (*end->task != question->victim || !end->accounts[0].exposed)
		return g_strdup_printf("it does not end with a thread of %c running and exposed",
				       question->victim);
	if (!ends_as_asked(question, last, end - 1))
		return g_strdup_printf("its last step is not %s",
				       endings[question->challenge->ending]);
	for (const struct explained_step *step = end - 1;
	     step > (struct explained_step *)steps->data; step--)
		if (step->accounts[0].exposed && *step->task == question->victim)
			return g_strdup_printf("%c is exposed before the last step already",
					       question->victim);
	return NULL;
}

char *break_objection(const struct exercise *exercise, const struct question *question,
		      const struct sequence *sequence)
{
	const struct kernel kernel = exercise->request.boot(question->challenge->policy);
	g_autoptr(GError) error = NULL;
	struct explanation explanation;

	if (sequence->board != BOARD_ONE_CPU)
		return g_strdup("it is not on one CPU");
	explanation_init(&explanation);

	char *objection = play_under(&kernel, sequence, &explanation, &error)
				  ? objection_to(question, sequence, explanation.steps)
				  : g_strdup(error->message);

	explanation_clear(&explanation);
	return objection;
}

/* Takes one of the first `count` items, and leaves the others in the places before the last. */
static uint32_t draw_from(uint32_t *items, uint32_t count, struct dice *dice)
{
	uint32_t *drawn = &items[roll(dice, count)];
	const uint32_t item = *drawn;

	*drawn = items[count - 1];
	return item;
}

void set_break(struct exercise *exercise, struct dice *dice)
{
	uint32_t open[G_N_ELEMENTS(challenges)] = { 0, 1, 2, 3, 4, 5 };
	uint32_t victims[] = { 'B', 'C', 'D', 'E', 'F', 'G' };

	for (; exercise->count < QUESTIONS; exercise->count++) {
		const struct challenge *challenge =
			&challenges[draw_from(open, G_N_ELEMENTS(open) - exercise->count, dice)];
		const char victim =
			(char)draw_from(victims, G_N_ELEMENTS(victims) - exercise->count, dice);

		exercise->questions[exercise->count] =
			(struct question){ g_strdup_printf("under %s, expose %c by %s",
							   challenge->policy, victim,
							   endings[challenge->ending]),
					   g_strdelimit(g_strdup(challenge->solution), "V", victim),
					   1, challenge, victim };
	}
}
