/*
 * Explains a sequence of moves. Each move gets a line, and the further steps that it brings about
 * get indented lines below it.
 */
#include "sim/explain/explain.h"
#include "sim/explain/host_notes.h"

struct narrator {
	struct explanation *explanation;
	struct host *host;
	enum move_kind move;
	const char *text; /* of the move in hand, until its line is written */
};

/* NULL for a step that needs no line. */
static const char *text_of(struct narrator *narrator, const struct step *step,
			   const struct outcome *outcome)
{
	/* A thread that is inside KVM_RUN already goes straight to its guest. */
	if (narrator->text &&
	    (step->kind == move_kinds[narrator->move].step || step->kind == STEP_VM_ENTRY))
		return g_steal_pointer(&narrator->text);

	const char *text = step_kinds[step->kind].in_sequence;

	if (outcome->barriers)
		return text ? text : "  and then";
	/*
	 * Nearly every move on a host enters and leaves the kernel, so most of those are left out.
	 */
	if (step->kind == STEP_USER_RETURN)
		return narrator->move == MOVE_SWITCH || narrator->host->step_exposure ? text : NULL;
	return step->kind == STEP_KERNEL_ENTRY ? NULL : text;
}

static void observe(void *data, const struct engine *engine, const struct step *step,
		    const struct outcome *outcome)
{
	struct narrator *narrator = data;
	const struct world *world = narrator->host->world;
	const struct task_name name = outcome->task->process
					      ? world->names[outcome->task - world->tasks]
					      : (struct task_name){ 0 };
	const char owner[] = { name.letter, '\0' };
	g_autofree char *task = name.letter ? g_strdup_printf("%c%u", name.letter, name.number)
					    : g_strdup("kernel");
	const char *text = text_of(narrator, step, outcome);

	trainers_observe(narrator->explanation->trainers, engine, step, outcome, owner);
	if (!text)
		return;

	struct explained_step *line =
		explanation_add(narrator->explanation, engine, step, outcome, text, task);

	if (line && narrator->explanation->on_host)
		host_annotate(narrator->explanation, line, narrator->host, step);
}

/* Writes a line about a task without changing anything. */
static void show(struct narrator *narrator, struct task_name name)
{
	struct world *world = narrator->host->world;

	engine_step(world->engine,
		    &(struct step){ .kind = STEP_TICK, .task = world_find(world, name) });
}

bool explain_sequence(struct explanation *explanation, const struct engine_setup *setup,
		      const struct sequence *sequence, GError **error)
{
	struct narrator narrator = { .explanation = explanation,
				     .text = "start",
				     .move = MOVE_DECLARE };
	struct engine_setup observed = *setup;
	bool ok = true;

	explanation->on_host = board_is_host(sequence->board);
	for (uint32_t row = 0; explanation->on_host && row < setup->rows; row++)
		if (!setup->kernels[row])
			return fail(error, "the floor knows tasks only, so it cannot run on '%s'",
				    boards[sequence->board].word);
	observed.observer = observe;
	observed.observer_data = &narrator;
	narrator.host = host_new(&observed, sequence->board);
	show(&narrator, (struct task_name){ 'A', 0 });
	for (guint i = 0; ok && i < sequence->moves->len; i++) {
		const struct move *move = &g_array_index(sequence->moves, struct move, i);
		g_autofree char *text = move_text(move);

		narrator.text = text;
		narrator.move = move->kind;
		ok = host_play(narrator.host, move, error);
		if (!ok)
			g_prefix_error(error, "step %u, ", i + 1);
		else if (move->kind == MOVE_DECLARE)
			show(&narrator, move->target);
	}
	host_free(narrator.host);
	return ok;
}
