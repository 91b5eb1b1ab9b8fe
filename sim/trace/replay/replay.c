#include "sim/trace/replay/replay.h"

#include "sim/trace/infer/labels.h"
#include "sim/trace/infer/roster.h"
#include "sim/trace/replay/accuracy.h"
#include "sim/trace/replay/notes.h"

const char *const accuracy_names[] = {
	[ACCURACY_EXACT] = "exact",
	[ACCURACY_ESTIMATED] = "estimated",
	[ACCURACY_UNKNOWN] = "unknown",
	[ACCURACY_UNDEFINED] = "undefined",
};

static void only_tally(void *data, const struct engine *engine, const struct step *step,
		       const struct outcome *outcome)
{
	tally_observe(&((struct replay *)data)->tally, engine, step, outcome);
}

static void observe(void *data, const struct engine *engine, const struct step *step,
		    const struct outcome *outcome)
{
	struct replay *replay = data;
	const struct replay_request *request = replay->request;
	struct window *window = request->window;
	uint64_t now_ns = step->time_ns;
	bool counted = true;

	/* Steps that restore what tasks had asked for earlier come before the trace has a start. */
	if (window && replay->evidence.first_ns != UINT64_MAX)
		window_anchor(window, replay->evidence.first_ns);
	if (window && request->counts_window) {
		counted = window_counts(window, now_ns);
		now_ns = MIN(MAX(now_ns, window->from_ns), window->to_ns);
	}
	if (request->with_series && !replay->series && step->time_ns)
		replay->series = series_new(request->row_count, MAX(replay->evidence.first_ns,
								    window ? window->from_ns : 0));
	if (replay->series)
		series_observe(replay->series, &replay->tally, now_ns);
	if (counted)
		tally_observe(&replay->tally, engine, step, outcome);
	else
		tally_pass_over(&replay->tally, engine, step, now_ns);
	replay->switches += counted && step->kind == STEP_SWITCH;
	if (replay->probes)
		probes_observe(replay->probes, engine, step, outcome);
	for (uint32_t split = 0; split < SPLIT_COUNT; split++)
		if (replay->breakdowns[split])
			breakdown_observe(replay->breakdowns[split], engine, step, outcome,
					  counted);
	if (request->observer)
		request->observer(request->observer_data, engine, step, outcome);
}

static void on_aside(void *data, const struct event *event)
{
	struct replay *replay = data;

	if (is_wakeup(event->kind))
		replay->request->on_wakeup(replay->request->observer_data, event);
	else if (replay->probes)
		probes_saw(replay->probes, event);
}

static void clear_note(gpointer note)
{
	g_free(((struct note *)note)->text);
}

static void clear_caveat(gpointer caveat)
{
	g_free(((struct caveat *)caveat)->text);
}

GArray *caveats_new(void)
{
	GArray *caveats = g_array_new(FALSE, FALSE, sizeof(struct caveat));

	g_array_set_clear_func(caveats, clear_caveat);
	return caveats;
}

static struct replay *replay_new(const struct replay_request *request)
{
	struct replay *replay = g_new0(struct replay, 1);

	replay->request = request;
	replay->reaches = reaches_of(request);
	tally_init(&replay->tally);
	replay->tally.times_restrictions = request->profiles && request->profiles->len;
	if (request->with_roster)
		replay->roster = g_array_new(FALSE, FALSE, sizeof(struct roster_entry));
	replay->notes = g_array_new(FALSE, FALSE, sizeof(struct note));
	g_array_set_clear_func(replay->notes, clear_note);
	for (uint32_t split = 0; split < SPLIT_COUNT; split++)
		if (request->splits[split])
			replay->breakdowns[split] = breakdown_new(split, request->row_count);
	for (uint32_t row = 0; row < request->row_count; row++) {
		if (request->rows[row].is_recorded && !labels_give_roles(request->labels) &&
		    !replay->probes)
			replay->probes = probes_new(row);
	}
	return replay;
}

static struct engine *engine_for(struct replay *replay)
{
	const struct replay_request *request = replay->request;
	struct engine_setup setup = {
		.rows = request->row_count,
		.threat = request->threat,
		.seccomp_opts_in = request->seccomp_opts_in,
		.observer = replay->probes || request->observer || request->with_series ||
					    request->window
				    ? observe
				    : only_tally,
		.observer_data = replay,
	};

	for (uint32_t split = 0; split < SPLIT_COUNT; split++)
		if (replay->breakdowns[split])
			setup.observer = observe;
	for (uint32_t row = 0; row < request->row_count; row++)
		setup.kernels[row] = row_kernel(&request->rows[row]);
	return engine_new(&setup);
}

bool fail_empty_window(const struct replay *replay, GError **error)
{
	return fail(error,
		    "no step lies in that window; the trace runs from %.6f to %.6f s, on %u CPUs",
		    (double)replay->evidence.first_ns / 1e9, (double)replay->evidence.last_ns / 1e9,
		    replay->evidence.cpus);
}

static bool measure_span(struct replay *replay, GError **error)
{
	const struct window *window = replay->request->window;

	replay->from_ns = replay->evidence.first_ns;
	replay->to_ns = replay->evidence.last_ns;
	if (!replay->request->counts_window) {
		replay->switches = replay->evidence.events[EVENT_SWITCH];
		return true;
	}
	replay->from_ns = MAX(replay->from_ns, window->from_ns);
	replay->to_ns = MIN(replay->to_ns, window->to_ns);
	if (window->from_ns >= window->to_ns)
		return fail(error, "the window is empty, since --to does not come after --from");
	return (replay->from_ns <= replay->to_ns && replay->from_ns < window->to_ns) ||
	       fail_empty_window(replay, error);
}

struct replay *replay_run(const struct replay_request *request, GError **error)
{
	struct replay *replay = replay_new(request);
	const struct infer_setup setup = {
		.engine = engine_for(replay),
		.machine = request->machine,
		.labels = request->labels,
		.roster = replay->roster,
		.recorded_row = replay->probes ? (int32_t)replay->probes->row : -1,
		.recorded_seccomp = request->traced_seccomp_mode,
		.early_exit_event = request->early_exit_event,
		.reaches = &replay->reaches,
		.on_aside = on_aside,
		.aside_data = replay,
		.on_progress = request->on_progress,
	};

	if (request->on_wakeup)
		reader_want_wakeups(request->reader);
	const bool ok = infer_trace(&setup, request->reader, &replay->evidence, error) &&
			measure_span(replay, error);

	replay->facts = *reader_facts(request->reader);
	engine_free(setup.engine);
	if (!ok) {
		replay_free(replay);
		return NULL;
	}
	tally_settle(&replay->tally);
	if (replay->series)
		series_finish(replay->series, &replay->tally, replay->to_ns);
	if (replay->roster)
		roster_settle(replay->roster);
	assess_accuracy(replay);
	return replay;
}

void replay_free(struct replay *replay)
{
	if (!replay)
		return;
	tally_clear(&replay->tally);
	g_array_unref(replay->notes);
	g_clear_pointer(&replay->roster, g_array_unref);
	probes_free(replay->probes);
	g_free(replay->series);
	for (uint32_t split = 0; split < SPLIT_COUNT; split++)
		breakdown_free(replay->breakdowns[split]);
	g_free(replay);
}

bool replay_has_probes(const struct replay *replay)
{
	return replay->probes && replay->evidence.events[EVENT_PROBE] > 0;
}

bool replay_has_real_time(const struct replay *replay)
{
	return !replay->request->machine->emulated && trace_has_times(&replay->facts) &&
	       replay->tally.busy_ns > 0;
}

/* Such a trace shows its tasks leave, and never the switches that bring them back. */
bool replay_is_of_one_process(const struct replay *replay)
{
	const struct evidence *evidence = &replay->evidence;
	const uint64_t breaks = evidence->doubts[DOUBT_BROKEN_CHAIN];

	return !evidence->idle_has_left && breaks > 0 &&
	       (!evidence->several_have_left ||
		2 * breaks + evidence->cpus >= evidence->events[EVENT_SWITCH]);
}

bool replay_knows_topology(const struct replay *replay)
{
	const struct machine *machine = replay->request->machine;

	return machine->first_sibling->len > 0 || machine->threads_per_core == 1;
}

struct row_cost replay_row_cost(const struct replay *replay, uint32_t row,
				const struct profile *profile)
{
	const struct counts *counts = &replay->tally.rows[row];
	struct profile usable = *profile;

	/* A slowdown is a factor on the traced time, and an emulator's says nothing. */
	for (uint32_t kind = TIMED_COSTS; kind < COST_KINDS; kind++)
		usable.costs[kind].given &= replay_has_real_time(replay);

	struct row_cost cost = {
		.price = profile_price(&usable, row_kernel(&replay->request->rows[row]), counts),
		.known = is_known(replay->verdicts[row].barriers),
	};

	cost.has_time = cost.known && !cost.price.in_cycles;
	cost.has_share = cost.has_time && replay_has_real_time(replay);
	if (cost.has_share)
		cost.share =
			(struct range){ cost.price.total.low / (double)replay->tally.busy_ns,
					cost.price.total.high / (double)replay->tally.busy_ns };
	return cost;
}

void replay_shortfall_notes(const struct replay *replay, const struct profile *profile,
			    GPtrArray *notes)
{
	struct named_shortfall rows[MAX_ROWS];
	uint32_t count = 0;

	for (uint32_t row = 0; row < replay->request->row_count; row++) {
		const struct row_cost cost = replay_row_cost(replay, row, profile);

		if (cost.known)
			rows[count++] = (struct named_shortfall){ replay->request->rows[row].name,
								  cost.price.shortfall };
	}
	shortfall_notes(profile, rows, count, notes);
}

bool replay_knows_exposed_time(const struct replay *replay, uint32_t row)
{
	return is_known(replay->verdicts[row].exposure) && trace_has_times(&replay->facts);
}

/* The floor is a count of barriers, and has no say about STIBP. */
bool replay_knows_sibling_time(const struct replay *replay, uint32_t row)
{
	return replay_knows_exposed_time(replay, row) && replay_knows_topology(replay) &&
	       !replay->request->rows[row].is_floor;
}
