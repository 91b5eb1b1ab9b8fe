#include "kernel-ref/review/recount.h"

#include "kernel-ref/review/real_machine.h"

static void note_step(void *data, const struct engine *engine, const struct step *step,
		      const struct outcome *outcome)
{
	(void)engine;
	(void)outcome;
	((bool *)data)[step->kind] = true;
}

/* A count is no better than an estimate where it does not come from the tree's code alone. */
static void note_stand_ins(struct replay *replay, const bool taken[STEP_KINDS])
{
	const rowset all = (1U << replay->request->row_count) - 1;

	for (enum step_kind kind = 0; kind < STEP_KINDS; kind++) {
		const char *text = real_machine_stand_in(&replay->request->rows[0].kernel, kind);

		if (!taken[kind] || !text)
			continue;
		g_array_append_vals(replay->notes,
				    &(struct note){ .text = g_strdup(text), .barriers = all }, 1);
		for_each_row(row, all)
			replay->verdicts[row].barriers =
				MAX(replay->verdicts[row].barriers, ACCURACY_ESTIMATED);
	}
}

bool recount(struct review *review, GError **error)
{
	static const char *const names[SIDES] = { "before", "after" };
	const char *mode = mode_names[review->brief->mode];
	struct request plain = *review->brief->asked;
	bool taken[STEP_KINDS] = { false };

	plain.policies = WORDS(mode, mode);
	plain.boots = NULL; /* the families add them */

	struct traced *traced = review->traced =
		traced_open(&plain, plain.trace, WORDS(NULL), error);

	if (!traced)
		return false;
	for (enum side side = 0; side < SIDES; side++) {
		const struct booter *booter = &review->families[side].booter;
		struct row *row = &g_array_index(traced->rows, struct row, side);

		g_free(row->name);
		row->name = g_strdup(names[side]);
		row->kernel = booter->boot(booter, &traced->platform.hardware, row->cmdline);
	}
	remark(plain.on_remark, "replaying the trace");
	traced->request.observer = note_step;
	traced->request.observer_data = taken;
	traced->replay = replay_run(&traced->request, error);
	traced->request.observer_data = NULL;
	if (traced->replay)
		note_stand_ins(traced->replay, taken);
	return traced->replay != NULL;
}
