#include "sim/study/plot/charts.h"

#include <math.h>
#include <string.h>

#include "sim/base/json.h"
#include "sim/core/engine.h"
#include "sim/study/store/summary_report.h"

const char *const figure_names[] = { "causes", "tradeoff", "sweep", "time",
				     "pairs",  "timeline", NULL };

struct drawing {
	const struct table *anchor; /* one result of the experiment */
	const struct table *data;   /* the chart's view in charts.sql, which has rows */
	GPtrArray *names;	    /* of the lines or bars */
};

static struct plot *captioned(const struct drawing *drawing, const char *what, const char *settings,
			      const char *caveat)
{
	const struct table *anchor = drawing->anchor;
	const char *profile = table_text(anchor, 0, "profile");

	return plot_new("%s: %s%s%s%s%s (experiment %s).%s", what, table_text(anchor, 0, "subject"),
			*settings ? ", " : "", settings, *profile ? ", CPU " : "", profile,
			table_text(anchor, 0, "experiment"), caveat);
}

static const char *settings_of(const struct drawing *drawing)
{
	return table_text(drawing->anchor, 0, "settings");
}

static struct plot *draw_causes(const struct drawing *drawing)
{
	static const char *const titles[CAUSE_COUNT] = {
		[CAUSE_SWITCH] = "switch",
		[CAUSE_PRCTL] = "prctl",
		[CAUSE_BPF] = "BPF JIT",
		[CAUSE_VCPU] = "vCPU load",
		[CAUSE_USER_RETURN] = "user return",
		[CAUSE_ENTRY] = "kernel entry",
	};
	const struct table *bars = drawing->data;
	bool occurs[CAUSE_COUNT] = { [CAUSE_SWITCH] = true };
	double longest = 1;
	struct plot *figure =
		captioned(drawing, "Barriers by policy and cause", settings_of(drawing), "");

	g_string_append(figure->data, "# bar, then the running sum over the causes from 0\n");
	for (uint32_t row = 0; row < bars->rows; row++) {
		double values[CAUSE_COUNT + 2] = { row + 1, 0 };

		for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++) {
			const double count = table_cell(bars, row, cause)->number;
			const bool counts = count > 0 && table_number(bars, row, "known") > 0;

			values[cause + 2] = values[cause + 1] + (counts ? count : 0);
			occurs[cause] |= counts;
		}
		longest = MAX(longest, values[CAUSE_COUNT + 1]);
		g_ptr_array_add(drawing->names, (gpointer)table_text(bars, row, "name"));
		plot_row(figure, values, G_N_ELEMENTS(values), table_text(bars, row, "name"));
	}

	const bool names_above = has_long_name(drawing->names);
	g_autoptr(GPtrArray) causes = g_ptr_array_new();
	g_autoptr(GPtrArray) kinds = g_ptr_array_new_with_free_func(g_free);

	for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++) {
		if (!occurs[cause])
			continue;
		g_ptr_array_add(causes, (gpointer)titles[cause]);
		g_ptr_array_add(kinds, g_strdup_printf("%u", cause + 1));
	}
	figure->height = 0.9 + (names_above ? 0.35 : 0.2) * bars->rows;
	plot_x_up_to(figure, 1.05 * longest);
	plot_fit_key(figure, causes, 0);
	plot_strings(figure, "policy", drawing->names);
	plot_strings(figure, "cause", causes);
	plot_strings(figure, "kind", kinds);
	plot_number(figure, "names_above", names_above);
	return plot_finish(figure, "causes");
}

/* Each line's rows come together, and make one of gnuplot's blocks. Returns the line's number. */
static uint32_t enter_line(const struct drawing *drawing, struct plot *figure, const char *name)
{
	const uint32_t lines = drawing->names->len;
	const uint32_t line = place_of(drawing->names, name);

	if (line > lines && lines)
		g_string_append(figure->data, "\n\n");
	return line;
}

/* The best that the results have: a share of CPU time, or a time, or a count. */
struct measure {
	const char *unit;
	const char *value;
	const char *margin;
	const char *high;
	double scale;
};

static const struct measure *overhead_in(const struct table *table)
{
	static const struct measure measures[] = {
		{ "% of busy time", "share", "share_margin", "share_high", 100 },
		{ "ms", "cost_ns", "cost_margin_ns", "cost_high_ns", 1e-6 },
		{ "count", "ibpb", "ibpb_margin", "ibpb", 1 },
	};
	const struct measure *measure = measures;

	for (uint32_t row = 0; row < table->rows; row++)
		while (measure < measures + G_N_ELEMENTS(measures) - 1 &&
		       (isnan(table_number(table, row, measure->value)) ||
			(table_number(table, row, "ibpb") > 0 &&
			 table_number(table, row, "prices_ibpb") == 0)))
			measure++;
	return measure;
}

/* A point's bar spans the range of its cost, and its 95% interval. */
static struct plot *draw_overhead(const struct drawing *drawing, const char *what,
				  const char *settings)
{
	const struct table *points = drawing->data;
	const struct measure *y = overhead_in(points);
	const bool is_cost = !g_str_equal(y->value, "ibpb");
	bool is_partial = false;
	bool at_least = false;

	for (uint32_t row = 0; is_cost && row < points->rows; row++) {
		is_partial |= summary_leaves_out(points, row);
		at_least |= table_number(points, row, "at_least") > 0;
	}

	g_autofree char *y_title =
		g_strconcat(is_cost ? "overhead" : "IBPBs", at_least ? ", at least" : "", " (",
			    y->unit, ")", NULL);
	g_autofree char *caveat = g_strconcat(
		at_least ? " The barrier was timed in a loop, so a real program pays more." : "",
		is_partial ? " Costs that have no figure are left out." : "", NULL);
	struct plot *figure = captioned(drawing, what, settings, caveat);

	g_string_append_printf(figure->data, "# line, x, %s, low, high\n", y_title);
	for (uint32_t row = 0; row < points->rows; row++) {
		const char *name = table_text(points, row, "name");
		const double value = y->scale * table_number(points, row, y->value);
		const double margin = fmax(y->scale * table_number(points, row, y->margin), 0);
		const uint32_t line = enter_line(drawing, figure, name);

		PLOT_ROW(figure, name, line, table_number(points, row, "x"), value, value - margin,
			 y->scale * table_number(points, row, y->high) + margin);
	}
	plot_strings(figure, "policy", drawing->names);
	plot_fit_key(figure, drawing->names, 0);
	plot_string(figure, "y_title", y_title);
	return figure;
}

static struct plot *draw_tradeoff(const struct drawing *drawing)
{
	const struct table *points = drawing->data;
	struct plot *figure =
		draw_overhead(drawing, "Overhead against exposure", settings_of(drawing));
	double most = 1;

	for (uint32_t row = 0; row < points->rows; row++)
		most = MAX(most, table_number(points, row, "x"));
	plot_x_up_to(figure, 1.05 * most);
	plot_string(figure, "x_title", "exposed entries (count)");
	plot_number(figure, "joined", false);
	plot_number(figure, "logarithmic", false);
	return plot_finish(figure, "overhead");
}

static struct plot *draw_sweep(const struct drawing *drawing)
{
	const struct table *points = drawing->data;
	const double least = table_number(points, 0, "least");
	const char *parameter = table_text(points, 0, "parameter");
	g_autofree char *what = g_strconcat("Overhead against ", parameter, NULL);
	g_autofree char *title =
		g_strdup_printf("%s (%s)", parameter, table_text(points, 0, "shown_unit"));
	struct plot *figure = draw_overhead(drawing, what, table_text(points, 0, "rest"));

	plot_string(figure, "x_title", title);
	plot_number(figure, "joined", true);
	plot_number(figure, "logarithmic",
		    least > 0 && table_number(points, 0, "most") > 15 * least);
	return plot_finish(figure, "overhead");
}

static struct plot *draw_time(const struct drawing *drawing)
{
	const struct table *bins = drawing->data;
	struct plot *figure = captioned(drawing, "Barriers over time", settings_of(drawing), "");
	const bool in_ms = table_number(bins, 0, "end_ns") < 1e9;
	const double unit_ns = in_ms ? 1e6 : 1e9;

	g_string_append(figure->data, "# the middle of a bin, IBPBs a second in it\n");
	for (uint32_t row = 0; row < bins->rows; row++) {
		const double width = table_number(bins, row, "width_ns");

		enter_line(drawing, figure, table_text(bins, row, "name"));
		PLOT_ROW(figure, table_text(bins, row, "name"),
			 (table_number(bins, row, "start_ns") + width / 2) / unit_ns,
			 1e9 * table_number(bins, row, "ibpb") / width);
	}
	plot_x_up_to(figure, table_number(bins, 0, "end_ns") / unit_ns);
	plot_strings(figure, "policy", drawing->names);
	plot_fit_key(figure, drawing->names, 0);
	plot_string(figure, "x_title", in_ms ? "time (ms)" : "time (s)");
	return plot_finish(figure, "time");
}

static struct plot *draw_pairs(const struct drawing *drawing)
{
	const struct table *cells = drawing->data;
	g_autofree char *what = g_strconcat("Barriers between processes under ",
					    table_text(cells, 0, "label"), NULL);
	struct plot *figure = captioned(drawing, what, settings_of(drawing), "");

	g_string_append(figure->data, "# from, to, IBPBs\n");
	for (uint32_t row = 0; row < cells->rows; row++) {
		const uint32_t from = place_of(drawing->names, table_text(cells, row, "previous"));

		PLOT_ROW(figure, table_text(cells, row, "name"), from,
			 place_of(drawing->names, table_text(cells, row, "name")),
			 table_number(cells, row, "ibpb"));
	}
	figure->height = 2.9;
	plot_strings(figure, "process", drawing->names);
	return plot_finish(figure, "pairs");
}

static const struct {
	struct plot *(*draw)(const struct drawing *drawing);
	const char *lack;
} kinds[CHARTS] = {
	[CHART_CAUSES] = { draw_causes, "no result" },
	[CHART_TRADEOFF] = { draw_tradeoff, "no exposure that is known and defined; replay or run "
					    "it with a role for some task, or --threat all" },
	[CHART_SWEEP] = { draw_sweep, "no such swept parameter; see sweep's --vary" },
	[CHART_TIME] = { draw_time, "no count that is known over time" },
	[CHART_PAIRS] = { draw_pairs,
			  "no barrier between processes; pairs are counted in a replay" },
};

static struct table *select_anchor(struct store *store, const struct selection *selection,
				   GError **error)
{
	g_autoptr(GString) policies = g_string_new(NULL);

	json_strings(&(struct json){ .out = policies }, NULL, selection->policies);

	g_autoptr(Table) anchor =
		store_query(store, builtin_find(builtin_sql, "charts")->text,
			    BIND({ ":run", selection->run }, { ":profile", selection->profile },
				 { ":policies", g_strstrip(policies->str) },
				 { ":parameter", selection->parameter }),
			    error);

	if (!anchor || anchor->rows)
		return g_steal_pointer(&anchor);
	fail(error, "%s holds no %sresult", store_path(store),
	     selection->run || selection->profile ? "such " : "");
	return NULL;
}

static bool check_selection(struct store *store, enum chart chart,
			    const struct selection *selection, GError **error)
{
	g_autoptr(Table) stored =
		store_query(store,
			    "SELECT DISTINCT policy FROM summary JOIN (SELECT experiment, profile "
			    "FROM anchor) USING (experiment, profile) ORDER BY rank",
			    NULL, error);
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
	char *const *policy = selection->policies;
	guint index;

	if (!stored)
		return false;
	if (selection->parameter && chart != CHART_SWEEP)
		return fail(error, "--parameter is for the figure sweep");
	if (policy && policy[1] && chart == CHART_PAIRS)
		return fail(error, "the figure pairs shows one policy");
	for (uint32_t row = 0; row < stored->rows; row++)
		g_ptr_array_add(names, (gpointer)table_text(stored, row, "policy"));
	for (; policy && *policy; policy++)
		if (!choose("stored policy", *policy, (const char *const *)names->pdata, &index,
			    error))
			return false;
	return true;
}

struct plot *chart_draw(enum chart chart, struct store *store, const struct selection *selection,
			GError **error)
{
	g_autofree char *sql = g_strconcat("SELECT * FROM chart_", figure_names[chart], NULL);
	g_autoptr(Table) anchor = select_anchor(store, selection, error);
	g_autoptr(Table) data = anchor && check_selection(store, chart, selection, error)
					? store_query(store, sql, NULL, error)
					: NULL;
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	if (data && data->rows)
		return kinds[chart].draw(&(struct drawing){ anchor, data, names });
	if (data)
		g_set_error(error, IBPBSIM_ERROR, IBPBSIM_ERROR_NO_DATA, "%s has %s",
			    table_text(anchor, 0, "subject"), kinds[chart].lack);
	return NULL;
}
