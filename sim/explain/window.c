/* Explains a window of a trace, by watching a replay and writing a line for each step inside it. */
#include <inttypes.h>

#include "sim/explain/explain.h"

static const char past_unknown[] = "past unknown";

struct watcher {
	struct explanation *explanation;
	const struct window *window;
};

static char *prctl_text(const struct step *step)
{
	static const char *const controls[] = {
		[IBPB_PR_ENABLE] = "ENABLE",
		[IBPB_PR_DISABLE] = "DISABLE",
		[IBPB_PR_FORCE_DISABLE] = "FORCE_DISABLE",
	};
	static const char *const modes[] = { "mode=default", "mode=sandbox", "mode=protect" };

	if (step->which == IBPB_PR_INDIRECT_BRANCH && step->value < G_N_ELEMENTS(controls) &&
	    controls[step->value])
		return g_strdup(controls[step->value]);
	if (step->which == IBPB_PR_IBPB_MODE && step->value < G_N_ELEMENTS(modes))
		return g_strdup(modes[step->value]);
	return g_strdup_printf("prctl(%" PRIu64 ", %" PRIu64 ")", step->which, step->value);
}

/* NULL for a step that is only book-keeping. */
static char *step_text(const struct step *step, const struct outcome *outcome)
{
	if (step->kind == STEP_PRCTL_SET)
		return prctl_text(step);
	if (step->kind == STEP_PRESET && (!step->time_ns || !outcome->task->intent.disabled))
		return NULL;
	if (step->kind == STEP_RESUME && !outcome->task->process)
		return g_strdup(past_unknown);
	return g_strdup(step_kinds[step->kind].in_trace);
}

static void observe(void *data, const struct engine *engine, const struct step *step,
		    const struct outcome *outcome)
{
	const struct watcher *watcher = data;
	const struct window *window = watcher->window;
	const struct task *task = outcome->task;

	if (step->time_ns > window->to_ns)
		return;

	g_autofree char *owner = task->process ? g_strdup_printf("%s[%d]", task->process->name.text,
								 task->process->pid)
					       : NULL;

	trainers_observe(watcher->explanation->trainers, engine, step, outcome, owner);
	if (step->time_ns < window->from_ns ||
	    (window->cpu != NO_CPU && step->cpu != (uint32_t)window->cpu))
		return;

	g_autofree char *text = step_text(step, outcome);
	g_autofree char *name = g_strdup_printf("%s[%d]", task->name.text, task->tid);

	/* No barrier goes unshown, even at a step that is only book-keeping. */
	if (text || outcome->barriers)
		explanation_add(watcher->explanation, engine, step, outcome,
				text ? text : "runs on", name);
}

/* The end of a trace forgets every CPU, and that explains nothing. */
static void drop_closing_steps(GArray *steps, uint64_t last_ns)
{
	while (steps->len) {
		const struct explained_step *last =
			&g_array_index(steps, struct explained_step, steps->len - 1);

		if (last->time_ns < last_ns || !g_str_equal(last->text, past_unknown))
			return;
		g_array_set_size(steps, steps->len - 1);
	}
}

struct replay *explain_trace(struct explanation *explanation, struct replay_request *request,
			     struct window *window, GError **error)
{
	struct watcher watcher = { explanation, window };

	explanation->timed = true;
	explanation->domains = request->domains;
	request->window = window;
	request->observer = observe;
	request->observer_data = &watcher;

	struct replay *replay = replay_run(request, error);

	explanation->domains = NULL;
	request->window = NULL;
	request->observer = NULL;
	request->observer_data = NULL;
	if (replay)
		drop_closing_steps(explanation->steps, replay->evidence.last_ns);
	if (!replay || explanation->steps->len)
		return replay;
	fail_empty_window(replay, error);
	replay_free(replay);
	return NULL;
}
