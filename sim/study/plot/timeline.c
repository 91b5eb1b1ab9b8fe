#include "sim/study/plot/timeline.h"

#include "sim/trace/replay/replay_report.h"

enum {
	DEFAULT_SWITCHES = 40,
	MOST_SWITCHES = 20000,
	NAMED_TASKS = 5, /* the palette's other colours are for the rest, barriers and exposure */
};

/* A time in which nothing changed on a CPU; or with no length, a barrier. */
struct stretch {
	uint64_t from_ns;
	uint64_t to_ns;
	uint32_t cpu;
	const char *name; /* interned; NULL while it is idle */
	bool exposed;
};

struct timeline {
	struct window window;
	uint32_t switches_left;
	GStringChunk *names;
	GArray *stretches;
	GArray *barriers;
	uint32_t cpus;
	struct stretch open[MAX_CPUS];
};

static void close_stretch(struct timeline *timeline, uint32_t cpu, uint64_t now_ns)
{
	struct stretch stretch = timeline->open[cpu];

	stretch.from_ns = MAX(stretch.from_ns, timeline->window.from_ns);
	stretch.to_ns = MIN(now_ns, timeline->window.to_ns);
	if (stretch.name && stretch.from_ns < stretch.to_ns)
		g_array_append_val(timeline->stretches, stretch);
}

static void observe(void *data, const struct engine *engine, const struct step *step,
		    const struct outcome *outcome)
{
	struct timeline *timeline = data;
	struct window *window = &timeline->window;
	const struct cpu *cpu = &engine->cpus[step->cpu];
	const struct process *process = cpu->current->process;
	struct stretch *open = &timeline->open[step->cpu];

	if (!step->time_ns || (window->cpu != NO_CPU && step->cpu != (uint32_t)window->cpu) ||
	    open->from_ns > window->to_ns)
		return;
	if (!timeline->cpus)
		window->from_ns = MAX(window->from_ns, step->time_ns);

	const bool inside = step->time_ns >= window->from_ns && step->time_ns <= window->to_ns;
	const struct stretch now = {
		step->time_ns, step->time_ns, step->cpu,
		process ? g_string_chunk_insert_const(timeline->names, process->name.text) : NULL,
		cpu->exposed & 1
	};

	if (inside && (outcome->barriers & 1))
		g_array_append_val(timeline->barriers, now);
	if (inside && step->kind == STEP_SWITCH && --timeline->switches_left == 0)
		window->to_ns = step->time_ns;
	timeline->cpus = MAX(timeline->cpus, step->cpu + 1);
	if (now.name == open->name && now.exposed == open->exposed && step->kind != STEP_TICK)
		return;
	/* What ran during a gap is unknown. */
	if (step->kind != STEP_RESUME)
		close_stretch(timeline, step->cpu, step->time_ns);
	*open = now;
}

static const struct stretch *stretch_at(const GArray *stretches, guint index)
{
	return &g_array_index(stretches, struct stretch, index);
}

static gint by_count(gconstpointer one, gconstpointer other, gpointer counts)
{
	return GPOINTER_TO_INT(g_hash_table_lookup(counts, *(const char *const *)other)) -
	       GPOINTER_TO_INT(g_hash_table_lookup(counts, *(const char *const *)one));
}

/* Those that run most often. */
static GPtrArray *names_to_show(const GArray *stretches)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
	GPtrArray *names = g_ptr_array_new();

	for (guint i = 0; i < stretches->len; i++) {
		gpointer name = (gpointer)stretch_at(stretches, i)->name;

		if (g_hash_table_insert(
			    counts, name,
			    GINT_TO_POINTER(GPOINTER_TO_INT(g_hash_table_lookup(counts, name)) +
					    1)))
			g_ptr_array_add(names, name);
	}
	g_ptr_array_sort_with_data(names, by_count, counts);
	if (names->len > NAMED_TASKS) {
		g_ptr_array_set_size(names, NAMED_TASKS);
		g_ptr_array_add(names, (gpointer) "(other)");
	}
	return names;
}

static struct plot *draw(const struct timeline *timeline, const struct replay *replay)
{
	const struct row_verdict *verdict = &replay->verdicts[0];
	const uint64_t start_ns = timeline->window.from_ns;
	g_autofree char *x_title =
		g_strdup_printf("time after %.6f s (ms)", (double)start_ns / 1e9);
	struct plot *figure =
		plot_new("Tasks, barriers (%s) and exposure (%s) under %s: %s.",
			 accuracy_names[verdict->barriers], accuracy_names[verdict->exposure],
			 replay->request->rows[0].name, replay->request->trace_path);
	g_autoptr(GPtrArray) names = names_to_show(timeline->stretches);
	const bool one_cpu = timeline->window.cpu != NO_CPU;
	uint64_t end_ns = start_ns;

	g_string_append(figure->data,
			"# CPU, from (ms), to (ms), process or 0 for a barrier, exposed\n");
	for (guint i = 0; i < timeline->stretches->len + timeline->barriers->len; i++) {
		const bool is_barrier = i >= timeline->stretches->len;
		const struct stretch *each =
			is_barrier ? stretch_at(timeline->barriers, i - timeline->stretches->len)
				   : stretch_at(timeline->stretches, i);
		guint place = NAMED_TASKS;

		g_ptr_array_find(names, each->name, &place);
		end_ns = MAX(end_ns, each->to_ns);
		PLOT_ROW(figure, is_barrier ? "IBPB" : each->name, each->cpu,
			 (double)(each->from_ns - start_ns) / 1e6,
			 (double)(each->to_ns - start_ns) / 1e6, is_barrier ? 0 : place + 1,
			 each->exposed && !is_barrier);
	}
	figure->height = MIN(0.9 + 0.35 * (one_cpu ? 1 : timeline->cpus), 9);
	plot_strings(figure, "process", names);
	plot_x_up_to(figure, (double)(end_ns - start_ns) / 1e6);
	plot_fit_key(figure, names, 2);
	plot_string(figure, "x_title", x_title);
	plot_number(figure, "first_cpu", one_cpu ? timeline->window.cpu : 0);
	plot_number(figure, "last_cpu", timeline->cpus - 1);
	plot_number(figure, "has_exposure", is_known(verdict->exposure));
	return plot_finish(figure, "timeline");
}

struct plot *timeline_draw(struct replay_request *request, const struct window *window,
			   GString *remarks, GError **error)
{
	g_autofree struct timeline *timeline = g_new0(struct timeline, 1);
	g_autoptr(GStringChunk) names = timeline->names = g_string_chunk_new(NAME_SIZE);
	g_autoptr(GArray) stretches = timeline->stretches =
		g_array_new(FALSE, FALSE, sizeof(struct stretch));
	g_autoptr(GArray) barriers = timeline->barriers =
		g_array_new(FALSE, FALSE, sizeof(struct stretch));
	const bool has_end = window->to_ns != UINT64_MAX;
	struct plot *figure = NULL;

	timeline->window = *window;
	timeline->switches_left = has_end ? MOST_SWITCHES : DEFAULT_SWITCHES;
	request->window = &timeline->window;
	request->observer = observe;
	request->observer_data = timeline;

	struct replay *replay = replay_run(request, error);

	request->window = NULL;
	request->observer_data = NULL;
	if (!replay)
		return NULL;
	replay_report_remarks(replay, remarks);
	if (has_end && !timeline->switches_left)
		fail(error, "that window has %d switches or more; narrow it with --from and --to",
		     MOST_SWITCHES);
	else if (!is_known(replay->verdicts[0].barriers))
		fail(error,
		     "the barriers of %s are unknown in this trace; 'ibpbsim replay' says why",
		     request->rows[0].name);
	else if (!trace_has_times(&replay->facts))
		fail(error, "the trace's clock %s, so it has no axis of time",
		     replay->facts.unitless_clock ? "has no unit" : "runs backwards");
	else if (!stretches->len)
		fail_empty_window(replay, error);
	else
		figure = draw(timeline, replay);
	replay_free(replay);
	return figure;
}
