#include "sim/study/plot/timeline.h"

#include "sim/base/grid.h"
#include "sim/study/plot/excerpt.h"
#include "sim/study/plot/scale.h"
#include "sim/trace/replay/replay_report.h"

enum {
	MOST_LANES = 12,
	NAMED_TASKS = 6,
	EXPOSED_COLOUR = 0xDD0000,
};

/* Paul Tol's light palette, which no policy has a colour from. The last is for all other tasks. */
static const uint32_t colours[NAMED_TASKS + 1] = { 0x77AADD, 0xEE8866, 0x44BB99, 0xEEDD88,
						   0xFFAABB, 0xAAAA00, 0xCCCCCC };

static const struct stretch *stretch_at(const GArray *stretches, guint index)
{
	return &g_array_index(stretches, struct stretch, index);
}

static gint by_count(gconstpointer one, gconstpointer other, gpointer counts)
{
	return GPOINTER_TO_INT(g_hash_table_lookup(counts, *(const gconstpointer *)other)) -
	       GPOINTER_TO_INT(g_hash_table_lookup(counts, *(const gconstpointer *)one));
}

static gint by_number(gconstpointer one, gconstpointer other)
{
	return GPOINTER_TO_INT(*(const gconstpointer *)one) -
	       GPOINTER_TO_INT(*(const gconstpointer *)other);
}

/* Without `lanes`, the CPUs, and else the names on those CPUs; those that show most come first. */
static GPtrArray *most_seen(const struct excerpt *excerpt, GPtrArray *lanes)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
	GPtrArray *items = g_ptr_array_new();

	for (guint i = 0; i < excerpt->stretches->len; i++) {
		const struct stretch *each = stretch_at(excerpt->stretches, i);
		gpointer cpu = GUINT_TO_POINTER(each->cpu);
		gpointer item = lanes ? (gpointer)each->name : cpu;
		const double width = (double)(each->to_ns - each->from_ns) /
				     (double)(excerpt->to_ns - excerpt->from_ns + 1);
		const gint count = GPOINTER_TO_INT(g_hash_table_lookup(counts, item)) + 1 +
				   (lanes ? (gint)(1000 * width) : 0);

		if ((!lanes || g_ptr_array_find(lanes, cpu, NULL)) &&
		    g_hash_table_insert(counts, item, GINT_TO_POINTER(count)))
			g_ptr_array_add(items, item);
	}
	g_ptr_array_sort_with_data(items, by_count, counts);
	return items;
}

static void frame(struct plot *figure, const GPtrArray *lanes, const GPtrArray *names,
		  bool has_exposure)
{
	struct key_item key[NAMED_TASKS + 3];
	size_t count = 0;

	for (; count < MIN(names->len, NAMED_TASKS + 1); count++)
		key[count] =
			(struct key_item){ count < NAMED_TASKS ? names->pdata[count] : "(other)",
					   colours[count], SHAPE_BLOCK };
	key[count++] = (struct key_item){ "IBPB", 0x000000, SHAPE_UPRIGHT };
	if (has_exposure)
		key[count++] = (struct key_item){ "exposed", EXPOSED_COLOUR, SHAPE_FLAT };

	const double top = plot_key(NULL, key, count) + EDGE_INCHES;

	plot_frame(figure,
		   (struct box){ 0.42, top, COLUMN_INCHES - 0.1,
				 top + (lanes->len > 4 ? 0.27 : 0.4) * lanes->len },
		   AXIS_INCHES);
	plot_key(figure, key, count);
	g_string_append(figure->script, "set ytics (");
	for (guint i = 0; i < lanes->len; i++)
		g_string_append_printf(figure->script, "'%u' %u%s",
				       GPOINTER_TO_UINT(lanes->pdata[i]), i + 1,
				       i + 1 < lanes->len ? ", " : ")\n");
	plot_number(figure, "lanes", lanes->len);
	plot_number(figure, "exposed", EXPOSED_COLOUR);
}

static struct plot *captioned(const struct replay *replay, guint busy_cpus)
{
	const struct row_verdict *verdict = &replay->verdicts[0];
	g_autofree char *trace = g_path_get_basename(replay->request->trace_path);
	g_autofree char *lanes =
		busy_cpus > MOST_LANES
			? g_strdup_printf(
				  " These are the %d busiest of the %u CPUs that ran a task then.",
				  MOST_LANES, busy_cpus)
			: g_strdup("");

	return plot_new("Tasks, barriers (%s) and exposure (%s) under %s: %s.%s",
			accuracy_names[verdict->barriers], accuracy_names[verdict->exposure],
			replay->request->rows[0].name, trace, lanes);
}

static struct plot *draw(const struct excerpt *excerpt, const struct replay *replay)
{
	const bool has_exposure = is_known(replay->verdicts[0].exposure);
	const struct scale time = { .most = (double)(excerpt->to_ns - excerpt->from_ns) / 1e6 };
	g_autofree char *x_title =
		g_strdup_printf("time after %.6f s (ms)", (double)excerpt->from_ns / 1e9);
	g_autoptr(GPtrArray) lanes = most_seen(excerpt, NULL);
	struct plot *figure = captioned(replay, lanes->len);

	g_ptr_array_set_size(lanes, (gint)MIN(lanes->len, MOST_LANES));
	g_ptr_array_sort(lanes, by_number);

	g_autoptr(GPtrArray) names = most_seen(excerpt, lanes);

	frame(figure, lanes, names, has_exposure);
	g_string_append(figure->data,
			"# lane, from (ms), to (ms), colour or -1 for a barrier, exposed\n");
	for (guint i = 0; i < excerpt->stretches->len + excerpt->barriers->len; i++) {
		const bool is_barrier = i >= excerpt->stretches->len;
		const struct stretch *each =
			is_barrier ? stretch_at(excerpt->barriers, i - excerpt->stretches->len)
				   : stretch_at(excerpt->stretches, i);
		guint place = NAMED_TASKS;
		guint lane = 0;

		g_ptr_array_find(names, each->name, &place);
		if (g_ptr_array_find(lanes, GUINT_TO_POINTER(each->cpu), &lane))
			PLOT_ROW(figure, is_barrier ? "IBPB" : each->name, lane + 1,
				 (double)(each->from_ns - excerpt->from_ns) / 1e6,
				 (double)(each->to_ns - excerpt->from_ns) / 1e6,
				 is_barrier ? -1 : (double)colours[MIN(place, NAMED_TASKS)],
				 has_exposure && each->exposed && !is_barrier);
	}
	plot_title(figure, 'y', "CPU");
	plot_axis(figure, 'x', &time, x_title);
	return plot_finish(figure, "timeline");
}

static bool check(const struct excerpt *excerpt, const struct replay *replay, GError **error)
{
	if (replay->request->window->to_ns != UINT64_MAX &&
	    excerpt->switches == MOST_EXCERPT_SWITCHES)
		return fail(error,
			    "that window has %d switches or more; narrow it with --from and --to",
			    MOST_EXCERPT_SWITCHES);
	if (!is_known(replay->verdicts[0].barriers))
		return fail(
			error,
			"the barriers of %s are unknown in this trace; 'ibpbsim replay' says why",
			replay->request->rows[0].name);
	if (!trace_has_times(&replay->facts))
		return fail(error, "the trace's clock %s, so it has no axis of time",
			    replay->facts.unitless_clock ? "has no unit" : "runs backwards");
	return excerpt->stretches->len || fail_empty_window(replay, error);
}

struct plot *timeline_draw(struct replay_request *request, const struct window *window,
			   bool has_start, GString *remarks, GError **error)
{
	struct window anchored = *window;
	struct scout *scout =
		scout_new(&anchored, !has_start && window->to_ns == UINT64_MAX, request->domains);
	struct plot *figure = NULL;

	request->window = &anchored;
	request->observer = scout_observe;
	request->observer_data = scout;

	struct replay *replay = replay_run(request, error);
	const struct excerpt *excerpt = scout_finish(scout);

	if (replay && check(excerpt, replay, error)) {
		replay_report_remarks(replay, remarks);
		if (has_start && anchored.from_ns < replay->evidence.first_ns)
			paragraph(
				remarks, "Note     ",
				"The trace begins only at %.6f s, so the figure does too. To count "
				"from its start, write a + before the time, as in --from +2s.",
				(double)replay->evidence.first_ns / 1e9);
		figure = draw(excerpt, replay);
	}
	request->window = NULL;
	request->observer_data = NULL;
	replay_free(replay);
	scout_free(scout);
	return figure;
}
