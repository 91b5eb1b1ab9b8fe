/* Explains a sequence of moves: a line for each, and one for each thread that TSYNC reaches. */
#include "sim/explain/explain.h"
#include "sim/verify/world.h"

struct narrator {
	struct explanation *explanation;
	struct world *world;
	const char *text;	  /* of the move in hand, until its line is written */
	enum step_kind main_step; /* a move is several steps; this one gets the line */
};

static enum step_kind main_step_of(enum move_kind kind)
{
	switch (kind) {
	case MOVE_SWITCH:
	case MOVE_KERNEL_THREAD:
	case MOVE_IDLE:
		return STEP_SWITCH;
	case MOVE_DROP:
		return STEP_MM_DROP;
	case MOVE_EXEC:
	case MOVE_EXEC_REUSE:
		return STEP_EXEC;
	case MOVE_EXIT:
		return STEP_EXIT;
	case MOVE_SECCOMP:
	case MOVE_TSYNC:
	case MOVE_SPEC_ALLOW:
		return STEP_SECCOMP;
	case MOVE_DECLARE:
		return STEP_TICK;
	default:
		return move_spawns(kind) ? STEP_FORK : STEP_PRCTL_SET;
	}
}

static void observe(void *data, const struct engine *engine, const struct step *step,
		    const struct outcome *outcome)
{
	struct narrator *narrator = data;
	const struct world *world = narrator->world;
	const struct task_name name = outcome->task->process
					      ? world->names[outcome->task - world->tasks]
					      : (struct task_name){ 0 };
	const char owner[] = { name.letter, '\0' };
	g_autofree char *task = name.letter ? g_strdup_printf("%c%u", name.letter, name.number)
					    : g_strdup("kernel");
	const char *text = NULL;

	trainers_observe(narrator->explanation->trainers, engine, step, outcome, owner);
	if (step->kind == narrator->main_step)
		text = g_steal_pointer(&narrator->text);
	if (!text && (step->kind == STEP_SECCOMP_SYNC || outcome->barriers))
		text = step->kind == STEP_SECCOMP_SYNC ? "  reaches" : "  and then";
	if (text)
		explanation_add(narrator->explanation, engine, step, outcome, text, task);
}

/* Writes a line about a task without changing anything. */
static void show(struct narrator *narrator, struct task_name name)
{
	engine_step(narrator->world->engine,
		    &(struct step){ .kind = STEP_TICK, .task = world_find(narrator->world, name) });
}

bool explain_sequence(struct explanation *explanation, const struct engine_setup *setup,
		      const struct sequence *sequence, GError **error)
{
	struct narrator narrator = { .explanation = explanation,
				     .text = "start",
				     .main_step = STEP_TICK };
	struct engine_setup observed = *setup;
	bool ok = true;

	observed.observer = observe;
	observed.observer_data = &narrator;
	narrator.world = world_new(&observed, sequence->board);
	show(&narrator, (struct task_name){ 'A', 0 });
	for (guint i = 0; ok && i < sequence->moves->len; i++) {
		const struct move *move = &g_array_index(sequence->moves, struct move, i);
		g_autofree char *text = move_text(move);

		narrator.text = text;
		narrator.main_step = main_step_of(move->kind);
		ok = world_play(narrator.world, move, error);
		if (!ok)
			g_prefix_error(error, "step %u, ", i + 1);
		else if (move->kind == MOVE_DECLARE)
			show(&narrator, move->target);
	}
	world_free(narrator.world);
	return ok;
}
