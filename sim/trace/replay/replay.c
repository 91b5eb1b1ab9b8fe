#include "sim/trace/replay/replay.h"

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

	/* Steps that restore what tasks had asked for earlier have no time. */
	if (replay->request->with_series && !replay->series && step->time_ns)
		replay->series = series_new(replay->request->row_count, replay->evidence.first_ns);
	if (replay->series)
		series_observe(replay->series, &replay->tally, step->time_ns);
	only_tally(replay, engine, step, outcome);
	if (replay->probes)
		probes_observe(replay->probes, engine, step, outcome);
	for (uint32_t split = 0; split < SPLIT_COUNT; split++)
		if (replay->breakdowns[split])
			breakdown_observe(replay->breakdowns[split], engine, step, outcome);
	if (replay->request->observer)
		replay->request->observer(replay->request->observer_data, engine, step, outcome);
}

static void on_probe(void *data, const struct event *event)
{
	struct replay *replay = data;

	if (replay->probes)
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
	replay->notes = g_array_new(FALSE, FALSE, sizeof(struct note));
	g_array_set_clear_func(replay->notes, clear_note);
	for (uint32_t split = 0; split < SPLIT_COUNT; split++)
		if (request->splits[split])
			replay->breakdowns[split] = breakdown_new(split, request->row_count);
	for (uint32_t row = 0; row < request->row_count; row++) {
		if (request->rows[row].is_recorded && !request->labels->len && !replay->probes)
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
		.observer = replay->probes || request->observer || request->with_series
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

struct replay *replay_run(const struct replay_request *request, GError **error)
{
	struct replay *replay = replay_new(request);
	const struct infer_setup setup = {
		.engine = engine_for(replay),
		.machine = request->machine,
		.labels = request->labels,
		.recorded_row = replay->probes ? (int32_t)replay->probes->row : -1,
		.recorded_seccomp = request->traced_seccomp_mode,
		.early_exit_event = request->early_exit_event,
		.reaches = &replay->reaches,
		.on_probe = on_probe,
		.probe_data = replay,
		.on_progress = request->on_progress,
	};
	const bool ok = infer_trace(&setup, request->reader, &replay->evidence, error);

	replay->facts = *reader_facts(request->reader);
	engine_free(setup.engine);
	if (!ok) {
		replay_free(replay);
		return NULL;
	}
	tally_settle(&replay->tally);
	if (replay->series)
		series_finish(replay->series, &replay->tally, replay->evidence.last_ns);
	assess_accuracy(replay);
	return replay;
}

void replay_free(struct replay *replay)
{
	if (!replay)
		return;
	tally_clear(&replay->tally);
	g_array_unref(replay->notes);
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
	struct row_cost cost = {
		.price = profile_price(profile, &replay->tally.rows[row]),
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
